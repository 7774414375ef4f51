"""The small file that marks a folder as a project, and gives its format's version."""

from __future__ import annotations

import json
import uuid
from pathlib import Path
from typing import Literal

from pydantic import Field

from ..core.errors import FileError
from ..io.atomic import replacing
from .records import Record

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


def write_header(folder: Path, header: Header) -> None:
    with replacing(folder / NAME) as partial:
        partial.write_text(json.dumps(header.model_dump(), indent=1))
