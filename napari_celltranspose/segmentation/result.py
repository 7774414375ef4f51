"""A segmentation that is held in memory, with the fields that it came from."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.geometry import arrange
from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.progress import Cancel, Monitor, Progress
from ..core.regions import whole
from ..core.settings import THRESHOLDS, SegmentSettings
from .blocks import Piece
from .confidence import Confidence
from .frames import frame_masks
from .pipeline import fill, segment_into
from .plan import Plan
from .tiles import Predictor
from .workers import Block, Workers

MAX_IN_MEMORY = 300_000_000
"""The most pixels in a result that is held in memory, at 16 to 20 bytes each."""


@dataclass(frozen=True)
class Result:
    """A segmentation. Arrays have the input's axes without C and S.

    Attributes
    ----------
    labels : array of int32
        0 for background, cells from 1.
    flows : array of float32
        One leading entry for each spatial axis, in the image's order, at unit scale.
    probability : array of float32
        That a pixel belongs to a cell, from 0 to 1.
    axes : str
        Those of ``labels``.
    """

    labels: np.ndarray
    flows: np.ndarray
    probability: np.ndarray
    axes: str
    plan: Plan = field(repr=False)
    confidence: Confidence = field(repr=False)

    @property
    def cell_size(self) -> float:
        """The cell size that was assumed, in pixels."""
        return self.plan.cell_size

    def rethreshold(
        self, *, progress: Progress | None = None, cancel: Cancel | None = None, **settings: Any
    ) -> Result:
        """The masks for other thresholds, without running the network again.

        Parameters
        ----------
        progress, cancel : callable, optional
            As for `Model.segment`.
        **settings
            Any of ``probability_threshold``, ``flow_threshold``, ``confidence_weight``,
            ``min_size`` and ``track``.

        Returns
        -------
        Result
            It shares the flows and the probability with this one.
        """
        if fixed := set(settings) & set(SegmentSettings.model_fields) - set(THRESHOLDS):
            raise InputError(f"Changing {fixed.pop()} needs the network. Call segment() again.")
        changed = self.plan.settings.changed(**settings)
        plan = replace(self.plan, settings=changed, provisional=False)
        spatial = self.axes.replace("T", "")
        order = [spatial.index(axis) for axis in ("ZYX" if plan.mode == "3d" else "YX")]
        flows = arrange(self.flows, "a" + self.axes, "TaZYX")
        probability = arrange(self.probability, self.axes, "TZYX")
        frame = whole(probability.shape[1:])

        def pieces(t: int, monitor: Monitor) -> Iterator[Piece]:
            fields = flows[t][order], probability[t]
            yield Piece(frame, frame, Block.of(frame_masks(*fields, plan, monitor), *fields, plan))

        labels = np.zeros(self.labels.shape, np.int32)
        store = LabelStore(labels, Image(labels, self.axes))
        filled = fill(store, plan, pieces, Monitor(progress, cancel))
        return replace(self, labels=labels, plan=plan, confidence=filled.confidence)


class _Fields:
    """Collects each frame's flows, as (axis, T, Z, Y, X), and its probability."""

    def __init__(self, image: Image) -> None:
        self._axes = image.label_axes.replace("T", "")
        shape = (image.frames, *image.shape)
        self.flows = np.zeros((len(self._axes), *shape), np.float32)
        self.probability = np.zeros(shape, np.float32)

    def keep(self, t: int, block: Block) -> None:
        assert block.fields is not None
        flows, probability = block.fields
        axes = "ZYX"[-len(flows) :]
        if len(self.probability) == 1 and axes == self._axes:  # no copy is needed
            self.flows = flows[:, None]
            self.probability = probability[None]
            return
        self.probability[t] = probability
        for axis, component in zip(axes, flows, strict=True):
            self.flows[self._axes.index(axis), t] = component


def segment_image(predictor: Predictor, image: Image, plan: Plan, monitor: Monitor) -> Result:
    """Segment each frame whole, and keep everything."""
    check_fits(image, plan.footprint(image.shape))
    labels = np.zeros(image.label_shape, np.int32)
    fields = _Fields(image)
    store = LabelStore(labels, image)
    filled = segment_into(store, image, plan, Workers(predictor), monitor, math.inf, fields.keep)
    return Result(
        labels,
        image.to_label_axes(fields.flows),
        image.to_label_axes(fields.probability),
        image.label_axes,
        filled.plan,
        filled.confidence,
    )


def check_fits(image: Image, footprint: float = 0) -> None:
    if max(footprint, np.prod(image.label_shape, dtype=float)) > MAX_IN_MEMORY:
        raise InputError(
            f"An image of shape {image.label_shape}, at this cell size, is past the in-memory limit of {MAX_IN_MEMORY:,} pixels. Check the cell size, or use segment_to_zarr() or the command line, which work in blocks."
        )
