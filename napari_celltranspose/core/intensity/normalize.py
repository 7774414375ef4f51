"""Mapping pixels to the range that a network expects."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from .limits import Limits
from .padding import padding_mask
from .scaling import scaled

_OUTSIDE = 0.5
"""What padding becomes. The bundled network takes this value for the end of the image."""
_THIN = (1, 5, 5)  # gaps narrower than this are dead pixels or lines, which cells go on under


def normalize(pixels: np.ndarray, limits: Sequence[Limits]) -> tuple[np.ndarray, np.ndarray | None]:
    """Map (C, Z, Y, X) pixels to about 0..1, and say where all channels are padding, if anywhere.

    A channel that is not live becomes zeros. Thin gaps, also pixels that are not finite, take
    their nearest neighbour's value.
    """
    result = np.zeros(pixels.shape, np.float32)
    paddings = []
    for out, channel, bounds in zip(result, pixels, limits, strict=True):
        if not bounds.live:
            continue
        out[...] = scaled(channel, bounds.low, bounds.high)
        if (gaps := padding_mask(channel, bounds.padding)) is not None:
            out[gaps] = np.nan
        has_gaps = (gaps is not None or channel.dtype.kind == "f") and not np.isfinite(out).all()
        paddings.append(_close_gaps(out) if has_gaps else None)
    found = [padding for padding in paddings if padding is not None]
    return result, np.logical_and.reduce(found) if 0 < len(found) == len(paddings) else None


def _close_gaps(values: np.ndarray) -> np.ndarray | None:
    """Replace what is not finite, in place. Returns where the wide gaps are, if there are any."""
    gaps = ~np.isfinite(values)
    wide = ndimage.maximum_filter(ndimage.minimum_filter(gaps, _THIN, mode="nearest"), _THIN)
    for plane, thin, unknown in zip(values, gaps & ~wide, gaps, strict=True):
        if thin.any():
            nearest = ndimage.distance_transform_edt(
                unknown, return_distances=False, return_indices=True
            )
            plane[thin] = plane[tuple(nearest[:, thin])]
    values[wide] = _OUTSIDE
    return wide if wide.any() else None
