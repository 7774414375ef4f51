"""A project's small values, and the steps that changed them, in one SQLite file.

A change is one transaction, so a process that is killed leaves all of it or none. A step keeps the
values that it replaced. Undoing swaps them with the present ones, and so does redoing.
"""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from psygnal import Signal

from ..core.errors import FileError

UNDO_STEPS = 200
_SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = ON;
CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS steps (
    number INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL, undone INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS swaps (
    step INTEGER REFERENCES steps ON DELETE CASCADE, key TEXT, value BLOB, PRIMARY KEY (step, key)
);
CREATE INDEX IF NOT EXISTS swaps_by_key ON swaps (key);
"""
_AFTER_ALL = "\U0010ffff"


class Step(NamedTuple):
    number: int
    title: str


class Database:
    """Bytes by key. Any thread may use it."""

    committed = Signal(set)
    """With the keys that a transaction changed."""
    rolled_back = Signal()

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._changed: set[str] | None = None
        self._replaced: dict[str, bytes | None] | None = None
        with self._explained():
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._connection.executescript(_SETUP)

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def copy_to(self, path: Path) -> None:
        self._run("VACUUM INTO ?", str(path))

    def get(self, key: str) -> bytes | None:
        rows = self._run("SELECT value FROM items WHERE key = ?", key)
        return rows[0][0] if rows else None

    def scan(self, prefix: str) -> dict[str, bytes]:
        """The values whose keys start so, in the order that the keys were made."""
        query = "SELECT key, value FROM items WHERE key >= ? AND key < ? ORDER BY rowid"
        return dict(self._run(query, prefix, prefix + _AFTER_ALL))

    def keys(self, prefix: str) -> list[str]:
        query = "SELECT key FROM items WHERE key >= ? AND key < ? ORDER BY rowid"
        return [key for (key,) in self._run(query, prefix, prefix + _AFTER_ALL)]

    def in_history(self, prefix: str) -> list[bytes | None]:
        """The values that undoing or redoing could bring back under keys that start so."""
        query = "SELECT value FROM swaps WHERE key >= ? AND key < ?"
        return [value for (value,) in self._run(query, prefix, prefix + _AFTER_ALL)]

    def put(self, key: str, value: bytes | None, undoable: bool = True) -> None:
        """Set a value, or with None remove it. Within a step, an ``undoable`` one is part of it."""
        with self.transaction():
            assert self._changed is not None
            old = self.get(key)
            if old == value:
                return
            if undoable and self._replaced is not None:
                self._replaced.setdefault(key, old)
            self._changed.add(key)
            if value is None:
                self._run("DELETE FROM items WHERE key = ?", key)
            else:
                upsert = "INSERT INTO items VALUES (?, ?) ON CONFLICT DO UPDATE SET value = ?"
                self._run(upsert, key, value, value)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Everything within is saved together, or not at all. Transactions may nest."""
        with self.lock:
            if self._changed is not None:
                yield
                return
            self._run("BEGIN")
            changed = self._changed = set()
            try:
                yield
                self._run("COMMIT")
            except BaseException:
                self._connection.rollback()
                self.rolled_back.emit()
                raise
            finally:
                self._changed = None
        if changed:
            self.committed.emit(changed)

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        """A transaction that can be undone. Steps within it become part of it."""
        with self.transaction():
            if self._replaced is not None:
                yield
                return
            replaced = self._replaced = {}
            try:
                yield
            finally:
                self._replaced = None
            if replaced:
                self._remember(title, replaced)

    def _remember(self, title: str, replaced: dict[str, bytes | None]) -> None:
        self._run("DELETE FROM steps WHERE undone")
        ((number,),) = self._run("INSERT INTO steps VALUES (NULL, ?, 0) RETURNING number", title)
        for key, value in replaced.items():
            self._run("INSERT INTO swaps VALUES (?, ?, ?)", number, key, value)
        newest = "SELECT number FROM steps ORDER BY number DESC LIMIT ?"
        self._run(f"DELETE FROM steps WHERE number NOT IN ({newest})", UNDO_STEPS)

    @property
    def to_undo(self) -> Step | None:
        rows = self._run("SELECT number, title FROM steps WHERE NOT undone ORDER BY 1 DESC LIMIT 1")
        return Step(*rows[0]) if rows else None

    @property
    def to_redo(self) -> Step | None:
        rows = self._run("SELECT number, title FROM steps WHERE undone ORDER BY 1 LIMIT 1")
        return Step(*rows[0]) if rows else None

    def swap(self, step: Step) -> list[str]:
        """Undo a step, or redo one that was undone. Returns its keys."""
        with self.transaction():
            kept = self._run("SELECT key, value FROM swaps WHERE step = ?", step.number)
            for key, value in kept:
                update = "UPDATE swaps SET value = ? WHERE step = ? AND key = ?"
                self._run(update, self.get(key), step.number, key)
                self.put(key, value, undoable=False)
            self._run("UPDATE steps SET undone = NOT undone WHERE number = ?", step.number)
        return [key for key, _ in kept]

    def forget_history(self) -> None:
        self._run("DELETE FROM steps")

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self.lock, self._explained():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise FileError("This project is closed. Open it again.") from error
        except sqlite3.Error as error:
            raise FileError(
                f"The project's file {self.path} cannot be used ({error}). Check the disk, or open a copy of the project."
            ) from error
