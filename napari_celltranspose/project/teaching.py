"""Giving a kind of object its next model, by a burst or by a full run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError
from ..core.progress import Monitor
from ..core.regions import intersect
from ..core.shots import Shot
from ..core.words import counted
from ..model import Model
from . import history
from .learning import taught
from .lessons import Lesson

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
        _keep(objects, model, lessons, digest, is_from_burst=True)
    elif digest != record.settled:
        objects.change(settled=digest)
    else:
        raise InputError(_NOTHING)


def adapt(objects: Objects, options: dict[str, Any]) -> None:
    digest, lessons = objects.checked_digest(), objects.book.lessons()
    model = full_run(objects, objects.origin(), objects.shots, lessons, options)
    _keep(objects, model, lessons, digest, is_from_burst=False)


def full_run(
    objects: Objects,
    base: Model,
    shots: Sequence[Shot],
    lessons: Sequence[Lesson],
    options: dict[str, Any],
) -> Model:
    """Adapt to the shots, then learn the other lessons. ``options`` are as for `Model.adapt`."""
    model = base
    known = {lesson.key for lesson in lessons if _is_in_a_shot(objects, lesson)}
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


def _is_in_a_shot(objects: Objects, lesson: Lesson) -> bool:
    one = lesson.correction
    shots = objects.shot_store.records(lesson.image)
    return one is None or any(shot.t == one.t and intersect(shot.region, one.box) for shot in shots)


def _next_number(objects: Objects) -> int:
    return 1 + max(model.number for model in objects.record.models)


def _keep(
    objects: Objects, model: Model, lessons: Sequence[Lesson], digest: str, is_from_burst: bool
) -> None:
    patches = sum(lesson.patch is not None for lesson in lessons)
    parts = {"patch": patches, "correction": len(lessons) - patches}
    taught_by = ", ".join(counted(count, noun) for noun, count in parts.items() if count)
    new = objects.files.keep(model, "")
    with objects.storage.db.transaction():
        now, number = objects.recipe().record, _next_number(objects)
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
