"""One image's masks at one moment: what the user checked, laid over what was found."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..core.geometry import Location
from ..core.regions import Region, around, extent, intersect, relative
from .checked import BACKGROUND, UNCHECKED, CheckedFrame, Chunk, Corner, chunks_over
from .found import Found

_READ_AT_ONCE = 2**24  # pixels

Place = tuple[int, Corner]
"""A chunk's frame and corner."""


class Patch(NamedTuple):
    """New checked values for some pixels of a region."""

    t: int
    region: Region
    where: np.ndarray
    values: np.ndarray | int


@dataclass(frozen=True, eq=False)
class Sheet:
    """It never changes, so a worker that holds one is safe from later edits."""

    frames: int
    shape: tuple[int, ...]
    found: Found | None = None
    checked: Mapping[int, CheckedFrame] = field(default_factory=dict)

    def frame(self, t: int) -> CheckedFrame:
        return self.checked.get(t) or CheckedFrame(t, self.found, {})

    def read(self, t: int, region: Region) -> np.ndarray:
        """The ids in a (Z, Y, X) region, whose slices may have steps."""
        frame = self.frame(t)
        if self.found is None:
            labels = np.zeros(extent(region), np.uint32)
        else:
            labels = self.found.read(t, region, frame.hidden)
        if frame.chunks:
            values = frame.read(region)
            np.copyto(labels, values, where=values != UNCHECKED)
            labels[values == BACKGROUND] = 0
        return labels

    def label_at(self, at: Location) -> int:
        return int(self.read(at.t, tuple(slice(i, i + 1) for i in at[1:])).item())

    def boxes(self, t: int, ids: Iterable[int]) -> dict[int, Region]:
        """A box around each of ``ids`` that is a cell of the frame."""
        frame, wanted = self.frame(t), set(ids)
        found = {} if self.found is None else self.found.boxes(t, wanted - frame.hidden)
        return found | {label: frame.cells[label].box for label in wanted & frame.cells.keys()}

    def read_cells(self, t: int, ids: Iterable[int]) -> Iterable[tuple[Region, np.ndarray]]:
        """Regions that hold each of some cells once, and their labels without any other cell."""
        boxes = self.boxes(t, ids)
        for group in [list(boxes)] if _are_near(boxes.values()) else [[label] for label in boxes]:
            region = around(boxes[label] for label in group)
            labels = self.read(t, region)
            yield region, np.where(np.isin(labels, group), labels, 0)

    def found_confidence(self) -> np.ndarray:
        """That of each found cell that is shown."""
        if self.found is None:
            return np.zeros(0, np.float32)
        cells = self.found.cells
        shown = np.ones(len(cells.t), bool)
        for t, frame in self.checked.items():
            rows = slice(*np.searchsorted(cells.t, [t, t + 1]))
            shown[rows] = ~np.isin(self.found.ids[cells.number[rows]], list(frame.hidden))
        return cells.confidence[shown]

    @property
    def checked_count(self) -> int:
        return sum(len(frame.cells) for frame in self.checked.values())

    @property
    def largest_id(self) -> int:
        found = 0 if self.found is None else int(self.found.ids.max())
        return max([found, *(max(frame.cells, default=0) for frame in self.checked.values())])

    def chunks(self) -> dict[Place, Chunk]:
        return {
            (t, corner): chunk
            for t, frame in self.checked.items()
            for corner, chunk in frame.chunks.items()
        }

    def patched(self, patches: Iterable[Patch]) -> Sheet:
        values: dict[Place, np.ndarray | None] = {}
        for t, region, where, new in patches:
            new = np.broadcast_to(new, where.shape)
            for corner, box in chunks_over(region, self.shape):
                shared = intersect(region, box) or box
                inner = relative(shared, region)
                if where[inner].any():
                    chunk = values.get((t, corner))
                    if chunk is None:
                        chunk = values[t, corner] = self.frame(t).read(box)
                    chunk[relative(shared, box)][where[inner]] = new[inner][where[inner]]
        return self.with_values(values)

    def with_values(self, values: Mapping[Place, np.ndarray | None]) -> Sheet:
        """This sheet with other values in some chunks. None leaves nothing checked in one."""
        frames = {t: dict(self.frame(t).chunks) for t, _ in values}
        for (t, corner), new in values.items():
            if new is None or not new.any():
                frames[t].pop(corner, None)
                continue
            box = tuple(slice(i, i + n) for i, n in zip(corner, new.shape, strict=True))
            frames[t][corner] = Chunk.of(t, box, new, self.found)
        changed = {t: CheckedFrame(t, self.found, chunks) for t, chunks in frames.items()}
        checked = {t: frame for t, frame in {**self.checked, **changed}.items() if frame.chunks}
        return replace(self, checked=checked)

    def changes_since(self, old: Sheet) -> list[tuple[int, Region]] | None:
        """Regions outside which the two are the same; None if they may differ anywhere."""
        if (self.found, self.frames, self.shape) != (old.found, old.frames, old.shape):
            return None
        changes = []
        for t in self.checked.keys() | old.checked.keys():
            now, then = self.frame(t), old.frame(t)
            boxes = now.differences(then)
            if boxes and self.found is not None:
                boxes += self.found.boxes(t, now.hidden ^ then.hidden).values()
            changes += [(t, box) for box in ([around(boxes)] if _are_near(boxes) else boxes)]
        return changes


def _are_near(boxes: Collection[Region]) -> bool:
    """Whether to read some boxes as one."""
    return bool(boxes) and math.prod(extent(around(boxes))) <= _READ_AT_ONCE
