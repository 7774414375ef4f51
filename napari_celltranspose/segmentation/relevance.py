"""Finding out which channels say something about the cells in some shots."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.progress import SILENT
from ..core.shots import Shot
from ..flows.diffusion import labels_to_flows
from .fields import predict_fields
from .plan import Plan
from .tiles import Predictor

# On the benchmark's shots, unrelated stains reach at most a quarter of the real one's agreement.
_SHARE_OF_BEST = 0.28
_LUCK_WITH_ONE_CELL = 0.75  # an unrelated blob may well lie on a single cell
_AS_GOOD = 0.85  # a channel this near the best is kept, however few the cells
_CHANCE = 0.22  # if no channel agrees better than this, nothing can be said


def useful_channels(predictor: Predictor, shots: Sequence[Shot], cell_size: float) -> list[int]:
    """The channels from each of which alone the network finds something of the shots' cells."""
    channels = list(range(len(shots[0].pixels.live)))
    if len(channels) == 1:
        return channels
    agreement = _agreement(predictor, shots, cell_size)
    if agreement.max() < _CHANCE:
        return channels
    by_luck = _LUCK_WITH_ONE_CELL / sum(shot.cell_count for shot in shots) ** 0.5
    least = np.clip(by_luck, _SHARE_OF_BEST * agreement.max(), _AS_GOOD * agreement.max())
    return np.flatnonzero(agreement >= least).tolist()


def _agreement(predictor: Predictor, shots: Sequence[Shot], cell_size: float) -> np.ndarray:
    """For each channel, the cosine between the flows predicted from it and the true ones."""
    shared = predicted = np.zeros(len(shots[0].pixels.live))
    true = 0.0
    for shot in shots:
        plan = Plan.of_plane(cell_size, predictor.network.nominal_size).in_section(shot.steps)
        # The channels go through as the planes of one grey stack.
        flows = predict_fields(predictor, shot.pixels.values[None], plan, SILENT)[0] * shot.known
        flows[:, ~np.array(shot.pixels.live)] = 0
        truth = labels_to_flows(shot.labels)
        shared = shared + np.einsum("acyx,ayx->c", flows, truth)
        predicted = predicted + np.einsum("acyx,acyx->c", flows, flows)
        true += float(np.square(truth).sum())
    return shared / np.sqrt(predicted * true + 1e-12)
