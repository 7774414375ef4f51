"""A short burst of learning, carried on from a network that may have had others.

Corrections are all hard cases, and a network that sees only them drifts. So each batch also has a
confirmed patch, and a part of the images with the network's own sure masks.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.progress import Monitor
from ..core.settings import AdaptSettings
from ..core.shots import Shot
from ..networks.base import FlowNetwork
from ..networks.device import forward
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor
from .augment import make_batch
from .loop import WeightAverage, descend, make_optimizers
from .losses import segmentation_loss
from .partial import Guessing, examples_of
from .retention import keep_cells
from .trainee import on_best_device, shuffled, trainee

STEPS = 26
_KERNEL_RATE = 4.5e-3
_RATE = 1e-3
_ENOUGH = 8  # corrections, to go by as much as by a patch
_SETTLING = 20  # lessons; beyond so many, the more were learned, the less a burst may change
_AVERAGING = 0.09  # the share of each step's weights in their running average
_LOSS = 0.05  # the share of the masks that a burst may lose, for each one that the user deleted
_GUESSING = Guessing(weight=0.6, margin=0.1)


class Lessons(NamedTuple):
    """What a burst learns from. There must be a patch or a correction."""

    patches: Sequence[Shot]
    corrections: Sequence[Shot]
    new: Sequence[Shot]
    """Those patches and corrections that the network has not had."""
    unlabelled: Sequence[Shot]
    held_out: Sequence[Shot]
    """More unlabelled shots, on which the new network is checked for lost cells."""
    learned: int
    """How many patches and corrections it has had."""
    deleted: int
    """How many masks the user has said are no cells."""

    @property
    def shots(self) -> list[Shot]:
        return [*self.patches, *self.corrections, *self.unlabelled, *self.held_out]

    def with_shots(self, shots: Sequence[Shot]) -> Lessons:
        """The same lessons, with another version of each of ``shots``."""
        other = dict(zip(self.shots, shots, strict=True))
        return self._replace(
            patches=[other[shot] for shot in self.patches],
            corrections=[other[shot] for shot in self.corrections],
            new=[other[shot] for shot in self.new],
            unlabelled=[other[shot] for shot in self.unlabelled],
            held_out=[other[shot] for shot in self.held_out],
        )


def burst(
    teacher: Predictor,
    lessons: Lessons,
    plan: Plan,
    steps: int,
    seed: Sequence[int],
    monitor: Monitor,
) -> FlowNetwork:
    """A copy of the teacher's network, with the running average of its weights over some steps."""
    settings = AdaptSettings()
    checked = [*lessons.patches, *lessons.corrections]
    has_typical_cells = any(patch.labels.any() for patch in lessons.patches)
    guessing = _GUESSING._replace(has_typical_cells=has_typical_cells)
    examples = examples_of(
        [*checked, *lessons.unlabelled], plan, teacher, monitor.part(0, 0), guessing
    )
    pace = _pace(lessons)

    def train(device: torch.device) -> FlowNetwork:
        network, how = trainee(teacher.network, checked, plan, settings, device)
        rng = np.random.default_rng(seed)
        usual = lessons.patches or lessons.unlabelled
        groups = usual, lessons.corrections, lessons.new, lessons.unlabelled
        sources = [shuffled(rng, examples, group or checked) for group in groups]

        def loss_at(_step: int) -> Tensor:
            chosen = [next(source) for source in sources]
            batch = make_batch(rng, chosen, how, network).to(device)
            outputs = forward(network, batch.images)
            return segmentation_loss(outputs, *batch[1:], nu=settings.mask_weight)

        average = WeightAverage(network, _AVERAGING)
        optimizers = make_optimizers(network, _KERNEL_RATE, _RATE)
        for _ in descend(optimizers, lambda _: pace, loss_at, range(steps), monitor):
            average.update()
        average.apply()
        return network

    network = on_best_device(train)
    allowed = _LOSS * max(1, lessons.deleted)
    keep_cells(network, teacher, lessons.held_out, plan, allowed, monitor.part(1, 1))
    return network


def _pace(lessons: Lessons) -> float:
    """The share of the full rates: less while there is little to go by, and once much is learned."""
    trust = 1.0 if lessons.patches else min(1.0, (1 + len(lessons.corrections)) / _ENOUGH)
    return trust * _SETTLING / max(lessons.learned, _SETTLING)
