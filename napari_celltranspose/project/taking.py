"""Taking in a whole folder of masks: a batch's results, or images with their labels."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..batch.outputs import written_files
from ..batch.records import Record, contents_digest, digest, input_of, read_records
from ..core.errors import FileError, InputError
from ..core.progress import SILENT, Monitor
from ..io.label_files import open_labels
from ..io.pairs import find_pairs
from .adding import describe, scene_record
from .catalogue import scene_named
from .images import ProjectImage
from .problems import Problems
from .records import ARRAY, ImageRecord

if TYPE_CHECKING:
    from .objects import Objects


class _Result(NamedTuple):
    image: Path
    scene: str
    labels: Path
    record: Record


def take_folder(objects: Objects, folder: Path, monitor: Monitor) -> list[ProjectImage]:
    results = _batch_results(folder) or [_Result(i, "", j, {}) for i, j in find_pairs(folder)]
    known = defaultdict(list)
    for record in objects.catalogue.records().values():
        if record.path is not None:
            known[Path(record.path).name].append(record)
    problems = Problems("taken in")
    described = []
    for result, _ in monitor.part(0, 0.1).each(results):
        with problems.noting(result.labels.name):
            described.append((result, _image_record(result, known, folder)))
    images = objects.catalogue.add(record for _, record in described)
    taken = []
    pairs = list(zip(images, (result for result, _ in described), strict=True))
    for (image, result), _ in monitor.part(0.1, 1).each(pairs):
        with problems.noting(image.name):
            _take(objects, image, result)
            taken.append(image)
    problems.raise_any()
    return taken


def _batch_results(folder: Path) -> list[_Result]:
    results = []
    for name, record in read_records(folder).items():
        if labels := written_files(folder, name, record).get("labels"):
            path, scene = input_of(record)
            results.append(_Result(Path(path), scene, labels, record))
    return results


def _image_record(
    result: _Result, known: dict[str, list[ImageRecord]], folder: Path
) -> ImageRecord:
    """The input where it was; or else the same file in the project, or beside its results."""
    wanted, name = result.record.get("input_digest"), result.image.name
    # A record of version 1 has no digest, so only a name that no other image has will do.
    added = known[name] if wanted or len(known[name]) == 1 else []
    if result.image.suffix == ARRAY and added:
        return added[0]
    beside = [folder / name, folder.parent / result.image.parent.name / name]
    for path in [result.image, *(Path(record.path or "") for record in added), *beside]:
        if path.suffix != ARRAY and path.exists() and wanted in (None, digest(path)):
            said = result.record.get("job", {})
            scene = scene_named(path, result.scene, said.get("axes"))
            return scene_record(scene, said.get("axes") or result.record.get("axes"))
    raise FileError(
        f"{result.labels.name} was made from {result.image}, which has moved or changed. Add that image to the project first."
    )


def _describe_as_segmented(image: ProjectImage, job: Record) -> None:
    """The batch's axes and spacing count, unless the user has given others in the project."""
    given = image.record.given
    if job.get("axes") and "axes" not in given:
        describe(image, axes=job["axes"])
    if job.get("spacing") and "spacing" not in given:
        describe(image, calibration=image.record.stated_calibration.with_spacing(job["spacing"]))


def _take(objects: Objects, image: ProjectImage, result: _Result) -> None:
    masks, contents = objects.masks(image), contents_digest(result.labels)
    if masks.record.file_digest == contents:
        return
    if masks.summary.has_corrections or masks.record.accepted:
        raise InputError(
            f"{image.name} has your corrections, so {result.labels.name} was not taken in. Take that file in on its own to replace them."
        )
    _describe_as_segmented(image, result.record.get("job", {}))
    masks.take_in(open_labels(result.labels, masks.geometry), contents, SILENT)
    if contents == result.record.get("labels_digest") and not result.record["corrected"]:
        # They are a model's word alone, so a better model may replace them.
        masks.storage.put(masks.pair.key("masks"), masks.record.changed(kept=False))
