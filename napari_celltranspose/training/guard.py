"""Guarding against harm: a few shots can teach a good model more wrong than right."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.metrics import scores
from ..core.shots import Shot
from ..networks.base import FlowNetwork
from ..segmentation.frames import segment_plane
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor
from .trainee import move_towards

_AP, _KEPT = (0.65, 0.8), (1.0, 0.5)


def stay_near(network: FlowNetwork, base: FlowNetwork, shots: Sequence[Shot], plan: Plan) -> None:
    """Take back up to half of the change in the weights, if ``base`` was already good on the shots."""
    predictor = Predictor(base, network.device)
    pairs = [(shot, plan.in_section(shot.steps)) for shot in shots if shot.complete]
    before = [
        scores(shot.labels, segment_plane(predictor, shot.pixels, plan)[0])["AP50"]
        for shot, plan in pairs
    ]
    # A counter-example that the base gets wrong is reason enough to keep what was learned.
    if any(shot.labels.any() for shot, _ in pairs) and min(before) > 0:
        kept = float(np.interp(np.mean(before), _AP, _KEPT))
        move_towards(network, base, 1 - kept)
