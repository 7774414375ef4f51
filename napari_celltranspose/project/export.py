"""Writing a project's masks as the files that a batch writes."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path

from .. import __version__
from ..batch.exports import Labelled, image_facts, publish
from ..batch.names import Names
from ..batch.outputs import Outputs, check_exports, written_files
from ..batch.records import ENDING, Record, contents_digest, read_records
from ..batch.summary import write_summary
from ..core.errors import FileError, InputError
from ..core.label_store import LabelStore
from ..core.progress import Monitor
from ..io.atomic import remove
from .catalogue import safe_name
from .labels import Labels
from .masks import Masks
from .objects import Objects
from .problems import Problems
from .tables import measured

_HELD_IN_MEMORY = 2**25  # pixels


def export_all(
    kinds: Sequence[Objects], out: Path, exports: Sequence[str], overwrite: bool, monitor: Monitor
) -> list[Path]:
    """Export each kind of object that has masks. Returns the label files."""
    check_exports(exports)
    kinds = [kind for kind in kinds if kind.storage.db.scan(f"summary/{kind.id}/")]
    if not kinds:
        raise InputError("There are no masks to export. Segment first.")
    problems = Problems("exported")
    written = []
    for (kind, place), part in monitor.each(_places_in(out, kinds)):
        written += Export(kind, place, exports, overwrite).run(problems, part)
    problems.raise_any()
    return written


def _places_in(out: Path, kinds: Sequence[Objects]) -> list[tuple[Objects, Path]]:
    """Each kind stays where it was exported before. Else the first takes ``out``, and others a subfolder."""
    earlier = {}
    for folder in [*filter(Path.is_dir, out.glob("*")), out] if len(kinds) > 1 else []:
        jobs = [record["job"] for record in read_records(folder).values()]
        for kind in kinds:
            if any(_owner(kind).items() <= job.items() for job in jobs):
                earlier[kind] = folder
    if out not in earlier.values():
        earlier.setdefault(kinds[0], out)
    return [(kind, earlier.get(kind, out / safe_name(kind.name))) for kind in kinds]


def _owner(objects: Objects) -> dict[str, object]:
    return {"project": objects.catalogue.project_id, "objects": objects.id}


def _source(masks: Masks) -> list[object]:
    record = masks.image.record
    return [masks.image.id, record.path, record.scene]


class Export:
    """One kind of object's results in one folder."""

    def __init__(
        self, objects: Objects, folder: Path, exports: Sequence[str], overwrite: bool
    ) -> None:
        self._objects = objects
        self._folder = folder
        self._exports = exports
        self._overwrite = overwrite
        self._owner = _owner(objects)
        self._records = read_records(folder)
        paths = (record.path for record in objects.catalogue.records().values())
        self._inputs = {Path(path) for path in paths if path is not None}

    def run(self, problems: Problems, monitor: Monitor) -> list[Path]:
        """Returns the label files."""
        every = (Masks(self._objects, image) for image in self._objects.catalogue.listed())
        present = [masks for masks in every if masks.exist]
        written = []
        try:
            self._remove_others({tuple(_source(masks)) for masks in present})
            names = Names([masks.image.path or Path() for masks in present], self._records)
            for masks, part in monitor.each(present):
                with problems.noting(masks.image.name):
                    written.append(self._write(masks, names, part))
        finally:
            write_summary(self._folder, with_table="table" in self._exports)
        if partial := [m.image.name for m in present if m.record.origin == "part"]:
            warnings.warn(
                f"Only a part of {partial[0]} is segmented, so its results are incomplete."
                + f" So it is with {len(partial) - 1} more." * (len(partial) > 1),
                stacklevel=3,
            )
        return written

    def _write(self, masks: Masks, names: Names, monitor: Monitor) -> Path:
        image, scene = masks.image.open(), masks.image.scene()
        with masks.storage.db.lock:
            sheet, record, summary = masks.sheet, masks.record, masks.summary
        job = {
            **self._owner,
            "image": _source(masks),
            "revision": summary.revision,
            "about": masks.image.record.model_dump(include={"calibration", "title", "companions"}),
            "model_sha256": record.model_sha256,
            "software": __version__,
        }
        name = names.of(scene)
        outputs = Outputs.of(scene, self._folder, name, self._exports, job)
        with outputs.reserved(self._records.get(name, {})):
            outputs.check(overwrite=True, inputs=self._inputs)
            is_current = self._check_replaceable(outputs, record.file_digest)
            outputs.include_written()
            missing = [kind for kind, path in outputs.files.items() if not path.exists()]
            if is_current and not missing:
                return outputs.files["labels"]
            labels = Labels(sheet, image.label_axes)
            store = LabelStore(labels if labels.size > _HELD_IN_MEMORY else labels[:], image)
            waiting = Monitor(cancel=monitor.cancel)
            labelled = Labelled(image, store, lambda: measured(masks.image, sheet, waiting).table)
            facts = {
                "cells": summary.cells,
                "cell_size_px": record.cell_size,
                "volume_mode": record.volume_mode,
                **image_facts(image),
                "channels_used": record.channels,
                "corrected": summary.has_corrections or record.is_locked,
            }
            publish(labelled, sheet.largest_id, outputs, facts, monitor)
        return outputs.files["labels"]

    def _check_replaceable(self, outputs: Outputs, loaded: str | None) -> bool:
        """Raise if the label file holds what the project does not. True if it is up to date."""
        path, record = outputs.written().get("labels"), outputs.record()
        if path is None:
            return False
        digest = contents_digest(path)
        is_as_written = self._is_ours(record) and digest == record.get("labels_digest")
        if not (self._overwrite or is_as_written or digest == loaded):
            cause = (
                "was changed since it was exported"
                if self._is_ours(record)
                else "is from another job"
            )
            raise FileError(
                f"{path} {cause}, and may hold corrections. Take it in as masks, choose another folder, or use overwrite=True (--overwrite)."
            )
        return is_as_written and outputs.is_same_job()

    def _is_ours(self, record: Record) -> bool:
        return self._owner.items() <= record["job"].items()

    def _remove_others(self, exported: set[tuple[object, ...]]) -> None:
        """Take back what was exported earlier for images that are now removed, elsewhere, or without masks."""
        for name, record in list(self._records.items()):
            if not self._is_ours(record) or tuple(record["job"]["image"]) in exported:
                continue
            files = written_files(self._folder, name, record)
            if "labels" not in files or contents_digest(files["labels"]) == record["labels_digest"]:
                for path in (*files.values(), self._folder / (name + ENDING)):
                    remove(path)
                del self._records[name]
