"""Arithmetic on boxes, which are tuples of slices with explicit ends."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

Region = tuple[slice, ...]


def whole(shape: Sequence[int]) -> Region:
    return tuple(slice(0, n) for n in shape)


def extent(box: Region) -> tuple[int, ...]:
    return tuple(len(range(span.start, span.stop, span.step or 1)) for span in box)


def from_ends(ends: Iterable[Sequence[int]]) -> Region:
    """From the start and stop along each axis."""
    return tuple(slice(int(start), int(stop)) for start, stop in ends)


def around(boxes: Iterable[Region]) -> Region:
    """The smallest box that holds some others."""
    return tuple(
        slice(min(span.start for span in spans), max(span.stop for span in spans))
        for spans in zip(*boxes, strict=True)
    )


def tight_box(mask: np.ndarray) -> Region:
    """The smallest box that holds a mask's pixels. There must be one."""
    spans = []
    for axis in range(mask.ndim):
        filled = np.flatnonzero(mask.any(axis=without(tuple(range(mask.ndim)), axis)))
        spans.append(slice(int(filled[0]), int(filled[-1]) + 1))
        mask = mask[(slice(None),) * axis + (spans[-1],)]
    return tuple(spans)


def grown(box: Region, margins: int | Sequence[int], shape: Sequence[int]) -> Region:
    """A box with margins, as far as a shape has room for them."""
    each = [margins] * len(box) if isinstance(margins, int) else margins
    return tuple(
        slice(max(0, span.start - margin), min(n, span.stop + margin))
        for span, margin, n in zip(box, each, shape, strict=True)
    )


def relative(box: Region, frame: Region) -> Region:
    """``box`` counted from the corner of ``frame``."""
    return tuple(
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, frame, strict=True)
    )


def offset(box: Region, frame: Region) -> Region:
    """The inverse of ``relative``."""
    return tuple(
        slice(a.start + b.start, a.stop + b.start) for a, b in zip(box, frame, strict=True)
    )


def intersect(first: Region, second: Region) -> Region | None:
    box = tuple(
        slice(max(a.start, b.start), min(a.stop, b.stop))
        for a, b in zip(first, second, strict=True)
    )
    return box if min(extent(box)) > 0 else None


def shared_places(region: Region, box: Region) -> tuple[Region, Region] | None:
    """Where the pixels that a stepped region shares with a box lie in the one, and in the other."""
    here, there = [], []
    for span, side in zip(region, box, strict=True):
        step = span.step or 1
        first = len(range(span.start, side.start, step))
        shared = range(span.start + first * step, min(span.stop, side.stop), step)
        if not shared:
            return None
        here.append(slice(first, first + len(shared)))
        there.append(slice(shared.start - side.start, shared.stop - side.start, step))
    return tuple(here), tuple(there)


def without(items: tuple, axis: int) -> tuple:
    return items[:axis] + items[axis + 1 :]


def blocks(shape: Sequence[int], sides: Sequence[int]) -> list[Region]:
    """Boxes of the given sides that tile a shape."""
    spans = (
        [slice(i, min(i + side, n)) for i in range(0, n, side)]
        for n, side in zip(shape, sides, strict=True)
    )
    return list(product(*spans))


def is_cut(box: Region, window: Region, shape: Sequence[int]) -> bool:
    """Whether ``box`` reaches a side of ``window`` that is not the image's own border."""
    return any(
        0 < outer.start == inner.start or inner.stop == outer.stop < n
        for inner, outer, n in zip(box, window, shape, strict=True)
    )
