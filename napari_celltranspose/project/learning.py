"""Choosing what one burst learns from, so that its time does not grow with the project."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ..core.errors import InputError
from ..core.progress import Monitor
from ..core.shots import Shot
from ..model import Model
from ..training.burst import STEPS, Lessons, burst
from ..training.prepare import prepare
from .lessons import Lesson
from .records import MasksRecord
from .storage import Pair

if TYPE_CHECKING:
    from .stored_objects import StoredObjects

_MOST_PATCHES = 12
_MOST_OLD = 20  # shots of the corrections that the model has had
_UNLABELLED = 6
_NEW_IN_A_BURST = 10  # corrections; with more, as after an undo of an early one, it is longer
_LONGEST = 3  # times the usual steps
_VIEWS = 3
_SPECK = 0.3  # cell sizes


def taught(
    objects: StoredObjects,
    origin: Model,
    start: Model,
    lessons: Sequence[Lesson],
    known: Collection[str],
    seed: Sequence[int],
    monitor: Monitor,
) -> Model:
    """``start``, which comes from ``origin``, after one burst. It has had the ``known`` lessons."""
    rng = np.random.default_rng(seed)
    recipe, size = objects.recipe(), _reference_size(objects, lessons)
    shuffled = [lessons[index] for index in rng.permutation(len(lessons))]

    def chosen(are_patches: bool, are_known: bool) -> list[Lesson]:
        kind = [one for one in shuffled if (one.patch is not None) == are_patches]
        return [one for one in kind if (one.key in known) == are_known]

    def read(some: Sequence[Lesson], most: int) -> list[Shot]:
        each = monitor.part(0, 0).each(some)
        shots = (shot for one, _ in each for shot in objects.book.read(one, recipe, size))
        return list(islice(shots, most))

    new_patches = chosen(are_patches=True, are_known=False)
    new = chosen(are_patches=False, are_known=False)
    had = chosen(are_patches=False, are_known=True)
    length = np.clip(max(len(new_patches), math.ceil(len(new) / _NEW_IN_A_BURST)), 1, _LONGEST)
    groups = [
        read(new_patches, _MOST_PATCHES),
        read(chosen(are_patches=True, are_known=True), _MOST_PATCHES),
        read(new, _VIEWS * length * _NEW_IN_A_BURST),
        read([one for one in had if not _is_speck(one, size)], _MOST_OLD),
    ]
    if not any(groups):
        raise InputError(
            "Nothing can be learned, as the corrected images are missing or too small."
        )
    groups.append(objects.book.unlabelled(lessons, recipe, size, rng, _UNLABELLED))
    shots = [shot for group in groups for shot in group]
    if recipe.record.given_size or not any(shot.cell_size for shot in shots):
        shots = [replace(shot, cell_size=size) for shot in shots]
    shots, info = prepare(shots, origin.predictor, origin.info, by_complete=True)
    assert info.cell_size is not None

    rest = iter(shots)
    fresh_patches, old_patches, fresh, old, unlabelled = (
        list(islice(rest, len(g))) for g in groups
    )
    parts = Lessons(
        fresh_patches + old_patches, fresh + old, fresh_patches + fresh, unlabelled, len(known)
    )
    return Model(burst(start.predictor, parts, info.cell_size, length * STEPS, seed, monitor), info)


def _is_speck(lesson: Lesson, cell_size: float | None) -> bool:
    """Such a correction is learned once. Practising it again and again gives false specks."""
    assert lesson.correction is not None
    return lesson.correction.area < (_SPECK * (cell_size or 0)) ** 2


def _reference_size(objects: StoredObjects, lessons: Sequence[Lesson]) -> float | None:
    """Corrected cells are seldom typical, so their own size is the last resort."""
    masks = objects.storage.get(Pair(objects.id, lessons[0].image).key("masks"), MasksRecord)
    given = objects.recipe().record.given_size
    return given or objects.shot_store.typical_size() or masks.cell_size
