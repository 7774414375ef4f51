"""What a full run and a burst share: the network that learns, its crops, and its device."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from ..core.settings import AdaptSettings
from ..core.shots import Shot
from ..networks.base import FlowNetwork
from ..networks.device import CPU, DEVICE_ERRORS, best_device, training_layout, warn_of_cpu
from ..segmentation.plan import Plan
from .augment import Augmentation, Example
from .loop import Diverged

_VARIED = Augmentation(scale=(0.65, 1.5), stretch=1.4, contrast=2.2)
_PLAIN = Augmentation(stretch=1.0, contrast=1.0, degrade=0.0)


def on_best_device(train: Callable[[torch.device], FlowNetwork]) -> FlowNetwork:
    """The trained network, on the CPU. If a GPU fails, training starts again without it."""
    if (device := best_device()) != CPU:
        try:
            return train(device).requires_grad_().cpu().eval()
        except (*DEVICE_ERRORS, Diverged) as error:
            warn_of_cpu(device, error, "adapting starts again")
    return train(CPU).requires_grad_().eval()


def trainee(
    base: FlowNetwork,
    shots: Sequence[Shot],
    plan: Plan,
    settings: AdaptSettings,
    device: torch.device,
) -> tuple[FlowNetwork, Augmentation]:
    """A copy of ``base`` that is ready to learn, and how to crop the shots for it."""
    network = copy.deepcopy(base).eval().to(device, memory_format=training_layout(device))  # type: ignore[call-overload]
    how = _VARIED if settings.relight else _PLAIN
    if settings.relight and (z_steps := [shot.z_step for shot in shots if shot.z_step]):
        z_step = float(np.median(z_steps)) * plan.scale
        how = replace(how, fade=0.4, z_step=z_step)
        # Three views are more to learn than one, and segmenting a volume takes long anyway.
        settings = settings.changed(crop=min(settings.crop * 4 // 3, 256), frozen_width=0)
    for kernel in network.parameters():
        kernel.requires_grad_(not (kernel.ndim == 4 and 0 < settings.frozen_width <= len(kernel)))
    return network, replace(how, side=settings.crop // network.multiple * network.multiple)


def shuffled(
    rng: np.random.Generator, examples: Mapping[Shot, Sequence[Example]], shots: Sequence[Shot]
) -> Iterator[Example]:
    """The examples of some shots, again and again. It follows changes to ``examples``."""
    places = [(shot, level) for shot in shots for level in range(len(examples[shot]))]
    while True:
        for shot, level in (places[index] for index in rng.permutation(len(places))):
            yield examples[shot][level]


@torch.no_grad()
def move_towards(network: FlowNetwork, other: FlowNetwork, share: float) -> None:
    """Take a network's weights a share of the way to another's."""
    for weight, goal in zip(network.parameters(), other.parameters(), strict=True):
        weight.lerp_(goal.to(weight.device), share)
