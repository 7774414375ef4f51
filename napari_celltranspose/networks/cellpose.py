"""The U-Net of Cellpose 1 to 3, which the paper adapts. Parameter names match its checkpoints."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..core.pixels import Pixels
from .base import FlowNetwork

_WIDTHS = (2, 32, 64, 128, 256)
_FLOW_SCALE = 5.0
SIZE_PER_DIAMETER = 1.1
"""Our bounding-box size over Cellpose's equal-area diameter, for a typical cell."""


def _unit(inputs: int, outputs: int, kernel: int = 3, relu: bool = True) -> nn.Sequential:
    activation = [nn.ReLU(inplace=True)] if relu else []
    return nn.Sequential(
        nn.BatchNorm2d(inputs, momentum=0.05),
        *activation,
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2),
    )


class _Styled(nn.Module):
    """A unit whose input is shifted by a projection of the style vector."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv, self.full = _unit(width, width), nn.Linear(_WIDTHS[-1], width)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        return self.conv(x + self.full(style)[..., None, None])


class _Stage(nn.Module):
    """Two residual pairs of units. On the way up it also takes a skip and the style."""

    def __init__(self, inputs: int, width: int, styled: bool) -> None:
        super().__init__()
        units = [
            _unit(inputs, width),
            *(_Styled(width) if styled else _unit(width, width) for _ in range(3)),
        ]
        self.conv = nn.ModuleDict({f"conv_{index}": unit for index, unit in enumerate(units)})
        self.proj = _unit(inputs, width, 1, relu=False)

    def forward(self, x: Tensor, skip: Tensor | None = None, *style: Tensor) -> Tensor:
        first, second, third, fourth = self.conv.values()
        inner = first(x) if skip is None else first(x) + skip
        x = self.proj(x) + second(inner, *style)
        return x + fourth(third(x, *style), *style)


class CellposeNetwork(FlowNetwork):
    kind = "cellpose"
    multiple = 8
    tile = 224
    overlap = 24
    fill = 0.0

    def __init__(self) -> None:
        super().__init__()
        down = {f"res_down_{i}": _Stage(_WIDTHS[i], _WIDTHS[i + 1], False) for i in range(4)}
        up = {f"res_up_{i}": _Stage(_WIDTHS[min(i + 2, 4)], _WIDTHS[i + 1], True) for i in range(4)}
        self.downsample = nn.ModuleDict({"down": nn.ModuleDict(down)})
        self.upsample = nn.ModuleDict({"up": nn.ModuleDict(up)})
        self.output = _unit(_WIDTHS[1], 3, 1)
        self.diam_mean: Tensor
        self.register_buffer("diam_mean", torch.tensor([30.0]))

    @property
    def nominal_size(self) -> float:  # type: ignore[override]
        return float(self.diam_mean) * SIZE_PER_DIAMETER

    def slots(self, pixels: Pixels) -> np.ndarray:
        """Two channels are (what to segment, nuclei); any other number is averaged to grey."""
        if len(pixels.live) == 2 and all(pixels.live):
            return pixels.values
        live = np.flatnonzero(pixels.live)
        return pixels.values[live if len(live) else [0]].mean(axis=0, keepdims=True)

    def widen(self, x: Tensor) -> Tensor:
        return F.pad(x, (0, 0, 0, 0, 0, 2 - x.shape[1]))

    def forward(self, x: Tensor) -> Tensor:
        x = self.laid_out(self.widen(x).to(next(self.parameters()).dtype))
        skips: list[Tensor] = []
        for stage in self.downsample["down"].children():
            x = stage(F.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        style = F.normalize(x.mean((2, 3)), dim=1)
        for stage, skip in zip(
            reversed(list(self.upsample["up"].children())), reversed(skips), strict=True
        ):
            x = stage(x if skip is skips[-1] else F.interpolate(x, scale_factor=2.0), skip, style)
        out = self.output(x).float()
        return out / out.new_tensor([_FLOW_SCALE, _FLOW_SCALE, 1.0]).view(3, 1, 1)
