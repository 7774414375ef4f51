"""Finding likely mistakes in some masks, by how a second look at the image disagrees with them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage

from ..core.metrics import Overlaps
from ..core.pixels import Pixels
from ..core.progress import Monitor
from ..core.regions import Region, around
from .confidence import rate
from .frames import segment_pixels
from .plan import Plan
from .tiles import Predictor

Kind = Literal["missed", "doubtful", "merged", "split"]

_LENIENT = 0.35  # the probability threshold of the second look
_MOSTLY = 0.6  # of a mask's area
_LEAST_PART = 0.2  # of the whole that it is a part of


class Suspect(NamedTuple):
    kind: Kind
    score: float
    """From 0 to 1; higher if it is more likely wrong."""
    box: Region
    parts: np.ndarray
    """Over the box: the cell in question as 1 or, if it may be several, each of them from 1."""


def suspects(
    predictor: Predictor, pixels: Pixels, labels: np.ndarray, plan: Plan, monitor: Monitor
) -> list[Suspect]:
    """Among (Z, Y, X) labels that are numbered from 1. Each of their cells is in one suspect."""
    other, flows, probability = _second_look(predictor, pixels, plan, monitor)
    sure = rate(labels, flows, probability, plan).cells
    pairs = Overlaps.of(labels, other)
    boxes, other_boxes = ndimage.find_objects(labels), ndimage.find_objects(other)
    agreement = np.zeros(len(sure))
    np.maximum.at(agreement, pairs.first, pairs.iou)
    doubt = 1 - sure * agreement
    found, settled = [], set()

    for label, inner in _holding_several(pairs):
        box = boxes[label - 1]
        parts = _shared_out(labels[box] == label, other[box], inner, plan)
        found.append(Suspect("merged", doubt[label], box, parts))
        settled.add(label)
    for _, inner in _holding_several(Overlaps.of(other, labels)):
        box = around(boxes[label - 1] for label in inner)
        parts = _shared_out(np.isin(labels[box], inner), labels[box], inner, plan)
        found.append(Suspect("split", doubt[inner].mean(), box, parts))
        settled.update(inner)
    for label, box in enumerate(boxes, 1):
        if label not in settled:
            found.append(Suspect("doubtful", doubt[label], box, labels[box] == label))

    covered = np.bincount(pairs.second, pairs.shared, len(pairs.second_area))
    for label in np.flatnonzero(covered < (1 - _MOSTLY) * pairs.second_area).tolist():
        box = other_boxes[label - 1]
        free = (other[box] == label) & (labels[box] == 0)
        found.append(Suspect("missed", probability[box][free].mean(), box, free))
    return found


def _second_look(
    predictor: Predictor, pixels: Pixels, plan: Plan, monitor: Monitor
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Labels, flows and probability from the image turned upside down, with no mask dropped."""
    lenient = plan.settings.changed(
        flow_threshold=0.0, probability_threshold=min(_LENIENT, plan.settings.probability_threshold)
    )
    padding = None if pixels.padding is None else _turned(pixels.padding)
    turned = Pixels(_turned(pixels.values), pixels.live, padding, pixels.grainy)
    fields = segment_pixels(predictor, turned, replace(plan, settings=lenient), monitor)
    labels, flows, probability = map(_turned, fields)
    flows[-2:] *= -1
    return labels, flows, probability


def _turned(array: np.ndarray) -> np.ndarray:
    return array[..., ::-1, ::-1].copy()


def _holding_several(pairs: Overlaps) -> Iterator[tuple[int, list[int]]]:
    """Each first cell in which several of the second ones mostly lie, with those."""
    lies_in = pairs.shared > _MOSTLY * pairs.second_area[pairs.second]
    lies_in &= pairs.shared > _LEAST_PART * pairs.first_area[pairs.first]
    for label in np.flatnonzero(np.bincount(pairs.first[lies_in]) > 1).tolist():
        yield label, pairs.second[lies_in & (pairs.first == label)].tolist()


def _shared_out(mask: np.ndarray, labels: np.ndarray, ids: list[int], plan: Plan) -> np.ndarray:
    """Number each pixel of a mask, from 1, by the nearest of some cells."""
    nearest = ndimage.distance_transform_edt(
        ~np.isin(labels, ids), plan.steps, return_distances=False, return_indices=True
    )
    return (np.searchsorted(ids, labels[tuple(nearest)]) + 1) * mask
