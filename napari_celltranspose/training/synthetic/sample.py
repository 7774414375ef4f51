"""Sample images. They are synthetic, so they need no download and come with true labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import synthesize


def sample_cells() -> tuple[np.ndarray, np.ndarray]:
    """An 8-bit plane of cells on a patterned dish, which the bundled model takes for more cells."""
    image, labels = synthesize(5, (512, 640), style="phase", cells="oval", size=34, density=0.3)
    dish = synthesize(4, (512, 640), style="membranes", cells="tissue", size=36)[0][0]
    light = np.where(labels > 0, image[0], image[0] - 0.55 * dish + 0.1)
    low, high = np.percentile(light, [0.1, 99.9])
    return ((light - low) / (high - low) * 255).clip(0, 255).astype(np.uint8), labels


def napari_cells() -> list[tuple[np.ndarray, dict[str, Any]]]:
    return [(sample_cells()[0], {"name": "Synthetic cells"})]
