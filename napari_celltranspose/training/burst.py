"""A short burst of learning, carried on from a network that may have had others.

Corrections are all hard cases, and a network that sees only them drifts. So each batch also has a
confirmed patch, and a part of the images with the network's own sure masks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.progress import Monitor
from ..core.settings import AdaptSettings
from ..core.shots import Shot
from ..networks.base import FlowNetwork
from ..networks.device import forward
from ..segmentation.tiles import Predictor
from .augment import Example, make_batch
from .loop import descend, make_optimizers
from .losses import segmentation_loss
from .partial import complete_labels, usual_look
from .trainee import on_best_device, plan_of, trainee

STEPS = 30
_KERNEL_RATE = 4e-3
_RATE = 1e-3
_AVERAGING = 0.08  # the share of each step's weights in their running average
_GUESS_WEIGHT = 0.6


class Lessons(NamedTuple):
    """What a burst learns from. There must be a patch or a correction."""

    patches: Sequence[Shot]
    corrections: Sequence[Shot]
    new: Sequence[Shot]
    """Those patches and corrections that the network has not had."""
    unlabelled: Sequence[Shot]


def burst(
    start: FlowNetwork,
    lessons: Lessons,
    cell_size: float,
    steps: int,
    seed: Sequence[int],
    monitor: Monitor,
) -> FlowNetwork:
    """A copy of ``start`` with the running average of the weights over some steps."""
    checked = [*lessons.patches, *lessons.corrections]
    usual, settings = usual_look(checked), AdaptSettings()

    def train(device: torch.device) -> FlowNetwork:
        network, how = trainee(start, checked, cell_size, settings, device)
        teacher = Predictor(start, device)
        rng = np.random.default_rng(seed)
        sources = [_shuffled(rng, shots or checked) for shots in lessons]

        @cache
        def example(shot: Shot) -> Example:
            plan = plan_of(shot, cell_size, network)
            labels, weight = shot.labels, None
            if not shot.complete:
                labels, weight = complete_labels(shot, teacher, plan, usual, True, _GUESS_WEIGHT)
            return Example.of(network.slots(shot.pixels), labels, plan.factors[1:], weight)

        def loss_at(_step: int) -> Tensor:
            examples = [example(next(source)) for source in sources]
            batch = make_batch(rng, examples, how, network).to(device)
            outputs = forward(network, batch.images)
            return segmentation_loss(outputs, *batch[1:], nu=settings.mask_weight)

        weights = [weight.data for weight in network.parameters() if weight.requires_grad]
        averages = [weight.clone() for weight in weights]
        optimizers = make_optimizers(network, _KERNEL_RATE, _RATE)
        for _ in descend(optimizers, lambda _: 1.0, loss_at, range(steps), monitor):
            for average, weight in zip(averages, weights, strict=True):
                average.lerp_(weight, _AVERAGING)
        for average, weight in zip(averages, weights, strict=True):
            weight.copy_(average)
        return network

    return on_best_device(train)


def _shuffled(rng: np.random.Generator, shots: Sequence[Shot]) -> Iterator[Shot]:
    while True:
        yield from (shots[index] for index in rng.permutation(len(shots)))
