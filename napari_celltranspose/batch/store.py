"""A label array of any axis order, in memory or in zarr, read and written by (Z, Y, X) region."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.images import Image, arrange
from ..core.regions import Region, blocks, offset


class LabelStore:
    def __init__(self, data: Any, image: Image) -> None:
        self.view = Image(data, image.label_axes, image.spacing, unit=image.unit)
        depth = min(image.shape[0], 64)
        self.blocks = blocks(image.shape, (depth, *[2048 if depth < 4 else 512] * 2))

    def read(self, t: int, region: Region) -> np.ndarray:
        return self.view.read(t, region)[0].astype(np.int32, copy=False)

    def write(self, t: int, region: Region, labels: np.ndarray) -> None:
        where = {"T": slice(t, t + 1), **dict(zip("ZYX", region, strict=True))}
        self.view.data[tuple(where[axis] for axis in self.view.axes)] = arrange(
            labels, "ZYX", self.view.axes
        )

    def groups(self) -> Iterator[tuple[int, Region, np.ndarray, np.ndarray]]:
        """Every cell once and whole, a block's worth at a time.

        Yields the frame, a region, its labels numbered from 1, and the real id of each number.
        """
        for t in range(self.view.frames):
            for ids, region in self._gather(t):
                labels = self.read(t, region)
                lookup = np.zeros(max(labels.max(), ids.max()) + 1, np.int32)
                lookup[ids] = np.arange(1, len(ids) + 1)
                yield t, region, lookup[labels], np.concatenate([[0], ids])

    def _gather(self, t: int) -> Iterator[tuple[np.ndarray, Region]]:
        """Assign each cell to the block it is first met in, and widen the block to hold it."""
        home: dict[int, int] = {}
        corners: dict[int, list[np.ndarray]] = {}
        for number, block in enumerate(self.blocks):
            labels = self.read(t, block)
            lowest = int(labels.min(where=labels > 0, initial=2**31 - 1)) - 1
            for label, box in enumerate(
                ndimage.find_objects(np.maximum(labels - lowest, 0)), start=lowest + 1
            ):
                if box is not None:
                    ends = np.array([(span.start, -span.stop) for span in offset(box, block)])
                    owner = corners.setdefault(home.setdefault(label, number), [ends])
                    owner[0] = np.minimum(owner[0], ends)
        ids, homes = np.array(list(home), np.int64), np.array(list(home.values()))
        for number, (ends,) in corners.items():
            yield (
                np.sort(ids[homes == number]),
                tuple(slice(int(start), int(-stop)) for start, stop in ends),
            )
