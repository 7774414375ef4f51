"""One image's result files, and deciding what may be written."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import Timeout

from ..core.errors import FileError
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


@dataclass
class Outputs:
    """One image's files, and the record that says which job they came from.

    The record is written before any output, the labels last, and every write is atomic. So under
    a matching record, a file that exists is finished, and one that is missing is still to do.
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
            f"Another run is writing {self.files['labels']}. Run this again when it has finished."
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

    def missing(self, overwrite: bool, inputs: set[Path]) -> list[str]:
        """The kinds of output to write. Raises if a file that must be kept is in the way."""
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
        if record.get("job") != self.job and not overwrite and (kept := self._written(record)):
            raise FileError(
                f"{kept[0]} already exists, from another job. Use --overwrite, or choose another output folder."
            )
        return [kind for kind, path in self.files.items() if overwrite or not path.exists()]

    def claim(self, kinds: Sequence[str], facts: dict[str, Any]) -> None:
        """Clear the way for ``kinds`` and write the record. Another job's results all go."""
        record = self.record()
        is_same_job = record.get("job") == self.job
        kept = record["outputs"] if is_same_job else []
        for path in [self.files[kind] for kind in kinds] if is_same_job else self._written(record):
            remove(path)
        names = sorted({*kept, *(path.name for path in self.files.values())})
        about = {"job": self.job, "input_digest": digest(self.scene.source), **facts}
        write_record(self.record_path, about | {"outputs": names})

    def _written(self, record: Record) -> list[Path]:
        """The files of a record that are there."""
        name = self.record_path.name.removesuffix(ENDING)
        endings = *LABEL_ENDINGS, *ENDINGS.values()
        paths = (self.record_path.with_name(name + ending) for ending in endings)
        return [path for path in paths if path.name in record.get("outputs", ()) and path.exists()]
