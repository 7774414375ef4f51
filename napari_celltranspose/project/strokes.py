"""Mouse strokes as masks. A stroke is an (N, 2) array of (row, column) in a plane."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from skimage import draw

from ..core.axes import normal_axis
from ..core.regions import Region, extent, from_ends, intersect, whole, without


def _local(stroke: np.ndarray, box: Region) -> np.ndarray:
    return stroke - [span.start for span in box]


def line_mask(stroke: np.ndarray, box: Region) -> np.ndarray:
    mask = np.zeros(extent(box), bool)
    for start, stop in pairwise(np.rint(_local(stroke, box)).astype(int)):
        points = np.array(draw.line(*start, *stop)).T
        mask[tuple(points[((points >= 0) & (points < mask.shape)).all(axis=1)].T)] = True
    return mask


def is_loop(stroke: np.ndarray) -> bool:
    """Whether a stroke comes back towards its start, as opposed to crossing a box."""
    return len(stroke) > 3 and bool(
        np.hypot(*(stroke[-1] - stroke[0])) < 0.5 * np.hypot(*np.ptp(stroke, axis=0))
    )


def loop_mask(stroke: np.ndarray, box: Region) -> np.ndarray:
    return draw.polygon2mask(extent(box), _local(stroke, box))


def oval_mask(box: Region) -> np.ndarray:
    """The ellipse that fits a box."""
    y, x = (np.linspace(-1, 1, 2 * n + 1)[1::2] for n in extent(box))
    return np.hypot(y[:, None], x) <= 1


def stroke_box(stroke: np.ndarray, shape: tuple[int, ...], view: str) -> Region | None:
    """The box around a stroke, within a section of a (Z, Y, X) frame. None if it misses that."""
    low, high = np.rint(stroke.min(axis=0)), np.rint(stroke.max(axis=0))
    box = from_ends(zip(low, high + 1, strict=True))
    return intersect(box, whole(without(shape, normal_axis(view))))
