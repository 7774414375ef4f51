"""Choosing what one burst learns from, so that its time does not grow with the project."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ..core.errors import InputError
from ..core.model_info import ModelInfo
from ..core.progress import Monitor
from ..core.shapes import Shapes
from ..core.shots import Shot
from ..model import Model
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor
from ..training.burst import STEPS, Lessons, burst
from ..training.prepare import prepare
from ..training.tuning import tuned_shapes
from ..training.volumes import volume_lift
from .lessons import Lesson, Sizes
from .records import MasksRecord

if TYPE_CHECKING:
    from .stored_objects import StoredObjects

_MOST_PATCHES = 12
_MOST_OLD = 20  # shots of the corrections that the model has had
_UNLABELLED = 6
_HELD_OUT = 8
_NEW_IN_A_BURST = 10  # corrections; with more, as after an undo of an early one, it is longer
_LONGEST = 3  # times the usual steps
_MOST_NEW = 3 * _NEW_IN_A_BURST  # shots; a correction in a volume gives three
_SPECK = 0.3  # working sizes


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
    size = _reference_size(objects)
    unknown = [lesson for lesson in lessons if lesson.key not in known]
    length = _length(unknown)
    rng = np.random.default_rng(seed)
    sizes = Sizes(size, start.info.shapes.zoom)
    chosen = _chosen(objects, lessons, known, sizes, length, rng, monitor.part(0, 0))
    shots = chosen.shots
    given_size = objects.recipe().record.given_size
    is_size_known = given_size or any(shot.cell_size for shot in shots)
    if given_size or not is_size_known:
        shots = [replace(shot, cell_size=size) for shot in shots]
    shots, info = prepare(shots, origin.predictor, origin.info, by_complete=True)
    assert info.cell_size is not None
    ready = chosen.with_shots(shots)
    plan = Plan.of_plane(info.cell_size, start.network.nominal_size, info.shapes)
    network = burst(start.predictor, ready, plan, length * STEPS, seed, monitor)
    predictor = Predictor(network)
    info = replace(info, shapes=_retuned(predictor, start, ready, plan, monitor.part(1, 1)))
    return Model(network, info if is_size_known else _with_size_of(origin.info, info), predictor)


def _retuned(
    predictor: Predictor, start: Model, lessons: Lessons, plan: Plan, monitor: Monitor
) -> Shapes:
    """Tuning takes a while, so a burst does only the part that is likely to matter."""
    shapes, before = plan.shapes, start.info.shapes
    if not shapes.is_at_nominal_scale or before.is_tuned:
        shapes = tuned_shapes(predictor, lessons.patches, plan, monitor)
    if any(patch in lessons.new for patch in lessons.patches):
        return shapes.changed(volume_lift=volume_lift(predictor, lessons.patches, plan, monitor))
    return shapes.changed(volume_lift=before.volume_lift)


def _with_size_of(origin: ModelInfo, info: ModelInfo) -> ModelInfo:
    """Without a typical cell to go by, the size is found for each image as it was before."""
    return replace(
        info,
        cell_size=origin.cell_size,
        pixel_size=origin.pixel_size,
        size_from_shots=origin.size_from_shots,
    )


def _length(new: Sequence[Lesson]) -> int:
    """How many times the usual steps some new lessons take."""
    patches = sum(lesson.patch is not None for lesson in new)
    wanted = max(1, patches, math.ceil((len(new) - patches) / _NEW_IN_A_BURST))
    return min(wanted, _LONGEST)


def _chosen(
    objects: StoredObjects,
    lessons: Sequence[Lesson],
    known: Collection[str],
    sizes: Sizes,
    length: int,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Lessons:
    """The shots of the new lessons, of some old ones, and of some unlabelled places."""
    recipe = objects.recipe()
    shuffled = [lessons[index] for index in rng.permutation(len(lessons))]
    new = [lesson for lesson in shuffled if lesson.key not in known]
    old = [lesson for lesson in shuffled if lesson.key in known and not _is_speck(lesson, sizes)]

    def read(some: Sequence[Lesson], most: int) -> list[Shot]:
        shots = (s for one, _ in monitor.each(some) for s in objects.book.read(one, recipe, sizes))
        return list(islice(shots, most))

    new_patches = read([one for one in new if one.patch], _MOST_PATCHES)
    old_patches = read([one for one in old if one.patch], _MOST_PATCHES)
    new_corrections = read([one for one in new if one.correction], length * _MOST_NEW)
    old_corrections = read([one for one in old if one.correction], _MOST_OLD)
    if not (new_patches or old_patches or new_corrections or old_corrections):
        raise InputError(
            "Nothing can be learned, as the corrected images are missing or too small."
        )
    patches = new_patches + old_patches
    return Lessons(
        patches=patches,
        corrections=new_corrections + old_corrections,
        new=new_patches + new_corrections,
        unlabelled=objects.book.unlabelled(lessons, recipe, sizes, rng, _UNLABELLED),
        held_out=[] if patches else objects.book.unlabelled(lessons, recipe, sizes, rng, _HELD_OUT),
        learned=len(known),
        deleted=sum(one.is_deletion and not _is_speck(one, sizes) for one in lessons),
    )


def _is_speck(lesson: Lesson, sizes: Sizes) -> bool:
    """Such a correction is learned once. Practising it again and again gives false specks."""
    correction = lesson.correction
    working_size = (sizes.cell_size or 0) / sizes.zoom
    return correction is not None and correction.area < (_SPECK * working_size) ** 2


def _reference_size(objects: StoredObjects) -> float | None:
    """The user's, the shots', or that at which the images were segmented.

    Corrected cells are seldom typical, so their own size is the last resort.
    """
    if size := objects.recipe().record.given_size or objects.shot_store.typical_size():
        return size
    records = objects.storage.all(f"masks/{objects.id}/", MasksRecord).values()
    sizes = [record.cell_size for record in records if record.cell_size]
    return float(np.median(sizes)) if sizes else None
