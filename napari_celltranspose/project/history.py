"""A kind of object's list of models, and which lessons each has had."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from .records import ModelRecord, ObjectsRecord

if TYPE_CHECKING:
    from .stored_objects import StoredObjects

RECENT_KEPT = 10
"""Of the models from bursts before these, about two are kept for each doubling of their age."""


def lessons_of(objects: StoredObjects, model: ModelRecord) -> set[str]:
    """The keys of those that it has had since its origin."""
    return set((objects.storage.db.get(_key(objects, model)) or b"").decode().split())


def unspoilt(objects: StoredObjects, keys: Collection[str]) -> int:
    """The model in use or, if one of its lessons was taken back, the newest with none such."""
    record = objects.record
    origin = record.models[record.model].origin
    for index in (record.model, *reversed(range(len(record.models)))):
        model = record.models[index]
        if model.origin == origin and lessons_of(objects, model).issubset(keys):
            return index
    return origin


def go_back(objects: StoredObjects, index: int) -> None:
    """Use another model, with the present one's settings."""
    with objects.storage.db.transaction():
        models = list(objects.record.models)
        now = models[objects.record.model]
        models[index] = models[index].changed(settings=now.settings, given_size=now.given_size)
        objects.change(models=tuple(models), model=index)


def append(objects: StoredObjects, model: ModelRecord, keys: Collection[str] = ()) -> None:
    """Use a new model from now on, and forget some old ones from bursts."""
    db = objects.storage.db
    with db.transaction():
        models = [*objects.record.models, model]
        if keys:
            db.put(_key(objects, model), " ".join(sorted(keys)).encode(), undoable=False)
        newest = max(one.number for one in models)
        places = [n for n, one in enumerate(models) if _is_kept(one, newest)]
        kept = tuple(models[n].changed(origin=places.index(models[n].origin)) for n in places)
        objects.change(models=kept, model=len(kept) - 1)
        dropped = [one for one in models if not _is_kept(one, newest)]
        for one in dropped:
            db.put(_key(objects, one), None, undoable=False)
        kinds = objects.storage.all("objects/", ObjectsRecord).values()
    used = {one.file for kind in kinds for one in kind.models}
    for one in dropped:
        if one.file not in used:
            objects.files.discard(one)


def _is_kept(model: ModelRecord, newest: int) -> bool:
    age = newest - model.number
    if not model.is_from_burst or age < RECENT_KEPT:
        return True
    return model.number % 2 ** (age.bit_length() - 2) == 0


def _key(objects: StoredObjects, model: ModelRecord) -> str:
    return f"taught/{objects.id}/{model.number}"
