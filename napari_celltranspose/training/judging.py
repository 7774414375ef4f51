"""Scoring masks against shots. A cell that a patch cuts is harder than any in the image, so it has no say."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..core.labels import whole_boxes
from ..core.metrics import Overlaps


class Tally(NamedTuple):
    found: int
    mistakes: int
    """Missed cells and false masks."""
    iou: float
    """Summed over the found cells."""

    @classmethod
    def of(cls, pairs_of_labels: Iterable[tuple[np.ndarray, np.ndarray]]) -> Tally:
        """Each pair is a shot's labels and some masks for it."""
        found, mistakes, iou = 0, 0, 0.0
        for labels, masks in pairs_of_labels:
            pairs, cells = Overlaps.of(labels, masks), list(whole_boxes(labels))
            is_match = pairs.iou > 0.5
            ious = pairs.iou[is_match & np.isin(pairs.first, cells)]
            false = set(whole_boxes(masks)).difference(pairs.second[is_match])
            found += len(ious)
            mistakes += len(cells) - len(ious) + len(false)
            iou += float(ious.sum())
        return cls(found, mistakes, iou)

    @property
    def ap(self) -> float:
        return self.found / max(self.found + self.mistakes, 1)
