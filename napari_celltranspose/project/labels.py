"""Masks as a read-only array."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..core.geometry import arrange
from .sheet import Sheet


class Labels(NDArrayOperatorsMixin):
    """The masks as they were when this was made. Numbers and slices read only their region."""

    dtype = np.dtype(np.uint32)

    def __init__(self, sheet: Sheet, axes: str) -> None:
        self._sheet = sheet
        self._sizes = dict(zip("TZYX", (sheet.frames, *sheet.shape), strict=True))
        self.axes = axes
        self.shape = tuple(self._sizes[axis] for axis in axes)
        self.ndim = len(axes)
        self.size = math.prod(self.shape)

    def __repr__(self) -> str:
        return f"<Labels {self.axes} {self.shape}>"

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        if len(parts) > self.ndim or not all(map(_is_plain, parts)):
            return self[:][key]
        ranges = {axis: range(size) for axis, size in self._sizes.items()}
        for axis, part in zip(self.axes, parts, strict=False):
            picked = ranges[axis][part]
            ranges[axis] = picked if isinstance(picked, range) else range(picked, picked + 1)
        frames, *spans = ranges.values()
        region = tuple(slice(span.start, span.stop, span.step) for span in spans)
        if all(ranges.values()):
            blocks = [self._sheet.read(t, region) for t in frames]
            block = blocks[0][None] if len(blocks) == 1 else np.stack(blocks)
        else:
            block = np.zeros([len(span) for span in ranges.values()], self.dtype)
        kept = tuple(slice(None) if isinstance(part, slice) else 0 for part in parts)
        return arrange(block, "TZYX", self.axes)[kept]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        arrays = (item[:] if isinstance(item, Labels) else item for item in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        """``max``, ``copy`` and the other methods of an array."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self[:], name)


def _is_plain(part: Any) -> bool:
    if isinstance(part, slice):
        return (part.step or 1) > 0
    return isinstance(part, Integral) and not isinstance(part, bool)
