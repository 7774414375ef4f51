"""Few-shot adaptation: a contrastive phase if one is wanted, then a plain one (equation 8)."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from ..core.errors import InputError
from ..core.progress import Monitor
from ..core.settings import AdaptSettings
from ..core.shots import Shot
from ..networks.base import FlowNetwork
from ..networks.device import forward
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor
from .augment import Example, make_batch
from .contrast import SourceBranch
from .guard import stay_near
from .loop import WeightAverage, descend, make_optimizers
from .losses import segmentation_loss
from .partial import Guessing, examples_of
from .trainee import on_best_device, shuffled, trainee

OnStep = Callable[[int, float, FlowNetwork], object]

_GUESS_ROUNDS = 3
_WARM_UP = 0.045  # of the steps
_AVERAGED = 7.2  # the weights are averaged over about the last one in so many of the steps
_PAPER_EPOCHS = 10
_SHARE_WITH_SOURCE = 0.25


def suited_to_source(
    settings: AdaptSettings, recipe: str, source: Sequence[Example] | None, given_steps: int | None
) -> AdaptSettings:
    """Only a contrastive phase uses source images. The paper's recipe takes its length from them."""
    if recipe == "paper":
        if source is None:
            raise InputError(
                "The paper's recipe needs real source images. Give source= (--source) a folder of labelled images."
            )
        epoch = math.ceil(len(source) / settings.batch)
        return settings.changed(steps=given_steps or _PAPER_EPOCHS * epoch)
    if source is not None and not settings.contrastive_share:
        return settings.changed(contrastive_share=_SHARE_WITH_SOURCE)
    return settings


@dataclass(frozen=True)
class Adaptation:
    """One full run."""

    base: FlowNetwork
    shots: Sequence[Shot]
    plan: Plan
    settings: AdaptSettings
    source: Sequence[Example] | None
    seed: int

    def run(self, monitor: Monitor, on_step: OnStep) -> FlowNetwork:
        """A copy of ``base`` that has learned from the shots."""
        return on_best_device(lambda device: self._train(device, monitor, on_step))

    def _train(self, device: torch.device, monitor: Monitor, on_step: OnStep) -> FlowNetwork:
        monitor.report(0.0)
        shots, settings = self.shots, self.settings
        network, how = trainee(self.base, shots, self.plan, settings, device)
        rng = np.random.default_rng((self.seed, 0))
        has_contrast = settings.gamma_mask or settings.gamma_flow
        contrastive = round(settings.steps * settings.contrastive_share) if has_contrast else 0
        branch = None
        if contrastive:
            branch = SourceBranch(network, self.source, settings, how.side, self.seed)
        is_partial = not all(shot.complete for shot in shots)

        def examples_at(step: int) -> dict[Shot, list[Example]]:
            pause = monitor.part(step / settings.steps, step / settings.steps)
            guessing = Guessing(trusts_cells=step > 0)
            return examples_of(shots, self.plan, Predictor(network, device), pause, guessing)

        examples = examples_at(0)
        source = shuffled(rng, examples, shots)
        plain_losses = []  # without the contrastive terms, so that the two phases compare

        def loss_at(step: int) -> Tensor:
            if is_partial and step and step % math.ceil(settings.steps / _GUESS_ROUNDS) == 0:
                examples.update(examples_at(step))
            batch = make_batch(rng, list(islice(source, settings.batch)), how, network).to(device)
            outputs = forward(network.train(settings.live_norm), batch.images)
            loss = segmentation_loss(outputs, *batch[1:], nu=settings.mask_weight)
            plain_losses.append(loss.item())
            return loss + branch.loss(outputs, batch) if branch and step < contrastive else loss

        optimizers, factor_at = _optimizers(network, settings)
        steps = range(settings.steps)
        share = 1.0 if settings.optimizer == "sgd" else min(1.0, _AVERAGED / settings.steps)
        average = WeightAverage(network, share)
        for step, _ in descend(optimizers, factor_at, loss_at, steps, monitor, settings.clip):
            average.update()
            on_step(step, plain_losses[-1], network)
        average.apply()
        if settings.guard and not settings.live_norm:
            stay_near(network, self.base, shots, self.plan)
        return network


def _optimizers(
    network: FlowNetwork, settings: AdaptSettings
) -> tuple[list[torch.optim.Optimizer], Callable[[int], float]]:
    steps = settings.steps
    if settings.optimizer == "sgd":
        # The rate falls tenfold with each of the first five epochs, then stays.
        sgd = torch.optim.SGD(network.parameters(), settings.rate, momentum=0.9, weight_decay=1e-5)
        return [sgd], lambda step: 0.1 ** min(step * _PAPER_EPOCHS // steps, 4)
    rates = (
        (settings.rate, settings.rate / 2) if settings.optimizer == "muon" else (0.0, settings.rate)
    )
    return make_optimizers(network, *rates), lambda step: min(1.0, (step + 1) / (_WARM_UP * steps))
