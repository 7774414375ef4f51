"""Carrying ids from one plane, or one time point, to the next by overlap."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..core.metrics import Overlaps

_MIN_OVERLAP = 0.4  # of the smaller of two cells, since a cell's last section is a small one


class Linker:
    """Hands out ids along a sequence of label images. No id is ever used for two cells."""

    def __init__(self) -> None:
        self.count = 0

    def lookup(self, cells: int, parts: Iterable[tuple[np.ndarray, np.ndarray]] = ()) -> np.ndarray:
        """The id for each of the cells 1..``cells``.

        ``parts`` yields (earlier ids, these cells) over regions that tile the image. Cells take
        earlier ids one to one, best overlap first; the others get new ids.
        """
        ids = np.zeros(cells + 1, np.int32)
        shared: dict[tuple[int, int], int] = {}
        before, now = np.zeros(self.count + 1), np.zeros(cells + 1)
        for earlier, current in parts:
            pairs = Overlaps.of(earlier, current)
            before[: len(pairs.first_area)] += pairs.first_area
            now[: len(pairs.second_area)] += pairs.second_area
            for old, new, area in zip(
                pairs.first.tolist(), pairs.second.tolist(), pairs.shared.tolist(), strict=True
            ):
                shared[old, new] = shared.get((old, new), 0) + area
        iou = {
            (old, new): area / (before[old] + now[new] - area)
            for (old, new), area in shared.items()
        }
        taken = set()
        for old, new in sorted(iou, key=lambda pair: -iou[pair]):
            if (
                shared[old, new] >= _MIN_OVERLAP * min(before[old], now[new])
                and old not in taken
                and not ids[new]
            ):
                ids[new] = old
                taken.add(old)
        fresh = np.flatnonzero(ids == 0)[1:]
        ids[fresh] = self.count + 1 + np.arange(len(fresh))
        self.count += len(fresh)
        return ids

    def relabel(self, labels: np.ndarray, earlier: np.ndarray | None = None) -> np.ndarray:
        """``labels`` (1..N) with ids taken from ``earlier`` where cells overlap, else new."""
        if self.count == 0:
            self.count = int(labels.max())
            return labels
        return self.lookup(int(labels.max()), [] if earlier is None else [(earlier, labels)])[
            labels
        ]
