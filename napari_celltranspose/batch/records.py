"""Records: the small file beside an image's results that says which job they came from."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

from ..core.errors import FileError
from ..io.atomic import replacing
from ..io.scenes import Scene

ENDING = "_record.json"
VERSION = 2
_DIGESTED = 2**16  # bytes from the start, the middle and the end

Record = dict[str, Any]


def signature(scene: Scene) -> dict[str, Any]:
    """Enough about an input to notice that it was replaced."""
    parts = scene.files or (scene.source,)
    files = [
        file.stat()
        for part in parts
        for file in (part.rglob("*") if part.is_dir() else [part])
        if file.is_file()
    ]
    return {
        "path": str(scene.source.resolve()),
        "scene": scene.name,
        "bytes": sum(file.st_size for file in files),
        "modified": max((file.st_mtime_ns for file in files), default=0),
    }


def digest(path: Path) -> str | None:
    """Recognises a file after it was moved. None for a folder."""
    if not path.is_file():
        return None
    size, found = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as file:
        for start in (0, size // 2, max(0, size - _DIGESTED)):
            file.seek(start)
            found.update(file.read(_DIGESTED))
    return found.hexdigest()[:16]


def contents_digest(path: Path) -> str:
    """Of all of a label file, or of every file in a zarr folder."""
    found = hashlib.sha256()
    for part in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        found.update(part.relative_to(path).as_posix().encode())
        with part.open("rb") as file:
            found.update(hashlib.file_digest(file, "sha256").digest())
    return found.hexdigest()[:16]


def input_of(record: Record) -> tuple[str, str]:
    """The path and scene that a record is for. Version 1 knew no scenes."""
    return record["job"]["input"]["path"], record["job"]["input"].get("scene", "")


def read_record(path: Path) -> Record:
    """A record's contents; empty if there is none, or the file is not one."""
    try:
        record = json.loads(path.read_bytes())
        if record["format"] == "record" and input_of(record) and record["outputs"]:
            return record
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return {}


def read_records(folder: Path) -> dict[str, Record]:
    """A folder's records, by the name that their results share."""
    found = {
        path.name.removesuffix(ENDING): read_record(path)
        for path in sorted(folder.glob(f"[!.]*{ENDING}"))
    }
    return {name: record for name, record in found.items() if record}


def check_version(path: Path, record: Record) -> None:
    if record.get("version", VERSION) > VERSION:
        raise FileError(f"{path} was written by a newer release. Upgrade napari-celltranspose.")


def write_record(path: Path, contents: Record) -> None:
    with replacing(path) as partial:
        partial.write_text(
            json.dumps({"format": "record", "version": VERSION, **contents}, indent=1)
        )
