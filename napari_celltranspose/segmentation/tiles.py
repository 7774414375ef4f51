"""Tiled, blended inference on the best device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

from ..core.errors import InputError
from ..core.progress import SILENT, Monitor
from ..core.settings import SegmentSettings
from ..networks.base import FlowNetwork
from ..networks.device import (
    CPU,
    DEVICE_ERRORS,
    best_device,
    fast_dtype,
    is_out_of_memory,
    warn_of_cpu,
)

_BATCH_PIXELS = {"cpu": 300_000, "mps": 1_500_000, "cuda": 6_000_000}


class Predictor:
    """A network made ready for inference: fused, on its device, in its fastest precision."""

    def __init__(self, network: FlowNetwork, device: torch.device | None = None) -> None:
        self.network = network
        device = device or best_device()
        try:
            self._move(device)
        except DEVICE_ERRORS as error:
            self._fall_back(device, error)

    def __reduce__(self) -> tuple[type[Predictor], tuple[FlowNetwork]]:
        return Predictor, (self.network,)  # a cluster's worker prepares it for its own device

    def _fall_back(self, device: torch.device, error: Exception) -> None:
        if device == CPU and not is_out_of_memory(error):
            raise error
        warn_of_cpu(device, error, "segmenting goes on")
        self._move(CPU)

    def _move(self, device: torch.device) -> None:
        fused = self.network.fused().requires_grad_(False)
        self._fast = fused.to(device, fast_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.batch_pixels = _BATCH_PIXELS.get(device.type, _BATCH_PIXELS["cpu"])

    @torch.inference_mode()
    def __call__(
        self, planes: Tensor, settings: SegmentSettings | None = None, monitor: Monitor = SILENT
    ) -> Tensor:
        """(N, 3, Y, X) outputs for (N, C, Y, X) slots at the network's scale."""
        settings, network = settings or SegmentSettings(), self.network
        tile, overlap = settings.tile or network.tile, settings.overlap or network.overlap
        if tile // network.multiple * network.multiple - overlap < network.multiple:
            raise InputError(
                f"Tiles of {tile} px cannot overlap by {overlap} px. Raise the tile size or lower the overlap."
            )
        height, width = planes.shape[2:]
        (tops, tall), (lefts, wide) = (
            _spans(n, tile, overlap, network.multiple) for n in (height, width)
        )
        padded = F.pad(
            planes, (0, lefts[-1] + wide - width, 0, tops[-1] + tall - height), value=network.fill
        )
        run = self._averaged if settings.flips else self._run
        if len(planes) == len(tops) == len(lefts) == 1:  # nothing to blend
            monitor.report(0.0)
            return run(padded)[..., :height, :width]
        out = torch.zeros(len(planes), 3, *padded.shape[2:])
        rows, cols = _blend(tops, tall), _blend(lefts, wide)
        jobs = list(product(range(len(planes)), tops, lefts))
        batch = max(1, self.batch_pixels // (tall * wide))
        for start, _ in monitor.each(range(0, len(jobs), batch)):
            chunk = jobs[start : start + batch]
            tiles = torch.stack([padded[n, :, y : y + tall, x : x + wide] for n, y, x in chunk])
            for (n, y, x), result in zip(chunk, run(tiles), strict=True):
                out[n, :, y : y + tall, x : x + wide].addcmul_(result, rows[y][:, None] * cols[x])
        return out[..., :height, :width]

    def _averaged(self, tiles: Tensor) -> Tensor:
        total = self._run(tiles)
        for dims in ((2,), (3,), (2, 3)):
            total += unflip(self._run(tiles.flip(dims)), dims)
        return total / 4

    def _run(self, tiles: Tensor) -> Tensor:
        """One batch. When a GPU's memory runs out: smaller batches. When it fails: the CPU."""
        device = self._fast.device
        try:
            return self._fast(tiles.to(device)).cpu()
        except DEVICE_ERRORS as error:
            if len(tiles) == 1 or not is_out_of_memory(error):
                self._fall_back(device, error)
                return self._fast(tiles)
        self.batch_pixels = min(self.batch_pixels, tiles[:, 0].numel() // 2)
        return torch.cat([self._run(half) for half in tiles.chunk(2)])


def unflip(outputs: Tensor, dims: Sequence[int]) -> Tensor:
    """Turn the outputs for a flipped batch into outputs for the original."""
    outputs = outputs.flip(tuple(dims))
    for dim in dims:
        outputs[:, dim - 2] *= -1
    return outputs


def _spans(length: int, tile: int, overlap: int, multiple: int) -> tuple[list[int], int]:
    """The starts and side of the fewest equal tiles, all on the network's own grid."""
    units, largest, shared = (
        math.ceil(length / multiple),
        tile // multiple,
        math.ceil(overlap / multiple),
    )
    if units <= largest:
        return [0], units * multiple
    count = math.ceil((units - shared) / (largest - shared))
    side = math.ceil((units + shared * (count - 1)) / count)
    return [i * (units - side) // (count - 1) * multiple for i in range(count)], side * multiple


def _blend(starts: list[int], side: int) -> dict[int, Tensor]:
    """Each tile's weights along one axis. They favour its middle and sum to 1."""
    ramp = torch.minimum(torch.arange(side), torch.arange(side).flip(0)).add(0.5) ** 4
    total = torch.zeros(starts[-1] + side)
    for start in starts:
        total[start : start + side] += ramp
    return {start: ramp / total[start : start + side] for start in starts}
