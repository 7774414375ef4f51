"""What the parts of one panel share: the project, and where in it the user is."""

from __future__ import annotations

import atexit
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from psygnal import EmissionInfo
from qtpy.QtCore import QObject, Qt, Signal

from ..core.errors import CellTransposeError, InputError
from ..project.doubts import Doubt
from ..project.edits import Shape
from ..project.images import ProjectImage
from ..project.masks import Masks
from ..project.objects import Objects
from ..project.project import Project
from ..project.records import ShotRecord
from .jobs import Jobs, Lane
from .sources import Source

NO_IMAGE = "Open an image, or add a folder."
_IN_THE_PANEL = {
    "channels= (--channels)": "the Channels button",
    "with find_missing()": "with Project > Find missing images",
    "with relink()": "with Project > Choose this image's file",
    "overwrite=True (--overwrite)": "Export > Replace other results",
    "(--spacing)": "under Spacing",
}
"""What the panel says in place of a message's names for arguments."""


class Cell(NamedTuple):
    t: int
    label: int


@dataclass(frozen=True, eq=False)
class Sketch:
    """The clicked section of a 3-D cell whose other sections are still being sought."""

    masks: Masks
    shape: Shape


class Context(QObject):
    changed = Signal()
    """Something changed that the canvas, buttons or hints depend on."""
    acting = Signal()
    """The user does something, so whatever they painted must be in the project by now."""
    commanded = Signal()
    """The user pressed a button or a key."""
    selection_changed = Signal()
    shot_chosen = Signal(object)
    cancelled = Signal()
    switched = Signal()
    """Another project was opened."""
    said = Signal(str, bool)
    _due = Signal()
    """The project or a job changed, in any thread."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer = viewer
        self.jobs = Jobs()
        self.source: Source | None = None
        self.why_no_source = NO_IMAGE
        self.selected: Cell | None = None
        self.shot_number: int | None = None
        self.doubt: Doubt | None = None
        """The likely mistake that is being asked about."""
        self.sketch: Sketch | None = None
        self._is_pending = False
        self.is_closed = False
        self._use(Project.open())
        atexit.register(self.close)  # while Qt's objects are still there
        self._due.connect(self._announce_if_due, Qt.ConnectionType.QueuedConnection)
        self.jobs.changed.connect(self._announce_soon)
        self.jobs.failed.connect(self.complain)
        self.jobs.warned.connect(self.warn)

    def _use(self, project: Project) -> None:
        self.project = project
        self.objects: Objects = (project.kinds or [project.objects()])[0]
        self.source = None
        self.selected = self.shot_number = self.doubt = None
        self._images: list[ProjectImage] | None = None
        project.events.all.connect(self._note_saved)

    def _note_saved(self, event: EmissionInfo) -> None:
        if event.signal.name == "images":
            self._images = None
        self._announce_soon()

    def _announce_soon(self) -> None:
        """Changes that come together are shown once."""
        if not self._is_pending:
            self._is_pending = True
            self._due.emit()

    def _announce_if_due(self) -> None:
        if self._is_pending:
            self.announce()

    def announce(self) -> None:
        """Bring every view up to date now."""
        self._is_pending = False
        if self.is_closed:
            return
        if self.doubt is not None and (self.doubt.masks != self.masks or self.doubt.is_settled):
            self.doubt = None
        if not self.jobs.running(Lane.CLICK):
            self.sketch = None
        self.changed.emit()

    def show_sketch(self, masks: Masks, shape: Shape) -> None:
        """Until the job that calls this is over."""
        self.sketch = Sketch(masks, shape)
        self._announce_soon()

    def switch(self, project: Project) -> None:
        """Go on in another project."""
        self.jobs.stop_all()
        self.project.close()
        self._use(project)
        self.switched.emit()

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            atexit.unregister(self.close)
            self.jobs.stop_all()
            self.project.close()

    @property
    def images(self) -> list[ProjectImage]:
        """The project's, listed again only after they have changed."""
        with self.project.storage.db.lock:  # or a worker could add one while they are listed
            images = self._images
            if images is None:
                images = self._images = self.project.images
        return images

    @property
    def image(self) -> ProjectImage | None:
        return None if self.source is None else self.source.entry

    @property
    def masks(self) -> Masks | None:
        return None if self.source is None else Masks(self.objects, self.source.entry)

    @property
    def shot(self) -> ShotRecord | None:
        """The one being worked on, if it is on this image."""
        shots = [] if self.masks is None else self.masks.shots()
        unconfirmed = [shot for shot in shots if not shot.confirmed]
        chosen = [shot for shot in shots if shot.number == self.shot_number]
        return next(iter(chosen or unconfirmed[-1:]), None)

    @property
    def view(self) -> str:
        """The section on the canvas; the xy plane if it shows none."""
        try:
            return self.need_source().view(self.viewer.dims)
        except InputError:
            return "YX"

    @property
    def why_wait(self) -> str | None:
        return "Wait for the running job." if self.jobs.running(Lane.LONG) else None

    @property
    def why_no_image(self) -> str | None:
        return self.why_no_source if self.source is None else None

    def need_source(self) -> Source:
        if self.source is None:
            raise InputError(self.why_no_source)
        return self.source

    def need_masks(self) -> Masks:
        return Masks(self.objects, self.need_source().entry)

    def say(self, text: str) -> None:
        self.said.emit(text, False)

    def warn(self, text: str) -> None:
        self.said.emit(in_panel_words(text), True)

    def complain(self, error: Exception) -> None:
        if isinstance(error, MemoryError):
            self.warn("There is not enough memory for this. Close other layers, or crop the image.")
        elif isinstance(error, CellTransposeError):
            self.warn(str(error))
        else:
            logging.getLogger(__name__).error("Unexpected error", exc_info=error)
            self.warn(f"Unexpected error; your work is saved. {type(error).__name__}: {error}")

    def act(self, action: Callable[[], object]) -> None:
        """Do what the user asked for, and show its outcome or its error."""
        if not self.is_closed:
            self.commanded.emit()
            self.acting.emit()
            self.finish(action)

    def finish(self, action: Callable[[], object]) -> None:
        """``act``, for a gesture that emitted ``acting`` when it began."""
        if self.is_closed:
            return
        self.say("")
        try:
            action()
        except Exception as error:
            self.complain(error)
        self.announce()

    def guarded(self, action: Callable[[], object]) -> Callable[..., None]:
        """A slot that ignores its arguments, and does ``act``."""
        return lambda *_: self.act(action)


def in_panel_words(text: str) -> str:
    for name, words in _IN_THE_PANEL.items():
        text = text.replace(name, words)
    return text
