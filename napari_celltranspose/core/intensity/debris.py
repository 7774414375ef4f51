"""Debris: something far brighter or darker than the cells, such as dust, a bubble or a streak.

Cells can also be few and bright. Debris is small or stands apart from all other intensities, and
without it a greater number of separate objects is well clear of the noise.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .padding import IN_PLANE, grown

Span = tuple[float, float]

_CORE = 0.6  # of the way from the median to the limit
_MARGIN = 2  # samples that are left out around debris
_APART = 0.15  # samples between debris and the rest in intensity, for each sample of its core
_FEWEST_OBJECTS = 5
_SMALLEST_OBJECT = 6  # samples
_CLEAR_OF_NOISE = 6  # standard deviations


class _Kind(NamedTuple):
    """The most that one kind of debris may have."""

    pieces: int
    """In each plane."""
    share: float
    """Of the field."""
    span_left: float
    """The share of the span that is left without it."""
    between: float
    """As for ``_APART``."""


_SMALL = _Kind(pieces=3, share=0.1, span_left=0.55, between=np.inf)
_LARGE = _Kind(pieces=3, share=0.33, span_left=0.55, between=_APART)
_SPECKS = _Kind(pieces=60, share=0.2, span_left=0.35, between=_APART)


def without_debris(sample: np.ndarray, span_of: Callable[[np.ndarray], Span], noise: float) -> Span:
    """The span of (N, Y, X) planes, NaN where unknown, once any debris is left out.

    ``span_of`` measures the planes without the samples that a mask marks.
    """
    left_out = np.isnan(sample)
    span = span_of(left_out)
    for _ in range(2):  # fainter debris shows once the worst is gone
        if span[1] <= span[0]:
            break
        middle = float(np.median(sample[~left_out][::7]))
        attempts = (
            _find(sample, left_out, middle, sides, span, span_of, noise)
            for sides in _sides(middle, span)
        )
        if (found := next(filter(None, attempts), None)) is None:
            break
        left_out, span = found
    return span


def _sides(middle: float, span: Span) -> list[tuple[int, ...]]:
    """Where to look: on the side that reaches further, then on both if the other is like it."""
    below, above = middle - span[0], span[1] - middle
    further = (1,) if above >= below else (-1,)
    return [further, (1, -1)] if min(below, above) > _CORE * max(below, above) else [further]


def _find(
    sample: np.ndarray,
    left_out: np.ndarray,
    middle: float,
    sides: tuple[int, ...],
    span: Span,
    span_of: Callable[[np.ndarray], Span],
    noise: float,
) -> tuple[np.ndarray, Span] | None:
    """What to leave out, and the span without it, if debris decides ``span``."""
    known = left_out.size - np.count_nonzero(left_out)
    offsets = np.where(left_out, 0, sample - middle)
    height = np.abs(offsets) if len(sides) == 2 else sides[0] * offsets

    def reach(limits: Span) -> float:
        return max(side * (limit - middle) for limit in limits for side in sides)

    def left_of_span(limits: Span) -> float:
        return (limits[1] - limits[0]) / (span[1] - span[0])

    core = height > _CORE * reach(span)
    debris = grown(core, _MARGIN)
    if not 0 < np.count_nonzero(debris) <= _LARGE.share * known:
        return None
    rest = span_of(left_out | debris)
    if left_of_span(rest) > 1.3 * _SMALL.span_left:
        return None
    # Take its glow too: whatever joins it and is still near the rest's limit.
    glowing, count = ndimage.label(core | (height > 0.8 * reach(rest)), IN_PLANE)
    core_areas = np.bincount(glowing[core], minlength=count + 1)
    debris = grown((core_areas > 0)[glowing], _MARGIN)
    if (share := np.count_nonzero(debris) / known) > _LARGE.share:
        return None
    rest = span_of(left_out | debris)
    pieces = _count_pieces(core_areas)
    between = np.count_nonzero(debris & ~core & (height > 1.3 * reach(rest))) / core_areas.sum()
    found = pieces / np.count_nonzero(core.any(axis=(1, 2))), share, left_of_span(rest), between
    is_plausible = np.less_equal(found, [_SMALL, _LARGE, _SPECKS]).all(axis=1).any()
    if not is_plausible or rest[1] - rest[0] <= _CLEAR_OF_NOISE * noise:
        return None
    cleaned = np.where(left_out | debris, middle, sample)
    if _count_objects(cleaned, sum(rest) / 2, debris) < max(_FEWEST_OBJECTS, pieces / 2):
        return None
    return left_out | debris, rest


def _count_pieces(areas: np.ndarray) -> int:
    """How many of the largest pieces make up nearly all the area."""
    return int(np.searchsorted(np.cumsum(np.sort(areas)[::-1]), 0.93 * areas.sum())) + 1


def _count_objects(sample: np.ndarray, level: float, debris: np.ndarray) -> int:
    """The pieces on either side of ``level`` that do not touch the debris."""
    above = ndimage.uniform_filter(sample, (1, 3, 3)) > level
    near_debris = grown(debris, _MARGIN)
    total = 0
    for side in (above, ~above):
        pieces, _ = ndimage.label(side, IN_PLANE)
        counted = np.bincount(pieces.ravel()) >= _SMALLEST_OBJECT
        counted[0] = counted[pieces[near_debris]] = False
        total += int(counted.sum())
    return total
