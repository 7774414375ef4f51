"""TIFF in its many dialects, through tifffile."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile

from ...core.errors import FileError
from ..scenes import LAZY_BYTES, SPECTRAL, UNKNOWN, Scene, split_scenes
from . import ome, tiff_metadata

_MAX_COMPRESSION = 20_000
_AXES = {
    **{letter: letter for letter in "TZCYXS"},
    "R": "position",
    "P": "position",
    "M": "tile",
    "A": "angle",
    "E": SPECTRAL,
    "H": SPECTRAL,
}
_NOT_SPECIMENS = {"thumbnail", "label", "macro", "overview", "map", "label image", "macro image"}


class _Located(NamedTuple):
    tiff: Path
    """The file to open."""
    opener: Callable[[], Any]
    ome_xml: ElementTree.Element | None = None
    companion: Path | None = None
    """The file that the XML is from, if that is no TIFF."""


def read_scenes(path: Path) -> list[Scene]:
    tiff, opener, root, companion = _locate(path)
    with opener() as file:
        _check_last_page(path, file)
        elements = [] if root is None else _ome_images(path, file, root)
        scenes, lock = [], threading.Lock()
        for index, series in enumerate(file.series):
            if index and (series.keyframe.is_reduced or series.name.lower() in _NOT_SPECIMENS):
                continue
            files = _files(tiff, file, series)
            source = companion or files[0]
            pixels = _Pixels(series, index, opener, lock, _fault(source, file, series))
            scene = Scene(source, series.shape, None, pixels.load, files=files)
            if elements:
                scene = ome.described(scene, elements[index])
            else:
                scene = tiff_metadata.described(scene, file, series)
            scenes += split_scenes(scene, _axes(series))
        return tiff_metadata.named_by_position(scenes, file)


def _ome_images(path: Path, file: tifffile.TiffFile, root: ElementTree.Element) -> list[Any]:
    """The OME description of each series."""
    kind = file.series[0].kind
    if kind == "ome":
        return list(ome.image_elements(root, file.series))
    if kind == "mmstack":
        return root.findall("{*}Image")
    if kind == "shaped":
        return []
    raise _cut_short(path)  # tifffile did not find the planes that the XML describes


def _locate(path: Path) -> _Located:
    """The other files of a set lie beside the real file, not beside a link to it."""
    beside = path.resolve() if path.is_symlink() else path
    if path.suffix.lower() == ".ome":
        xml, companion = path.read_text("utf-8-sig"), path
        path = beside.with_name(Path(ome.pixel_files(ElementTree.fromstring(xml))[0]).name)
    else:
        with tifffile.TiffFile(path) as file:
            xml, companion = file.ome_metadata, None
    if xml is None:
        return _Located(path, partial(tifffile.TiffFile, path))
    root = ElementTree.fromstring(xml)
    if name := ome.metadata_file(root):
        other = beside.with_name(Path(name).name)
        if not other.is_file() or other.samefile(path):
            raise FileError(
                f"{path} is one part of an image that {name} describes. Put that file beside it."
            )
        return _locate(other)
    # Micro-Manager's own index finds the planes of a renamed file, but joins all the files of a set.
    renamed = path.resolve().name not in ome.pixel_files(root)
    options = {} if renamed else {"is_mmstack": False}
    return _Located(path, partial(tifffile.TiffFile, path, omexml=xml, **options), root, companion)


def _axes(series: Any) -> list[str]:
    axes, page = series.axes, series.keyframe
    if page.photometric in (0, 1) and not any(page.extrasamples) and "C" not in axes:
        axes = axes.replace("S", "C")  # samples that are neither colours nor alpha
    return [_AXES.get(axis, UNKNOWN) for axis in axes]


def _files(path: Path, file: tifffile.TiffFile, series: Any) -> tuple[Path, ...]:
    """The files that hold a series' planes, in order. ``file`` was opened as ``path``."""
    pages = series if series.is_multifile else [series.keyframe]
    holders = dict.fromkeys(page.parent.filehandle.path for page in pages if page is not None)
    return tuple(path if holder == file.filehandle.path else Path(holder) for holder in holders)


@dataclass
class _Pixels:
    """Decodes one series after its file was closed."""

    series: Any
    index: int
    opener: Callable[[], Any]
    lock: threading.Lock
    """Shared by the series of one file, as its handle is."""
    fault: FileError | None

    def load(self) -> Any:
        series = self.series
        if self.fault is not None:
            raise self.fault
        holder = series.keyframe.parent
        if series.dataoffset is not None and not series.is_multifile:
            dtype = np.dtype(holder.byteorder + series.dtype.char)
            return _Mapped(holder.filehandle.path, series.dataoffset, series.shape, dtype)
        if series.nbytes > LAZY_BYTES:
            import zarr

            with self.opener() as file:
                return zarr.open(file.series[self.index].aszarr(level=0), mode="r")
        with self.lock, holder.filehandle:
            holder.filehandle.open()
            return series.asarray()


@dataclass(frozen=True)
class _Mapped:
    """An uncompressed file's pixels. Mapping anew for each read keeps memory flat."""

    path: str
    offset: int
    shape: tuple[int, ...]
    stored: np.dtype

    @property
    def dtype(self) -> np.dtype:
        return self.stored.newbyteorder("=")

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def chunks(self) -> tuple[int, ...]:
        """For dask: a plane, or part of a large one."""
        planar = 2 if self.shape[-1] > 4 else 3
        return (1,) * (self.ndim - planar) + tuple(min(n, 2048) for n in self.shape[-planar:])

    def __getitem__(self, key: Any) -> np.ndarray:
        mapped = np.memmap(self.path, self.stored, "r", self.offset, self.shape)
        return np.array(mapped[key], self.dtype)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self[...]


def _cut_short(path: Path) -> FileError:
    return FileError(
        f"{path} is cut short: part of its pixels is missing. Copy or export it again, with all its files."
    )


def _check_last_page(path: Path, file: tifffile.TiffFile) -> None:
    """tifffile reads what it can of a truncated file, which would be a wrong result here."""
    if not file.series:
        raise _cut_short(path)
    file.filehandle.seek(file.pages.next_page_offset)  # the last page must say that it is the last
    if any(file.filehandle.read(file.tiff.offsetsize)):
        raise _cut_short(path)


def _fault(path: Path, file: tifffile.TiffFile, series: Any) -> FileError | None:
    """Why a series cannot be read whole, if it cannot."""
    page = series.keyframe
    size = page.parent.filehandle.size
    largest = max(LAZY_BYTES, size * _MAX_COMPRESSION)
    if series.nbytes > largest and not series.is_multifile:
        return FileError(
            f"{path} claims {series.nbytes:,} bytes of pixels in a file of {size:,}, past the limit of {_MAX_COMPRESSION:,} to 1. It is damaged: export it again."
        )
    if series.dataoffset is not None and not series.is_multifile:
        whole = series.dataoffset + series.nbytes <= size
    else:
        whole = all(
            page is not None
            and max(np.add(page.dataoffsets, page.databytecounts)) <= page.parent.filehandle.size
            for page in series
        )
    claimed = 0
    if series.kind != "ome" and series is file.series[0]:
        images = (file.imagej_metadata or {}).get("images", 1)
        shape = (file.shaped_metadata or [{}])[0].get("shape", ())
        claimed = max(images * page.imagelength * page.imagewidth, math.prod(shape))
    return None if whole and series.size >= claimed else _cut_short(path)
