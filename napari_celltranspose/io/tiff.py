"""TIFF, ImageJ hyperstacks and OME-TIFF, through tifffile."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..core.errors import FileError
from ..core.images import Image
from .atomic import replacing
from .stored import Stored, convert, unit_symbol

_LAZY_BYTES = 2**27
_MAX_COMPRESSION = 20_000
_TILE = 1024


def read_tiff(path: Path, lazy: bool = False) -> Stored:
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        _check_whole(path, file)
        axes, page = series.axes, series.keyframe
        if page.photometric in (0, 1) and not any(page.extrasamples) and "C" not in axes:
            axes = axes.replace("S", "C")  # samples that are neither colours nor alpha
        calibration = _ome(file) if file.is_ome else _resolution(file)
        if not lazy and series.nbytes <= _LAZY_BYTES:
            data = series.asarray()
        elif series.dataoffset is not None:
            data = _Mapped(
                path, series.dataoffset, series.shape, np.dtype(file.byteorder + series.dtype.char)
            )
        else:
            import zarr

            data = zarr.open(tifffile.imread(path, aszarr=True, level=0), mode="r")
    return Stored(data, axes if set(axes) <= set("TZCYXS") else None, *calibration)


class _Mapped:
    """An uncompressed file's pixels. Mapping anew for each read keeps memory flat."""

    def __init__(self, path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._path, self._offset, self.shape, self.dtype = path, offset, shape, dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.array(np.memmap(self._path, self.dtype, "r", self._offset, self.shape)[key])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self[...]


def _check_whole(path: Path, file: tifffile.TiffFile) -> None:
    """tifffile reads what it can of a truncated file, which would be a wrong result here."""
    series, size = file.series[0], file.filehandle.size
    if series.nbytes > max(_LAZY_BYTES, size * _MAX_COMPRESSION) and not series.is_multifile:
        raise FileError(
            f"{path} claims {series.nbytes:,} bytes of pixels in a file of {size:,}, past the limit of {_MAX_COMPRESSION:,} to 1. It is damaged: export it again."
        )
    shaped = (file.shaped_metadata or [{}])[0].get("shape", ()) if file.is_shaped else ()
    claimed = max(
        (file.imagej_metadata or {}).get("images", 1)
        * series.keyframe.imagelength
        * series.keyframe.imagewidth,
        math.prod(shaped),
    )
    if series.dataoffset is not None:
        whole = series.dataoffset + series.nbytes <= size
    else:
        whole = all(
            page is not None
            and max(np.add(page.dataoffsets, page.databytecounts)) <= page.parent.filehandle.size
            for page in series
        )
    file.filehandle.seek(file.pages.next_page_offset)  # the last page must say that it is the last
    whole = whole and not any(file.filehandle.read(file.tiff.offsetsize))
    if not whole or series.size < claimed or (file.is_ome and series.kind != "ome"):
        raise FileError(
            f"{path} is cut short: part of its pixels is missing. Copy or export it again."
        )
    if len(file.series) > 1 and file.is_ome and file.series[1].shape == series.shape:
        raise FileError(
            f"{path} holds {len(file.series)} separate images. Export each as its own file."
        )


def _ome(file: tifffile.TiffFile) -> tuple[Any, ...]:
    images = tifffile.xml2dict(file.ome_metadata or "")["OME"]["Image"]
    pixels = (images[0] if isinstance(images, list) else images)["Pixels"]
    channels = pixels.get("Channel", [])
    names = tuple(
        str(c.get("Name", "")) for c in (channels if isinstance(channels, list) else [channels])
    )
    if not pixels.get("PhysicalSizeX"):
        return None, None, names
    units = {axis: unit_symbol(pixels.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "ZYX"}
    sizes = (
        convert(float(pixels.get(f"PhysicalSize{axis}") or 0), units[axis], units["X"])
        for axis in "ZYX"
    )
    return tuple(size or float(pixels["PhysicalSizeX"]) for size in sizes), units["X"], names


def _resolution(file: tifffile.TiffFile) -> tuple[Any, ...]:
    """ImageJ's calibration, or a plain TIFF's unless that is only a print resolution."""
    page, imagej = (
        file.series[0].keyframe,
        file.imagej_metadata or (file.shaped_metadata or [{}])[0],
    )
    x, y = (1 / value if value > 0 else 1.0 for value in page.resolution)
    if (
        "unit" in imagej
        or "spacing" in imagej
        or (file.is_imagej and page.resolutionunit == 1 and x != 1)
    ):
        unit = unit_symbol(imagej.get("unit"))
        z = convert(
            abs(float(imagej.get("spacing", 1))) or 1.0,
            unit_symbol(imagej.get("zunit")) or unit,
            unit,
        )
        return (z, y, x), unit
    micrometres = {2: 25400.0, 3: 1e4, 4: 1e3, 5: 1.0}.get(page.resolutionunit)
    if micrometres and x * micrometres < 20:
        return (x * micrometres, y * micrometres, x * micrometres), "µm"
    return None, None


def write_labels_tiff(path: Path, labels: Image, largest: int) -> None:
    """Write labels, which may be lazy, with their axes and calibration.

    ImageJ's format is used where it can hold them, and OME-TIFF otherwise.
    """
    axes, shape, spacing = labels.axes, labels.label_shape, labels.spacing
    dtype = np.uint16 if largest < 2**16 else np.uint32
    metadata: dict[str, Any] = {"axes": axes}
    tiled = axes.endswith("YX") and math.prod(shape[-2:]) > 16 * _TILE**2
    imagej = (
        dtype is np.uint16 and not tiled and axes in ("YX", "ZYX", "TYX", "TZYX") and 1 not in shape
    )
    ome = not imagej and axes.endswith("YX") and 1 not in shape
    if spacing and ome:
        metadata |= {f"PhysicalSize{axis}": step for axis, step in zip("ZYX", spacing, strict=True)}
        metadata |= {f"PhysicalSize{axis}Unit": labels.unit or "pixel" for axis in "ZYX"}
    elif spacing:
        metadata |= {"spacing": spacing[0], "unit": (labels.unit or "pixel").replace("µ", "u")}
    keys = list(np.ndindex(*shape[:-2]))
    if tiled:
        keys = [
            (*key, slice(y, y + _TILE), slice(x, x + _TILE))
            for key in keys
            for y in range(0, shape[-2], _TILE)
            for x in range(0, shape[-1], _TILE)
        ]  # type: ignore[misc]
    with replacing(path) as partial:
        tifffile.imwrite(
            partial,
            (np.asarray(labels.data[key]).astype(dtype) for key in keys),
            shape=shape,
            dtype=dtype,
            imagej=imagej,
            ome=ome,
            bigtiff=not imagej and math.prod(shape) > 2**30,
            photometric="minisblack",
            tile=(_TILE, _TILE) if tiled else None,
            compression="zlib",
            compressionargs={"level": 1},
            resolution=(1 / spacing[2], 1 / spacing[1]) if spacing else None,
            resolutionunit="NONE",
            metadata=metadata
            | ({"UUID": "urn:uuid:00000000-0000-0000-0000-000000000000"} if ome else {}),
        )
