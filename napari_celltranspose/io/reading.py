"""Reading images with their axes, calibration and channel names."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np

from ..core.calibration import Spacing
from ..core.channels import Channels
from ..core.errors import CellTransposeError, FileError, InputError
from ..core.images import Image
from ..core.intensity import GivenLimits
from .scenes import Scene, reading, sliceable

_FORMATS = {
    "tiff": (".tif", ".tiff", ".btf", ".svs", ".lsm", ".ome"),
    "pictures": (".png", ".jpg", ".jpeg"),
    "czi": (".czi",),
    "nd2": (".nd2",),
    "lif": (".lif",),
    "zarrs": (".zarr",),
}
"""The module in ``formats`` that reads each suffix."""
SUFFIXES = tuple(suffix for suffixes in _FORMATS.values() for suffix in suffixes)
_NAMES_SHOWN = 8


def read_image(
    path: str | PathLike[str],
    axes: str | None = None,
    *,
    scene: int | str | None = None,
    spacing: Spacing | None = None,
    channels: Channels = None,
    limits: GivenLimits = None,
) -> Image:
    """Open an image file; a large one lazily.

    Parameters
    ----------
    path : path
        A file, or a zarr folder.
    scene : int or str, optional
        Which image of the file, by number from 0 or by name. Needed if there are several.
    axes, spacing, channels, limits : optional
        As for `Image`. They override the file's metadata.

    Returns
    -------
    Image

    Examples
    --------
    >>> for name in list_scenes("plate.lif"):
    ...     image = read_image("plate.lif", scene=name, channels="DAPI")
    """
    path = Path(path).expanduser()
    scenes = as_frames(open_scenes(path), axes)
    return _choose(path, scenes, scene).image(axes, spacing, channels, limits)


def list_scenes(path: str | PathLike[str]) -> list[str]:
    """The images in a file, for `read_image`.

    Parameters
    ----------
    path : path

    Returns
    -------
    list of str
        Their names. A file's only image is named "".
    """
    return [scene.name for scene in open_scenes(Path(path).expanduser())]


def open_scenes(path: Path) -> list[Scene]:
    """The images that a file holds, or holds a part of."""
    return [scene for scene in open_set(path) if is_in(scene, path)]


def open_set(path: Path) -> list[Scene]:
    """The images of a file and, for a multi-file OME-TIFF, those of all the other files."""
    suffix = ".zarr" if path.is_dir() else path.suffix.lower()
    module = next((name for name, suffixes in _FORMATS.items() if suffix in suffixes), None)
    with reading(path):
        if module is None:
            raise FileError(
                f"{path} is not a kind of image that can be read. Use one of {', '.join(SUFFIXES)}."
            )
        scenes = import_module(f".formats.{module}", __package__).read_scenes(path)
    if not any(is_in(scene, path) for scene in scenes):
        raise FileError(f"{path} holds no image that can be segmented. Export it as OME-TIFF.")
    return _named_apart(scenes)


def scenes_in(
    files: Sequence[Path], axes: str | None
) -> Iterator[tuple[Path, list[Scene] | CellTransposeError, int]]:
    """Each image of some files once, though several files may hold parts of it.

    Yields a file, its scenes or what is wrong with it, and how many of the files that covers.
    """
    waiting = {file.resolve() for file in files}
    for file in files:
        if file.resolve() not in waiting:
            continue
        try:
            found = open_set(file)
        except CellTransposeError as error:
            yield file, error, 1
            continue
        parts = [waiting.intersection(map(Path.resolve, (s.source, *s.files))) for s in found]
        scenes = [scene for scene, asked in zip(found, parts, strict=True) if asked]
        covered = set().union(*parts)
        waiting -= covered
        yield file, as_frames(scenes, axes), len(covered)


def is_in(scene: Scene, path: Path) -> bool:
    return path == scene.source or path in scene.files or path.resolve() in scene.files


def as_frames(scenes: list[Scene], axes: str | None) -> list[Scene]:
    """Frames that were appended to a file one by one as one image, if ``axes`` has room for them."""
    first = scenes[0]
    alike = all((scene.source, scene.shape) == (first.source, first.shape) for scene in scenes)
    if len(scenes) == 1 or not alike or len(axes or "") != len(first.shape) + 1:
        return scenes

    def load() -> np.ndarray:
        return np.stack([sliceable(scene.load()) for scene in scenes])

    return [replace(first, shape=(len(scenes), *first.shape), axes=axes, load=load, name="")]


def _named_apart(scenes: list[Scene]) -> list[Scene]:
    """Give scenes whose name is missing or repeated their number, and an only scene no name."""
    by_source = defaultdict(list)
    for scene in scenes:
        by_source[scene.source].append(scene)
    named = []
    for group in by_source.values():
        uses = Counter(scene.name.casefold() for scene in group)
        for number, scene in enumerate(group, start=1):
            if len(group) == 1:
                name = ""
            elif scene.name and uses[scene.name.casefold()] == 1:
                name = scene.name
            else:
                name = f"{scene.name}_scene{number}".lstrip("_")
            named.append(replace(scene, name=name))
    return named


def _choose(path: Path, scenes: list[Scene], wanted: int | str | None) -> Scene:
    names = [scene.name for scene in scenes]
    if wanted is None and len(scenes) == 1:
        return scenes[0]
    if isinstance(wanted, Integral) and 0 <= wanted < len(scenes):
        return scenes[wanted]
    if isinstance(wanted, str) and wanted in names:
        return scenes[names.index(wanted)]
    if len(scenes) == 1:
        raise InputError(f"{path} holds one image, so it has no scene {wanted!r}.")
    listed = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
    missing = "" if wanted is None else f", but no scene {wanted!r}"
    raise InputError(
        f"{path} holds {len(scenes)} images ({listed}){missing}. Choose one with scene=, by name or by number from 0."
    )
