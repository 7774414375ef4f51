"""Unnamed projects, and the list of projects that were open lately."""

from __future__ import annotations

import json
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import Timeout

from ..core.errors import FileError
from ..io.atomic import locked, remove, replacing
from ..io.folders import PROJECT_DATA
from ..io.places import state_folder
from .folder import NAME, is_project, read_header
from .sessions import SUFFIX
from .storage import DATABASE

_LISTED = 10


class Earlier(NamedTuple):
    """A project, or an autosave of release 0.2, that can be opened again."""

    changed: float
    path: Path
    name: str

    @property
    def title(self) -> str:
        return f"{self.name}, {time.strftime('%d %b %Y %H:%M', time.localtime(self.changed))}"


def unnamed_folder() -> Path:
    return _unnamed_projects() / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"


def is_unnamed(folder: Path) -> bool:
    return folder.parent == _unnamed_projects()


def remember(folder: Path) -> None:
    """Put a named project at the top of the list."""
    paths = list(dict.fromkeys([str(folder), *_remembered()]))[:_LISTED]
    with replacing(state_folder() / "recent.json") as partial:
        partial.write_text(json.dumps({"format": "recent", "version": 1, "projects": paths}))


def earlier_work() -> list[Earlier]:
    """What is not open now, newest first. Unnamed projects that never held any work are deleted."""
    found = []
    for folder in filter(is_project, [*_unnamed_projects().glob("*"), *map(Path, _remembered())]):
        with suppress(Timeout, FileError), locked(folder / NAME, wait=False):
            name = read_header(folder).first_image if is_unnamed(folder) else folder.name
            if name is None:
                remove(folder)
                continue
            saved = [folder / NAME, *(folder / PROJECT_DATA).glob(f"{DATABASE}*")]
            changed = max(path.stat().st_mtime for path in saved)
            found.append(Earlier(changed, folder, name))
    for path in (state_folder() / "autosave").glob(f"[!.]*{SUFFIX}"):
        found.append(Earlier(path.stat().st_mtime, path, "Shots of release 0.2"))
    return sorted(found, reverse=True)


def _unnamed_projects() -> Path:
    return state_folder().resolve() / "projects"


def _remembered() -> list[str]:
    try:
        return list(json.loads((state_folder() / "recent.json").read_bytes())["projects"])
    except (OSError, ValueError, LookupError, TypeError):
        return []
