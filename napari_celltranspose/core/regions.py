"""Arithmetic on boxes, which are tuples of slices with explicit ends."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

Region = tuple[slice, ...]


def whole(shape: Sequence[int]) -> Region:
    return tuple(slice(0, n) for n in shape)


def extent(box: Region) -> tuple[int, ...]:
    return tuple(span.stop - span.start for span in box)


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
