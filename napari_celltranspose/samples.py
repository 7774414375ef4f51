"""Sample images. They are synthetic, so they need no download and come with true labels."""

from __future__ import annotations

from typing import Any

import numpy as np


def sample_cells() -> tuple[np.ndarray, np.ndarray]:
    """An 8-bit plane of crowded cells in phase contrast, and its labels."""
    from .training.synthetic import synthesize

    image, labels = synthesize(8, (512, 640), style="phase", cells="spread", size=34, density=0.6)
    low, high = np.percentile(image, [0.1, 99.9])
    return ((image[0] - low) / (high - low) * 255).clip(0, 255).astype(np.uint8), labels


def napari_cells() -> list[tuple[np.ndarray, dict[str, Any]]]:
    return [(sample_cells()[0], {"name": "Synthetic cells"})]
