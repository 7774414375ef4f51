"""Random training crops from labelled patches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..flows.diffusion import labels_to_flows
from ..networks.base import FlowNetwork
from ..segmentation.resize import resize
from .synthetic.fields import blur, log_uniform, smooth_noise


@dataclass(frozen=True)
class Example:
    """An image at the network's scale, with labels of any resolution over the same field."""

    image: Tensor
    """The network's slots, (C, Y, X)."""
    marks: Tensor
    """(2, y, x): cell ids, and the weight of each pixel in the loss."""

    @classmethod
    def of(
        cls,
        image: np.ndarray,
        labels: np.ndarray,
        scales: Sequence[float],
        weight: np.ndarray | None = None,
    ) -> Example:
        shape = [max(2, round(n * scale)) for n, scale in zip(labels.shape, scales, strict=True)]
        marks = np.stack([labels, np.ones_like(labels) if weight is None else weight])
        return cls(
            resize(torch.from_numpy(image)[None], shape)[0],
            torch.from_numpy(marks.astype(np.float32)),
        )


@dataclass(frozen=True)
class Augmentation:
    """How far crops may stray from their example."""

    side: int = 112
    scale: tuple[float, float] = (0.75, 1.25)
    stretch: float = 1.15
    """The largest ratio between the two axes' scales."""
    bend: float = 0.0
    """Half the crops are warped smoothly, by up to about this many pixels."""
    contrast: float = 1.5
    """The largest factor on the contrast, up or down."""
    degrade: float = 0.15
    """The chance of each of: blur, coarse rows as in a side view, noise, uneven light."""
    recolour: float = 0.0
    """The chance of each of: inversion, shuffled channels, grey."""
    fade: float = 1.0
    """Half the crops get noise and lose light, down to this factor, as deep planes do."""
    z_step: float = 0.0
    """If set, half the crops are made to look like side views with planes this far apart."""


class Batch(NamedTuple):
    images: Tensor
    flows: Tensor
    masks: Tensor
    weights: Tensor

    def to(self, device: torch.device) -> Batch:
        return Batch(*(tensor.to(device) for tensor in self))


def make_batch(
    rng: np.random.Generator, examples: Sequence[Example], how: Augmentation, network: FlowNetwork
) -> Batch:
    """One random crop of each example. Flows are those of the cells as cropped."""
    crops = []
    for example in examples:
        image, labels, weight, inside = _warp(rng, example, how)
        image = np.where(inside, _relight(rng, image, how), network.fill)
        image = network.widen(torch.from_numpy(image)[None])[0].numpy()
        crops.append((image, labels_to_flows(labels), labels > 0, weight))
    return Batch(
        *(torch.from_numpy(np.stack(part, dtype=np.float32)) for part in zip(*crops, strict=True))
    )


def _warp(rng: np.random.Generator, example: Example, how: Augmentation) -> tuple[np.ndarray, ...]:
    """Rotate, flip, scale, stretch and shift."""
    extent = np.array(example.image.shape[:0:-1], np.float64)
    scale = (
        log_uniform(rng, *how.scale)
        if rng.random() < 0.5
        else np.sqrt(log_uniform(rng, *how.scale) * log_uniform(rng, *how.scale))
    )
    stretch = log_uniform(rng, 1 / how.stretch, how.stretch) ** 0.5
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.7 else rng.integers(4) * np.pi / 2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = (
        np.diag([stretch * rng.choice([-1, 1]), 1 / stretch])
        @ turn
        * how.side
        / scale
        / extent[:, None]
    )
    slack = np.maximum(1 - 0.85 * how.side / scale / extent, 0.1)
    ticks = (np.arange(how.side) * 2 + 1) / how.side - 1
    cols, rows = ticks, ticks[:, None]
    if how.bend and rng.random() < 0.5:
        reach = rng.uniform(0, how.bend) * 2 / how.side
        cols, rows = (t + reach * smooth_noise(rng, (how.side,) * 2, 28) for t in (cols, rows))
    x, y = (
        across * cols + down * rows + shift
        for (across, down), shift in zip(matrix, rng.uniform(-slack, slack), strict=True)
    )
    grid = torch.from_numpy(np.stack([x, y], axis=-1, dtype=np.float32))[None]
    image = F.grid_sample(example.image[None], grid, padding_mode="border", align_corners=False)
    marks = F.grid_sample(example.marks[None], grid, mode="nearest", align_corners=False)[0].numpy()
    inside = (np.abs(x) <= 1) & (np.abs(y) <= 1)
    return image[0].numpy(), marks[0].astype(np.int32), marks[1], inside


def _relight(rng: np.random.Generator, image: np.ndarray, how: Augmentation) -> np.ndarray:
    """Change colour, contrast, sharpness and noise."""
    side = image.shape[1:]
    grey = len(image) == 1
    if grey or rng.random() < how.recolour:
        image = image[:1] if grey else image.mean(axis=0, keepdims=True)
    elif rng.random() < 2 * how.recolour:
        image = image[rng.permutation(len(image))]
    if rng.random() < 0.5:
        image = np.sign(image) * np.abs(image) ** np.float32(
            log_uniform(rng, 1 / how.contrast, how.contrast) ** 0.5
        )
    if rng.random() < how.recolour:
        image = 1 - image
    if rng.random() < how.degrade:
        image = blur(image, log_uniform(rng, 0.5, 2.2))
    if rng.random() < how.degrade:
        image = image + smooth_noise(rng, side, log_uniform(rng, 1, 3)) * log_uniform(
            rng, 0.01, 0.1
        )
    if rng.random() < how.degrade / 2:
        image = _coarsen_rows(rng, image, rng.uniform(2, 6))
    if how.z_step > 1 and rng.random() < 0.5:
        image = _coarsen_rows(rng, image, how.z_step * rng.uniform(0.8, 1.5))
    if how.fade < 1 and rng.random() < 0.5:
        grain = smooth_noise(rng, side, log_uniform(rng, 1.5, 3.5)) * rng.uniform(0, 0.12)
        image = image * np.float32(log_uniform(rng, how.fade, 1)) + grain
    if rng.random() < how.degrade:
        image = image + smooth_noise(rng, side, 80) * rng.uniform(0, 0.15)
    reach = np.log(how.contrast)
    gain = np.exp(reach * rng.triangular(-1, 0, 1) + rng.normal(0, reach / 10, (len(image), 1, 1)))
    pivot = rng.uniform(0, 1) * np.median(image[:, ::4, ::4])
    return (image - pivot) * gain.astype(np.float32) + np.float32(pivot + rng.normal(0, reach / 8))


def _coarsen_rows(rng: np.random.Generator, image: np.ndarray, step: float) -> np.ndarray:
    """Keep rows ``step`` apart. Most are picked, not averaged, as a plane has all its noise."""
    pixels, (height, width) = torch.from_numpy(np.ascontiguousarray(image))[None], image.shape[1:]
    few = max(2, round(height / step)), width
    rows = F.interpolate(pixels, few, mode="bilinear", antialias=rng.random() < 0.3)
    return resize(rows, (height, width))[0].numpy()
