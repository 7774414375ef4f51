"""Flows to masks: follow the flows, group pixels by where they end, drop doubtful masks."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from ..core.settings import NOMINAL_SIZE, SegmentSettings
from ..core.shapes import USUAL, Shapes
from . import kernels
from .diffusion import flow_errors
from .joining import chained, joined

_SECTION_SLACK = 1.35  # a volume's flows come from sections, so even a perfect mask has some error
_USUAL_CONFIDENCE = 0.7  # of the way from the probability threshold to 1
_SINK_RADIUS = 2.5  # at the nominal size


def coarse_strides(cell_size: float, steps: Sequence[float]) -> tuple[int, int, int]:
    """Large cells are grouped on a coarser grid, so that their cost per pixel stays flat."""
    z, y, x = (max(1, int(cell_size / step / 22)) for step in steps)
    return z, y, x


def flows_to_masks(
    flows: np.ndarray,
    probability: np.ndarray,
    cell_size: float = NOMINAL_SIZE,
    settings: SegmentSettings | None = None,
    steps: Sequence[float] = (1.0, 1.0, 1.0),
    shapes: Shapes = USUAL,
) -> np.ndarray:
    """Labels 1..N, each one connected, from (ndim, ...) flows of a plane or a volume.

    ``steps`` are the voxel's sides relative to its width.
    """
    ndim, shape = probability.ndim, probability.shape
    settings = shapes.applied_to(settings or SegmentSettings(), ndim)
    inside = (probability > settings.probability_threshold).reshape(-1, *shape[-2:])
    if not inside.any():
        return np.zeros(shape, np.int32)
    flows = np.asarray(flows, np.float32).reshape(ndim, *inside.shape)
    strides = coarse_strides(cell_size, steps)
    coarse = tuple(slice(None, None, stride) for stride in strides)
    voxel = np.multiply(steps, strides)
    z, y, x = (min(1.0, min(voxel[-ndim:]) * min(1.0, cell_size / 20) / side) for side in voxel)
    pace = float(z), float(y), float(x)

    seeds = np.ascontiguousarray(inside[coarse])
    field = flows[(slice(None), *coarse)] * seeds
    labels, sinks = kernels.follow(np.ascontiguousarray(field), seeds, pace)
    labels = _group(sinks * voxel, max(1.5, _SINK_RADIUS * cell_size / NOMINAL_SIZE))[labels]
    if shapes.joining:
        labels = joined(labels, field, shapes.joining)
    smallest = (settings.min_size * cell_size) ** 2 * math.pi / 4 * (1 if ndim == 2 else cell_size)
    kernels.tidy(labels, smallest / math.prod(voxel[-ndim:]), shapes.hole)
    if settings.flow_threshold > 0:
        errors = (
            doubts(labels[0], field[:, 0], probability[coarse[1:]], settings)
            if ndim == 2
            else flow_errors(labels, field) / _SECTION_SLACK
        )
        doubtful = errors > settings.flow_threshold
        labels = np.where(doubtful, 0, np.cumsum(~doubtful) - 1).astype(np.int32)[labels]
    if labels.shape != inside.shape:
        labels = kernels.refine(
            labels, np.ascontiguousarray(flows), np.ascontiguousarray(inside), strides, pace
        )
        kernels.tidy(labels, 1.0, shapes.hole)
    return labels.reshape(shape)


def doubts(
    labels: np.ndarray, flows: np.ndarray, probability: np.ndarray, settings: SegmentSettings
) -> np.ndarray:
    """For each id of a plane, its flow error, raised if the network is unsure that it is a cell."""
    errors = flow_errors(labels, flows)
    cells, threshold = labels > 0, settings.probability_threshold
    ids = labels[cells]
    areas = np.maximum(np.bincount(ids, minlength=1), 1)
    confidence = np.bincount(ids, probability[cells] - threshold, 1) / areas / (1 - threshold)
    errors[1:] += settings.confidence_weight * (_USUAL_CONFIDENCE - confidence[1:])
    return errors


def _group(sinks: np.ndarray, radius: float) -> np.ndarray:
    """One id for each chain of nearby sinks. Entry 0 is the background."""
    count = len(sinks) - 1
    pairs = KDTree(sinks[1:]).query_pairs(radius, output_type="ndarray")
    return chained(pairs + 1, count)
