"""Noticing that a layer's pixels were replaced, or changed in place."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np

_SAMPLED = 24  # pixels along each axis


class Stamp:
    """Equal to another only for the very same array, with the same values in an even sample."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self._checksum = 0
        if isinstance(array, np.ndarray):
            sample = array[tuple(slice(None, None, 1 + n // _SAMPLED) for n in array.shape)]
            self._checksum = zlib.crc32(sample.tobytes())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Stamp):
            return NotImplemented
        return self._array is other._array and self._checksum == other._checksum
