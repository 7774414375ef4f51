"""Fields for cells of very different sizes: each cell's are those of the scale that suits it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.progress import Monitor
from ..core.settings import SegmentSettings
from ..core.shots import measured_size
from ..flows.diffusion import flow_errors, labels_to_flows
from .fields import predict_fields
from .plan import Plan
from .tiles import Predictor

_FINE_SHARE = 0.9  # of the time
_SMALLEST = 0.45  # working sizes; a smaller cell is left to the finer scale
_CLUSTER = 0.6  # of a coarse mask; if better, finer masks cover so much of it, they stand
_MARGIN = 0.1  # working sizes around a coarse mask
_WEAK = 0.6  # the length of a flow near a sink


def fields_at_all_scales(
    predictor: Predictor, slots: np.ndarray, plan: Plan, monitor: Monitor
) -> tuple[np.ndarray, np.ndarray]:
    """As ``predict_fields``. The thresholds have no bearing, so they can be changed afterwards."""
    if plan.shapes.scales == 1:
        return predict_fields(predictor, slots, plan, monitor)
    flows, probability = predict_fields(predictor, slots, plan, monitor.part(0, _FINE_SHARE))
    for coarser, part in monitor.part(_FINE_SHARE, 1).each(plan.levels[1:]):
        coarse = predict_fields(predictor, slots, coarser, part)
        usual = replace(coarser, settings=SegmentSettings())
        places = [slice(None)] if plan.mode == "3d" else range(len(probability))
        for z in places:
            fine = flows[:, z], probability[z]
            _take_large_cells(fine, (coarse[0][:, z], coarse[1][z]), usual)
    return flows, probability


def _take_large_cells(
    fine: tuple[np.ndarray, np.ndarray], coarse: tuple[np.ndarray, np.ndarray], plan: Plan
) -> None:
    """Copy the ``coarse`` fields of the large cells, and of their margins, into the ``fine`` ones."""
    large = plan.masks(*coarse)
    small = replace(plan, level=plan.level - 1).masks(*fine)
    large_errors, small_errors = flow_errors(large, coarse[0]), flow_errors(small, fine[0])
    steps = plan.steps[-large.ndim :]
    margins = [int(_MARGIN * plan.working_size / step) for step in steps]
    is_taken = np.zeros(len(large_errors), bool)
    for label, box in enumerate(ndimage.find_objects(large), 1):
        if box is None or measured_size(box[-2:], steps[-2:]) < _SMALLEST * plan.working_size:
            continue
        under = small[box][large[box] == label]
        is_better = (under > 0) & (small_errors[under] < large_errors[label])
        is_taken[label] = is_better.mean() < _CLUSTER
    large *= is_taken[large]
    near = ndimage.maximum_filter(large > 0, [2 * margin + 1 for margin in margins])
    is_replaced = np.bincount(small[large > 0], minlength=len(small_errors)) > (
        np.bincount(small.ravel()) / 2
    )
    is_replaced[0] = True
    place = near & is_replaced[small]  # a small cell beside a large one keeps its fields
    # Enlarged, a sink is too wide to gather a cell, so the mask's own flows lead on from there.
    is_weak = (large > 0) & (np.linalg.norm(coarse[0], axis=0) < _WEAK)
    fine[0][:, place] = np.where(is_weak, labels_to_flows(large), coarse[0])[:, place]
    fine[1][place] = np.where(large > 0, coarse[1], 0)[place]
