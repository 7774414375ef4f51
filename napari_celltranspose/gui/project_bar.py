"""Opening, naming and mending the project."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

from ..core.errors import FileError, InputError
from ..core.words import counted
from ..project import recent
from ..project.folder import is_project
from ..project.project import Project
from ..project.sessions import SUFFIX
from .canvas import Canvas
from .context import Context
from .current import Current
from .jobs import Lane
from .widgets import Button, MenuButton, Text, column, row

_LONGEST_OFFER = 30  # characters of a name


class ProjectBar(QWidget):
    def __init__(
        self, context: Context, current: Current, canvas: Canvas, *others: QWidget
    ) -> None:
        super().__init__()
        self._context = context
        self._current = current
        self._canvas = canvas
        self.name = Text()
        self.name.setWordWrap(False)
        self.menu = MenuButton("Project", "Everything is saved as you work.", self._fill_menu)
        self._offered = next(iter(recent.earlier_work()), None)
        self.restore = Button("", "Open your last work again.", context.guarded(self._restore))
        self.restore.setMinimumWidth(1)
        top = row(self.name, self.menu, *others)
        top.layout().setStretch(0, 2)
        column(self, top)
        if self._offered is not None:
            offer = self._offered._replace(name=self._offered.name[-_LONGEST_OFFER:])
            self.restore.setText(f"Continue {offer.title}".replace("&", "&&"))
        context.changed.connect(self.refresh)

    def refresh(self) -> None:
        project = self._context.project
        self.name.setText("Unnamed project" if project.is_unnamed else project.folder.name)
        self.restore.setVisible(self._offered is not None and not project.has_work)

    def _fill_menu(self, menu: MenuButton) -> None:
        guarded = self._context.guarded
        menu.add("New", guarded(partial(self.open, None)))
        menu.add("Open…", guarded(self._ask_open))
        menu.add("Save as…", guarded(self._ask_save))
        menu.add("Add the patches of a session file…", guarded(self._ask_session))
        menu.add("Find missing images…", guarded(self._ask_missing))
        menu.add("Choose this image's file…", guarded(self._ask_file))
        menu.menu().addSeparator()
        for earlier in recent.earlier_work():
            menu.add(earlier.title, guarded(partial(self.open, earlier.path)))

    def open(self, path: Path | None) -> None:
        if path is not None and not is_project(path) and path.suffix != SUFFIX:
            raise FileError(f"{path} is not a project. To work on its images, use Add.")
        self._switch(Project.open(path))

    def save_as(self, folder: Path) -> None:
        if self._context.why_wait:
            raise InputError("Wait for the running job, or cancel it, before saving under a name.")
        self._context.jobs.stop_all()
        self._switch(self._context.project.save_as(folder))
        self._context.say(f"The project is now {folder}")

    def _switch(self, project: Project) -> None:
        context = self._context
        self._canvas.clear()
        context.switch(project)
        self._offered = None
        if not context.project.is_unnamed:
            recent.remember(context.project.folder)
        self._current.start_over()
        if missing := sum(image.is_missing for image in context.images):
            context.warn(
                f"Cannot find {counted(missing, 'image')}. Use Project > Find missing images."
            )

    def _restore(self) -> None:
        if self._offered is not None:
            self.open(self._offered.path)

    def find_missing(self, folder: Path) -> None:
        context, project = self._context, self._context.project

        def done(missing: list[object]) -> None:
            if self._current.asked is not None and context.source is None:
                self._current.show(self._current.asked)
            text = (
                f"Still cannot find {counted(len(missing), 'image')}."
                if missing
                else "No image is missing."
            )
            context.said.emit(text, bool(missing))

        context.jobs.start(
            Lane.LONG, "Searching", lambda m: project.find_missing(folder, progress=m.report), done
        )

    def _ask_open(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "The project's folder"):
            self.open(Path(name))

    def _ask_save(self) -> None:
        if name := QFileDialog.getSaveFileName(self, "A name for the project's folder", "study")[0]:
            self.save_as(Path(name))

    def _ask_session(self) -> None:
        kinds = f"Sessions (*{SUFFIX})"
        if name := QFileDialog.getOpenFileName(self, "Open a session", "", kinds)[0]:
            self._context.objects.load(name)

    def _ask_missing(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "A folder to search for the images"):
            self.find_missing(Path(name))

    def _ask_file(self) -> None:
        image = self._context.image or self._current.asked
        if image is None:
            raise InputError("Choose one of the project's images first.")
        if name := QFileDialog.getOpenFileName(self, f"The file of {image.name}")[0]:
            self._context.project.relink(image, name)
            self._current.show(image)
