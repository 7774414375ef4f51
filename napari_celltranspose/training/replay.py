"""Showing each crop several times, since a GPU learns faster than processors make crops."""

from __future__ import annotations

import numpy as np
import torch

from ..segmentation.tiles import unflip
from .augment import Batch

KEPT_STEPS = 48


class Replay:
    """The fresh crops of the last ``KEPT_STEPS`` steps, on the device that learns from them."""

    def __init__(self) -> None:
        self._kept: Batch | None = None

    def add(self, step: int, fresh: Batch) -> None:
        if self._kept is None:
            self._kept = Batch(*(part.new_zeros(KEPT_STEPS, *part.shape) for part in fresh))
        for kept, part in zip(self._kept, fresh, strict=True):
            kept[step % KEPT_STEPS] = part

    def draw(self, rng: np.random.Generator, step: int, count: int) -> Batch:
        """Crops from ``step`` and those before it, in one of their eight mirror images."""
        assert self._kept is not None
        available = min(step + 1, KEPT_STEPS) * self._kept.images.shape[1]
        chosen = torch.from_numpy(rng.choice(available, count, replace=count > available))
        chosen = chosen.to(self._kept.images.device)
        crops = Batch(*(part.flatten(0, 1)[chosen] for part in self._kept))
        return mirrored(crops, *(rng.random(3) < 0.5))


def mirrored(crops: Batch, rows: bool, columns: bool, diagonal: bool) -> Batch:
    """The crops with their rows or columns reversed, or the two swapped. Flows turn with them."""
    dims = [dim for dim, is_reversed in ((2, rows), (3, columns)) if is_reversed]
    images = crops.images.flip(dims)
    flows = unflip(crops.flows, dims)
    masks, weights = (part.flip([dim - 1 for dim in dims]) for part in crops[2:])
    if diagonal:
        return Batch(images.mT, flows.flip(1).mT, masks.mT, weights.mT)
    return Batch(images, flows, masks, weights)
