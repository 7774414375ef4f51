"""Few-shot adaptation: a contrastive phase, then a plain one (equation 8)."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..core.progress import Monitor
from ..core.settings import AdaptSettings, SegmentSettings
from ..core.shots import Shot
from ..networks.base import FlowNetwork
from ..networks.device import CPU, DEVICE_ERRORS, best_device, forward, training_layout, warn_of_cpu
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor
from .augment import Augmentation, Example, make_batch
from .contrast import SourceBranch
from .guard import stay_near
from .loop import Diverged, descend, make_optimizers, ramp
from .losses import segmentation_loss
from .partial import complete_labels, usual_look

OnStep = Callable[[int, float, FlowNetwork], object]

_VARIED = Augmentation(scale=(0.65, 1.5), stretch=1.4, contrast=2.2)
_PLAIN = Augmentation(stretch=1.0, contrast=1.0, degrade=0.0)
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
    if (device := best_device()) != CPU:
        try:
            return _adapt(device, *job)
        except (*DEVICE_ERRORS, Diverged) as error:
            warn_of_cpu(device, error, "adapting starts again")
    return _adapt(CPU, *job)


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
    network = copy.deepcopy(base).eval().to(device, memory_format=training_layout(device))  # type: ignore[call-overload]
    how = _VARIED if settings.relight else _PLAIN
    if settings.relight and (z_steps := [shot.z_step for shot in shots if shot.z_step]):
        how = replace(
            how, fade=0.4, z_step=float(np.median(z_steps)) * network.nominal_size / cell_size
        )
        # Three views are more to learn than one, and segmenting a volume takes long anyway.
        settings = settings.changed(crop=min(settings.crop * 4 // 3, 256), frozen_width=0)
    how = replace(how, side=settings.crop // network.multiple * network.multiple)
    for kernel in network.parameters():
        kernel.requires_grad_(not (kernel.ndim == 4 and 0 < settings.frozen_width <= len(kernel)))
    rng = np.random.default_rng((seed, 0))
    contrastive = (
        round(settings.steps * settings.contrastive_share)
        if settings.gamma_mask or settings.gamma_flow
        else 0
    )
    branch = SourceBranch(network, source, settings, how.side, seed) if contrastive else None
    plans = [
        Plan.of_plane(shot.steps, cell_size, network.nominal_size, SegmentSettings())
        for shot in shots
    ]
    examples: list[Example] = []
    queue: list[int] = []

    def loss_at(step: int) -> Tensor:
        if step % -(-settings.steps // _GUESS_ROUNDS) == 0:
            examples[:] = _examples(
                shots,
                plans,
                network,
                step > 0,
                monitor.part(step / settings.steps, step / settings.steps),
            )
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
    return network.requires_grad_().cpu().eval()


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


def _examples(
    shots: Sequence[Shot],
    plans: Sequence[Plan],
    network: FlowNetwork,
    trust: bool,
    monitor: Monitor,
) -> list[Example]:
    """The shots at the network's scale, with its current guesses where labels are missing."""
    predictor = None if all(shot.complete for shot in shots) else Predictor(network, network.device)
    examples, usual = [], None if predictor is None else usual_look(shots)
    for (shot, plan), _ in monitor.each(list(zip(shots, plans, strict=True))):
        labels, weight = (
            (shot.labels, None)
            if predictor is None or shot.complete
            else complete_labels(shot, predictor, plan, usual, trust)
        )
        examples.append(Example.of(network.slots(shot.pixels), labels, plan.factors[1:], weight))
    return examples
