"""Writes that either finish or leave no trace."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import CellTransposeError, FileError


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside ``path``, and delete whatever is left there afterwards."""
    partial = path.parent / f".partial-{uuid.uuid4().hex[:8]}-{path.name}"
    try:
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
    finally:
        remove(partial)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn the system's errors into one that names what was being written."""
    try:
        yield
    except CellTransposeError:
        raise
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or folder at; on success it takes ``path``'s place."""
    with scratch(path) as partial:
        yield partial
        if not partial.is_dir():
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Keep other threads and processes from ``path``. Without ``wait``, raises filelock's Timeout."""
    lock = FileLock(path.with_name(f".lock-{path.name}"), blocking=wait, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise
    except OSError as error:
        raise _unwritable(path, error) from error
    try:
        yield
    finally:
        with suppress(OSError):  # on Windows, filelock removes it
            os.unlink(lock.lock_file)
        lock.release()


def _unwritable(path: Path, error: OSError) -> FileError:
    return FileError(f"Cannot write {path}: {error.strerror or error}. Choose another place.")


def partials_in(folder: Path) -> dict[str, list[Path]]:
    """What is being written in a folder, or was when a process was killed, by its final name."""
    found: dict[str, list[Path]] = {}
    for partial in folder.glob(".partial-????????-*"):
        found.setdefault(partial.name.split("-", 2)[2], []).append(partial)
    return found


def remove(path: Path) -> None:
    if os.path.isdir(path) and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
