"""Few-shot adaptation: a contrastive phase, then a plain one (equation 8)."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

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
from .contrast import SourceBranch
from .guard import stay_near
from .loop import descend, make_optimizers, ramp
from .losses import segmentation_loss
from .partial import Guessing, examples_of
from .trainee import on_best_device, plan_of, trainee

OnStep = Callable[[int, float, FlowNetwork], object]

_GUESS_ROUNDS = 3


def adapt_network(
    base: FlowNetwork,
    shots: Sequence[Shot],
    cell_size: float,
    settings: AdaptSettings,
    source: Sequence[Example] | None,
    seed: int,
    monitor: Monitor,
    on_step: OnStep | None = None,
) -> FlowNetwork:
    """A copy of ``base`` that has learned from the shots."""
    job = base, shots, cell_size, settings, source, seed, monitor, on_step
    return on_best_device(lambda device: _adapt(device, *job))


def _adapt(
    device: torch.device,
    base: FlowNetwork,
    shots: Sequence[Shot],
    cell_size: float,
    settings: AdaptSettings,
    source: Sequence[Example] | None,
    seed: int,
    monitor: Monitor,
    on_step: OnStep | None,
) -> FlowNetwork:
    monitor.report(0.0)
    network, how = trainee(base, shots, cell_size, settings, device)
    rng = np.random.default_rng((seed, 0))
    contrastive = (
        round(settings.steps * settings.contrastive_share)
        if settings.gamma_mask or settings.gamma_flow
        else 0
    )
    branch = SourceBranch(network, source, settings, how.side, seed) if contrastive else None
    plans = [plan_of(shot, cell_size, network) for shot in shots]
    examples: list[Example] = []
    queue: list[int] = []
    is_partial = not all(shot.complete for shot in shots)

    def loss_at(step: int) -> Tensor:
        if step == 0 or (is_partial and step % math.ceil(settings.steps / _GUESS_ROUNDS) == 0):
            pause = monitor.part(step / settings.steps, step / settings.steps)
            guessing = Guessing(trusts_cells=step > 0)
            examples[:] = examples_of(shots, cell_size, Predictor(network, device), pause, guessing)
        while len(queue) < settings.batch:
            queue.extend(rng.permutation(len(examples)))
        batch = make_batch(
            rng, [examples[queue.pop(0)] for _ in range(settings.batch)], how, network
        ).to(device)
        outputs = forward(network.train(settings.live_norm), batch.images)
        loss = segmentation_loss(outputs, *batch[1:], nu=settings.mask_weight)
        plain[0] = loss.item()
        return loss + branch.loss(outputs, batch) if branch and step < contrastive else loss

    plain = [0.0]  # the segmentation loss alone, which stays comparable across the two phases
    for step, _ in descend(
        *_optimizers(network, settings), loss_at, range(settings.steps), monitor, settings.clip
    ):
        if on_step is not None:
            on_step(step, plain[0], network)
    if settings.guard and not settings.live_norm:
        stay_near(network, base, shots, plans)
    return network


def _optimizers(
    network: FlowNetwork, settings: AdaptSettings
) -> tuple[list[torch.optim.Optimizer], Callable[[int], float]]:
    steps = settings.steps
    if settings.optimizer == "sgd":
        # Ten epochs. The rate falls tenfold with each of the first five, then stays.
        sgd = torch.optim.SGD(network.parameters(), settings.rate, momentum=0.9, weight_decay=1e-5)
        return [sgd], lambda step: 0.1 ** min(step * 10 // steps, 4)
    rates = (
        (settings.rate, settings.rate / 2) if settings.optimizer == "muon" else (0.0, settings.rate)
    )
    return make_optimizers(network, *rates), ramp(steps, steps // 15, 0.8)
