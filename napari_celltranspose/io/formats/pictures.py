"""PNG and JPEG."""

from __future__ import annotations

from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image

from ..scenes import Scene


def read_scenes(path: Path) -> list[Scene]:
    if path.suffix.lower() == ".png":
        pixels = imagecodecs.png_decode(path.read_bytes())  # Pillow cuts 16-bit colour to 8 bits
    else:
        with PIL.Image.open(path) as picture:
            pixels = np.asarray(picture)
    return [Scene(path, pixels.shape, "YXS"[: pixels.ndim], lambda: pixels)]
