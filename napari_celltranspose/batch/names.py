"""Naming a batch's results. An image keeps the name that it was first given in a folder."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..io.folders import stem
from ..io.scenes import Scene
from .records import Record, digest, input_of

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]+')
_LONGEST_SCENE = 60  # characters


class Names:
    """Hands out names that differ, also on a disk that ignores case."""

    def __init__(self, files: Sequence[Path], records: dict[str, Record]) -> None:
        self._records = records
        self._given = {input_of(record): name for name, record in records.items()}
        self._taken = {name.casefold() for name in records}
        earlier = {Path(path) for path, _ in self._given}
        present = {path: path for path in earlier if path.exists()}
        known = (present | {file.resolve(): file for file in files}).values()
        self._stems = Counter(stem(path).casefold() for path in known)
        self._files = Counter(path.name.casefold() for path in known)
        self._missing: dict[tuple[str, str], list[str]] = {}
        for (path, scene), name in self._given.items():
            if Path(path) not in present:
                self._missing.setdefault((Path(path).name, scene), []).append(name)

    def of(self, scene: Scene) -> str:
        if name := self._given.get((str(scene.source.resolve()), scene.name)) or self._moved(scene):
            return name
        name = next(name for name in self._choices(scene) if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name

    def _moved(self, scene: Scene) -> str | None:
        """The name of an input that is no longer where it was, if this is that input."""
        names = self._missing.get((scene.source.name, scene.name), [])
        for name in names:
            if self._records[name].get("input_digest", "") == digest(scene.source) is not None:
                names.remove(name)
                return name
        return None

    def _choices(self, scene: Scene) -> Iterator[str]:
        """The input's stem; then, for one that others share, its folder or suffix; then a hash."""
        path = scene.source
        ending = f"_{_UNSAFE.sub('_', scene.name)[-_LONGEST_SCENE:]}" if scene.name else ""
        if self._stems[stem(path).casefold()] <= 1:
            yield stem(path) + ending
        name = path.name.replace(".", "_") + ending
        if self._files[path.name.casefold()] <= 1:
            yield name
        name = f"{Path(os.path.abspath(path)).parent.name}_{name}".lstrip(".")
        yield name
        identity = os.fsencode(path.resolve() / scene.name)
        yield f"{name}_{hashlib.sha256(identity).hexdigest()[:8]}"
