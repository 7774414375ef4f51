"""A project's images: their records, and opening their pixels."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..batch.records import digest
from ..core.errors import FileError, InputError
from ..core.images import Image
from ..io.atomic import remove
from ..io.reading import as_frames, open_scenes
from ..io.scenes import Scene
from .images import ProjectImage
from .records import ARRAY, ImageRecord, MasksRecord, Summary
from .storage import Pair, Storage

_OPENED_KEPT = 6
_NOT_READ: dict[str, Any] = {"title": "", "companions": (), "given": ()}


class Catalogue:
    """An image is listed, or else hidden: removed, a companion, or a patch of a session file."""

    def __init__(self, storage: Storage, project_id: str) -> None:
        self.storage = storage
        self.project_id = project_id
        self.attached: dict[int, Any] = {}
        """The pixels of the images that have no file."""
        self._opened = lru_cache(_OPENED_KEPT)(self._open)

    def image(self, number: int) -> ProjectImage:
        return ProjectImage(number, self.project_id, self)

    def record(self, number: int) -> ImageRecord:
        return self.storage.get(f"image/{number}", ImageRecord)

    def records(self) -> dict[int, ImageRecord]:
        saved = self.storage.all("image/", ImageRecord)
        return {_number(key): record for key, record in saved.items()}

    def save(self, number: int, record: ImageRecord) -> None:
        self.storage.put(f"image/{number}", record, undoable=False)

    def listed(self) -> list[ProjectImage]:
        hidden = self.hidden()
        numbers = map(_number, self.storage.db.keys("image/"))
        return [self.image(number) for number in numbers if number not in hidden]

    def hidden(self) -> set[int]:
        return set(map(_number, self.storage.db.keys("hidden/")))

    def set_listed(self, number: int, listed: bool) -> None:
        self.storage.db.put(f"hidden/{number}", None if listed else b"1")

    def find(self, wanted: object) -> ProjectImage:
        """An image of this project, from itself, its id, its name or its path."""
        if isinstance(wanted, ProjectImage) and wanted.project_id == self.project_id:
            wanted = wanted.id
        if isinstance(wanted, int) and self.storage.db.get(f"image/{wanted}"):
            return self.image(wanted)
        if isinstance(wanted, (str, Path)):
            path = Path(wanted).expanduser().resolve()
            found = [i for i in self.listed() if i.name == wanted or i.path == path]
            if len(found) == 1:
                return found[0]
        raise InputError(f"{wanted!r} is not one image of this project. Use one of project.images.")

    def pairs(self, number: int) -> list[Pair]:
        """The image's masks, of each kind of object that has any."""
        kinds = map(_number, self.storage.db.scan("objects/"))
        pairs = (Pair(kind, number) for kind in kinds)
        return [pair for pair in pairs if self.storage.db.get(pair.key("summary"))]

    def has_users_work(self, number: int) -> bool:
        """Whether it has anything that segmenting again could not bring back."""
        return any(
            self.storage.get(pair.key("summary"), Summary).has_corrections
            or self.storage.get(pair.key("masks"), MasksRecord).is_locked
            or self.storage.db.scan(pair.key("shot"))
            for pair in self.pairs(number)
        )

    def reshape(self, number: int, record: ImageRecord) -> None:
        """Save a record that the present masks do not fit."""
        with self.storage.db.transaction():
            if self.has_users_work(number):
                raise InputError(
                    f"{record.name} has corrections or shots that would no longer fit it. Undo them first, or add the image to a new project."
                )
            self.save(number, record.changed(fingerprint=None))
            for pair in self.pairs(number):
                self.storage.forget_masks(pair)

    def is_missing(self, number: int) -> bool:
        path = self.record(number).path
        return number not in self.attached if path is None else not Path(path).exists()

    def opened(self, number: int) -> tuple[Scene, Image]:
        record = self.record(number)
        if self.is_missing(number):
            raise FileError(
                f"{record.name} was an array that the project could not keep. Add it again; its masks are kept."
                if record.path is None
                else f"{record.name} is no longer at {record.path}. Say where it is now with find_missing(); its masks are kept."
            )
        scene, image = self._opened(number, record.changed(fingerprint=None, **_NOT_READ))
        if image is not None and record.fingerprint in (None, image.fingerprint):
            if record.fingerprint is None:
                with self.storage.db.transaction():
                    self.save(number, self.record(number).changed(fingerprint=image.fingerprint))
            return scene, image
        self._opened.cache_clear()
        if self.pairs(number) or record.path is None:
            raise FileError(
                f"{scene.title} has changed since it was added, so its masks may not fit. Put the old file back, or choose this one for it with relink()."
            )
        self.relink(number, scene.source)
        return self.opened(number)

    def _open(self, number: int, record: ImageRecord) -> tuple[Scene, Image | None]:
        """No image, if the file's shape has changed."""
        if record.path is None:
            source = Path(safe_name(record.name) + ARRAY)
            scene = Scene(source, record.shape, None, lambda: self.attached[number])
        elif record.path.endswith(ARRAY):
            scene = Scene(Path(record.path), record.shape, None, partial(np.load, record.path))
        else:
            scene = scene_named(Path(record.path), record.scene, record.axes)
        if scene.shape != record.shape:
            return scene, None
        pixels = scene.load() if record.path is None else scene.pixels()
        names = record.channel_names or scene.channel_names
        return scene, Image(pixels, record.axes, record.calibration, channel_names=names)

    def relink(self, number: int, path: Path) -> None:
        """Take a file as this image, whatever its pixels."""
        record = self.record(number)
        scene = scene_named(path, record.scene, record.axes)
        if len(scene.shape) != len(record.axes):
            raise InputError(
                f"{scene.title} has shape {scene.shape}, so it cannot be {record.name}, of shape {record.shape}."
            )
        self._opened.cache_clear()
        changed = record.changed(
            path=str(scene.source.resolve()),
            digest=digest(scene.source),
            fingerprint=None,
            shape=scene.shape,
        )
        (self.save if scene.shape == record.shape else self.reshape)(number, changed)

    def add(self, records: Iterable[ImageRecord], listed: bool = True) -> list[ProjectImage]:
        """Add images. One that is there already stays as it is."""
        added = []
        with self.storage.db.transaction():
            known = self.records()
            numbers = {_identity(record): number for number, record in known.items()}
            names = {record.name for record in known.values()}
            for record in records:
                number = numbers.get(_identity(record))
                if number is None:
                    number = numbers[_identity(record)] = self.storage.new_number()
                    record = record.changed(name=_own_name(record, names))
                    names.add(record.name)
                    self.save(number, record)
                    self.set_listed(number, listed)
                elif listed:
                    self.set_listed(number, True)
                added.append(self.image(number))
        return added

    def sweep(self) -> None:
        """Forget the hidden arrays that nothing needs, and delete their copies."""
        records = self.records()
        needed = {other.image for record in records.values() for other in record.companions}
        for key in self.storage.db.scan("hidden/"):
            number, path = _number(key), records[_number(key)].path
            is_needed = number in needed or self.pairs(number) or self.storage.db.in_history(key)
            if path and Path(path).is_relative_to(self.storage.folder) and not is_needed:
                with self.storage.db.transaction():
                    self.storage.db.put(f"image/{number}", None)
                    self.storage.db.put(key, None)
                remove(Path(path).parent)


def safe_name(name: str) -> str:
    """A name that any file system takes."""
    return (
        "".join(c if c.isalnum() or c in " -_()[]" else "_" for c in name)[:60].strip() or "image"
    )


def _number(key: str) -> int:
    return int(key.rpartition("/")[2])


def _identity(record: ImageRecord) -> tuple[object, ...]:
    """An array is the same image under any name."""
    if record.is_array:
        return (record.digest,)
    return record.path, record.scene


def _own_name(record: ImageRecord, taken: set[str]) -> str:
    if record.name in taken and record.path and not record.is_array:
        return free_name(f"{Path(record.path).parent.name}/{record.name}", taken)
    return free_name(record.name, taken)


def free_name(name: str, taken: set[str]) -> str:
    choices = (f"{name} ({number})" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(n for n in choices if n not in taken)


def scene_named(path: Path, name: str, axes: str | None) -> Scene:
    for scene in as_frames(open_scenes(path), axes):
        if scene.name == name:
            return scene
    raise FileError(f"{path} holds no image named {name!r}. Choose the file that it came from.")
