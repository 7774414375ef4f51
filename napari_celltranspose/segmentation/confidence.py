"""How sure the network is of each cell that it found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..flows.diffusion import flow_errors
from ..flows.masks import coarse_strides
from .plan import Plan


class Rating(NamedTuple):
    """Of one block."""

    cells: np.ndarray
    """For each id from 0, its mean probability times how well its flows fit it."""
    in_masks: float
    """The cell probability that lies in masks, summed."""
    in_all: float


@dataclass
class Confidence:
    """Of a whole image. It stays empty unless the plan is rated."""

    frames: list[dict[int, float]] = field(default_factory=list)
    """For each frame, that of each id."""
    in_masks: float = 0.0
    in_all: float = 0.0

    @property
    def coverage(self) -> float:
        """The share of the cell probability that ended in masks. It is low if cells were missed."""
        return self.in_masks / self.in_all if self.in_all else 1.0


def rate(labels: np.ndarray, flows: np.ndarray, probability: np.ndarray, plan: Plan) -> Rating:
    """Rate (Z, Y, X) labels by the fields that they came from."""
    count = int(labels.max()) + 1
    inside = labels > 0
    areas = np.bincount(labels[inside], minlength=count)
    sums = np.bincount(labels[inside], probability[inside], count)
    fit = (1 - _errors(labels, flows, plan, count) / plan.shapes.slack).clip(0, 1)
    return Rating(sums / np.maximum(areas, 1) * fit, float(sums.sum()), float(probability.sum()))


def _errors(labels: np.ndarray, flows: np.ndarray, plan: Plan, count: int) -> np.ndarray:
    """Each cell's flow error. Without 3-D flows, that of its sections, weighted by area."""
    coarse = tuple(slice(None, None, n) for n in coarse_strides(plan.working_size, plan.steps))
    labels, flows = labels[coarse], flows[(slice(None), *coarse)]
    parts = (
        [(labels, flows)] if plan.mode == "3d" else zip(labels, flows.swapaxes(0, 1), strict=True)
    )
    total, areas = np.zeros(count), np.zeros(count)
    for ids, vectors in parts:
        area = np.bincount(ids.ravel())
        total[: len(area)] += flow_errors(ids, vectors) * area
        areas[: len(area)] += area
    return total / np.maximum(areas, 1)
