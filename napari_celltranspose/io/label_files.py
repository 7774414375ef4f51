"""Reading labels as other tools write them: ids, colours, binary masks and outlines."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from ..core.errors import FileError, InputError
from ..core.geometry import arrange
from ..core.images import Image
from ..core.labels import as_labels, compact
from ..core.shots import label_image
from .reading import as_frames, open_scenes
from .scenes import reading

OUTLINES = (".zip", ".roi", ".geojson")


def read_labels(path: Path, image: Image) -> np.ndarray:
    """The cell ids that a file gives for ``image``, with its label axes."""
    if path.suffix.lower() == ".npy":
        raise pickled(path)
    try:
        if path.suffix.lower() in OUTLINES:
            from .label_outlines import read_outlines

            return image.to_label_axes(read_outlines(path, image))
        labels = _read_pixels(path, image)
        if labels.squeeze().shape == tuple(n for n in image.label_shape if n != 1):
            labels = labels.reshape(image.label_shape)
        return as_labels(label_image(image, labels).data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def open_labels(path: Path, image: Image) -> Any:
    """Like ``read_labels``, but a large file of plain ids stays on the disk, unchecked."""
    if path.is_dir() or path.suffix.lower() in (".tif", ".tiff"):
        first, *others = open_scenes(path)
        if not others and first.shape == image.label_shape:
            return first.pixels()
    return read_labels(path, image)


def pickled(path: Path) -> FileError:
    return FileError(
        f"{path} is a Cellpose pickle, which is never opened because it can run code. Export its masks: in Cellpose, load the image and choose File > Save masks as PNG/tif, or run it with --save_tif."
    )


def _read_pixels(path: Path, image: Image) -> np.ndarray:
    if path.suffix.lower() in (".jpg", ".jpeg"):
        raise InputError("JPEG blurs the values of labels. Save them as PNG or TIFF.")
    if path.suffix.lower() == ".png":
        with reading(path), PIL.Image.open(path) as picture:
            if picture.mode == "P":
                return np.asarray(picture)  # the palette's indices, not its colours
    scenes = as_frames(open_scenes(path), image.label_axes)
    if len(scenes) > 1:
        raise InputError(f"It holds {len(scenes)} images. Save each one's labels on their own.")
    pixels, axes = np.asarray(scenes[0].pixels()), scenes[0].axes or ""
    if "S" not in axes or pixels.shape == image.label_shape:
        return pixels  # tifffile stores three or four planes as samples, unless told otherwise
    return _ids_of_colours(arrange(pixels, axes, axes.replace("S", "") + "S"))


def _ids_of_colours(pixels: np.ndarray) -> np.ndarray:
    """One id for each colour. What is clear or black is background or, failing that, white."""
    if pixels.shape[-1] in (2, 4):
        pixels = np.where(pixels[..., -1:] > 0, pixels[..., :-1], 0)
    if (pixels == pixels[..., :1]).all():
        return pixels[..., 0]  # grey saved as colour
    if pixels.dtype.kind != "u" or pixels.itemsize > 2:
        raise InputError("A colour picture of labels must have 8 or 16 bits.")
    bits = 8 * pixels.itemsize
    codes = pixels.astype(np.int64) @ (1 << bits * np.arange(3))
    if codes.all():
        codes[codes == 2 ** (3 * bits) - 1] = 0
    return compact(codes)[0]
