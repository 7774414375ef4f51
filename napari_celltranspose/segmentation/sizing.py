"""Estimating the cell size of an image without any labels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage

from ..core.geometry import Location
from ..core.images import Image
from ..core.labels import cell_sizes
from ..core.progress import SILENT, Monitor
from ..core.settings import MIN_CELL_SIZE, NOMINAL_SIZE, SegmentSettings
from ..core.shapes import USUAL, Shapes
from ..flows.diffusion import flow_errors
from ..flows.masks import flows_to_masks
from .resize import rescale
from .tiles import Predictor

_SIZES = tuple(10 * 1.7**i for i in range(7))
_KEEP_ALL = SegmentSettings(flow_threshold=0.0)
_SMALLEST_IN_GRAIN = 10.0  # pixels; below this, the grain of noise or JPEG passes for cells
_LEAST_IN_GRAIN = 0.28  # evidence; grain reaches nearly this at some size or other


class Fit(NamedTuple):
    """All the masks in one plane of outputs, and how well they suit the scale it was run at."""

    labels: np.ndarray
    errors: np.ndarray
    """The flow error of each id from 0."""
    sizes: np.ndarray
    """The size of each id from 1, relative to the nominal size."""
    evidence: float
    """The share of the foreground that lies in well-fitting masks of about the nominal size."""

    @classmethod
    def of(cls, outputs: torch.Tensor, nominal: float, shapes: Shapes = USUAL) -> Fit:
        flows, probability = outputs[:2].numpy(), outputs[2].sigmoid().numpy()
        labels = flows_to_masks(flows, probability, nominal, _KEEP_ALL, shapes=shapes)
        errors = flow_errors(labels, flows) / shapes.slack
        sizes = cell_sizes(labels) / (nominal * shapes.thinness)
        areas = np.bincount(labels.ravel(), probability.ravel())[1:]
        trust = np.exp(-8 * errors[1:] - 3 * np.log(sizes) ** 2)
        whole = probability.sum() + 0.02 * labels.size + nominal**2
        return cls(labels, errors, sizes, float(trust @ areas / whole))


class Trial(NamedTuple):
    """What was found in a window at one assumed cell size."""

    evidence: float
    """How convincingly cells of about that size fill it."""
    size: float
    """Their median size."""
    cells: int = 0


def estimate_cell_size(predictor: Predictor, image: Image, monitor: Monitor = SILENT) -> float:
    """Try a ladder of sizes on the busiest part of the image, then refine the best."""
    at = busiest(image)
    sizes = [size for size in _SIZES if size <= max(_SIZES[0], max(image.shape[1:]) / 1.5)]
    trials = [
        trial(predictor, image, at, size, 208) for size, _ in monitor.part(0, 0.7).each(sizes)
    ]
    evidence, size, _ = max(trials)
    if evidence == 0:
        return float(NOMINAL_SIZE)
    size = trial(predictor, image, at, size, 400).size
    monitor.report(1.0)
    return round(size, 1)


def trial(
    predictor: Predictor, image: Image, at: Location, size: float, side: int, shapes: Shapes = USUAL
) -> Trial:
    """Segment a window of ``side`` network pixels around ``at``, assuming cells of ``size``."""
    network = predictor.network
    scale = network.nominal_size * shapes.thinness / size
    width = side / scale
    y, x = (
        int(np.clip(c, min(width, n) / 2, n - min(width, n) / 2))
        for c, n in zip(at[2:], image.shape[1:], strict=True)
    )
    pixels = image.normalized(at.t, image.square(Location(at.t, at.z, y, x), width))
    smallest = _SMALLEST_IN_GRAIN if pixels.grainy else MIN_CELL_SIZE
    if not any(pixels.live) or size < smallest:
        return Trial(0.0, size)
    slots = torch.from_numpy(network.slots(pixels.plane()))[None]
    factors = [scale * step for step in image.steps[1:]]
    shape = [max(1, int(n * factor)) for n, factor in zip(slots.shape[2:], factors, strict=True)]
    labels, errors, found, evidence = Fit.of(
        predictor(rescale(slots, factors, shape))[0], network.nominal_size, shapes
    )
    if not labels.any() or (pixels.grainy and evidence < _LEAST_IN_GRAIN):
        return Trial(0.0, size)
    order = np.argsort(found)
    weights = np.cumsum((np.exp(-8 * errors[1:]) * found)[order] + 1e-12)
    median = found[order][np.searchsorted(weights, weights[-1] / 2)]
    return Trial(evidence, max(smallest, float(median * size)), len(found))


def busiest(image: Image) -> Location:
    """A place with much structure, found from a few planes and windows."""
    best, place = -1.0, Location(0, *(n // 2 for n in image.shape))
    side = 1024 if max(image.shape[1:]) > 4096 else 4096
    for t in sorted({0, image.frames // 2, image.frames - 1}):
        for window in image.windows((5, 3, 3) if side == 1024 else (9, 1, 1), (1, side, side)):
            values = image.normalized(t, window).values[:, 0].mean(axis=0)
            step = max(1, min(4, min(values.shape) // 8))
            small = ndimage.uniform_filter(values, step)[::step, ::step]
            energy = np.abs(small - ndimage.uniform_filter(small, 9)).clip(max=0.5)
            energy = ndimage.uniform_filter(energy, 24, mode="constant")
            if energy.max() > best:
                y, x = np.unravel_index(energy.argmax(), energy.shape)
                best, place = (
                    energy.max(),
                    Location(
                        t,
                        window[0].start,
                        window[1].start + int(y) * step,
                        window[2].start + int(x) * step,
                    ),
                )
    return place
