"""What the user checked, in small chunks. A pixel is unchecked, background, or a cell's id."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ..core.labels import cell_boxes
from ..core.regions import Region, around, extent, from_ends, offset, shared_places, tight_box
from .found import Found

UNCHECKED = 0
BACKGROUND = 2**32 - 1
SAME_CELL = 0.5
"""Two masks that share more than this of the smaller one are takes on the same cell."""

Corner = tuple[int, ...]
"""A chunk's first pixel along z, y and x."""


class Cell(NamedTuple):
    box: Region
    area: int


def as_checked(labels: np.ndarray) -> np.ndarray:
    """The values that say that all of some labels are right."""
    return np.where(labels == 0, np.uint32(BACKGROUND), labels.astype(np.uint32))


def labels_of(values: np.ndarray) -> np.ndarray:
    """The user's cells among some checked values."""
    return np.where(values == BACKGROUND, 0, values)


def chunks_over(region: Region, shape: tuple[int, ...]) -> Iterator[tuple[Corner, Region]]:
    """The corner and box of each chunk that meets a region of a (Z, Y, X) frame."""
    sides = (16, 64, 64) if shape[0] > 1 else (1, 256, 256)
    starts = (
        range(span.start // n * n, span.stop, n) for span, n in zip(region, sides, strict=True)
    )
    for corner in product(*starts):
        yield corner, from_ends(zip(corner, np.minimum(np.add(corner, sides), shape), strict=True))


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some checked pixels, and how they lie over the found labels."""

    box: Region
    values: np.ndarray
    cells: dict[int, Cell]
    overlaps: dict[tuple[int, int], int]
    """The pixels that each found id shares with each checked value."""

    @classmethod
    def of(cls, t: int, box: Region, values: np.ndarray, found: Found | None) -> Chunk:
        """Some of the ``values`` must be checked."""
        filled = tight_box(values != UNCHECKED)
        checked, place = values[filled], offset(filled, box)
        ids, ends, areas = cell_boxes(labels_of(checked), place)
        cells = {
            label: Cell(from_ends(box), area)
            for label, box, area in zip(ids.tolist(), ends, areas.tolist(), strict=True)
        }
        overlaps = {}
        if found is not None:
            under = found.read(t, place)
            both = (checked != UNCHECKED) & (under > 0)
            pairs = under[both].astype(np.uint64) << 32 | checked[both]
            for pair, count in zip(*np.unique(pairs, return_counts=True), strict=True):
                overlaps[divmod(int(pair), 2**32)] = int(count)
        return cls(box, values, cells, overlaps)

    @cached_property
    def checksum(self) -> int:
        return zlib.crc32(np.ascontiguousarray(self.values, "<u4").data)

    def to_bytes(self) -> bytes:
        return zlib.compress(self.values.astype("<u4").tobytes(), 1)


def values_of(saved: bytes, box: Region) -> np.ndarray:
    return np.frombuffer(zlib.decompress(saved), "<u4").reshape(extent(box))


@dataclass(frozen=True, eq=False)
class CheckedFrame:
    """The checked chunks of one frame."""

    t: int
    found: Found | None
    chunks: dict[Corner, Chunk]

    @cached_property
    def cells(self) -> dict[int, Cell]:
        """The user's cells."""
        cells: dict[int, Cell] = {}
        for chunk in self.chunks.values():
            for label, part in chunk.cells.items():
                if other := cells.get(label):
                    part = Cell(around([part.box, other.box]), part.area + other.area)
                cells[label] = part
        return cells

    @cached_property
    def overlaps(self) -> Counter[tuple[int, int]]:
        """The pixels that each found id shares with each checked value."""
        shared: Counter[tuple[int, int]] = Counter()
        for chunk in self.chunks.values():
            shared.update(chunk.overlaps)
        return shared

    @cached_property
    def hidden(self) -> frozenset[int]:
        """The found cells that give way: mostly checked over, or another take on a user's cell."""
        if self.found is None or not self.chunks:
            return frozenset()
        covered: Counter[int] = Counter()
        replaced = set(self.cells)
        for (label, value), count in self.overlaps.items():
            covered[label] += count
            if value != BACKGROUND and count > SAME_CELL * self.cells[value].area:
                replaced.add(label)
        rows = self.found.among(self.t, covered.keys() | replaced)
        return frozenset(
            label
            for label, area in zip(self.found.ids[rows.number].tolist(), rows.area, strict=True)
            if label in replaced or covered[label] > SAME_CELL * area
        )

    def differences(self, other: CheckedFrame) -> list[Region]:
        """Boxes around the pixels whose checked values differ."""
        boxes = []
        for corner, chunk in (self.chunks | other.chunks).items():
            if self.chunks.get(corner) is not other.chunks.get(corner):
                differs = self.read(chunk.box) != other.read(chunk.box)
                if differs.any():
                    boxes.append(offset(tight_box(differs), chunk.box))
        return boxes

    def unedited(self, areas: Iterable[tuple[int, int]]) -> dict[int, Cell]:
        """Of some ids with the areas that they once had, the cells that still have them."""
        cells = self.cells
        return {i: cells[i] for i, area in areas if i in cells and cells[i].area == area}

    def read(self, region: Region) -> np.ndarray:
        """The checked values of a region, whose slices may have steps."""
        values = np.zeros(extent(region), np.uint32)
        for chunk in self.chunks.values():
            if places := shared_places(region, chunk.box):
                here, there = places
                values[here] = chunk.values[there]
        return values
