"""Filling in what the user has not looked at, from the network's own confident predictions."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..metrics import Overlaps
from ..segmentation.frames import segment_plane
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor
from ..shots import Shot

GUESS_WEIGHT = 0.3
RING = 0.1
RING_P = 0.9
BG_P = 0.2


def complete_labels(shot: Shot, predictor: Predictor, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Labels and loss weights for a partly labelled shot.

    The user's pixels weigh 1. Elsewhere, only what the network is sure of counts, and less:
    masks that pass the flow check, and pixels of low probability. The rest weighs 0.
    """
    guess, _, probability = segment_plane(predictor, shot.pixels, plan)
    pairs = Overlaps.of(shot.known.astype(np.int32), guess)
    contradicted = np.isin(
        guess, pairs.second[pairs.shared > 0.2 * pairs.second_area[pairs.second]]
    )
    others = np.where(contradicted | shot.known, 0, guess)
    weight = np.where((others > 0) | (probability < BG_P), GUESS_WEIGHT, 0.0)
    # Just outside an outline, a pixel is not that cell, whatever else it is.
    if shot.labels.any():
        distance = ndimage.distance_transform_edt(shot.labels == 0, sampling=shot.steps)
        ring = distance <= max(1.0, RING * plan.cell_size)
        weight[ring & ((others > 0) | contradicted | (probability < RING_P))] = 0.9
    weight[shot.known] = 1.0
    return np.where(others > 0, others + shot.labels.max(), shot.labels), weight
