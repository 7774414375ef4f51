"""One image's result files, and deciding what may be written."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import Timeout

from ..core.errors import FileError, InputError
from ..io.atomic import locked, remove
from ..io.scenes import Scene
from .records import (
    ENDING,
    Record,
    check_version,
    digest,
    input_of,
    read_record,
    signature,
    write_record,
)

_TIFF_LABELS = "_labels.tif"
_ZARR_LABELS = "_labels.zarr"
LABEL_ENDINGS = (_TIFF_LABELS, _ZARR_LABELS)
ENDINGS = {
    "table": "_cells.csv",
    "rois": "_rois.zip",
    "geojson": "_cells.geojson",
    "overlay": "_overlay.png",
}


def check_exports(exports: Sequence[str]) -> None:
    if unknown := set(exports) - set(ENDINGS):
        raise InputError(f"Unknown export {unknown.pop()!r}. Choose from {', '.join(ENDINGS)}.")


def written_files(folder: Path, name: str, record: Record) -> dict[str, Path]:
    """The files of a record that are there, by kind."""
    endings = [("labels", ending) for ending in LABEL_ENDINGS] + list(ENDINGS.items())
    paths = ((kind, folder / (name + ending)) for kind, ending in endings)
    listed = record.get("outputs", ())
    return {kind: path for kind, path in paths if path.name in listed and path.exists()}


@dataclass
class Outputs:
    """One image's files, and the record that says which job they came from.

    The record is written before any output, the labels last, and every write is atomic. So under
    a matching record, a file that exists is finished, and one that is missing is still to do. The
    record has a digest of the labels, which tells when they were changed after the exports.
    """

    scene: Scene
    files: dict[str, Path]
    record_path: Path
    job: dict[str, Any]

    @classmethod
    def of(
        cls, scene: Scene, folder: Path, name: str, exports: Sequence[str], job: dict[str, Any]
    ) -> Outputs:
        endings = {"labels": _ZARR_LABELS if scene.source.is_dir() else _TIFF_LABELS}
        endings |= {kind: ENDINGS[kind] for kind in exports}
        return cls(
            scene,
            {kind: folder / (name + ending) for kind, ending in endings.items()},
            folder / (name + ENDING),
            json.loads(json.dumps({"input": signature(scene), **job})),
        )

    def record(self) -> Record:
        return read_record(self.record_path)

    @contextmanager
    def reserved(self, earlier: Record) -> Iterator[None]:
        """Keep other runs away from these files. ``earlier`` was their record when this run began."""
        busy = FileError(
            f"Another run is writing {self.files['labels']}, or has just done so. Run this again when it has finished."
        )
        try:
            with locked(self.record_path, wait=False):
                record = self.record()
                owners = [input_of({"job": self.job}), *([input_of(earlier)] if earlier else [])]
                if record and input_of(record) not in owners:
                    raise busy
                yield
        except Timeout as error:
            raise busy from error

    def check(self, overwrite: bool, inputs: set[Path]) -> None:
        """Raise if a file that must be kept is in the way."""
        record = self.record()
        check_version(self.record_path, record)
        ours = {self.record_path.name, *record["outputs"]} if record else set()
        for path in filter(os.path.lexists, [*self.files.values(), self.record_path]):
            if path.resolve() in inputs:
                raise FileError(
                    f"{path} is one of the inputs, so it is not replaced. Choose another output folder."
                )
            if path.name not in ours:
                raise FileError(
                    f"{path} was not written by CellTranspose and may hold hand labels or notes. Move it, or choose another output folder."
                )
        if not self.is_same_job() and not overwrite and (kept := self.written()):
            raise FileError(
                f"{next(iter(kept.values()))} already exists, from another job. Use --overwrite, or choose another output folder."
            )

    def is_same_job(self) -> bool:
        return bool(self.record().get("job") == self.job)

    def written(self) -> dict[str, Path]:
        name = self.record_path.name.removesuffix(ENDING)
        return written_files(self.record_path.parent, name, self.record())

    def include_written(self) -> None:
        """Also ask for the exports that are there, so that they are made again and not lost."""
        self.files = self.written() | self.files

    def claim(self, outdated: Iterable[Path], facts: dict[str, Any]) -> None:
        """Remove what is ``outdated``, and write the record of what is there or is to come."""
        for path in outdated:
            remove(path)
        names = sorted({path.name for path in [*self.written().values(), *self.files.values()]})
        about = {"job": self.job, "input_digest": digest(self.scene.source), "outputs": names}
        write_record(self.record_path, facts | about)
