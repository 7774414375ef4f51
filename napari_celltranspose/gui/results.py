"""Segmentation results as layers."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.images import Image
from ..core.regions import Region
from ..io.overlay import flow_colours
from .layers import Slot
from .sources import Source

if TYPE_CHECKING:
    from ..segmentation.result import Result

_MAX_VECTORS = 20_000


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a worker hands back, ready to show."""

    source: Source
    image: Image
    """What was segmented: all of the source's image, or its ``region`` at time ``t``."""
    labels: Any
    """An array, or a list of zarr arrays from fine to coarse."""
    summary: str
    result: Result | None = None
    colours: np.ndarray | None = None
    t: int = 0
    region: Region | None = None

    @property
    def finest(self) -> Any:
        return self.labels[0] if isinstance(self.labels, list) else self.labels


def colours_of(result: Result) -> np.ndarray:
    spatial = result.axes.replace("T", "")
    return flow_colours([result.flows[spatial.index(axis)] for axis in "YX"])


class ResultLayers:
    """The masks, flows and probability. Masks that the user has edited are never replaced."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self.probability = Slot(
            viewer,
            "image",
            "probability",
            colormap="magma",
            contrast_limits=(0, 1),
            rgb=False,
            visible=False,
        )
        self.flows = Slot(viewer, "image", "flows", rgb=True, visible=False)
        self.vectors = Slot(
            viewer,
            "vectors",
            "flow vectors",
            edge_color="cyan",
            edge_width=0.4,
            projection_mode="none",
        )
        self.masks = Slot(viewer, "labels", "masks", opacity=0.45)
        self.outcome: Outcome | None = None
        self._checksum = 0

    def show(self, outcome: Outcome) -> Iterator[None]:
        """Yields between layers, since napari takes a while to make each."""
        source, axes, previous = outcome.source, outcome.image.label_axes, self.outcome
        transform, name = source.transform(outcome.t, outcome.region), source.name
        if previous is not None and (
            previous.source.layer != source.layer
            or (previous.region is None and outcome.region is not None)
        ):
            for slot in (self.probability, self.flows, self.masks):
                slot.release()
        if outcome.result is None:
            self.probability.remove()
            self.flows.remove()
        elif previous is None or previous.colours is not outcome.colours:
            self.probability.show(
                source.spread(outcome.result.probability, axes), transform, f"{name} probability"
            )
            yield
            self.flows.show(source.spread(outcome.colours, axes + "a"), transform, f"{name} flows")
            self.vectors.remove()
            yield
        if previous is not None and _checksum(previous.labels) != self._checksum:
            self.masks.release()
        if isinstance(outcome.labels, list):
            self.masks.release()
            levels = [source.spread(level, axes) for level in outcome.labels]
            self.masks.show(levels if len(levels) > 1 else levels[0], transform, f"{name} masks")
            self.masks.layer.editable = False
        else:
            self.masks.show(
                source.spread(outcome.labels, axes), transform, f"{name} masks"
            ).features = {}
        self.masks.layer.visible = True
        self.outcome, self._checksum = outcome, _checksum(outcome.labels)

    def show_vectors(self) -> None:
        """Arrows on a grid of the cells' pixels, in 2-D or 3-D."""
        outcome = self.outcome
        if outcome is None or outcome.result is None:
            return
        result, shown = outcome.result, outcome.source.shown_axes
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
                if axis in spatial:
                    vectors[:, 1, shown.index(axis)] = (
                        result.flows[spatial.index(axis)][where]
                        * step
                        / result.plan.steps["ZYX".index(axis)]
                    )
        self.vectors.show(
            vectors,
            outcome.source.transform(outcome.t, outcome.region),
            f"{outcome.source.name} flow vectors",
        )


def _checksum(labels: Any) -> int:
    return 0 if isinstance(labels, list) else zlib.crc32(labels.ravel(order="K"))
