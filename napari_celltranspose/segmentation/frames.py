"""Segmenting pixels that are in memory: one frame, block or plane."""

from __future__ import annotations

import numpy as np

from ..core.pixels import Pixels
from ..core.progress import SILENT, Monitor
from .emptiness import are_cells
from .linking import Linker
from .plan import Plan
from .scales import fields_at_all_scales
from .stitching import stitch
from .tiles import Predictor


def frame_masks(
    flows: np.ndarray, probability: np.ndarray, plan: Plan, monitor: Monitor = SILENT
) -> np.ndarray:
    """(Z, Y, X) labels from one frame's fields."""
    if plan.mode == "3d":
        return plan.masks(flows, probability)
    if plan.mode == "stitch":
        return stitch(flows, probability, plan, monitor)
    linker = Linker()
    planes: list[np.ndarray] = []
    for z, _ in monitor.each(range(len(probability))):
        planes.append(linker.relabel(plan.masks(flows[:, z], probability[z])))
    return planes[0][None] if len(planes) == 1 else np.stack(planes)


def segment_pixels(
    predictor: Predictor, pixels: Pixels, plan: Plan, monitor: Monitor = SILENT
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labels, flows and probability of one (C, Z, Y, X) frame or block."""
    slots = predictor.network.slots(pixels)
    if any(pixels.live):
        flows, probability = fields_at_all_scales(predictor, slots, plan, monitor.part(0, 0.9))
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
