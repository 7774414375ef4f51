"""Resampling between an image's scale and a network's."""

from __future__ import annotations

import math
from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional as F


def resize(planes: Tensor, shape: Sequence[int]) -> Tensor:
    """Resample (N, C, Y, X) linearly, averaging where it shrinks."""
    if tuple(planes.shape[2:]) == tuple(shape):
        return planes
    shrinks = shape[0] < planes.shape[2] or shape[1] < planes.shape[3]
    return F.interpolate(planes, size=tuple(shape), mode="bilinear", antialias=shrinks)


def rescale(planes: Tensor, factors: Sequence[float], shape: Sequence[int]) -> Tensor:
    """Resample by exact factors and crop to ``shape``, so that a part lands where the whole would."""
    if any(factor != 1 for factor in factors):
        rows, cols = (
            max(0, math.ceil((n + 0.01) / factor) - have)
            for n, factor, have in zip(shape, factors, planes.shape[2:], strict=True)
        )
        if rows or cols:
            planes = F.pad(planes, (0, cols, 0, rows), mode="replicate")
        planes = F.interpolate(
            planes.contiguous(), scale_factor=tuple(factors), mode="bilinear", antialias=True
        )
    return planes[..., : shape[0], : shape[1]]
