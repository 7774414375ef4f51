"""Flows and cell probability at the image's own resolution, from one view or from three."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ..core.progress import Monitor
from .plan import Plan
from .resize import rescale
from .tiles import Predictor

_CHUNK_PIXELS = 1_500_000
_SMOOTHING = 1 / 15  # cell sizes; sections are predicted apart, so their flows are streaky
# A section that only grazes a cell tends to miss it. This power makes a mean of 0.33 read as 0.5.
_GRAZING = 0.625
_VOTES = (0.2, 0.4, 0.4)  # on the probability: xy takes the glow above and below a cell for a cell


def predict_fields(
    predictor: Predictor, slots: np.ndarray, plan: Plan, monitor: Monitor
) -> tuple[np.ndarray, np.ndarray]:
    """(2 or 3, Z, Y, X) flows and (Z, Y, X) probability for (C, Z, Y, X) slots."""
    volume = torch.from_numpy(slots)
    normals = (0, 1, 2) if plan.mode == "3d" else (0,)
    axes = (0, 1, 2) if plan.mode == "3d" else (1, 2)
    flows = torch.zeros(len(axes), *slots.shape[1:])
    probability = torch.zeros(slots.shape[1:])
    for normal, part in monitor.each(normals):
        # Each flow component is the mean of the views that see its axis.
        seen = [flow for flow, axis in zip(flows, axes, strict=True) if axis != normal]
        targets = [field.movedim(normal, 0) for field in (*seen, probability)]
        shares = (0.5, 0.5, _VOTES[normal]) if plan.mode == "3d" else (1.0, 1.0, 1.0)
        for start, sections in _sections(predictor, volume, normal, plan, part):
            down, across, logit = sections.unbind(1)
            values = down, across, logit.sigmoid()
            for target, share, value in zip(targets, shares, values, strict=True):
                target[start : start + len(value)].add_(value, alpha=share)
    if plan.mode == "3d":
        for field, _ in monitor.part(1, 1).each([*flows, probability]):
            _smooth(field, [_SMOOTHING * plan.working_size / step for step in plan.steps])
        probability.clamp_(0, 1).pow_(_GRAZING)
    return flows.numpy(), probability.numpy()


def _smooth(field: Tensor, sigmas: Sequence[float]) -> None:
    """Blur in place with a three-tap filter along each axis, with about the given spread."""
    for axis, sigma in enumerate(sigmas):
        reach = max(1, round(1.25 * sigma))
        share = min(1 / 3, (sigma / reach) ** 2 / 2)
        if (length := field.shape[axis]) > 2 * reach:
            for part in field.split(16, (axis + 1) % 2):
                rise = part.narrow(axis, reach, length - reach) - part.narrow(
                    axis, 0, length - reach
                )
                part.narrow(axis, 0, length - reach).add_(rise, alpha=share)
                part.narrow(axis, reach, length - reach).sub_(rise, alpha=share)


def _with_neighbours(planes: Tensor, chosen: slice, reach: int) -> Tensor:
    """Some sections, each blended with the two that are ``reach`` away, which evens out noise."""
    if not reach:
        return planes[chosen].contiguous()
    places = torch.arange(len(planes))[chosen]
    before, after = (planes[(places + step).clamp(0, len(planes) - 1)] for step in (-reach, reach))
    return before.add_(after).add_(planes[chosen], alpha=2).div_(4).contiguous()


def _sections(
    predictor: Predictor, volume: Tensor, normal: int, plan: Plan, monitor: Monitor
) -> Iterator[tuple[int, Tensor]]:
    """Outputs for runs of sections across ``normal``, with the index each run starts at."""
    planes = volume.movedim(1 + normal, 0)
    shape, skip = planes.shape[2:], plan.skips[normal]
    factors = [factor for axis, factor in enumerate(plan.factors) if axis != normal]
    working = [math.ceil(n * factor - 1e-6) for n, factor in zip(shape, factors, strict=True)]
    reach = round(1 / plan.factors[normal]) if plan.mode == "3d" else 0
    count = max(1, _CHUNK_PIXELS // max(math.prod(working), math.prod(shape) * skip))
    previous: Tensor | None = None
    for start, part in monitor.each(range(0, len(planes), count * skip)):
        chosen = slice(start, start + count * skip, skip)
        chunk = rescale(_with_neighbours(planes, chosen, reach), factors, working)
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
