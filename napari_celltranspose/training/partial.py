"""Filling in what the user has not looked at, from the network's own confident predictions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.labels import compact
from ..core.pixels import Pixels
from ..core.progress import Monitor
from ..core.shots import Shot
from ..flows.masks import doubts
from ..segmentation.frames import segment_pixels
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor
from .augment import Example

Fields = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A plane's labels, flows and probability."""

_RING_WEIGHT = 0.9
_RING = 0.1  # cell sizes
_GLOW = 3  # margins
_LEAST_SIDE = 2.0  # working sizes
_FEW = 5  # with fewer labelled cells than this, nothing can be called unlike them
_UNLIKE = 3.0  # standard deviations


class Guessing(NamedTuple):
    """What to make of the network's own predictions."""

    weight: float = 0.3
    trusts_cells: bool = True
    """If not, its cells weigh 0, so that it does not teach itself its own outlines."""
    margin: float = 0.0
    """So many cell sizes on each side of its cells' outer edges weigh 0, for the same reason."""
    has_typical_cells: bool = True
    """Whether the labelled cells show what a cell looks like. Corrected ones alone do not."""


def looks(shot: Shot, labels: np.ndarray) -> np.ndarray:
    """For each id from 1: its brightness in each channel, and the log of its roughness."""
    ids, values = np.arange(1, labels.max() + 1), shot.pixels.values
    grey = values.mean(axis=0)
    rough = np.abs(grey - ndimage.uniform_filter(grey, 5))
    areas = np.maximum(np.bincount(labels.ravel())[ids], 1)
    means = np.array(
        [np.bincount(labels.ravel(), field.ravel())[ids] / areas for field in (*values, rough)]
    )
    means[-1] = np.log(means[-1] + 0.005) / 3
    return means.T


def usual_look(shots: Sequence[Shot]) -> tuple[np.ndarray, np.ndarray] | None:
    """The mean and a generous spread of the labelled cells' ``looks``, if there are enough."""
    cells = [row for shot in shots if shot.labels.any() for row in looks(shot, shot.labels)]
    if len(cells) < _FEW:
        return None
    return np.mean(cells, axis=0), np.hypot(np.std(cells, axis=0), 0.05)


def examples_of(
    shots: Sequence[Shot],
    plan: Plan,
    teacher: Predictor,
    monitor: Monitor,
    guessing: Guessing,
) -> dict[Shot, list[Example]]:
    """Each shot at each scale that suits it, with the teacher's guesses where labels are missing."""
    network = teacher.network
    alike = defaultdict(list)  # these go through the network together
    for shot in shots:
        if not shot.complete:
            alike[shot.pixels.values.shape, shot.pixels.live, shot.steps].append(shot)
    usual = usual_look(shots) if alike and guessing.has_typical_cells else None
    marks = {}
    for group, _ in monitor.each(list(alike.values())):
        section = plan.in_section(group[0].steps)
        for shot, fields in zip(group, guesses(group, teacher, section), strict=True):
            marks[shot] = complete_labels(shot, fields, section, usual, guessing)
    examples = {}
    for shot in shots:
        labels, weight = marks.get(shot, (shot.labels, None))
        slots = network.slots(shot.pixels)
        examples[shot] = [
            Example.of(slots, labels, level.factors[1:], weight)
            for level in _levels_of(shot, plan.in_section(shot.steps))
        ]
    return examples


def _levels_of(shot: Shot, plan: Plan) -> list[Plan]:
    """The finest scale, and those at which the shot is still large enough to crop."""
    finest, *others = plan.levels
    side = max(n * step for n, step in zip(shot.labels.shape, shot.steps, strict=True))
    return [finest, *(level for level in others if side >= _LEAST_SIDE * level.working_size)]


def guesses(shots: Sequence[Shot], teacher: Predictor, plan: Plan) -> Iterator[Fields]:
    """With no mask dropped, for shots of one shape."""
    values = np.stack([shot.pixels.values for shot in shots], axis=1)
    padding = np.zeros(values.shape[1:], bool)
    for plane, shot in zip(padding, shots, strict=True):
        if shot.pixels.padding is not None:
            plane |= shot.pixels.padding
    stack = Pixels(values, shots[0].pixels.live, padding)
    labels, flows, probability = segment_pixels(teacher, stack, plan.keeping_all())
    for index, plane in enumerate(labels):
        yield compact(plane)[0], np.ascontiguousarray(flows[:, index]), probability[index]


def complete_labels(
    shot: Shot,
    fields: Fields,
    plan: Plan,
    usual: tuple[np.ndarray, np.ndarray] | None,
    guessing: Guessing,
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and loss weights for a partly labelled shot.

    The user's pixels weigh 1. Elsewhere only what is nearly sure counts, and for less: masks
    that pass the flow check are cells; pixels of low probability, and masks far unlike every
    cell the user outlined, are not. The rest weighs 0.
    """
    guess, flows, probability = fields
    areas = np.bincount(guess.ravel())
    wrong = np.bincount(guess[shot.known], minlength=len(areas)) > 0.2 * areas
    sure = doubts(guess, flows, probability, plan.thresholds) < plan.thresholds.flow_threshold
    unlike = np.zeros(len(areas), bool)
    if usual is not None and guess.any():
        unlike[1:] = (np.abs(looks(shot, guess) - usual[0]) > _UNLIKE * usual[1]).any(axis=1)
    wrong[0] = False
    others = np.where((sure & ~wrong & ~unlike)[guess] & ~shot.known, guess, 0)
    weight = np.where(
        (others > 0) | (unlike & ~wrong)[guess] | (probability < 0.2), guessing.weight, 0.0
    )
    is_guessed = weight > 0
    if guessing.margin:
        reach = guessing.margin * plan.working_size
        # Or the unsure glow around a cell would count for nothing, and the cell would grow into it.
        weight[_near_edges(others > 0, _GLOW * reach, shot.steps) & (guess == 0)] = guessing.weight
        weight[_near_edges(guess > 0, reach, shot.steps)] = 0.0
    if shot.labels.any():
        # Just outside an outline, a pixel is not that cell. It is left out if it may be another.
        distance = ndimage.distance_transform_edt(shot.labels == 0, sampling=shot.steps)
        ring = distance <= max(1.0, _RING * plan.working_size)
        weight[ring & (is_guessed | wrong[guess] | (probability < 0.9))] = _RING_WEIGHT
    if not guessing.trusts_cells:
        weight[others > 0] = 0.0
    weight[shot.known] = 1.0
    return np.where(others > 0, others + shot.labels.max(), shot.labels), weight


def _near_edges(mask: np.ndarray, reach: float, steps: Sequence[float]) -> np.ndarray:
    sides = [2 * max(1, round(reach / step)) + 1 for step in steps]
    return ndimage.maximum_filter(mask, sides) & ~ndimage.minimum_filter(mask, sides)
