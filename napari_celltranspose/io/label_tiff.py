"""Writing labels as TIFF files that ImageJ opens with their calibration.

ImageJ reads neither tiles nor OME-XML, so the file has compressed strips and ImageJ's own
description. That cannot give axes of length one, so tifffile's description goes before it.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..core.images import Image
from .atomic import replacing

_STRIP_PIXELS = 2**18
_BAND_ROWS = 1024  # read at once, as a label zarr's chunks are this tall
_BIG_BYTES = 2**36  # labels shrink far more than 16 times, so less than this fits in 4 GB


def write_labels_tiff(path: Path, labels: Image, largest: int) -> None:
    """Write labels, which may be lazy, with their axes and calibration."""
    shape, calibration = labels.label_shape, labels.calibration
    dtype = np.dtype("<u2" if largest < 2**16 else "<u4")
    rows = min(shape[-2], _BAND_ROWS, 2 ** max(0, int(math.log2(_STRIP_PIXELS / shape[-1]))))
    about = _imagej_calibration(labels)
    resolution = None
    if calibration.x and calibration.y:
        resolution = 1 / calibration.x, 1 / calibration.y
    with replacing(path) as partial:
        tifffile.imwrite(
            partial,
            _strips(labels.data, rows, dtype),
            shape=shape,
            dtype=dtype,
            byteorder="<",
            bigtiff=math.prod(shape) * dtype.itemsize > _BIG_BYTES,
            ome=False,
            photometric="minisblack",
            compression="zlib",
            rowsperstrip=rows,
            resolution=resolution,
            resolutionunit="NONE",
            metadata={"axes": labels.axes, **about},
            extratags=[("ImageDescription", "s", 0, _imagej_description(labels, about), True)],
        )


def _strips(data: Any, rows: int, dtype: np.dtype) -> Iterator[bytes]:
    for plane in np.ndindex(*data.shape[:-2]):
        for top in range(0, data.shape[-2], _BAND_ROWS):
            band = np.ascontiguousarray(data[(*plane, slice(top, top + _BAND_ROWS))], dtype)
            for start in range(0, len(band), rows):
                yield zlib.compress(band[start : start + rows].tobytes(), 1)


def _imagej_calibration(labels: Image) -> dict[str, Any]:
    calibration = labels.calibration
    about = {
        "unit": None if labels.spacing is None else "um" if labels.unit else "pixel",
        "spacing": calibration.z,
        "finterval": calibration.frame_interval,
    }
    return {name: value for name, value in about.items() if value is not None}


def _imagej_description(labels: Image, about: dict[str, Any]) -> str:
    """A hyperstack where the axes are in ImageJ's order, and otherwise a plain stack."""
    axes, shape = labels.axes, labels.label_shape
    if axes not in ("YX", "ZYX", "TYX", "TZYX"):
        axes, shape = "ZYX", (math.prod(shape[:-2]), *shape[-2:])
    return tifffile.imagej_description(shape, axes, rgb=False, **about)
