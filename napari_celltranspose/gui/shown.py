"""The arrays behind the masks' layers: filling them from the project, and saving what was painted."""

from __future__ import annotations

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.labels import as_labels
from ..core.regions import Region, grown, relative
from ..project import edits
from ..project.found import check_ids
from ..project.masks import Masks
from ..project.sheet import Sheet
from .context import Sketch
from .marks import hollow, mark_as_own, marks_of
from .sources import Source
from .window import Window


class Shown(NamedTuple):
    """What the layers hold."""

    source: Source
    masks: Masks
    window: Window
    sheet: Sheet
    confirmed: list[tuple[int, Region]]
    sketch: Sketch | None

    def marked_otherwise(self, old: Shown) -> list[tuple[int, Region]]:
        """Where the same masks have other marks than they had."""
        patches = self.confirmed + old.confirmed
        places = [box for box in patches if (box in self.confirmed) != (box in old.confirmed)]
        if self.sketch is not old.sketch:
            places += [one.shape[:2] for one in (self.sketch, old.sketch) if one is not None]
        return places

    def marks(self, labels: np.ndarray, t: int, region: Region) -> np.ndarray:
        marks = marks_of(labels, self.sheet, t, region, self.confirmed)
        if self.sketch is not None and self.sketch.shape.t == t:
            mark_as_own(marks, region, self.sketch.shape)
        return marks

    @property
    def draws_edges(self) -> bool:
        """napari finds those of a volume's section. For a large plane that would stall the window."""
        return self.source.image.shape[0] == 1

    def outlines(self, marks: np.ndarray) -> np.ndarray:
        return hollow(marks) if self.draws_edges else marks.copy()

    def outlines_near(self, marks: np.ndarray, place: Region) -> tuple[Region, np.ndarray]:
        """Where the outlines depend on the marks of a place, and what they are there."""
        near, seen = (grown(place, (0, 0, n, n), marks.shape) for n in (1, 2))
        return near, self.outlines(marks[seen])[relative(near, seen)]


class Arrays(NamedTuple):
    """(T, Z, Y, X) arrays over a window."""

    labels: np.ndarray
    """The layer's own data, which napari's tools and other plugins write to."""
    saved: np.ndarray
    """What the project had there, to tell their edits by."""
    marks: np.ndarray
    outlines: np.ndarray
    """The data of the marks' layer."""


def read_arrays(shown: Shown) -> Arrays:
    window = shown.window
    labels, marks = np.zeros(window.shape, np.uint32), np.zeros(window.shape, np.uint8)
    for index, t in enumerate(window.frames):
        labels[index] = shown.sheet.read(t, window.region)
        marks[index] = shown.marks(labels[index], t, window.region)
    return Arrays(labels, labels.copy(), marks, shown.outlines(marks))


def save_edits(shown: Shown, labels: np.ndarray, saved: np.ndarray) -> None:
    """Paint the pixels that differ from the ``saved`` ones, as one step."""
    # Plane by plane, so that nothing as large as a whole volume is made.
    planes = [
        (index, z)
        for index, z in np.ndindex(saved.shape[:2])
        if not np.array_equal(labels[index, z], saved[index, z])
    ]
    if not planes:
        return
    if shown.window.is_thinned:
        raise InputError("The masks can only be changed while all their pixels are shown. Zoom in.")
    masks, (depth, *across) = shown.masks, shown.window.region
    with masks.storage.db.step("Paint"):
        for index, group in groupby(planes, key=itemgetter(0)):
            zs = [z for _, z in group]
            slab = index, slice(zs[0], zs[-1] + 1)
            changed = labels[slab] != saved[slab]
            values = as_labels(labels[slab][changed])
            check_ids(values)
            place = slice(depth.start + zs[0], depth.start + zs[-1] + 1), *across
            t, region, mask = edits.Shape.tight(shown.window.frames[index], place, changed)
            painted = masks.sheet.read(t, region)
            painted[mask] = values
            masks.commit(edits.painted(masks.sheet, t, region, painted))
    for plane in planes:
        saved[plane] = labels[plane]
