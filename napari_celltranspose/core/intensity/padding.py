"""Padding: areas of one value where nothing was imaged, such as a margin, a missing tile or a streak.

A background that was clipped or masked to one value is not padding, and nor is a saturated cell.
Padding runs along the frame or is a rectangle, ends sharply, and leaves whole fields of view.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

IN_PLANE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
"""Joins the neighbours within each of (N, Y, X) planes."""

_FLAT = 18  # samples a side; every third is compared
_LEAST_SHARE = 0.004
_MOST_VALUES = 2
_SMALLEST_AREA = 64  # pixels
_SMALLEST_TILE = 32  # pixels a side
_LONG = 0.3  # of the frame's side
_SMALLEST_FIELD = 160  # pixels a side; anything rounder and smaller may be a masked cell
_STRAIGHT = 0.04  # corners for each sample of edge
_SHARP = 0.25  # of the spread of the rest


def find_padding(sample: np.ndarray, step: int) -> tuple[tuple[float, ...], np.ndarray | None]:
    """The values of the padding in (N, Y, X) planes thinned by ``step``, and where it is."""
    found = np.isnan(sample)
    values = [np.nan] if found.any() else []
    for value in _flat_values(sample):
        equal = sample == value
        is_saturated = not (sample > value).any()  # then it may be a thin, slanting streak
        area = _padding_pieces(equal if is_saturated else _solid(equal), step, _LONG)
        if area.any() and _ends_sharply(sample, area, value) and _leaves_fields(area, step):
            values.append(value)
            found |= grown(area, 2) & equal
    return tuple(values), found if values else None


def padding_mask(planes: np.ndarray, values: Sequence[float]) -> np.ndarray | None:
    """Where (N, Y, X) planes, which may be part of a frame, are padded with any of ``values``."""
    masks = []
    for value in values:
        if np.isnan(value):
            masks.append(~np.isfinite(planes))
        else:
            equal = planes == value
            masks.append(
                grown(_padding_pieces(_solid(equal), 1, 0), 2) & equal
            )  # with its pointed ends
    return np.logical_or.reduce(masks) if masks else None


def _flat_values(sample: np.ndarray) -> list[float]:
    """The values of flat squares and flat stretches of the border, and the extremes if common."""
    count, height, width = (
        n // side for n, side in zip(sample.shape, (1, _FLAT, _FLAT), strict=True)
    )
    squares = sample[:, : height * _FLAT : 3, : width * _FLAT : 3]
    squares = squares.reshape(count, height, _FLAT // 3, width, _FLAT // 3)
    found = [squares[:, :, 0, :, 0][(squares == squares[:, :, :1, :, :1]).all(axis=(2, 4))]]
    for lines in (sample[:, [0, -1]], sample[:, :, [0, -1]].swapaxes(1, 2)):
        length = max(1, lines.shape[2] // 4)
        stretches = lines[..., : lines.shape[2] // length * length].reshape(-1, length)
        found.append(stretches[:, 0][(stretches == stretches[:, :1]).all(axis=1)])
    values, counts = np.unique(np.concatenate(found), return_counts=True)
    flat = list(values[np.argsort(-counts)[:_MOST_VALUES]])
    least = _LEAST_SHARE * sample.size
    for extreme in np.fmin.reduce(sample, axis=None), np.fmax.reduce(sample, axis=None):
        if extreme not in flat and np.count_nonzero(sample == extreme) >= least:
            flat.append(extreme)
    return [float(value) for value in flat]


def _solid(mask: np.ndarray) -> np.ndarray:
    """Without the pixels that have a value by chance: only 3 x 3 squares and whole lines stay."""
    lines = mask.all(axis=1, keepdims=True) | mask.all(axis=2, keepdims=True)
    return grown(~grown(~mask, 1), 1) | lines


def _padding_pieces(mask: np.ndarray, step: int, long: float) -> np.ndarray:
    """The pieces that are rectangles, or reach the border and span the share ``long`` of a side."""
    if not mask.any():
        return mask
    pieces, _ = ndimage.label(mask, IN_PLANE)
    areas = np.bincount(pieces[mask], minlength=1)
    kept = np.zeros(len(areas), bool)
    if not (large := np.flatnonzero(areas * step**2 >= _SMALLEST_AREA)).size:
        return kept[pieces]
    boxes = ndimage.find_objects(pieces, large[-1])
    for label in large:
        spans = list(zip(boxes[label - 1][1:], mask.shape[1:], strict=True))
        at_border = any(span.start == 0 or span.stop == n for span, n in spans)
        is_long = any(span.stop - span.start >= long * n for span, n in spans)
        kept[label] = (at_border and is_long) or _is_tile(boxes[label - 1], areas[label], step)
    return kept[pieces]


def _is_tile(box: tuple[slice, ...], area: int, step: int) -> bool:
    height, width = (span.stop - span.start for span in box[1:])
    return area >= 0.97 * height * width and min(height, width) * step >= _SMALLEST_TILE


def _ends_sharply(sample: np.ndarray, area: np.ndarray, value: float) -> bool:
    """Whether an area of one value has straight edges, or differs much from what it borders."""
    rest = sample[~area & ~np.isnan(sample)][::5]
    if not rest.size or not (spread := np.ptp(np.percentile(rest, [1, 99]))):
        return False
    across_rows = area[:, 1:] ^ area[:, :-1]
    rim = sample[grown(area, 2) & ~grown(area, 1)]
    corners = np.count_nonzero(across_rows[..., 1:] ^ across_rows[..., :-1])
    is_straight = corners <= _STRAIGHT * rim.size
    alike = np.count_nonzero(np.abs(rim - value) < _SHARP * spread)
    return bool(is_straight or alike < rim.size / 4)


def _leaves_fields(area: np.ndarray, step: int) -> bool:
    """Whether what is left beside an area is fields of view, and not cells."""
    rest, _ = ndimage.label(~area, IN_PLANE)
    sizes = np.bincount(rest.ravel())[1:]
    smallest = min(_SMALLEST_FIELD**2 / step**2, area[0].size / 4)
    fields = [
        size >= smallest or _is_tile(box, size, step)
        for size, box in zip(sizes, ndimage.find_objects(rest), strict=True)
    ]
    return bool(sizes[fields].sum() >= 0.95 * sizes.sum())


def grown(mask: np.ndarray, by: int) -> np.ndarray:
    """A mask of (N, Y, X) planes, wider on each side within each plane."""
    mask = mask.copy()
    for view in (mask, mask.swapaxes(1, 2)) * by:
        view[:, 1:] |= view[:, :-1]
        view[:, :-1] |= view[:, 1:]
    return mask
