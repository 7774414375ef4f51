"""Giving a kind of object its next model, by a burst or by a full run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..core.errors import Cancelled, InputError
from ..core.progress import Monitor
from ..core.regions import intersect
from ..core.shots import Shot
from ..core.words import counted
from ..model import Model
from . import history
from .learning import taught
from .lessons import Lesson
from .records import ModelRecord, ShotRecord

if TYPE_CHECKING:
    from .objects import Objects

_NOTHING = (
    "There is nothing to learn yet. Confirm the patch around a typical cell, or correct a mask."
)
_SHOTS_SHARE = 0.8  # of a full run's time, if it has other corrections too


def learn(objects: Objects, monitor: Monitor) -> None:
    db = objects.storage.db
    record, digest = objects.record, objects.checked_digest()
    lessons = objects.book.lessons()
    keys = {lesson.key for lesson in lessons}
    start = history.unspoilt(objects, keys)
    known = history.lessons_of(objects, record.models[start])
    if start != record.model and known == keys:
        with db.transaction():
            history.go_back(objects, start)
            objects.change(settled=digest)
    elif lessons:
        model = objects.files.get(record.models[start])
        seed = _next_number(objects), len(lessons)
        model = taught(objects, objects.origin(), model, lessons, known, seed, monitor)
        _keep(objects, record.models[record.model], model, lessons, digest, is_from_burst=True)
    elif digest != record.settled:
        objects.change(settled=digest)
    else:
        raise InputError(_NOTHING)


def adapt(objects: Objects, options: dict[str, Any]) -> None:
    before = objects.recipe().record
    digest, lessons = objects.checked_digest(), objects.book.lessons()
    model = full_run(objects, objects.origin(), objects.shots, lessons, options)
    _keep(objects, before, model, lessons, digest, is_from_burst=False)


def full_run(
    objects: Objects,
    base: Model,
    shots: Sequence[Shot],
    lessons: Sequence[Lesson],
    options: dict[str, Any],
) -> Model:
    """Adapt to the shots, then learn the other lessons. ``options`` are as for `Model.adapt`."""
    model = base
    squares = objects.shot_store.records()
    known = {lesson.key for lesson in lessons if _is_in_a_shot(lesson, squares)}
    has_others = len(known) < len(lessons)
    if not shots and not has_others:
        raise InputError(_NOTHING)
    monitor = Monitor(options.get("progress"), options.get("cancel"))
    split = 0.0 if not shots else _SHOTS_SHARE if has_others else 1.0
    if options.get("recipe", "default") == "default":
        options = objects.record.adapting.model_dump() | options
    if shots:
        options = options | {"progress": monitor.part(0, split).report}
        model = model.adapt(shots, **options)
    if has_others:
        seed = 0, options.get("seed", 0)
        model = taught(objects, base, model, lessons, known, seed, monitor.part(split, 1))
    return model


def _is_in_a_shot(lesson: Lesson, shots: Sequence[ShotRecord]) -> bool:
    if lesson.correction is None:
        return True
    squares = (shot.region for shot in shots if (shot.image, shot.t) == (lesson.image, lesson.t))
    return any(intersect(square, lesson.correction.box) for square in squares)


def _next_number(objects: Objects) -> int:
    return 1 + max(model.number for model in objects.record.models)


def _keep(
    objects: Objects,
    before: ModelRecord,
    model: Model,
    lessons: Sequence[Lesson],
    digest: str,
    is_from_burst: bool,
) -> None:
    """Use ``model`` in place of ``before``, unless the user has meanwhile chosen another."""
    patches = sum(lesson.patch is not None for lesson in lessons)
    parts = {"patch": patches, "correction": len(lessons) - patches}
    taught_by = ", ".join(counted(count, noun) for noun, count in parts.items() if count)
    new = objects.files.keep(model, "")
    with objects.storage.db.transaction():
        now, number = objects.recipe().record, _next_number(objects)
        if now.file != before.file:
            objects.files.discard(new)
            raise Cancelled("Another model was chosen while this one was learning.")
        new = new.changed(
            title=f"{number}: {taught_by}" + ("" if is_from_burst else ", by Adapt"),
            number=number,
            is_from_burst=is_from_burst,
            origin=now.origin,
            settings=now.settings,
            given_size=now.given_size if is_from_burst else None,
        )
        history.append(objects, new, [lesson.key for lesson in lessons])
        objects.change(settled=digest)
