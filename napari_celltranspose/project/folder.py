"""A project's folder: the small file that marks it and gives its version, its lock, and copies."""

from __future__ import annotations

import json
import shutil
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from filelock import Timeout
from pydantic import Field

from ..core.errors import FileError
from ..io.atomic import locked, replacing, writing_to
from ..io.folders import PROJECT_DATA
from .records import Record
from .storage import DATABASE, Storage

NAME = "celltranspose-project.json"
VERSION = 1


class Header(Record, frozen=True):
    format: Literal["project"] = "project"
    version: int = VERSION
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    home: str
    """Where the folder was when the paths of its images were last checked."""
    first_image: str | None = None
    """The first that was worked on, by which an unnamed project is recognised."""


def is_project(folder: Path) -> bool:
    return (folder / NAME).is_file()


def read_header(folder: Path) -> Header:
    path = folder / NAME
    try:
        saved = json.loads(path.read_bytes())
        if saved["version"] <= VERSION:
            return Header.model_validate(saved)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FileError(f"{path} is damaged. Open a copy of the project.") from error
    raise FileError(
        f"{folder} was saved by a newer release. Upgrade napari-celltranspose to open it."
    )


def lock(folder: Path, stack: ExitStack) -> None:
    """Keep others out until ``stack`` is closed, or the process ends."""
    if folder.is_file():
        raise FileError(f"{folder} is a file, but a project is a folder.")
    try:
        stack.enter_context(locked(folder / NAME, wait=False))
    except Timeout as error:
        raise FileError(
            f"The project {folder} is already open, in another window or program. Close it there first."
        ) from error


def read_or_start(folder: Path) -> Header:
    """A new header is not written yet, so that a folder is a project only once it has a database."""
    data = folder / PROJECT_DATA
    if not is_project(folder):
        with writing_to(data):
            data.mkdir(exist_ok=True)
        return Header(home=str(folder))
    header = read_header(folder)
    if not (data / DATABASE).is_file():
        raise FileError(f"{folder} lacks its {PROJECT_DATA}. Copy the whole project again.")
    return header


def copy_project(storage: Storage, target: Path, header: Header) -> None:
    if is_project(target) or (target / PROJECT_DATA).exists():
        raise FileError(f"{target} holds a project already. Choose another folder.")
    if target.is_relative_to(storage.folder.parent):
        raise FileError(f"{target} is inside this project. Choose another folder.")
    with storage.db.lock, replacing(target / PROJECT_DATA) as partial:
        shutil.copytree(storage.folder, partial, ignore=shutil.ignore_patterns(f"{DATABASE}*"))
        storage.db.copy_to(partial / DATABASE)
    write_header(target, header)


def write_header(folder: Path, header: Header) -> None:
    with replacing(folder / NAME) as partial:
        partial.write_text(json.dumps(header.model_dump(), indent=1))
