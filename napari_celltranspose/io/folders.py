"""Finding images in folders."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..core.errors import FileError
from .reading import SUFFIXES

LABEL_FOLDERS = {"data": "labels", "images": "masks"}
"""A folder of images, and the one beside it that holds their labels under the same names."""
PROJECT_DATA = "celltranspose-data"
"""The folder in which a project keeps its masks, models and copies of arrays."""
_NOT_INPUTS = ("_masks", "_labels", "_overlay", "_flows")


def stem(path: Path) -> str:
    """A file's name without its suffix, and without ``.ome`` or ``.companion`` before that."""
    inner = Path(path.stem)
    return inner.stem if inner.suffix.lower() in (".ome", ".companion") else path.stem


def is_result(path: Path) -> bool:
    """Whether a file's name says that it holds masks or an overlay, and is no image to segment."""
    return stem(path).lower().endswith(_NOT_INPUTS)


def is_zarr(path: Path) -> bool:
    return path.suffix.lower() == ".zarr" or any(
        (path / name).exists() for name in (".zarray", ".zgroup", "zarr.json")
    )


def visible_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise FileError(f"There is no folder at {folder}. Check the path.")
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def find_images(paths: Iterable[Path], out: Path | None = None) -> list[Path]:
    """The files given, and the images in and below the folders given, each once.

    Masks, our own outputs and the subfolder ``out`` are left out.
    """
    found: list[Path] = []
    searched = set() if out is None else {os.path.realpath(out)}
    for path in paths:
        if path.is_dir() and not is_zarr(path):
            searched.add(os.path.realpath(path))
            found += _search(path, searched)
        elif not path.name.startswith("._"):
            found.append(path)
    if not found:
        raise FileError(
            f"No images were found. Give files, or folders that hold files ending in {', '.join(SUFFIXES)}."
        )
    once: dict[Path, Path] = {}
    for path in found:
        once.setdefault(path.resolve(), path)
    return list(once.values())


def _search(folder: Path, searched: set[str]) -> Iterator[Path]:
    """``searched`` grows with each subfolder, so that links cannot lead in a circle."""
    entries = visible_files(folder)
    stems = {stem(path).lower() for path in entries}
    skipped = {PROJECT_DATA} | {
        labels for images, labels in LABEL_FOLDERS.items() if (folder / images).is_dir()
    }
    for path in entries:
        name = stem(path).lower()
        if path.is_dir() and not is_zarr(path):
            if (real := os.path.realpath(path)) not in searched and name not in skipped:
                searched.add(real)
                yield from _search(path, searched)
        elif path.suffix.lower() in SUFFIXES or path.is_dir():
            # On its own, "cell_mask.tif" may well be the stain of that name.
            is_mask = name.endswith("_mask") and {name[:-5], name[:-5] + "_img"} & stems
            if not is_result(path) and not is_mask:
                yield path
