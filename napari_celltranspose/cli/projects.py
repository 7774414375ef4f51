"""What the commands do with a project."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..core.errors import FileError, InputError
from ..core.shots import Shot
from ..project.folder import is_project
from ..project.objects import Objects
from ..project.project import Project
from .display import progress_bar, say

if TYPE_CHECKING:
    from ..model import Model


def adapt_project(
    path: Path, name: str | None, base: Model | None, count: int | None, options: dict[str, Any]
) -> tuple[Model, list[Shot]]:
    """A full run on a project or a session file, which stays as it is, and the shots that it used.

    With a ``count``, only so many shots are learned, and no other correction.
    """
    from ..project.teaching import full_run

    with _opened(path) as project:
        objects = _kind(project, name)
        shots = objects.shots[:count]
        lessons = objects.book.lessons() if count is None else []
        model = full_run(objects, base or objects.origin(), shots, lessons, options)
        return model.with_settings(**objects.settings.model_dump()), shots


def segment_project(
    path: Path,
    name: str | None,
    model: Path | None,
    reading: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """The options become the project's own, as if they were set in the panel."""
    from ..model import Model

    with _opened(path) as project, progress_bar("Segmenting") as progress:
        objects = _kind(project, name)
        if model is not None:
            objects.use(Model.load(model), model.name)
        project.describe(project.images, reading["axes"], spacing=reading["spacing"])
        objects.channels = reading.get("channels", objects.channels)
        objects.limits = reading.get("limits", objects.limits)
        objects.segment(progress=progress, **settings)


def export_project(path: Path, out: Path, exports: list[str], overwrite: bool) -> None:
    with _opened(path) as project, progress_bar("Exporting") as progress:
        written = project.export(out, exports, overwrite=overwrite, progress=progress)
    say(f"Wrote the results of {len(written)} images to {out}")


@contextmanager
def _opened(path: Path) -> Iterator[Project]:
    """A session file is opened in a project that lasts no longer than the command."""
    if is_project(path):
        with Project.open(path) as project:
            yield project
    elif path.is_file():
        with TemporaryDirectory() as folder, Project.open(folder) as project:
            project.objects().load(path)
            yield project
    else:
        raise FileError(f"{path} is not a CellTranspose project. Give the project's own folder.")


def _kind(project: Project, name: str | None) -> Objects:
    kinds = project.kinds or [project.objects()]
    for kind in kinds:
        if name in (None, kind.name):
            return kind
    names = ", ".join(kind.name for kind in kinds)
    raise InputError(f"The project has no kind of object named {name}, only {names}.")
