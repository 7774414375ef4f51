"""Arrays of one shape as the channels of one lazy array."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np


class Stacked:
    def __init__(self, arrays: Sequence[Any]) -> None:
        self._arrays = arrays
        self.shape = (len(arrays), *arrays[0].shape)
        self.dtype = np.result_type(*(array.dtype for array in arrays))

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        return np.stack([np.asarray(array[key[1:]]) for array in self._arrays[key[0]]])
