"""A label array of any axis order, in memory or in zarr, read and written by (Z, Y, X) region."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage

from .images import Image, arrange
from .labels import as_labels, compact
from .regions import Region, blocks, offset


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

    def ids(self, t: int) -> np.ndarray:
        """The ids of a frame's cells, in order."""
        found = [compact(self.read(t, block))[1][1:] for block in self.blocks]
        return np.unique(np.concatenate(found))

    def groups(self) -> Iterator[tuple[int, Region, np.ndarray, list[int]]]:
        """Every cell once and whole, a block's worth at a time.

        Yields the frame, a region, its labels numbered from 1, and the real id of each number.
        """
        for t in range(self.view.frames):
            for ids, region in self._gather(t):
                numbered, present = compact(self.read(t, region))
                is_own = np.array([label in ids for label in present.tolist()])
                lookup = (np.cumsum(is_own) * is_own).astype(np.int32)
                yield t, region, lookup[numbered], [0, *sorted(ids)]

    def _gather(self, t: int) -> Iterator[tuple[set[int], Region]]:
        """Assign each cell to the block it is first met in, and widen the block to hold it."""
        home: dict[int, int] = {}
        members: dict[int, set[int]] = {}
        corners: dict[int, np.ndarray] = {}
        for number, block in enumerate(self.blocks):
            numbered, ids = compact(self.read(t, block))
            for label, box in zip(ids[1:].tolist(), ndimage.find_objects(numbered), strict=True):
                owner = home.setdefault(label, number)
                members.setdefault(owner, set()).add(label)
                ends = np.array([(span.start, -span.stop) for span in offset(box, block)])
                corners[owner] = np.minimum(corners.get(owner, ends), ends)
        for owner, ends in corners.items():
            yield members[owner], tuple(slice(int(start), int(-stop)) for start, stop in ends)
