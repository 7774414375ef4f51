"""Reading images with their axes and pixel size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FileError, InputError
from ..core.images import Image
from .stored import Stored

TIFF = (".tif", ".tiff", ".btf", ".svs", ".lsm")
PICTURES = (".png", ".jpg", ".jpeg")
VENDORS = (".czi", ".nd2", ".lif")
SUFFIXES = (*TIFF, *PICTURES, *VENDORS, ".zarr")


def read_image(
    path: str | PathLike[str],
    axes: str | None = None,
    *,
    spacing: Sequence[float] | None = None,
    channels: int | Sequence[int] | None = None,
) -> Image:
    """Open an image file; large ones lazily. The arguments override the file's metadata."""
    path = Path(path).expanduser()
    stored = open_stored(path)
    try:
        return Image(
            stored.data,
            axes or stored.axes,
            stored.spacing if spacing is None else spacing,
            channels,
            stored.unit,
            stored.channel_names,
            stored.ome,
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def open_stored(path: Path, lazy: bool = False) -> Stored:
    """A file's pixels and metadata. With ``lazy``, TIFF pixels are never decoded here."""
    suffix = path.suffix.lower()
    with _reading(path):
        if suffix in TIFF:
            from .tiff import read_tiff

            return read_tiff(path, lazy)
        if path.is_dir():
            from .zarrs import read_zarr

            return read_zarr(path)
        if suffix in PICTURES:
            import imageio.v3 as iio

            pixels = iio.imread(path, plugin="pillow", index=0)
            return Stored(pixels, "YXS"[: pixels.ndim])
        if suffix in VENDORS:
            return _read_vendor(path)
    raise FileError(
        f"{path} is not a kind of image that can be read. Use one of {', '.join(SUFFIXES)}."
    )


def read_labels(path: Path) -> np.ndarray:
    """The ids in a label file. A palette PNG gives its indices, not its colours."""
    if path.suffix.lower() != ".png":
        return np.asarray(open_stored(path).data)
    from PIL import Image as Picture

    with _reading(path), Picture.open(path) as picture:
        labels = np.asarray(picture)
    grey_as_rgb = labels.ndim == 3 and (labels[..., :3] == labels[..., :1]).all()
    return labels[..., 0] if grey_as_rgb else labels


def _read_vendor(path: Path) -> Stored:
    try:
        from bioio import BioImage
    except ImportError as error:
        raise FileError(
            f"Reading {path} needs bioio. Install the 'formats' extra of napari-celltranspose."
        ) from error
    file = BioImage(path)
    if len(file.scenes) > 1:
        raise FileError(
            f"{path} holds {len(file.scenes)} scenes. Export each as its own file, or pass one scene's array."
        )
    z, y, x = file.physical_pixel_sizes
    # Read lazily, a colour CZI repeats its first sample three times (bioio-czi 3.0).
    data: Any = file.data if "S" in file.dims.order else file.dask_data
    single = tuple(i for i, side in enumerate(data.shape[:3]) if side == 1)
    return Stored(
        data.squeeze(single),
        "".join(axis for i, axis in enumerate(file.dims.order) if i not in single),
        (z or x, y, x) if y and x else None,
        "µm" if y and x else None,
        tuple(map(str, file.channel_names)) if file.dims.C > 1 else (),
    )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.exists():
        raise FileError(f"There is no file at {path}. Check the path.")
    try:
        yield
    except FileError:
        raise
    except Exception as error:  # each decoder fails in its own way
        raise FileError(
            f"{path} cannot be read and may be damaged ({error}). Copy or export it again."
        ) from error
