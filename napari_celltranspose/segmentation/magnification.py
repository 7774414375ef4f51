"""Noticing that an image is not at the magnification that a model's cell size assumes.

The image is segmented at that size first, so a right size costs almost nothing. Only a result that
looks wrong starts a search, and only a plainly different and better size is taken.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.images import Image
from ..core.labels import cell_sizes
from ..core.progress import Monitor
from ..core.settings import MAX_CELL_SIZE, MIN_CELL_SIZE
from ..core.shapes import Shapes
from .plan import Plan
from .sizing import busiest, trial
from .tiles import Predictor

# Relative to the assumed size. People click cells that are a little larger than the median.
_USUAL_SIZES = 0.7, 1.3
_SAME_MAGNIFICATION = 0.62, 1.35
_LEAST_IN_MASKS = 0.55  # of the cell probability
_NEARLY_ALL = 0.93
_SMALL = 0.8
_GAIN = 1.5
_GAIN_IF_ALL_FOUND = 7.0  # large cells that are all found may be a mix of sizes
_LADDER = 1.6 ** np.arange(-3, 4)
_SIDE = 272  # network pixels
_LEAST_EVIDENCE = 0.1
_FEWEST_CELLS = 3  # fewer may be dust in an empty well


class Doubt(NamedTuple):
    """How a result speaks against its cell size."""

    gain: float
    """How many times the evidence another size must have."""
    may_be_smaller: bool
    """Cells far too small for the network are missed or give small masks; never usual ones."""


def size_doubt(labels: np.ndarray, probability: np.ndarray, plan: Plan) -> Doubt | None:
    """The reason, if a (Z, Y, X) result gives one, to seek another cell size."""
    if not plan.provisional:
        return None
    step = max(1, int(plan.cell_size / 8))
    planes = max(1, int(plan.cell_size / plan.steps[0] / 4))
    labels, probability = (array[::planes, ::step, ::step] for array in (labels, probability))
    sizes = cell_sizes(labels) * step * plan.steps[1] ** 0.5 / plan.cell_size
    if not len(sizes):
        return Doubt(_GAIN, may_be_smaller=True)
    in_masks = probability[labels > 0].sum() / probability.sum()
    median = float(np.median(sizes))
    if median > _USUAL_SIZES[1] and in_masks >= _NEARLY_ALL:
        return Doubt(_GAIN_IF_ALL_FOUND, may_be_smaller=False)
    if in_masks < _LEAST_IN_MASKS or not _USUAL_SIZES[0] <= median <= _USUAL_SIZES[1]:
        return Doubt(_GAIN, may_be_smaller=median < _SMALL or len(sizes) < _FEWEST_CELLS)
    return None


def reconsidered(
    predictor: Predictor, image: Image, plan: Plan, doubt: Doubt, monitor: Monitor
) -> Plan | None:
    """The plan for another cell size, if one suits the image plainly better."""
    at, assumed = busiest(image), plan.cell_size
    largest = min(MAX_CELL_SIZE, max(assumed, max(image.shape[1:]) / 2))
    smallest = MIN_CELL_SIZE if doubt.may_be_smaller else assumed
    sizes = [size for size in assumed * _LADDER if smallest <= size <= largest]
    look = partial(trial, predictor, image, at, side=_SIDE, shapes=plan.shapes)
    trials = {size: look(size) for size, _ in monitor.each(sizes)}
    best = look(min(max(trials.values()).size, largest))
    if (
        _SAME_MAGNIFICATION[0] <= best.size / assumed <= _SAME_MAGNIFICATION[1]
        or best.evidence < max(_LEAST_EVIDENCE, doubt.gain * trials[assumed].evidence)
        or best.size < smallest
        or best.cells < _FEWEST_CELLS
    ):
        return None
    size = round(min(best.size, MAX_CELL_SIZE), 1)
    nominal = predictor.network.nominal_size
    better = Plan.of(image.shape[0], image.steps, size, nominal, plan.settings, plan.shapes)
    return replace(better, rated=plan.rated)


def best_of(predictor: Predictor, image: Image, sizes: Sequence[float], shapes: Shapes) -> float:
    """The one of ``sizes`` that suits the image best; the first, if none suits it."""
    at = busiest(image)
    return max(sizes, key=lambda size: trial(predictor, image, at, size, _SIDE, shapes).evidence)
