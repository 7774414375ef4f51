"""A project's data on the disk: records and checked chunks in the database, labels beside it."""

from __future__ import annotations

import json
import threading
import uuid
import weakref
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import numpy as np
from pydantic import ValidationError

from ..core.errors import FileError
from ..core.images import Image
from ..core.progress import Monitor
from ..io.atomic import remove, writing_to
from .checked import chunks_over, values_of
from .database import Database, Step
from .found import Found, NewFound
from .records import ImageRecord, MasksRecord, Record, Summary
from .sheet import Place, Sheet

DATABASE = "project.sqlite"
_SHEETS_KEPT = 8
_RECORDS_KEPT = 256
_POLL = 0.05  # seconds between checks for cancelling
R = TypeVar("R", bound=Record)


class Pair(NamedTuple):
    """Names one set of masks: the ids of its kind of object and of its image."""

    objects: int
    image: int

    def key(self, table: str, rest: object = "") -> str:
        return f"{table}/{self.objects}/{self.image}/{rest}"

    @classmethod
    def in_key(cls, key: str) -> Pair:
        _, objects, image, _ = key.split("/")
        return cls(int(objects), int(image))


class Storage:
    def __init__(self, folder: Path, before_work: Callable[[int], object]) -> None:
        """``before_work`` gets an image's id before a change of its masks is saved."""
        self._before_work = before_work
        self.folder = folder
        self.masks_folder = folder / "masks"
        self.db = Database(folder / DATABASE)
        self._sheets: OrderedDict[Pair, Sheet] = OrderedDict()
        self._found: weakref.WeakValueDictionary[str, Found] = weakref.WeakValueDictionary()
        self._calm = threading.Event()
        self._calm.set()
        self.db.rolled_back.connect(self._drop_sheets)

    def _drop_sheets(self) -> None:
        self._sheets.clear()

    def hold_still(self, is_held: bool) -> None:
        """While the user is in the middle of a gesture, no model's masks are saved."""
        with self.db.lock:
            if is_held:
                self._calm.clear()
            else:
                self._calm.set()

    @property
    def is_held(self) -> bool:
        return not self._calm.is_set()

    @contextmanager
    def calm_transaction(self, monitor: Monitor) -> Iterator[None]:
        while True:
            while not self._calm.wait(_POLL):
                monitor.report(1.0)
            with self.db.transaction():
                if self._calm.is_set():
                    yield
                    return

    def get(self, key: str, kind: type[R]) -> R:
        """A record; one with its defaults, if none is saved."""
        return self._parsed(key, self.db.get(key) or b"{}", kind)

    def all(self, prefix: str, kind: type[R]) -> dict[str, R]:
        return {key: self._parsed(key, text, kind) for key, text in self.db.scan(prefix).items()}

    def put(self, key: str, record: Record, undoable: bool = True) -> None:
        text = json.dumps(record.model_dump()).encode()
        self.db.put(key, text, undoable)

    def _parsed(self, key: str, text: bytes, kind: type[R]) -> R:
        try:
            return cast(R, _record(text, kind))
        except (ValidationError, ValueError) as error:
            raise FileError(
                f"The entry {key} of {self.db.path} is damaged. Open a copy of the project."
            ) from error

    def new_number(self) -> int:
        """One that no image, kind of object or shot of the project has had."""
        with self.db.transaction():
            number = int(self.db.get("counter") or 0) + 1
            self.db.put("counter", b"%d" % number, undoable=False)
        return number

    def sheet(self, pair: Pair) -> Sheet:
        with self.db.lock:
            return self._hold(pair, self._sheets.get(pair) or self._read_sheet(pair))

    def _hold(self, pair: Pair, sheet: Sheet) -> Sheet:
        self._sheets[pair] = sheet
        self._sheets.move_to_end(pair)
        if len(self._sheets) > _SHEETS_KEPT:
            self._sheets.popitem(last=False)
        return sheet

    def _read_sheet(self, pair: Pair) -> Sheet:
        image = self.get(f"image/{pair.image}", ImageRecord)
        sizes = dict(zip(image.axes, image.shape, strict=True))
        frames, *shape = (sizes.get(axis, 1) for axis in "TZYX")
        name = self.get(pair.key("masks"), MasksRecord).found
        found = None
        if name is not None:
            found = self._found[name] = self._found.get(name) or Found(self.masks_folder / name)
        blank = Sheet(frames, tuple(shape), found)
        return _with_saved(blank, dict(self.db.scan(pair.key("checked"))))

    def save_sheet(self, pair: Pair, sheet: Sheet) -> None:
        """Save the chunks in which a sheet differs from the present one."""
        with self.db.transaction():
            old, new = self.sheet(pair).chunks(), sheet.chunks()
            owned = set(self.owned(pair).tolist())
            for t, corner in old.keys() | new.keys():
                chunk = new.get((t, corner))
                if chunk is not old.get((t, corner)):
                    key = pair.key("checked", ".".join(map(str, (t, *corner))))
                    self.db.put(key, None if chunk is None else chunk.to_bytes())
                    owned.update(chunk.cells if chunk else ())
            self.db.put(pair.key("owned"), np.array(sorted(owned), "<u4").tobytes(), undoable=False)
            self._hold(pair, sheet)
            self.summarise(pair)

    def owned(self, pair: Pair) -> np.ndarray:
        """Every id that has been the user's. Redoing may bring it back, so no model may take it."""
        return np.frombuffer(self.db.get(pair.key("owned")) or b"", "<u4")

    def save_found(self, pair: Pair, new: NewFound, record: MasksRecord) -> None:
        """Put other labels under the checked pixels."""
        with self.db.transaction():
            new.finish(self.owned(pair))
            self.put(pair.key("masks"), record.changed(found=new.folder.name))
            self._sheets.pop(pair, None)
            self.summarise(pair)

    @contextmanager
    def writing(self, pair: Pair, image: Image, start: Found | None = None) -> Iterator[NewFound]:
        """New labels to fill and save. Afterwards they, or those that they replaced, are deleted."""
        old = self.get(pair.key("masks"), MasksRecord).found
        folder = self.masks_folder / uuid.uuid4().hex
        try:
            with writing_to(folder):
                yield NewFound(folder, image, start)
        finally:
            self._retire(pair, old)
            self._retire(pair, folder.name)

    def _retire(self, pair: Pair, name: str | None) -> None:
        """Delete labels that the project no longer leads to, once no sheet reads them."""
        with self.db.lock:
            if name is None or name in self._found_in_use(pair.key("masks")):
                return
            found = self._found.get(name)
        if found is None:
            remove(self.masks_folder / name)
        else:
            weakref.finalize(found, remove, found.folder)

    def sweep(self) -> None:
        """Delete the labels that a killed process, or steps too old to undo, left behind."""
        used = self._found_in_use("masks/")
        for folder in self.masks_folder.glob("*"):
            if folder.name not in used:
                remove(folder)

    def _found_in_use(self, prefix: str) -> set[str | None]:
        saved = [*self.db.scan(prefix).values(), *filter(None, self.db.in_history(prefix))]
        return {self._parsed(prefix, text, MasksRecord).found for text in saved}

    def summarise(self, pair: Pair) -> None:
        self._before_work(pair.image)
        sheet, record = self.sheet(pair), self.get(pair.key("masks"), MasksRecord)
        found = sheet.found_confidence()
        confidence = None
        if record.origin == "model":
            confidence = record.coverage * (float(found.mean()) if len(found) else 1.0)
        summary = Summary(
            cells=len(found) + sheet.checked_count,
            confidence=confidence,
            has_corrections=bool(sheet.checked),
            revision=uuid.uuid4().hex,
        )
        self.put(pair.key("summary"), summary, undoable=False)
        sums = sorted((place, chunk.checksum) for place, chunk in sheet.chunks().items())
        digest = b"%08x" % zlib.crc32(ascii(sums).encode())
        self.db.put(pair.key("corrected"), digest if sums else None, undoable=False)

    def corrected(self, objects: int) -> dict[int, bytes]:
        """For each image with checked pixels, a digest of them."""
        saved = self.db.scan(f"corrected/{objects}/")
        return dict(sorted((Pair.in_key(key).image, digest) for key, digest in saved.items()))

    def swap(self, step: Step | None) -> str | None:
        """Undo or redo a step, if there is one. Returns its title."""
        if step is None:
            return None
        with self.db.transaction():
            keys = [key for key in self.db.swap(step) if key.startswith(("masks/", "checked/"))]
            for pair in set(map(Pair.in_key, keys)):
                sheet = self._sheets.pop(pair, None)
                if sheet is not None and pair.key("masks") not in keys:
                    own = (key for key in keys if key.startswith(pair.key("checked")))
                    self._hold(pair, _with_saved(sheet, {key: self.db.get(key) for key in own}))
                self.summarise(pair)
        return step.title

    def forget_masks(self, pair: Pair) -> None:
        """Leave nothing of an image's masks, nor a step that could bring them back."""
        with self.db.transaction():
            if any(self.db.in_history(pair.key(table)) for table in ("masks", "checked", "shot")):
                self.db.forget_history()
            for table in ("masks", "owned"):
                self.db.put(pair.key(table), None)
            self._sheets.pop(pair, None)
            if self.db.get(pair.key("summary")):
                self.summarise(pair)


@lru_cache(_RECORDS_KEPT)
def _record(text: bytes, kind: type[Record]) -> Record:
    # A file's name need not be valid Unicode, which pydantic's own JSON insists on.
    return kind.model_validate(json.loads(text))


def _with_saved(sheet: Sheet, saved: dict[str, bytes | None]) -> Sheet:
    values: dict[Place, np.ndarray | None] = {}
    for key, data in saved.items():
        t, *start = map(int, key.rpartition("/")[2].split("."))
        ((corner, box),) = chunks_over(tuple(slice(i, i + 1) for i in start), sheet.shape)
        values[t, corner] = None if data is None else values_of(data, box)
    return sheet.with_values(values)
