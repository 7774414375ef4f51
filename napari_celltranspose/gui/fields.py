"""What the network saw, as layers: the cell probability, and the flows as hues and arrows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..io.overlay import flow_colours
from .layers import Slot
from .sources import Source

if TYPE_CHECKING:
    from ..segmentation.result import Result

_MAX_VECTORS = 20_000


class FieldLayers:
    def __init__(self, viewer: Any) -> None:
        self._probability = Slot(
            viewer,
            "image",
            "probability",
            colormap="magma",
            contrast_limits=(0, 1),
            rgb=False,
            visible=False,
        )
        self._hues = Slot(viewer, "image", "flows", rgb=True, visible=False)
        self._arrows = Slot(
            viewer,
            "vectors",
            "flow vectors",
            edge_color="cyan",
            edge_width=0.4,
            projection_mode="none",
        )
        self.shown: Source | None = None

    def show(self, source: Source, result: Result) -> None:
        transform, spatial = source.transform(), result.axes.replace("T", "")
        hues = flow_colours([result.flows[spatial.index(axis)] for axis in "YX"])
        self._probability.show(source.spread(result.probability, result.axes), transform)
        self._hues.show(source.spread(hues, result.axes + "a"), transform)
        self._arrows.show(_vectors(result, source.shown_axes), transform)
        self.shown = source

    def clear(self) -> None:
        self.shown = None
        for slot in (self._probability, self._hues, self._arrows):
            slot.remove()


def _vectors(result: Result, shown: str) -> np.ndarray:
    """Arrows on a grid of the cells' pixels, in 2-D or 3-D."""
    spatial = result.axes.replace("T", "")
    step = max(2, round(result.cell_size / 8))
    grid = tuple(slice(None, None, step if axis in "YX" else 1) for axis in result.axes)
    where = np.nonzero(result.probability[grid] > result.plan.settings.probability_threshold)
    thin = max(1, len(where[0]) // _MAX_VECTORS)
    where = tuple(index[::thin] * span.step for index, span in zip(where, grid, strict=True))
    vectors = np.zeros((len(where[0]), 2, len(shown)))
    for axis, index in zip(result.axes, where, strict=True):
        if axis in shown:
            vectors[:, 0, shown.index(axis)] = index
        if axis in shown and axis in spatial:
            length = step / result.plan.steps["ZYX".index(axis)]
            vectors[:, 1, shown.index(axis)] = result.flows[spatial.index(axis)][where] * length
    return vectors
