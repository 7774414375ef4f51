"""Flows and cell probability at the image's own resolution, from one view or from three."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ..progress import Monitor
from .plan import Plan
from .resize import rescale
from .tiles import Predictor

_CHUNK_PIXELS = 1_500_000


def predict_fields(
    predictor: Predictor, slots: np.ndarray, plan: Plan, monitor: Monitor
) -> tuple[np.ndarray, np.ndarray]:
    """(2 or 3, Z, Y, X) flows and (Z, Y, X) probability for (C, Z, Y, X) slots."""
    volume = torch.from_numpy(slots)
    normals = (0, 1, 2) if plan.mode == "3d" else (0,)
    out = torch.zeros(len(normals) // 3 + 3, *slots.shape[1:])
    weights = view_weights(plan) if plan.mode == "3d" else [1.0]
    for normal, part in monitor.each(normals):
        in_plane = [axis for axis in range(3) if axis != normal]
        # Each flow component is the weighted mean of the views that see its axis.
        shares = [
            weights[normal] / sum(weights[n] for n in normals if n != axis) for axis in in_plane
        ]
        shares.append(weights[normal] / sum(weights))
        targets = [out[index - 4].movedim(normal, 0) for index in (*in_plane, 3)]
        for start, sections in _sections(predictor, volume, normal, plan, part):
            for target, share, values in zip(targets, shares, sections.unbind(1), strict=True):
                target[start : start + len(values)].add_(values, alpha=share)
    out[-1].sigmoid_()
    return out[:-1].numpy(), out[-1].numpy()


def view_weights(plan: Plan) -> list[float]:
    """How far to trust the xy, zx and zy views: side views less, the coarser z is."""
    side = 1 / max(1.0, plan.steps[0]) ** 0.5
    return [1.0, side, side]


def _sections(
    predictor: Predictor, volume: Tensor, normal: int, plan: Plan, monitor: Monitor
) -> Iterator[tuple[int, Tensor]]:
    """Outputs for runs of sections across ``normal``, with the index each run starts at."""
    planes = volume.movedim(1 + normal, 0)
    shape, skip = planes.shape[2:], plan.skips[normal]
    factors = [factor for axis, factor in enumerate(plan.factors) if axis != normal]
    working = [math.ceil(n * factor - 1e-6) for n, factor in zip(shape, factors, strict=True)]
    count = max(1, _CHUNK_PIXELS // max(math.prod(working), math.prod(shape) * skip))
    previous: Tensor | None = None
    for start, part in monitor.each(range(0, len(planes), count * skip)):
        chunk = rescale(planes[start : start + count * skip : skip].contiguous(), factors, working)
        outputs = rescale(
            predictor(chunk, plan.settings, part), [1 / factor for factor in factors], shape
        )
        if skip == 1:
            yield start, outputs
            continue
        if previous is not None:
            outputs, start = torch.cat([previous, outputs]), start - skip
        previous = outputs[-1:]
        between = torch.arange(skip).view(-1, 1, 1, 1) / skip
        yield start, torch.lerp(outputs[:-1, None], outputs[1:, None], between).flatten(0, 1)
    if previous is not None:
        start = (len(planes) - 1) // skip * skip
        yield start, previous.expand(len(planes) - start, -1, -1, -1)
