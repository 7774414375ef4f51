"""Guarding against harm: a few shots can teach a good model more wrong than right."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.shots import Shot
from ..networks.base import FlowNetwork
from ..segmentation.frames import segment_plane
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor
from .judging import Tally
from .trainee import move_towards

_QUALITY, _KEPT = (0.68, 0.8), (1.0, 0.35)
_DOUBT = 0.5  # mistakes that are assumed, since a cell or two can be right by luck


def stay_near(network: FlowNetwork, base: FlowNetwork, shots: Sequence[Shot], plan: Plan) -> None:
    """Take back most of the change in the weights, if ``base`` outlined the shots' cells well.

    Its quality is the mean IoU, with each mistake counted as 0.
    """
    predictor = Predictor(base, network.device)
    pairs = [
        (shot.labels, segment_plane(predictor, shot.pixels, plan.in_section(shot.steps))[0])
        for shot in shots
        if shot.complete
    ]
    if any(masks.any() and not labels.any() for labels, masks in pairs):
        return  # a counter-example that it gets wrong is reason enough to keep what was learned
    tally = Tally.of(pairs)
    quality = tally.iou / (tally.found + tally.mistakes + _DOUBT)
    move_towards(network, base, 1 - float(np.interp(quality, _QUALITY, _KEPT)))
