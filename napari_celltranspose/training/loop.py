"""The one training loop, for pretraining and for adapting."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

from ..core.errors import InputError
from ..core.progress import Monitor
from .optimizer import KernelMuon


class Diverged(InputError):
    """The loss is no longer finite."""


def make_optimizers(
    network: nn.Module, kernel_rate: float, rate: float, decay: float = 0.0
) -> list[torch.optim.Optimizer]:
    """Muon for the inner kernels (unless ``kernel_rate`` is 0) and AdamW for the rest."""
    inner: list[Tensor] = []
    rest: list[Tensor] = []
    for parameter in (p for p in network.parameters() if p.requires_grad):
        is_inner = kernel_rate > 0 and parameter.ndim == 4 and min(parameter.shape[:2]) >= 16
        (inner if is_inner else rest).append(parameter)
    adam = torch.optim.AdamW(rest, rate, betas=(0.9, 0.99), weight_decay=0.0, fused=True)
    return [adam, KernelMuon(inner, kernel_rate, decay)] if inner else [adam]


class WeightAverage:
    """A running average of the weights that learn, which is steadier than any one step's."""

    def __init__(self, network: nn.Module, share: float) -> None:
        self._weights = [weight.data for weight in network.parameters() if weight.requires_grad]
        self._averages = [weight.clone() for weight in self._weights]
        self._share = share

    def update(self) -> None:
        for average, weight in zip(self._averages, self._weights, strict=True):
            average.lerp_(weight, self._share)

    def apply(self) -> None:
        """Put the average in the network."""
        for average, weight in zip(self._averages, self._weights, strict=True):
            weight.copy_(average)


def ramp(steps: int, warm: int, cool: float) -> Callable[[int], float]:
    """A rate factor that rises for ``warm`` steps, holds, and falls over the last ``cool`` share."""
    return lambda step: min((step + 1) / max(warm, 1), 1.0, (steps - step) / (cool * steps))


def descend(
    optimizers: Sequence[torch.optim.Optimizer],
    factor_at: Callable[[int], float],
    loss_at: Callable[[int], Tensor],
    steps: range,
    monitor: Monitor,
    clip: float = 0.0,
) -> Iterator[tuple[int, float]]:
    """Take one gradient step for each of ``steps``, yielding the step and its loss."""
    for step in steps:
        monitor.report(step / steps.stop)
        with torch.enable_grad():
            loss = loss_at(step)
            loss.backward()
        if not torch.isfinite(loss):
            raise Diverged("Training diverged. Lower the learning rate and try again.")
        if clip:
            groups = (group for optimizer in optimizers for group in optimizer.param_groups)
            nn.utils.clip_grad_norm_([p for group in groups for p in group["params"]], clip)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * factor_at(step)
            optimizer.step()
            optimizer.zero_grad()
        yield step, loss.item()
    monitor.report(1.0)
