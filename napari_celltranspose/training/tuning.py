"""Fitting the way from flows to masks to a trained network's own shots.

The network has seen these shots, so it does better on them than it will elsewhere. They are therefore
turned and rescaled first, and only a plain gain moves a value from its usual one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.progress import SILENT, Monitor
from ..core.shapes import Shapes
from ..core.shots import Shot
from ..segmentation.plan import Plan
from ..segmentation.scales import fields_at_all_scales
from ..segmentation.tiles import Predictor
from .judging import Tally

_CHOICES = (
    {"slack": 1.5},
    {"slack": 2.0},
    {"joining": 0.25},
    {"joining": 0.25, "slack": 2.0},
    {"joining": 0.25, "slack": 4.0},
    {"joining": 0.5, "slack": 4.0},
)
_LIFTS = -0.8, 0.8
_ZOOMS = 0.85, 1.18
_MOST_SHOTS = 4
_GOOD = 0.9  # AP50, past which nothing is tried
_GAIN = 0.05  # in AP50
_FEWEST_MENDED = 8  # cells more and mistakes fewer, over both looks at each shot


class _Look(NamedTuple):
    """A shot as the network sees it."""

    labels: np.ndarray
    flows: np.ndarray
    probability: np.ndarray
    plan: Plan


def tuned_shapes(
    predictor: Predictor, shots: Sequence[Shot], plan: Plan, monitor: Monitor
) -> Shapes:
    """The plan's shapes with the joining, slack and lift that the complete shots ask for."""
    judges = [shot for shot in shots if shot.complete and shot.labels.any()][:_MOST_SHOTS]
    looks = [
        _look(predictor, shot, plan, zoom) for shot, _ in monitor.each(judges) for zoom in _ZOOMS
    ]
    best, score = plan.shapes, _score(looks, plan.shapes)
    for choices in (_CHOICES, [{"lift": lift} for lift in _LIFTS]):
        if not looks or score.ap >= _GOOD:
            break
        tried = [best.changed(**choice) for choice in choices]
        scores = [_score(looks, shapes) for shapes in tried]
        top = int(np.argmax([one.ap for one in scores]))
        if _is_plainly_better(scores[top], score):
            best, score = tried[top], scores[top]
    return best


def _look(predictor: Predictor, shot: Shot, plan: Plan, zoom: float) -> _Look:
    plan = replace(plan.in_section(shot.steps[::-1]), scale=plan.scale * zoom)
    slots = np.ascontiguousarray(predictor.network.slots(shot.pixels).swapaxes(1, 2))
    flows, probability = fields_at_all_scales(predictor, slots[:, None], plan, SILENT)
    return _Look(shot.labels.T, flows[:, 0], probability[0], plan)


def _score(looks: Sequence[_Look], shapes: Shapes) -> Tally:
    return Tally.of(
        (look.labels, replace(look.plan, shapes=shapes).masks(look.flows, look.probability))
        for look in looks
    )


def _is_plainly_better(score: Tally, other: Tally) -> bool:
    mended = score.found - other.found + other.mistakes - score.mistakes
    return score.ap >= other.ap + _GAIN and mended >= _FEWEST_MENDED
