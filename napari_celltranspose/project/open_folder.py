"""Holding a project's folder open: its lock, its header and its database."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

from ..io.atomic import remove
from ..io.folders import PROJECT_DATA
from . import moving, recent
from .catalogue import Catalogue
from .events import Events, announce
from .folder import is_project, lock, read_or_start, write_header
from .models import ModelFiles
from .storage import Storage


class OpenFolder:
    """The part of `Project` that opens and closes it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.events = Events()
        with ExitStack() as stack:
            lock(folder, stack)
            self._header = read_or_start(folder)
            self.storage = Storage(folder / PROJECT_DATA, self._note_work)
            stack.callback(self.storage.db.close)
            self.catalogue = Catalogue(self.storage, self._header.id)
            self._files = ModelFiles(self.storage.folder / "models")
            if self._header.home != str(folder):
                moving.follow(self.catalogue, Path(self._header.home), folder)
            self._save_header(home=str(folder))
            self.storage.sweep()
            self.catalogue.sweep()
            self.storage.db.committed.connect(partial(announce, self.events))
            self._closing = stack.pop_all()

    def close(self) -> None:
        """Let others open it. There is nothing to save."""
        self._closing.close()
        if self.is_unnamed and not self.has_work:
            remove(self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_unnamed(self) -> bool:
        return recent.is_unnamed(self.folder)

    @property
    def has_work(self) -> bool:
        """Whether any image has had masks."""
        return self._header.first_image is not None

    def _note_work(self, image: int) -> None:
        if not self.has_work:
            self._save_header(first_image=self.catalogue.record(image).name)

    def _save_header(self, **changes: object) -> None:
        changed = self._header.changed(**changes)
        if changed != self._header or not is_project(self.folder):
            write_header(self.folder, changed)
            self._header = changed
