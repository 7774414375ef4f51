"""A second click on a wrong outline: inside it trims, and outside it grows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.axes import normal_axis
from ..core.geometry import Location
from ..core.regions import Region, around, extent, grown, offset, without
from ..segmentation.clicks import Candidate
from .proposals import Click

_SIZES = 0.45, 0.6, 0.8, 1.0, 1.25, 1.6, 2.0  # of the outline's own
_REACH = 0.6  # of its size; a click further away is about another cell
_LEAST_KEPT = 0.3  # IoU with the outline before
_SAME_CELL = 0.5  # of that outline


def is_near(first: Click, outline: Candidate, at: Location, view: str) -> bool:
    """Whether a click may be about the outline of an earlier one."""
    normal = normal_axis(view)
    if (view, at.t, at[1 + normal]) != (first.view, first.at.t, first.at[1 + normal]):
        return False
    reach = round(_REACH * max(extent(outline.box)))
    box = grown(outline.box, reach, without(first.image.shape, normal))
    return all(span.start <= i < span.stop for span, i in zip(box, _pixel(at, view), strict=True))


def holds(outline: Candidate, at: Location, view: str) -> bool:
    return bool(outline.within(_box_of(_pixel(at, view))).item())


def is_another_cell(first: Click, outline: Candidate, at: Location) -> bool:
    """Whether the model sees a cell of its own under a click beside the outline."""
    size = first.typical_size or first.size_of(outline.box)
    found = replace(first, at=at).outlines_at([size])
    return bool(found) and found[0].within(outline.box)[outline.mask].mean() < _SAME_CELL


def refined(first: Click, outline: Candidate, at: Location) -> Candidate:
    """The model's best outline that agrees with both clicks or, failing that, a drawn one."""
    is_trim = holds(outline, at, first.view)
    size = first.size_of(outline.box)
    for other in first.outlines_at([size * factor for factor in _SIZES]):
        is_smaller = other.mask.sum() < outline.mask.sum()
        agrees = holds(other, at, first.view) != is_trim and is_smaller == is_trim
        if agrees and other.iou(outline) > _LEAST_KEPT:
            return other
    anchor, pixel = _pixel(first.at, first.view), _pixel(at, first.view)
    box = around([outline.box, _box_of(pixel)])
    rows, columns = np.mgrid[box]
    mask = outline.within(box)
    away = np.subtract(pixel, anchor)
    beyond = (rows - pixel[0]) * away[0] + (columns - pixel[1]) * away[1]
    if is_trim:
        mask &= beyond < 0
    else:
        mask |= _hull(
            (mask & (beyond > -away @ away)) | ((rows == pixel[0]) & (columns == pixel[1]))
        )
    pieces, count = ndimage.label(mask, np.ones((3, 3)))
    if not count:
        return outline
    largest = pieces == np.bincount(pieces[mask]).argmax()
    (tight,) = ndimage.find_objects(largest.astype(np.int8))
    return Candidate(offset(tight, box), largest[tight], channel=outline.channel)


def _hull(mask: np.ndarray) -> np.ndarray:
    from skimage.morphology import convex_hull_image

    return convex_hull_image(mask)


def _pixel(at: Location, view: str) -> tuple[int, ...]:
    return without(at[1:], normal_axis(view))


def _box_of(pixel: tuple[int, ...]) -> Region:
    return tuple(slice(i, i + 1) for i in pixel)
