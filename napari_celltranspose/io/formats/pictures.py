"""PNG and JPEG."""

from __future__ import annotations

from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image

from ..scenes import Scene


def read_scenes(path: Path) -> list[Scene]:
    with PIL.Image.open(path) as picture:
        if picture.format == "PNG":  # Pillow cuts 16-bit colour to 8 bits
            pixels = imagecodecs.png_decode(path.read_bytes())
        else:
            pixels = np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture)
    return [Scene(path, pixels.shape, "YXS"[: pixels.ndim], lambda: pixels)]
