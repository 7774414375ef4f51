"""Filling in what the user has not looked at, from the network's own confident predictions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.shots import Shot
from ..flows.masks import doubts
from ..segmentation.frames import segment_plane
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor

_GUESS_WEIGHT = 0.3
_RING_WEIGHT = 0.9
_RING = 0.1  # cell sizes
_FEW = 5  # with fewer labelled cells than this, nothing can be called unlike them
_UNLIKE = 3.0  # standard deviations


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


def complete_labels(
    shot: Shot,
    predictor: Predictor,
    plan: Plan,
    usual: tuple[np.ndarray, np.ndarray] | None = None,
    trust: bool = True,
    guess_weight: float = _GUESS_WEIGHT,
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and loss weights for a partly labelled shot.

    The user's pixels weigh 1. Elsewhere only what is nearly sure counts, and for less: masks
    that pass the flow check are cells; pixels of low probability, and masks far unlike every
    cell the user outlined, are not. The rest weighs 0, and so do the guessed cells unless
    ``trust`` is set: a network that has not yet adapted would teach itself its own outlines.
    """
    guess, flows, probability = segment_plane(
        predictor, shot.pixels, replace(plan, settings=plan.settings.changed(flow_threshold=0.0))
    )
    areas = np.bincount(guess.ravel())
    wrong = np.bincount(guess[shot.known], minlength=len(areas)) > 0.2 * areas
    sure = doubts(guess, flows, probability, plan.settings) < plan.settings.flow_threshold
    unlike = np.zeros(len(areas), bool)
    if usual is not None and guess.any():
        unlike[1:] = (np.abs(looks(shot, guess) - usual[0]) > _UNLIKE * usual[1]).any(axis=1)
    wrong[0] = False
    others = np.where((sure & ~wrong & ~unlike)[guess] & ~shot.known, guess, 0)
    weight = np.where(
        (others > 0) | (unlike & ~wrong)[guess] | (probability < 0.2), guess_weight, 0.0
    )
    if shot.labels.any():
        # Just outside an outline, a pixel is not that cell. It is left out if it may be another.
        distance = ndimage.distance_transform_edt(shot.labels == 0, sampling=shot.steps)
        ring = distance <= max(1.0, _RING * plan.cell_size)
        weight[ring & ((weight > 0) | wrong[guess] | (probability < 0.9))] = _RING_WEIGHT
    if not trust:
        weight[others > 0] = 0.0
    weight[shot.known] = 1.0
    return np.where(others > 0, others + shot.labels.max(), shot.labels), weight
