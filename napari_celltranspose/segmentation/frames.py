"""Segmenting whole images that fit in memory, one time point at a time."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.images import Image, arrange
from ..core.pixels import Pixels
from ..core.progress import SILENT, Cancel, Monitor, Progress
from ..flows.masks import flows_to_masks
from .emptiness import are_cells
from .fields import predict_fields
from .linking import Linker
from .magnification import reconsidered, size_doubt
from .plan import Plan
from .stitching import stitch
from .tiles import Predictor

MAX_IN_MEMORY = 300_000_000
"""The most pixels in a result that is held in memory, at 16 to 20 bytes each."""


@dataclass(frozen=True)
class Result:
    """A segmentation. Arrays have the input's axes without C and S."""

    labels: np.ndarray
    """0 for background, cells from 1."""
    flows: np.ndarray
    """One leading entry for each spatial axis, in the image's order, at unit scale."""
    probability: np.ndarray
    axes: str
    plan: Plan = field(repr=False)

    @property
    def cell_size(self) -> float:
        return self.plan.cell_size

    def rethreshold(
        self, *, progress: Progress | None = None, cancel: Cancel | None = None, **settings: Any
    ) -> Result:
        """The masks for other thresholds, without running the network again."""
        if fixed := {"flips", "volume", "tile", "overlap"} & set(settings):
            raise InputError(f"Changing {fixed.pop()} needs the network. Call segment() again.")
        plan = replace(self.plan, settings=self.plan.settings.changed(**settings))
        spatial = self.axes.replace("T", "")
        order = [spatial.index(axis) for axis in ("ZYX" if plan.mode == "3d" else "YX")]
        flows = arrange(self.flows, "a" + self.axes, "TaZYX")
        probability = arrange(self.probability, self.axes, "TZYX")
        labels, linker = np.zeros(probability.shape, np.int32), Linker()
        for t, part in Monitor(progress, cancel).each(range(len(labels))):
            labels[t] = _linked(
                linker, frame_masks(flows[t][order], probability[t], plan, part), labels, t, plan
            )
        return replace(self, labels=arrange(labels, "TZYX", self.axes), plan=plan)


def frame_masks(
    flows: np.ndarray, probability: np.ndarray, plan: Plan, monitor: Monitor = SILENT
) -> np.ndarray:
    """(Z, Y, X) labels from one frame's fields."""
    if plan.mode == "3d":
        return flows_to_masks(flows, probability, plan.cell_size, plan.settings, plan.steps)
    if plan.mode == "stitch":
        return stitch(flows, probability, plan, monitor)
    linker = Linker()
    planes: list[np.ndarray] = []
    for z, _ in monitor.each(range(len(probability))):
        labels = flows_to_masks(
            flows[:, z], probability[z], plan.cell_size, plan.settings, plan.steps
        )
        planes.append(linker.relabel(labels))
    return planes[0][None] if len(planes) == 1 else np.stack(planes)


def segment_pixels(
    predictor: Predictor, pixels: Pixels, plan: Plan, monitor: Monitor = SILENT
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labels, flows and probability of one (C, Z, Y, X) frame or block."""
    slots = predictor.network.slots(pixels)
    if any(pixels.live):
        flows, probability = predict_fields(predictor, slots, plan, monitor.part(0, 0.9))
        if pixels.padding is not None:
            flows[:, pixels.padding] = probability[pixels.padding] = 0
        labels = frame_masks(flows, probability, plan, monitor.part(0.9, 1))
        if not pixels.grainy or are_cells(predictor, slots, labels, flows, plan):
            return labels, flows, probability
    shape = slots.shape[1:]
    flows = np.zeros((3 if plan.mode == "3d" else 2, *shape), np.float32)
    return np.zeros(shape, np.int32), flows, np.zeros(shape, np.float32)


def segment_plane(
    predictor: Predictor, pixels: Pixels, plan: Plan, monitor: Monitor = SILENT
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``segment_pixels`` for (C, Y, X) pixels, without a z axis in or out."""
    padding = None if pixels.padding is None else pixels.padding[None]
    stack = pixels._replace(values=pixels.values[:, None], padding=padding)
    labels, flows, probability = segment_pixels(predictor, stack, plan, monitor)
    return labels[0], flows[:, 0], probability[0]


def segment_image(predictor: Predictor, image: Image, plan: Plan, monitor: Monitor) -> Result:
    check_fits(image, plan.footprint(image.shape))
    spatial = image.label_axes.replace("T", "")
    shape = (image.frames, *image.shape)
    labels, probability = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    flows, linker = np.zeros((len(spatial), *shape), np.float32), Linker()
    for t, part in monitor.each(range(image.frames)):
        masks, vectors, chance = segment_pixels(predictor, image.normalized(t), plan, part)
        doubt = size_doubt(masks, chance, plan) if t == 0 else None
        if doubt and (better := reconsidered(predictor, image, plan, doubt, part.part(1, 1))):
            return segment_image(predictor, image, better, monitor)
        if (
            image.frames == 1 and spatial == "ZYX"[-len(vectors) :]
        ):  # already as the result wants them
            labels, flows, probability = masks[None], vectors[:, None], chance[None]
            continue
        labels[t], probability[t] = _linked(linker, masks, labels, t, plan), chance
        for axis, component in zip("XYZ", vectors[::-1], strict=False):
            flows[spatial.index(axis), t] = component
    return Result(
        image.to_label_axes(labels),
        image.to_label_axes(flows),
        image.to_label_axes(probability),
        image.label_axes,
        plan,
    )


def check_fits(image: Image, footprint: float = 0) -> None:
    if max(footprint, np.prod(image.label_shape, dtype=float)) > MAX_IN_MEMORY:
        raise InputError(
            f"An image of shape {image.label_shape}, at this cell size, is past the in-memory limit of {MAX_IN_MEMORY:,} pixels. Check the cell size, or use segment_to_zarr() or the command line, which work in blocks."
        )


def _linked(
    linker: Linker, masks: np.ndarray, labels: np.ndarray, t: int, plan: Plan
) -> np.ndarray:
    return linker.relabel(masks, labels[t - 1] if t and plan.settings.track else None)
