"""Learning from the volume around a shot, of which the user labelled one section.

Side views look unlike that section, so 3-D masks come out too large or too small. The labelled
section says by how much. Sections of the corrected 3-D masks then teach the network all three views.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.labels import separate_cells
from ..core.metrics import Overlaps
from ..core.progress import Monitor
from ..core.regions import without
from ..core.shapes import Shapes
from ..core.shots import Shot
from ..core.surroundings import Surroundings
from ..segmentation.frames import segment_pixels
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor
from .augment import Example

_MOST_SHOTS = 3
_LIFTS = 0.0, -0.4, 0.4, -0.8, 0.8
_OVERLAP = 0.3  # the least IoU of two sections of one cell
_GAIN = 0.02  # in mean IoU
_SECTIONS = 4  # of each view, in each shot's surroundings


class Volume(NamedTuple):
    """A shot's surroundings as the network sees them."""

    labels: np.ndarray
    """The shot's."""
    around: Surroundings
    flows: np.ndarray
    probability: np.ndarray
    plan: Plan

    def masks(self, shapes: Shapes) -> np.ndarray:
        return replace(self.plan, shapes=shapes).masks(self.flows, self.probability)


def volumes_of(
    predictor: Predictor, shots: Sequence[Shot], plan: Plan, monitor: Monitor
) -> list[Volume]:
    """For a few complete shots whose surroundings get 3-D flows."""
    nominal, planned = predictor.network.nominal_size, []
    for shot in shots:
        if (around := shot.surroundings) is not None and shot.complete:
            depth = around.pixels.values.shape[1]
            own = Plan.of(depth, around.steps, plan.cell_size, nominal, plan.settings, plan.shapes)
            if own.mode == "3d":
                planned.append((shot.labels, around, own))
    return [
        Volume(labels, around, *segment_pixels(predictor, around.pixels, own, part)[1:], own)
        for (labels, around, own), part in monitor.each(planned[:_MOST_SHOTS])
    ]


def with_volume_lift(shapes: Shapes, volumes: Sequence[Volume]) -> Shapes:
    """With the lift at which 3-D masks best match the labelled sections, if that is plainly so."""
    if not volumes:
        return shapes
    tried = [shapes.changed(volume_lift=lift) for lift in _LIFTS]
    fits = np.array([_fit(volumes, one) for one in tried])
    return tried[int(fits.argmax())] if fits.max() >= fits[0] + _GAIN else tried[0]


def _fit(volumes: Sequence[Volume], shapes: Shapes) -> float:
    """The labelled cells' mean IoU with the sections of the 3-D masks."""
    total, count = 0.0, 0
    for volume in volumes:
        pairs = Overlaps.of(volume.labels, volume.around.cut(volume.masks(shapes)))
        total += float(pairs.iou[pairs.iou > _OVERLAP].sum())
        count += int(np.count_nonzero(pairs.first_area))
    return total / max(count, 1)


def section_examples(
    predictor: Predictor, volumes: Sequence[Volume], shapes: Shapes, rng: np.random.Generator
) -> Iterator[Example]:
    """Sections of the 3-D masks in all three views. Likely cell pixels that no mask took weigh 0."""
    for volume in volumes:
        masks, slots = volume.masks(shapes), predictor.network.slots(volume.around.pixels)
        threshold = shapes.applied_to(volume.plan.settings, ndim=3).probability_threshold
        weights = (masks > 0) | (volume.probability <= threshold)
        if not len(voxels := np.argwhere(masks > 0)):
            continue
        for normal in range(3):
            for index in rng.choice(voxels[:, normal], _SECTIONS):
                yield Example.of(
                    slots.take(index, 1 + normal),
                    separate_cells(masks.take(index, normal), warn=False),
                    without(volume.plan.factors, normal),
                    weights.take(index, normal),
                )
