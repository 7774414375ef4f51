"""The part of an image's masks that a layer holds: all of them or, of large ones, what is in view."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ..core.axes import normal_axis
from ..core.errors import InputError
from ..core.regions import Region, extent, whole
from .sources import Source, visible_region

WHOLE_PIXELS = 2**26
"""Masks of up to this many pixels, with planes of up to a quarter of it, are held whole."""
_WIDEST = 2048  # pixels of a view; a wider one is thinned


class Window(NamedTuple):
    frames: range
    region: Region
    """Along z, y and x. Its slices have steps where it is thinned."""
    is_whole: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.frames), *extent(self.region)

    @property
    def steps(self) -> tuple[int, ...]:
        return tuple(span.step or 1 for span in self.region)

    @property
    def is_thinned(self) -> bool:
        return max(self.steps) > 1

    def covers(self, other: Window) -> bool:
        return (self.frames, self.steps) == (other.frames, other.steps) and all(
            mine.start <= theirs.start and theirs.stop <= mine.stop
            for mine, theirs in zip(self.region, other.region, strict=True)
        )


def window_for(source: Source, viewer: Any, margin: float = 1.0) -> Window:
    """``margin`` widens the view, so that a little panning needs no new window."""
    image = source.image
    plane = math.prod(image.shape[1:])
    if image.frames * math.prod(image.shape) <= WHOLE_PIXELS and 4 * plane <= WHOLE_PIXELS:
        return Window(range(image.frames), whole(image.shape), is_whole=True)
    try:
        view = source.view(viewer.dims)
    except InputError:  # the 3-D view, or a section through time
        view = None
    at, visible = visible_region(source, viewer, view=view or "YX")
    frames = range(at.t, at.t + 1)
    if view is None:
        step = math.ceil((2 * math.prod(image.shape) / WHOLE_PIXELS) ** (1 / 3))
        step = max(step, math.ceil(max(image.shape) / _WIDEST))
        return Window(frames, tuple(slice(0, n, step) for n in image.shape))
    step = 2 ** max(0, math.ceil(math.log2(max(extent(visible)) / _WIDEST)))
    region = visible_region(source, viewer, view=view, margin=margin)[1]
    spans = [slice(span.start // step * step, span.stop, step) for span in region]
    spans[normal_axis(view)] = region[normal_axis(view)]
    return Window(frames, tuple(spans))
