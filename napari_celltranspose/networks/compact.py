"""The bundled model's network: a residual U-Net that never works at full resolution."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ..core.pixels import Pixels
from .base import FlowNetwork

_WIDTHS = (32, 64, 128, 192)


class _Conv(nn.Module):
    """A convolution with a batch norm that can be folded into it."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs, momentum=0.02)

    def forward(self, x: Tensor) -> Tensor:
        conv, norm = self.conv, self.norm
        if isinstance(norm, nn.BatchNorm2d) and not self.training and conv.weight.requires_grad:
            # With fixed statistics it is cheaper to scale the kernel than the output.
            gain = norm.weight * (norm.running_var + norm.eps) ** -0.5  # type: ignore[operator]
            bias = norm.bias - norm.running_mean * gain  # type: ignore[operator]
            return F.conv2d(
                x, conv.weight * gain.view(-1, 1, 1, 1), bias, conv.stride, conv.padding
            )
        return norm(conv(x))

    def fuse(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _Conv(width, width), _Conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(x).relu_()


class CompactNetwork(FlowNetwork):
    """Stages at 1/2 to 1/16 of the resolution, additive skips and a pixel-shuffle head."""

    kind = "compact"
    multiple = 16
    tile = 576
    overlap = 64
    fill = 0.5

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(_WIDTHS))
        self.shrink = nn.ModuleList(
            [_Conv(3, _WIDTHS[0], 4, 2), *(_Conv(a, b, 3, 2) for a, b in steps)]
        )
        self.encode = nn.ModuleList(_Residual(width) for width in _WIDTHS)
        self.context = _Residual(_WIDTHS[-1])
        self.narrow = nn.ModuleList(_Conv(b, a, 1) for a, b in steps)
        self.decode = nn.ModuleList(_Residual(a) for a, _ in steps)
        self.head = nn.Conv2d(_WIDTHS[0], 3 * 4, 3, padding=1)

    def slots(self, pixels: Pixels) -> np.ndarray:
        """Channel ``i`` joins slot ``i % 3``; a slot with no live channel gets their mean."""
        live = np.flatnonzero(pixels.live)
        if len(live) <= 1:
            return pixels.values[live[0] if len(live) else 0][None]
        if len(live) == len(pixels.live) == 3:
            return pixels.values
        groups = [live[live % 3 == slot] for slot in range(3)]
        return np.stack(
            [pixels.values[group if len(group) else live].mean(axis=0) for group in groups]
        )

    def widen(self, x: Tensor) -> Tensor:
        return x.expand(-1, 3, -1, -1)

    def forward(self, x: Tensor) -> Tensor:
        # Outliers are compressed, not clipped, so that very bright cells keep their edges.
        x = (x - self.fill).mul_(2)
        x = x.square().add_(1).sqrt_().rsqrt_().mul_(x).to(self.head.weight.dtype)
        x = self.laid_out(self.widen(x))
        skips = []
        for shrink, encode in zip(self.shrink, self.encode, strict=True):
            x = encode(shrink(x).relu_())
            skips.append(x)
        x = self.context(x)
        for level in reversed(range(len(self.decode))):
            x = F.interpolate(self.narrow[level](x), scale_factor=2.0).add_(skips[level])
            x = self.decode[level](x)
        out = F.pixel_shuffle(self.head(x), 2).float()
        return out * out.new_tensor([0.5, 0.5, 2.0]).view(3, 1, 1)

    def fused(self) -> FlowNetwork:
        network = super().fused()
        for module in list(network.modules()):
            if isinstance(module, _Conv):
                module.fuse()
        return network
