"""Finding images, and their labels, in folders."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..core.errors import FileError, InputError
from ..core.images import Image
from ..core.labels import as_labels
from ..core.shots import label_image
from .reading import SUFFIXES, read_image, read_labels

_NOT_INPUTS = ("_masks", "_labels", "_overlay", "_flows")


def stem(path: Path) -> str:
    return path.stem[:-4] if path.stem.lower().endswith(".ome") else path.stem


def _is_zarr(path: Path) -> bool:
    return path.suffix.lower() == ".zarr" or any(
        (path / name).exists() for name in (".zarray", ".zgroup", "zarr.json")
    )


def _images_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise FileError(f"There is no folder at {folder}. Check the path.")
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    )


def find_images(paths: Iterable[Path]) -> list[Path]:
    """The files given, and the images in the folders given, without masks or our own outputs."""
    found: list[Path] = []
    for path in paths:
        if path.is_dir() and not _is_zarr(path):
            found += [
                file for file in _images_in(path) if not stem(file).lower().endswith(_NOT_INPUTS)
            ]
        elif not path.name.startswith("._"):
            found.append(path)
    if not found:
        raise FileError(
            f"No images were found. Give files, or folders that hold files ending in {', '.join(SUFFIXES)}."
        )
    return list({path.resolve(): path for path in found}.values())


def find_pairs(folder: Path) -> list[tuple[Path, Path]]:
    """(image, labels) files: ``<stem>`` beside ``<stem>_masks``, or in ``data/`` and ``labels/``."""
    if (folder / "data").is_dir() and (folder / "labels").is_dir():
        images, masks = _images_in(folder / "data"), _images_in(folder / "labels")
    else:
        images = _images_in(folder)
        masks = [path for path in images if stem(path).lower().endswith("_masks")]
        images = [path for path in images if path not in set(masks)]
    by_stem = {stem(path).lower().removesuffix("_masks"): path for path in masks}
    pairs = [
        (image, by_stem[stem(image).lower()]) for image in images if stem(image).lower() in by_stem
    ]
    if not pairs:
        raise FileError(
            f"{folder} holds no labelled images. Put <stem>_masks.tif beside each <stem>.tif, or use data/ and labels/ folders with the same names."
        )
    return pairs


def read_pair(image_path: Path, labels_path: Path, **options: object) -> tuple[Image, np.ndarray]:
    """An image and its labels; ``options`` are those of ``read_image``."""
    image, labels = read_image(image_path, **options), read_labels(labels_path)  # type: ignore[arg-type]
    if labels.squeeze().shape == tuple(n for n in image.label_shape if n != 1):
        labels = labels.reshape(image.label_shape)
    try:
        return image, as_labels(label_image(image, labels).data)
    except InputError as error:
        raise InputError(f"{labels_path}: {error}") from error


def read_clicks(path: Path, draw: int = 0) -> list[tuple[str, list[float]]]:
    """(image name, point) pairs from a JSON list of clicks, or from one draw of a list of those."""
    try:
        draws = json.loads(path.read_bytes())
        clicks = (draws if isinstance(draws[0], list) else [draws])[draw]
        return [(str(click["image"]), list(click["point"])) for click in clicks]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FileError(
            f'Cannot read draw {draw} of the clicks in {path} ({error}). It must be JSON like [{{"image": "a.tif", "point": [y, x]}}].'
        ) from error
