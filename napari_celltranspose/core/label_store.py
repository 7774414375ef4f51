"""A label array of any axis order, in memory or in zarr, read and written by (Z, Y, X) region."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .geometry import arrange
from .images import Image
from .labels import as_labels, cell_boxes, compact
from .progress import SILENT, Monitor
from .regions import Region, around, blocks, from_ends


class Group(NamedTuple):
    """Some whole cells of one frame."""

    t: int
    region: Region
    numbered: np.ndarray
    """The region's labels, numbered from 1, without any other cell."""
    ids: list[int]
    """The real id of each number from 0."""


class LabelStore:
    """The labels of ``image``, which have its label axes unless ``axes`` says otherwise."""

    def __init__(self, data: Any, image: Image, axes: str | None = None) -> None:
        self.view = Image(data, axes or image.label_axes, image.calibration)
        depth = min(image.shape[0], 64)
        self.blocks = blocks(image.shape, (depth, *[2048 if depth < 4 else 512] * 2))

    def read(self, t: int, region: Region) -> np.ndarray:
        return as_labels(self.view.read(t, region)[0])

    def write(self, t: int, region: Region, labels: np.ndarray) -> None:
        where = {"T": slice(t, t + 1), **dict(zip("ZYX", region, strict=True))}
        self.view.data[tuple(where[axis] for axis in self.view.axes)] = arrange(
            labels, "ZYX", self.view.axes
        )

    def copy_from(self, other: LabelStore, monitor: Monitor = SILENT) -> None:
        for t, _ in monitor.each(range(other.view.frames)):
            for block in other.blocks:
                self.write(t, block, other.read(t, block))

    def ids(self, t: int) -> np.ndarray:
        """The ids of a frame's cells, in order."""
        found = [compact(self.read(t, block))[1][1:] for block in self.blocks]
        return np.unique(np.concatenate(found))

    def groups(self) -> Iterator[Group]:
        """Every cell once and whole, a block's worth at a time."""
        for t in range(self.view.frames):
            for ids, region in self._gather(t):
                numbered, present = compact(self.read(t, region))
                is_own = np.array([label in ids for label in present.tolist()])
                lookup = (np.cumsum(is_own) * is_own).astype(np.int32)
                yield Group(t, region, lookup[numbered], [0, *sorted(ids)])

    def _gather(self, t: int) -> Iterator[tuple[set[int], Region]]:
        """Assign each cell to the block it is first met in, and widen the block to hold it."""
        home: dict[int, int] = {}
        members: dict[int, set[int]] = {}
        boxes: dict[int, list[Region]] = {}
        for number, block in enumerate(self.blocks):
            ids, ends, _ = cell_boxes(self.read(t, block), block)
            for label, box in zip(ids.tolist(), ends, strict=True):
                owner = home.setdefault(label, number)
                members.setdefault(owner, set()).add(label)
                boxes.setdefault(owner, []).append(from_ends(box))
        for owner, own in boxes.items():
            yield members[owner], around(own)
