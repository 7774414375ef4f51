"""Writes that either finish or leave no trace."""

from __future__ import annotations

import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import CellTransposeError, FileError


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside ``path``, and delete whatever is left there afterwards."""
    partial = path.parent / f".partial-{uuid.uuid4().hex[:8]}-{path.name}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
    except CellTransposeError:
        raise
    except OSError as error:
        raise FileError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from error
    finally:
        remove(partial)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or folder at; on success it takes ``path``'s place."""
    with scratch(path) as partial:
        yield partial
        if not partial.is_dir():
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)


def remove_partials(path: Path) -> None:
    """Delete what a killed process left while it was writing ``path``."""
    for partial in path.parent.glob(f".partial-????????-{glob.escape(path.name)}"):
        remove(partial)


def remove(path: Path) -> None:
    if os.path.isdir(path):
        shutil.rmtree(path)
    elif os.path.exists(path):
        path.unlink()
