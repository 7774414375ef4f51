"""Labels that a model found or a file gave: a zarr array with an index of its cells.

A folder of them is written once and never changed. The array, (T, Z, Y, X), holds numbers, and the
index gives each number its id, so that ids can avoid the user's own without a second pass.
"""

from __future__ import annotations

import math
import shutil
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.labels import cell_boxes
from ..core.progress import Monitor
from ..core.regions import Region, extent, from_ends, shared_places
from ..io.tensors import read_tensors, write_tensors

LARGEST_ID = 4_000_000_000
_CHUNKS_KEPT = 16
_LABELS, _INDEX = "labels.zarr", "cells.safetensors"


class Cells(NamedTuple):
    """One row for each cell in each frame, in the order of the frames."""

    t: np.ndarray
    number: np.ndarray
    ends: np.ndarray
    """(N, 3, 2): where its box starts and stops along z, y and x."""
    area: np.ndarray
    confidence: np.ndarray

    def rows(self, which: Any) -> Cells:
        return Cells(*(column[which] for column in self))

    @classmethod
    def joined(cls, parts: Iterable[Cells]) -> Cells:
        cells = cls(*map(np.concatenate, zip(*parts, strict=True)))
        return cells.rows(np.argsort(cells.t, kind="stable"))


class Found:
    def __init__(self, folder: Path) -> None:
        import zarr

        arrays, _ = read_tensors(folder / _INDEX, "cell index")
        self.folder = folder
        self.ids: np.ndarray = arrays.pop("ids")
        self.cells = Cells(**arrays)
        self._numbers = zarr.open_array(folder / _LABELS, mode="r")
        # An edit reads the same few chunks many times.
        self._chunk = lru_cache(_CHUNKS_KEPT)(self._numbers.blocks.__getitem__)

    def frame(self, t: int) -> Cells:
        return self.cells.rows(slice(*np.searchsorted(self.cells.t, [t, t + 1])))

    def among(self, t: int, ids: Iterable[int]) -> Cells:
        """The rows of those of ``ids`` that are in a frame."""
        cells = self.frame(t)
        return cells.rows(np.isin(self.ids[cells.number], list(ids)))

    def boxes(self, t: int, ids: Iterable[int]) -> dict[int, Region]:
        cells = self.among(t, ids)
        return dict(zip(self.ids[cells.number].tolist(), map(from_ends, cells.ends), strict=True))

    def read(self, t: int, region: Region, hidden: Collection[int] = ()) -> np.ndarray:
        """The ids in a region, without the ``hidden`` ones."""
        ids = self.ids
        if hidden:
            ids = ids.copy()
            ids[self.among(t, hidden).number] = 0
        return ids[self._read_numbers(t, region)]

    def _read_numbers(self, t: int, region: Region) -> np.ndarray:
        sides = self._numbers.chunks[1:]
        indices = [
            range(span.start // side, (span.stop - 1) // side + 1)
            for span, side in zip(region, sides, strict=True)
        ]
        if math.prod(map(len, indices)) > _CHUNKS_KEPT:
            return self._numbers[(t, *region)]
        numbers = np.zeros(extent(region), np.uint32)
        for index in product(*indices):
            box = from_ends(
                (i * side, (i + 1) * side) for i, side in zip(index, sides, strict=True)
            )
            if places := shared_places(region, box):
                numbers[places[0]] = self._chunk((t, *index))[0][places[1]]
        return numbers


class NewFound:
    """A folder that is being written, from nothing or from a copy of ``start``."""

    def __init__(self, folder: Path, image: Image, start: Found | None = None) -> None:
        import zarr

        self.folder = folder
        self.ids = np.zeros(1, np.uint32) if start is None else start.ids
        """Those that are settled. ``finish`` gives ids to higher numbers."""
        self._cells = [] if start is None else [start.cells]
        if start is None:
            is_deep = image.shape[0] > 1
            numbers = zarr.create_array(
                self.folder / _LABELS,
                shape=(image.frames, *image.shape),
                chunks=(1, 16, 128, 128) if is_deep else (1, 1, 512, 512),
                dtype="uint32",
                dimension_names="tzyx",
                chunk_key_encoding={"name": "default", "separator": "."},
            )
        else:
            shutil.copytree(start.folder / _LABELS, self.folder / _LABELS)
            numbers = zarr.open_array(self.folder / _LABELS, mode="r+")
        self.store = LabelStore(numbers, image, "TZYX")

    def copy_with_ids(self, labels: LabelStore, monitor: Monitor) -> None:
        """Take all of some labels, and keep whatever ids they have."""
        frames = range(labels.view.frames)
        ids = np.unique(np.concatenate([labels.ids(t) for t, _ in monitor.part(0, 0).each(frames)]))
        check_ids(ids)
        self.ids = np.concatenate([self.ids, ids.astype(np.uint32)])
        for t, part in monitor.each(frames):
            for block, _ in part.each(labels.blocks):
                self.store.write(t, block, np.searchsorted(self.ids, labels.read(t, block)))

    def index(self, confidence: Sequence[dict[int, float]] = ()) -> None:
        """List the cells of all frames."""
        for t in range(self.store.view.frames):
            self.index_part(t, self.store.blocks, 0, confidence[t] if confidence else {})

    def index_part(
        self, t: int, blocks: Sequence[Region], above: int, confidence: dict[int, float]
    ) -> None:
        """List the cells in some blocks whose numbers are ``above`` a count."""
        parts = [cell_boxes(self.store.read(t, block), block) for block in blocks]
        numbers, ends, areas = map(np.concatenate, zip(*parts, strict=True))
        numbers, first, cell = np.unique(numbers, return_index=True, return_inverse=True)
        whole = ends[first]
        np.minimum.at(whole[..., 0], cell, ends[..., 0])
        np.maximum.at(whole[..., 1], cell, ends[..., 1])
        cells = Cells(
            np.full(len(numbers), t, np.int64),
            numbers.astype(np.uint32),
            whole,
            np.bincount(cell, areas).astype(np.int64),
            np.array([confidence.get(number, np.nan) for number in numbers.tolist()], np.float32),
        )
        self._cells.append(cells.rows(numbers > above))

    def erase_within(self, t: int, core: Region) -> None:
        """Remove the cells whose middle lies in a region."""
        if not self._cells:
            return
        cells = Cells.joined(self._cells)
        middle = (cells.ends.sum(axis=2) - 1) // 2
        inside = (middle >= [span.start for span in core]) & (middle < [span.stop for span in core])
        goes = (cells.t == t) & inside.all(axis=1)
        if goes.any():
            ends = cells.ends[goes]
            region = from_ends(zip(ends[..., 0].min(0), ends[..., 1].max(0), strict=True))
            numbers = self.store.read(t, region)
            self.store.write(t, region, np.where(np.isin(numbers, cells.number[goes]), 0, numbers))
        self._cells = [cells.rows(~goes)]

    def finish(self, reserved: np.ndarray) -> None:
        """Give new numbers the lowest ids that are neither in use nor ``reserved``."""
        cells = Cells.joined(self._cells)
        wanted = max(0, int(cells.number.max(initial=0)) + 1 - len(self.ids))
        taken = np.union1d(self.ids[cells.number[cells.number < len(self.ids)]], reserved)
        free = np.setdiff1d(np.arange(1, wanted + len(taken) + 1), taken, assume_unique=True)
        ids = np.concatenate([self.ids, free[:wanted]]).astype(np.uint32)
        write_tensors(self.folder / _INDEX, "cell index", {"ids": ids, **cells._asdict()}, {})


def check_ids(ids: np.ndarray) -> None:
    if (largest := int(ids.max(initial=0))) > LARGEST_ID:
        raise InputError(
            f"The ids of a project's masks go up to {LARGEST_ID:,}, but these reach {largest:,}. Renumber the labels."
        )
