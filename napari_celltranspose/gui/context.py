"""What the parts of one panel share."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QObject, Signal

from ..core.errors import CellTransposeError, InputError
from ..session.files import Autosave
from ..session.state import Session
from .jobs import Jobs
from .sources import Source

if TYPE_CHECKING:
    from ..model import Model


class ModelEntry:
    """A model in the panel's list. It is read on first use, in a worker."""

    def __init__(
        self,
        title: str,
        path: Path | None = None,
        model: Model | None = None,
        origin: ModelEntry | None = None,
    ) -> None:
        self.title, self.path, self.loaded = title, path, model
        self.origin = origin or self
        """Adapting always starts from here, so that shots are never learned twice."""
        self._lock = threading.Lock()

    def get(self) -> Model:
        with self._lock:
            if self.loaded is None:
                self.loaded = import_model().load(self.path)
            return self.loaded


def import_model() -> type[Model]:
    try:
        from ..model import Model
    except OSError as error:
        raise CellTransposeError(
            f'PyTorch cannot load its libraries ({error}). On Windows this happens when Qt is loaded first. Start napari with: python -c "import torch, napari; napari.Viewer(); napari.run()"'
        ) from error
    return Model


class Context(QObject):
    changed = Signal()
    """Something changed that buttons and hints depend on."""
    said = Signal(str, bool)

    def __init__(self, viewer: Any, parent: QObject) -> None:
        super().__init__(parent)
        self.viewer, self.session, self.jobs = viewer, Session(), Jobs(self)
        self.autosave = Autosave(self.session)
        self.models = [ModelEntry("Bundled model")]
        self.entry = self.models[0]
        self.source: Source | None = None
        self.why_no_source = "Open an image first."
        self.session.listeners += [self.guarded(self.autosave.update), self.changed.emit]
        self.jobs.changed.connect(self.changed)
        self.jobs.failed.connect(self.complain)

    @property
    def why_wait(self) -> str | None:
        return "Wait for the running job." if self.jobs.current else None

    def need_source(self) -> Source:
        if self.source is None:
            raise InputError(self.why_no_source)
        return self.source

    def use(self, entry: ModelEntry) -> None:
        if entry not in self.models:
            self.models.append(entry)
        self.entry = entry
        self.changed.emit()

    def say(self, text: str) -> None:
        self.said.emit(text, False)

    def complain(self, error: Exception) -> None:
        if isinstance(error, MemoryError):
            self.said.emit(
                "There is not enough memory for this. Close other layers, or crop the image.", True
            )
        elif isinstance(error, CellTransposeError):
            self.said.emit(str(error), True)
        else:
            logging.getLogger(__name__).error("Unexpected error", exc_info=error)
            self.said.emit(
                f"Unexpected error; your shots are kept. {type(error).__name__}: {error}", True
            )

    def guarded(self, action: Callable[[], object]) -> Callable[..., None]:
        """A slot that ignores its arguments and shows the user's errors in the panel."""

        def slot(*_: Any) -> None:
            try:
                action()
            except CellTransposeError as error:
                self.complain(error)

        return slot
