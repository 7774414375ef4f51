"""Orthogonalised momentum (Muon) for convolution kernels."""

from __future__ import annotations

from collections import defaultdict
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
            alike = defaultdict(list)  # kernels of one shape are quicker together
            for kernel in group["params"]:
                alike[kernel.shape].append(kernel)
            for kernels in alike.values():
                ahead = torch.stack([self._ahead(kernel, group["momentum"]) for kernel in kernels])
                updates = _orthogonalize(ahead.flatten(2)).view(ahead.shape).float()
                for kernel, update in zip(kernels, updates, strict=True):
                    kernel.mul_(1 - group["lr"] * group["weight_decay"])
                    kernel.sub_(update.permute(0, 3, 1, 2), alpha=group["lr"])

    def _ahead(self, kernel: Any, momentum: float) -> Tensor:
        """Nesterov's momentum, with the input channels last."""
        state = self.state[kernel]
        if not state:
            state["average"] = torch.zeros_like(kernel)
        state["average"].lerp_(kernel.grad, 1 - momentum)
        return kernel.grad.lerp(state["average"], momentum).permute(0, 2, 3, 1)


def _orthogonalize(matrices: Tensor) -> Tensor:
    """Push some wide matrices' singular values towards 1 by Newton-Schulz iteration."""
    lengths = matrices.norm(dim=(1, 2), keepdim=True)
    x = (matrices / (lengths + 1e-12)).to(fast_dtype(matrices.device))
    for _ in range(4):
        gram = x @ x.mT
        step = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.baddbmm(x, step, x, beta=3.4445)
    return x
