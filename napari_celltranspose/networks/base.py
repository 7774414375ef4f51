"""What the rest of the package may ask of a network."""

from __future__ import annotations

import copy
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..core.pixels import Pixels
from .device import training_layout


class FlowNetwork(nn.Module):
    """Maps a batch of ``slots`` to (N, 3, Y, X): unit flow y, flow x, cell logit."""

    kind: ClassVar[str]
    """The name under which model files record the architecture."""
    nominal_size: float = 30.0
    """The cell size, in pixels, that images are rescaled to."""
    multiple: ClassVar[int]
    """Input sides must be multiples of this."""
    tile: ClassVar[int]
    """The largest side of an inference tile."""
    overlap: ClassVar[int]
    """The least overlap between neighbouring tiles."""
    fill: ClassVar[float]
    """The input value that stands for "outside the image"."""

    def slots(self, pixels: Pixels) -> np.ndarray:
        """An image's channels as this network takes them. A grey image stays one slot."""
        raise NotImplementedError

    def widen(self, x: Tensor) -> Tensor:
        """Give a batch of one-slot images all the network's input channels."""
        raise NotImplementedError

    def fused(self) -> FlowNetwork:
        """A copy that computes the same as this one in eval mode, as cheaply as possible."""
        return copy.deepcopy(self).eval()

    def laid_out(self, x: Tensor) -> Tensor:
        """A batch in the fastest memory layout that is safe on its device."""
        layout = training_layout(x.device) if torch.is_grad_enabled() else torch.channels_last
        return x.contiguous(memory_format=layout)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
