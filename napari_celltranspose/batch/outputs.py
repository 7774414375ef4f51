"""Naming a batch's outputs, and deciding what may be written."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import FileError
from ..io.atomic import remove, remove_partials, replacing
from ..io.folders import stem

ENDINGS = {
    "table": "_cells.csv",
    "rois": "_rois.zip",
    "geojson": "_cells.geojson",
    "overlay": "_overlay.png",
}
RECORD_VERSION = 1


def output_names(paths: Sequence[Path]) -> list[str]:
    """Each input's stem. Inputs that share one add their folder or suffix, then a hash."""
    stems = Counter(stem(path).casefold() for path in paths)
    files = Counter(path.name.casefold() for path in paths)

    def longer(path: Path) -> str:
        folder = f"{path.resolve().parent.name}_" * (files[path.name.casefold()] > 1)
        return (
            stem(path)
            if stems[stem(path).casefold()] == 1
            else folder + path.name.replace(".", "_")
        )

    names = [longer(path) for path in paths]
    taken = Counter(name.casefold() for name in names)
    return [
        name
        if taken[name.casefold()] == 1
        else f"{name}_{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:8]}"
        for name, path in zip(names, paths, strict=True)
    ]


def signature(path: Path) -> dict[str, Any]:
    """Enough about an input to notice that it was replaced."""
    files = [
        file.stat() for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()
    ]
    return {
        "path": str(path.resolve()),
        "bytes": sum(file.st_size for file in files),
        "modified": max((file.st_mtime_ns for file in files), default=0),
    }


def read_record(path: Path) -> dict[str, Any]:
    """A record's contents; empty if there is none, or the file is not one."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) and record.get("format") == "record" else {}


@dataclass
class Outputs:
    """One input's files, and the record that says which job they came from.

    The record is written before any output and every write is atomic. So under a matching
    record, a file that exists is finished, and one that is missing is still to do.
    """

    source: Path
    files: dict[str, Path]
    record_path: Path
    job: dict[str, Any]

    @classmethod
    def of(
        cls, source: Path, folder: Path, name: str, exports: Sequence[str], job: dict[str, Any]
    ) -> Outputs:
        endings = {"labels": "_labels.zarr" if source.is_dir() else "_labels.tif"} | {
            kind: ENDINGS[kind] for kind in exports
        }
        job = json.loads(json.dumps({"input": signature(source), **job}))
        return cls(
            source,
            {kind: folder / (name + ending) for kind, ending in endings.items()},
            folder / f"{name}_record.json",
            job,
        )

    def record(self) -> dict[str, Any]:
        return read_record(self.record_path)

    def missing(self, overwrite: bool, inputs: set[Path]) -> list[str]:
        """The kinds of output to write. Raises if a file that must be kept is in the way."""
        record = self.record()
        for path in [*self.files.values(), self.record_path]:
            remove_partials(path)
            if path.resolve() in inputs:
                raise FileError(
                    f"{path} is one of the inputs, so it is not replaced. Choose another output folder."
                )
        ours = set(record.get("outputs", ()))
        for path in self.files.values():
            if not path.exists():
                continue
            if path.name not in ours and path.parent.resolve() == self.source.resolve().parent:
                raise FileError(
                    f"{path} was not written by CellTranspose and may hold hand labels. Move it, or choose another output folder."
                )
            if not overwrite and (path.name not in ours or record["job"] != self.job):
                raise FileError(
                    f"{path} already exists, from another job. Use --overwrite, or choose another output folder."
                )
        return [kind for kind, path in self.files.items() if overwrite or not path.exists()]

    def claim(self, kinds: Sequence[str], facts: dict[str, Any]) -> None:
        """Clear the way for ``kinds`` and write the record."""
        record = self.record()
        kept = record["outputs"] if record.get("job") == self.job else []
        for kind in kinds:
            remove(self.files[kind])
        names = sorted({*kept, *(path.name for path in self.files.values())})
        with replacing(self.record_path) as partial:
            partial.write_text(
                json.dumps(
                    {
                        "format": "record",
                        "version": RECORD_VERSION,
                        "job": self.job,
                        **facts,
                        "outputs": names,
                    },
                    indent=1,
                )
            )
