"""Matching the size of 3-D masks to the sections that the user labelled.

Side views look unlike those sections, so a volume's masks can come out too large or too small.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.labels import count_cells
from ..core.metrics import Overlaps
from ..core.progress import Monitor
from ..core.shots import Shot
from ..core.surroundings import Surroundings
from ..segmentation.frames import segment_pixels
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor

_MOST_SHOTS = 3
_LIFTS = 0.0, -0.4, 0.4, -0.8, 0.8
_OVERLAP = 0.3  # the least IoU of two sections of one cell
_GAIN = 0.02  # in mean IoU


def volume_lift(predictor: Predictor, shots: Sequence[Shot], plan: Plan, monitor: Monitor) -> float:
    """The lift at which 3-D masks match the complete shots plainly best, or else 0."""
    judges = []
    for shot in shots:
        if shot.complete and (around := shot.surroundings) is not None:
            own = _plan_for(around, plan, predictor.network.nominal_size)
            if own.mode == "3d":
                judges.append((shot.labels, around, own))
    ious, cells = np.zeros(len(_LIFTS)), 0
    for (labels, around, own), part in monitor.each(judges[:_MOST_SHOTS]):
        _, flows, probability = segment_pixels(predictor, around.pixels, own, part)
        for index, lift in enumerate(_LIFTS):
            lifted = replace(own, shapes=own.shapes.changed(volume_lift=lift))
            pairs = Overlaps.of(labels, around.cut(lifted.masks(flows, probability)))
            ious[index] += pairs.iou[pairs.iou > _OVERLAP].sum()
        cells += count_cells(labels)
    return _LIFTS[ious.argmax()] if ious.max() > ious[0] + _GAIN * cells else 0.0


def _plan_for(around: Surroundings, plan: Plan, nominal_size: float) -> Plan:
    depth = around.pixels.values.shape[1]
    return Plan.of(depth, around.steps, plan.cell_size, nominal_size, plan.settings, plan.shapes)
