"""Everything that a kind of object can teach, and reading it as shots."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import cycle, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.axes import VIEWS, normal_axis
from ..core.errors import CellTransposeError
from ..core.geometry import Location, middle_of
from ..core.labels import separate_cells
from ..core.regions import extent, without
from ..core.settings import NOMINAL_SIZE
from ..core.shots import Shot, measured_size, patch_side, view_steps
from .checked import BACKGROUND, UNCHECKED, labels_of
from .corrections import Correction, corrections_in, users_word
from .recipe import Recipe
from .records import MasksRecord, ShotRecord
from .storage import Pair

if TYPE_CHECKING:
    from .stored_objects import StoredObjects

_WINDOWS = 0.9, 3.0  # the least and the most side of a correction's window, in patches
_UNLABELLED_WINDOW = 1.3
_UNLABELLED_FRAMES = 4
_FINEST_CELL = 1.5 * NOMINAL_SIZE  # pixels
_LEAST_WINDOW = 1.5  # of the corrected cell's size
_IMAGES_KEPT = 4096
_LESSONS_KEPT = 128


class Lesson(NamedTuple):
    """A confirmed patch, or a correction."""

    key: str
    """It changes with what the lesson would teach."""
    image: int
    patch: ShotRecord | None = None
    correction: Correction | None = None

    @property
    def t(self) -> int:
        place = self.patch or self.correction
        assert place is not None
        return place.t

    @property
    def is_deletion(self) -> bool:
        return self.correction is not None and self.correction.value == BACKGROUND

    def __hash__(self) -> int:
        return hash(self.key)  # slices have no hash before Python 3.12


class Sizes(NamedTuple):
    """What decides how wide and how fine a window is."""

    cell_size: float | None
    zoom: float = 1.0


class LessonBook:
    """It remembers what it has read, so that a burst opens only the images that have changed."""

    def __init__(self, objects: StoredObjects) -> None:
        self._objects = objects
        self._corrections = lru_cache(_IMAGES_KEPT)(self._list_corrections)
        self._views = lru_cache(_LESSONS_KEPT)(self._read_views)

    def lessons(self) -> list[Lesson]:
        """Images that were removed from the study teach only through their shots."""
        objects, recipe = self._objects, self._objects.recipe()
        hidden, lessons = objects.catalogue.hidden(), []
        for number, checked in objects.storage.corrected(objects.id).items():
            record, shots = objects.catalogue.record(number), objects.shot_store.records(number)
            reading = number, recipe.reading_digest(record)
            for shot in shots:
                if shot.confirmed:
                    lessons.append(Lesson(_key(reading, shot.number, shot.contents), number, shot))
            if record.is_patch or number not in hidden:
                for one in self._corrections(number, checked, tuple(shots)):
                    lessons.append(Lesson(_key(reading, one.name), number, correction=one))
        return lessons

    def _list_corrections(
        self, number: int, _checked: bytes, shots: tuple[ShotRecord, ...]
    ) -> list[Correction]:
        frames = self._objects.storage.sheet(Pair(self._objects.id, number)).checked.values()
        return [one for frame in frames for one in corrections_in(frame, shots)]

    def read(self, lesson: Lesson, recipe: Recipe, sizes: Sizes) -> list[Shot]:
        """A correction in a volume gives a shot in each view; one in a missing image, none."""
        objects = self._objects
        if lesson.patch is not None:
            return [objects.read_shot(lesson.patch, recipe)]
        if objects.catalogue.is_missing(lesson.image):
            return []
        checked = objects.storage.db.get(Pair(objects.id, lesson.image).key("corrected"))
        has_sides = recipe.record.settings.volume != "planes"
        return self._views(lesson, checked, recipe.for_picking(), sizes, has_sides)

    def unlabelled(
        self,
        lessons: Sequence[Lesson],
        recipe: Recipe,
        sizes: Sizes,
        rng: np.random.Generator,
        count: int,
    ) -> list[Shot]:
        """Windows at random places in a few frames. Little of them is checked."""
        catalogue = self._objects.catalogue
        frames = self._frames(lessons, recipe)
        size = sizes.cell_size or NOMINAL_SIZE
        side = _UNLABELLED_WINDOW * patch_side(size)
        windows = []
        for number, t in islice(cycle(frames), count):
            depth, *plane = self._objects.picked(recipe, catalogue.image(number)).shape
            y, x = (int(rng.uniform(min(side, n) / 2, n - min(side, n) / 2)) for n in plane)
            at = Location(t, int(rng.integers(depth)), y, x)
            windows.append(self._window(number, recipe, at, side, "YX", size / sizes.zoom))
        return windows

    def _frames(self, lessons: Sequence[Lesson], recipe: Recipe) -> list[tuple[int, int]]:
        """The images and times of some lessons, and then of other images like them.

        The user corrects where the model is worst, so those frames alone would teach it its misses.
        They are the same from burst to burst, so that they stay open.
        """
        objects = self._objects
        frames = sorted({(lesson.image, lesson.t) for lesson in lessons})[-_UNLABELLED_FRAMES:]
        frames = [frame for frame in frames if not objects.catalogue.is_missing(frame[0])]
        if not frames:
            return []
        taken, kind = {number for number, _ in frames}, self._kind_of(frames[0][0], recipe)
        others = (image.id for image in objects.catalogue.listed() if image.id not in taken)
        segmented = (number for number in others if self._is_segmented(number))
        for number in islice(segmented, _UNLABELLED_FRAMES - len(frames)):
            with suppress(CellTransposeError):  # showing that image will say what is wrong with it
                if self._kind_of(number, recipe) == kind:
                    frames.append((number, 0))
        return frames

    def _is_segmented(self, number: int) -> bool:
        key = Pair(self._objects.id, number).key("masks")
        return self._objects.storage.get(key, MasksRecord).origin == "model"

    def _kind_of(self, number: int, recipe: Recipe) -> tuple[object, ...]:
        """Equal for images whose shots can be learned together."""
        image = self._objects.picked(recipe, self._objects.catalogue.image(number))
        return len(image.limits()), image.channel_names, image.shape[0] > 1

    def _read_views(
        self, lesson: Lesson, _checked: bytes, recipe: Recipe, sizes: Sizes, has_sides: bool
    ) -> list[Shot]:
        """Through the correction's widest section in each view."""
        objects, correction = self._objects, lesson.correction
        assert correction is not None
        image = objects.picked(recipe, objects.catalogue.image(lesson.image))
        frame = objects.storage.sheet(Pair(objects.id, lesson.image)).frame(correction.t)
        mask = frame.read(correction.box) == correction.value
        windows = []
        for view in VIEWS:
            normal = normal_axis(view)
            box = without(correction.box, normal)
            if min(extent(box)) < 2 or (view != "YX" and not has_sides):
                continue
            middle = list(middle_of(correction.t, correction.box))
            widest = int(mask.sum(axis=without((0, 1, 2), normal)).argmax())
            middle[1 + normal] = correction.box[normal].start + widest
            own_size = measured_size(box, view_steps(image, view))
            typical = sizes.cell_size or own_size
            side = np.clip(_LEAST_WINDOW * own_size, *np.multiply(_WINDOWS, patch_side(typical)))
            at = Location(*middle)
            windows.append(self._window(lesson.image, recipe, at, side, view, typical / sizes.zoom))
        return windows

    def _window(
        self, number: int, recipe: Recipe, at: Location, side: float, view: str, finest: float
    ) -> Shot:
        """``finest`` is the working size of the network's finest scale."""
        objects = self._objects
        image = objects.picked(recipe, objects.catalogue.image(number))
        frame = objects.storage.sheet(Pair(objects.id, number)).frame(at.t)
        region = image.square(at, side, view)
        values = users_word(frame, region, objects.shot_store.records(number))
        values = values.squeeze(normal_axis(view))
        labels = separate_cells(labels_of(values), warn=False)
        shot = Shot.of_region(image, at.t, region, view, labels, values != UNCHECKED, None)
        return _coarser(shot, int(finest / _FINEST_CELL))


def _coarser(shot: Shot, stride: int) -> Shot:
    """A shot of large cells with fewer pixels, of which the network would use no more."""
    if stride < 2 or min(shot.labels.shape) < 2 * stride:
        return shot
    rows, columns = (n // stride for n in shot.labels.shape)
    values = shot.pixels.values[:, : rows * stride, : columns * stride]
    values = values.reshape(-1, rows, stride, columns, stride).mean(axis=(2, 4))
    middles = tuple(slice(stride // 2, n * stride, stride) for n in (rows, columns))
    padding = None if shot.pixels.padding is None else shot.pixels.padding[middles].copy()
    return replace(
        shot,
        pixels=shot.pixels._replace(values=values, padding=padding),
        labels=shot.labels[middles].copy(),
        known=shot.known[middles].copy(),
        steps=(shot.steps[0] * stride, shot.steps[1] * stride),
    )


def _key(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:12]
