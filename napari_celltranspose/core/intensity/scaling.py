"""Putting pixels on the scale of their limits."""

from __future__ import annotations

import numpy as np


def scaled(pixels: np.ndarray, low: float, high: float) -> np.ndarray:
    """A new float32 array in which ``low`` is 0 and ``high`` is 1.

    Wide types are scaled as float64, so that a large offset does not round their detail away.
    """
    exact = np.result_type(pixels.dtype, np.float32).type
    values = (pixels.astype(exact) - exact(low)) / exact(high - low)
    return values.astype(np.float32, copy=False)
