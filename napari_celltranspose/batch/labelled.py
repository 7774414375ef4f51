"""Folders of labelled images: taking shots from them, and scoring a model on them."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.errors import FileError, InputError
from ..core.geometry import arrange
from ..core.images import Image
from ..core.labels import box_size, cell_pieces, count_cells, separate_cells
from ..core.metrics import scores
from ..core.progress import SILENT, Monitor
from ..core.shots import Shot
from ..io.pairs import find_pairs, read_pair
from ..model import Model

Click = tuple[str, Sequence[float]]


def shots_from_folder(
    folder: Path,
    clicks: Sequence[Click] | None,
    count: int,
    seed: int = 0,
    complete: bool = True,
    **reading: Any,
) -> list[Shot]:
    """Shots at the first ``count`` clicks or, without clicks, at cells of typical size."""
    pairs = {image.name: (image, labels) for image, labels in find_pairs(folder)}
    if clicks is None:
        clicks = _typical_clicks(list(pairs.values()), count, seed, reading)
    shots, missed = [], []
    for name, point in clicks[:count]:
        if name not in pairs:
            raise FileError(
                f"A click names {name}, but {folder} has no such image with masks. Correct the clicks file."
            )
        image, labels = read_pair(*pairs[name], **reading)
        try:
            shots.append(Shot.from_labels(image, labels, point, complete=complete))
        except InputError as error:
            raise InputError(f"{folder / name}: {error}") from error
        if shots[-1].cell_size is None:
            missed.append(f"{list(point)} in {name}")
    if missed:
        warnings.warn(
            f"These clicks land on background, so they do not give a cell's size: {'; '.join(missed)}. Points are given as (y, x), or (z, y, x).",
            stacklevel=2,
        )
    return shots


def _typical_clicks(
    pairs: list[tuple[Path, Path]], count: int, seed: int, reading: dict[str, Any]
) -> list[Click]:
    """Cells near the median size, taken from the images in turn and far from each other."""
    rng = np.random.default_rng(seed)
    found: dict[str, list[tuple[float, list[int]]]] = {}
    for index in rng.permutation(len(pairs)):
        if len(found) < count and (cells := _cells(*read_pair(*pairs[index], **reading))):
            found[pairs[index][0].name] = cells
    if not found:
        raise InputError(f"The masks in {pairs[0][1].parent} hold no cells. Label at least one.")
    typical = np.median([size for cells in found.values() for size, _ in cells])
    clicks: list[Click] = []
    for name in (list(found) * count)[:count]:
        taken = np.array([point for other, point in clicks if other == name])
        costs = [
            max(0.15, abs(np.log(size / typical)))
            + 0.05 * rng.random()
            + (
                max(0, 1 - np.abs(taken - point).max(axis=1).min() / (5 * typical))
                if len(taken)
                else 0
            )
            for size, point in found[name]
        ]
        if costs:
            clicks.append((name, found[name].pop(int(np.argmin(costs)))[1]))
    return clicks


def _cells(image: Image, labels: np.ndarray) -> list[tuple[float, list[int]]]:
    """Each cell's size and a point inside it, without the cells on the border if others exist."""
    inner: list[tuple[float, list[int]]] = []
    cut = inner.copy()
    for t, frame in enumerate(arrange(labels, image.label_axes, "TZYX")):
        pieces = cell_pieces(frame)
        for label, box in enumerate(ndimage.find_objects(pieces), start=1):
            where = np.argwhere(pieces[box] == label)
            nearest = where[np.square(where - where.mean(axis=0)).sum(axis=1).argmin()]
            point = dict(zip("TZYX", [t, *(nearest + [span.start for span in box])], strict=True))
            touches = any(
                span.start == 0 or span.stop == n
                for span, n in zip(box[1:], image.shape[1:], strict=True)
            )
            (cut if touches else inner).append(
                (box_size(box), [int(point[axis]) for axis in image.label_axes])
            )
    return inner or cut


def evaluate_folder(
    model: Model, folder: Path, monitor: Monitor = SILENT, **reading: Any
) -> dict[str, dict[str, float]]:
    """Each image's scores against its masks. The frames of a time-lapse are averaged."""
    table = {}
    for pair, part in monitor.each(find_pairs(folder)):
        image, truth = read_pair(*pair, **reading)
        found = model.segment(image, progress=part.report).labels
        frames = zip(
            *(arrange(labels, image.label_axes, "TZYX") for labels in (truth, found)), strict=True
        )
        table[pair[0].name] = mean_scores([_scored(true, predicted) for true, predicted in frames])
    return table


def _scored(truth: np.ndarray, found: np.ndarray) -> dict[str, float]:
    # Masks that reuse ids are scored piece by piece. Fragments of a cell are not such reuse.
    areas = np.bincount(cell_pieces(truth).ravel())[1:]
    if len(areas) and np.count_nonzero(areas > np.median(areas) / 4) > count_cells(truth):
        truth = separate_cells(truth)
    return {"cells": count_cells(truth), "found": count_cells(found), **scores(truth, found)}


def mean_scores(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
