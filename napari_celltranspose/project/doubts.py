"""Likely mistakes across a project's images, each a question that one answer settles."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ..core.geometry import Location, middle_of
from ..core.images import Image
from ..core.labels import compact
from ..core.progress import Monitor
from ..core.regions import Region, from_ends, is_cut, offset, whole
from ..core.settings import NOMINAL_SIZE
from . import edits
from .checked import UNCHECKED
from .edits import Shape
from .masks import Masks
from .review import least_sure_first

if TYPE_CHECKING:
    from ..segmentation.mistakes import Kind
    from .objects import Objects

_QUESTIONS = {
    "missed": "Is this a cell that was missed?",
    "doubtful": "Is this mask a cell?",
    "merged": "Are these separate cells?",
    "split": "Are these masks one cell?",
}
_MASKS_WHEN_ASKED = {"missed": 0, "doubtful": 1, "merged": 1, "split": 2}
_SIDE = 24  # cell sizes, of a searched part of a plane
_SIDE_IN_DEPTH = 5  # and of a volume
_MOST_PARTS = 8
_MOST_PARTS_IN_DEPTH = 3
_CHECKED_SHARE = 0.25  # of its pixels; with more, the user has dealt with a doubt
_LEAST_COVER = 0.15  # of a doubt's pixels, for a mask to count as lying there


@dataclass(frozen=True, eq=False)
class Doubt:
    """A place where the masks are likely wrong. Get them from `Objects.doubts`.

    Attributes
    ----------
    masks : Masks
    kind : {"missed", "doubtful", "merged", "split"}
    score : float
        From 0 to 1; higher if a mistake is more likely.
    """

    masks: Masks
    kind: Kind
    score: float
    shape: Shape
    parts: Sequence[Shape]

    @property
    def question(self) -> str:
        """What `answer` answers."""
        return _QUESTIONS[self.kind]

    @property
    def point(self) -> tuple[int, ...]:
        """A pixel near its middle, along the image's axes without C and S."""
        t, region, mask = self.shape
        pixels = np.argwhere(mask)
        nearest = pixels[np.square(pixels - pixels.mean(axis=0)).sum(axis=1).argmin()]
        where = dict(zip("TZYX", (t, *(nearest + [s.start for s in region]).tolist()), strict=True))
        return tuple(where[axis] for axis in self.masks.geometry.label_axes)

    @property
    def is_settled(self) -> bool:
        """Whether the user has answered it, corrected the place, or accepted the image."""
        return self.masks.record.accepted or _is_checked(self.masks, self.shape)

    @property
    def is_open(self) -> bool:
        """False once the user, or a later model, has changed the masks there."""
        t, region, mask = self.shape
        under = self.masks.sheet.read(t, region)[mask]
        areas = np.unique(under[under > 0], return_counts=True)[1]
        count = np.count_nonzero(areas > _LEAST_COVER * len(under))
        return min(count, 2) == _MASKS_WHEN_ASKED[self.kind] and not self.is_settled

    def answer(self, yes: bool) -> None:
        """Settle it, as one edit. Either answer is the user's word, and teaches.

        Parameters
        ----------
        yes : bool
            The answer to `question`.
        """
        masks, (t, region, mask) = self.masks, self.shape
        with masks.storage.db.step("Answer"):
            if self.kind in ("merged", "split"):
                for shape in self.parts if yes == (self.kind == "merged") else [self.shape]:
                    masks.draw_shape(shape)
            elif yes:
                masks.draw_shape(self.shape)
            else:
                ids, areas = np.unique(masks.sheet.read(t, region)[mask], return_counts=True)
                there = ids[(ids > 0) & (areas > mask.sum() / 2)].tolist()
                masks.commit(edits.cleared(edits.deleted(masks.sheet, t, there), self.shape))


class Search:
    """Each call of ``more`` searches parts of the project that the earlier ones did not."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self._searched: dict[Masks, list[tuple[int, Region]]] = {}

    def more(self, monitor: Monitor) -> list[Doubt]:
        """The likeliest first. It takes about as long for any size of project."""
        objects = self.objects
        every = (Masks(objects, image) for image in least_sure_first(objects))
        due = [m for m in every if m.record.found and not (m.record.accepted or m.image.is_missing)]
        due.sort(key=lambda masks: len(self._searched.get(masks, ())))
        is_deep = bool(due) and due[0].geometry.shape[0] > 1
        parts = list(islice(self._parts(due), _MOST_PARTS_IN_DEPTH if is_deep else _MOST_PARTS))
        found = [doubt for part, share in monitor.each(parts) for doubt in _doubts_in(*part, share)]
        return sorted(found, key=lambda doubt: -doubt.score)

    def _parts(self, due: list[Masks]) -> Iterator[tuple[Masks, int, Region]]:
        """One of each image in turn, around its least sure cell that no earlier part held."""
        while due:
            masks, *due = due
            searched = self._searched.setdefault(masks, [])
            if (at := _least_sure_place(masks, searched)) is not None:
                searched.append((at.t, _part_around(masks.geometry, at, masks.typical_size)))
                yield masks, *searched[-1]
                due.append(masks)


def _least_sure_place(masks: Masks, searched: list[tuple[int, Region]]) -> Location | None:
    found = masks.sheet.found
    assert found is not None
    cells = found.cells
    middles = cells.ends.sum(axis=2) // 2
    is_left = np.ones(len(middles), bool)
    for t, region in searched:
        starts, stops = np.transpose([(span.start, span.stop) for span in region])
        is_left &= (cells.t != t) | ((middles < starts) | (middles >= stops)).any(axis=1)
    if not is_left.any():
        return None if searched else middle_of(0, whole(masks.geometry.shape))
    cells = cells.rows(is_left)
    index = np.nan_to_num(cells.confidence, nan=1.0).argmin()
    return middle_of(int(cells.t[index]), from_ends(cells.ends[index]))


def _part_around(image: Image, at: Location, cell_size: float | None) -> Region:
    width = (cell_size or NOMINAL_SIZE) * (_SIDE_IN_DEPTH if image.shape[0] > 1 else _SIDE)
    ends = []
    for middle, length, step in zip(at[1:], image.shape, image.steps, strict=True):
        side = min(length, max(1, round(width / step)))
        start = int(np.clip(middle - side // 2, 0, length - side))
        ends.append((start, start + side))
    return from_ends(ends)


def _doubts_in(masks: Masks, t: int, region: Region, monitor: Monitor) -> Iterator[Doubt]:
    from ..segmentation.mistakes import suspects

    recipe = masks.objects.recipe()
    model = recipe.model()
    image = model.view(masks.objects.seen(recipe, masks.image))
    plan = model.plan(image, masks.record.cell_size, monitor.part(0, 0))
    labels, _ = compact(masks.sheet.read(t, region))
    for found in suspects(model.predictor, image.normalized(t, region), labels, plan, monitor):
        box = offset(found.box, region)
        shape = Shape(t, box, found.parts > 0)
        if not is_cut(box, region, image.shape) and not _is_checked(masks, shape):
            numbers = np.unique(found.parts[shape.mask])
            parts = [Shape.tight(t, box, found.parts == number) for number in numbers]
            yield Doubt(masks, found.kind, float(found.score), shape, parts)


def _is_checked(masks: Masks, shape: Shape) -> bool:
    values = masks.sheet.frame(shape.t).read(shape.region)[shape.mask]
    return bool((values != UNCHECKED).mean() > _CHECKED_SHARE)
