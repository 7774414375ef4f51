"""Orthogonalised momentum (Muon) for convolution kernels."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from ..networks.device import fast_dtype


class KernelMuon(torch.optim.Optimizer):
    """Muon on kernels seen as matrices. ``torch.optim.Muon`` takes only 2-D parameters."""

    def __init__(
        self, kernels: Iterable[Tensor], lr: float, weight_decay: float = 0.0, momentum: float = 0.9
    ) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                average = self.state[kernel].setdefault("average", torch.zeros_like(kernel))
                average.lerp_(kernel.grad, 1 - group["momentum"])
                ahead = kernel.grad.lerp(average, group["momentum"]).permute(0, 2, 3, 1)
                update = _orthogonalize(ahead.flatten(1)).view(ahead.shape).permute(0, 3, 1, 2)
                kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Push a wide matrix's singular values towards 1 by Newton-Schulz iteration."""
    x = (matrix / (matrix.norm() + 1e-12)).to(fast_dtype(matrix.device))
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
