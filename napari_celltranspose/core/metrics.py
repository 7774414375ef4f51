"""Comparing two label images of any dimension."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .labels import as_labels, compact

THRESHOLDS = tuple(range(50, 100, 5))


@dataclass(frozen=True)
class Overlaps:
    """Every pair of a cell in ``first`` and a cell in ``second`` that share pixels."""

    first: np.ndarray
    second: np.ndarray
    shared: np.ndarray
    first_area: np.ndarray
    second_area: np.ndarray
    """Indexed by id; entry 0 is 0."""

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray) -> Overlaps:
        if first.shape != second.shape:
            raise InputError(
                f"Labels of shapes {first.shape} and {second.shape} cannot be compared."
            )
        in_first, in_second = first > 0, second > 0
        both, base = in_first & in_second, int(second.max(initial=0)) + 1
        pairs, shared = np.unique(
            first[both].astype(np.int64) * base + second[both], return_counts=True
        )
        return cls(
            pairs // base,
            pairs % base,
            shared,
            np.bincount(first[in_first], minlength=1),
            np.bincount(second[in_second], minlength=1),
        )

    @property
    def union(self) -> np.ndarray:
        return self.first_area[self.first] + self.second_area[self.second] - self.shared

    @property
    def iou(self) -> np.ndarray:
        return self.shared / self.union


def scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """AP50 to AP95, object F1, pixel F1 and AJI. Two empty images agree perfectly.

    AP is TP / (TP + FP + FN) with matches above the IoU, which from 0.5 up are one to one.

    Parameters
    ----------
    truth, predicted : array of int
        Labels of one shape, in any number of dimensions.

    Returns
    -------
    dict of str to float
    """
    pairs = Overlaps.of(*(compact(as_labels(labels))[0] for labels in (truth, predicted)))
    iou = pairs.iou
    cells = np.count_nonzero(pairs.first_area) + np.count_nonzero(pairs.second_area)
    hits = {threshold: np.count_nonzero(iou > threshold / 100) for threshold in THRESHOLDS}
    result = {f"AP{threshold}": _ratio(count, cells - count) for threshold, count in hits.items()}
    result["object F1"] = _ratio(2 * hits[50], cells)
    result["pixel F1"] = _ratio(
        2 * pairs.shared.sum(), pairs.first_area.sum() + pairs.second_area.sum()
    )
    order = np.argsort(-iou, kind="stable")
    best = order[np.unique(pairs.first[order], return_index=True)[1]]
    unmatched = (
        np.delete(pairs.first_area, pairs.first[best]).sum()
        + np.delete(pairs.second_area, pairs.second[best]).sum()
    )
    result["AJI"] = _ratio(pairs.shared[best].sum(), pairs.union[best].sum() + unmatched)
    return result


def _ratio(part: float | np.integer, whole: float | np.integer) -> float:
    return float(part / whole) if whole else 1.0
