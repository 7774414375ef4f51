"""Turning files and arrays into a project's images, and saying what their axes and spacing are."""

from __future__ import annotations

import hashlib
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..batch.records import digest
from ..core.axes import check_axes, guess_axes
from ..core.calibration import Calibration, Spacing
from ..core.channels import are_telling
from ..core.errors import CellTransposeError, InputError
from ..core.images import Image
from ..core.progress import Monitor
from ..io.atomic import replacing
from ..io.folders import find_images, stem
from ..io.reading import scenes_in
from ..io.scenes import Scene
from .catalogue import Catalogue, free_name, safe_name
from .images import ProjectImage
from .records import ARRAY, ImageRecord

LARGEST_COPY = 2**28
"""An array of more bytes than this is not copied into the project."""

OnProblem = Callable[[Path, CellTransposeError], object]


def add_files(
    catalogue: Catalogue, given: Any, axes: str | None, spacing: Spacing | None, monitor: Monitor
) -> list[ProjectImage]:
    """A bad file is an error if it was named, and a warning if it was found in a folder."""
    names = [given] if isinstance(given, (str, PathLike)) else list(given)
    if not all(isinstance(name, (str, PathLike)) for name in names):
        raise InputError("Add a path, a list of paths, or one array.")
    paths = [Path(name).expanduser() for name in names]

    def on_problem(file: Path, error: CellTransposeError) -> None:
        if file in paths:
            raise error
        warnings.warn(f"{error} It was not added.", stacklevel=5)

    return catalogue.add(file_records(paths, axes, spacing, on_problem, monitor))


def file_records(
    paths: Sequence[Path],
    axes: str | None,
    spacing: Spacing | None,
    on_problem: OnProblem,
    monitor: Monitor,
    may_guess: bool = False,
) -> list[ImageRecord]:
    """One for each image in some files and folders."""
    files, records, done = find_images(paths), [], 0
    for file, found, covered in scenes_in(files, axes):
        monitor.report(done / len(files))
        done += covered
        if isinstance(found, CellTransposeError):
            on_problem(file, found)
            continue
        for scene in found:
            guess = guess_axes(scene.shape) if may_guess and not scene.axes else None
            records.append(scene_record(scene, axes, spacing, assumed_axes=guess))
    uses = Counter(record.name for record in records)
    return [
        record.changed(name=f"{Path(record.path or '').parent.name}/{record.name}")
        if uses[record.name] > 1
        else record
        for record in records
    ]


def scene_record(
    scene: Scene,
    axes: str | None = None,
    spacing: Spacing | None = None,
    *,
    assumed_axes: str | None = None,
) -> ImageRecord:
    """``axes`` and ``spacing`` are recorded as the user's word, and ``assumed_axes`` are not."""
    try:
        checked = check_axes(axes or assumed_axes or scene.axes, scene.shape)
    except InputError as error:
        raise InputError(f"{scene.title}: {error}") from error
    given = {"axes": axes, "spacing": spacing}
    return ImageRecord(
        name=f"{scene.source.name} {scene.name}".strip(),
        path=str(scene.source.resolve()),
        scene=scene.name,
        digest=digest(scene.source),
        shape=scene.shape,
        axes=checked,
        calibration=scene.calibration.with_spacing(spacing),
        stated_axes=scene.axes,
        stated_calibration=scene.calibration,
        given=tuple(name for name, value in given.items() if value is not None),
    )


def add_array(
    catalogue: Catalogue, image: Image, name: str, listed: bool = True, unlike: bytes = b""
) -> ProjectImage:
    """Add an image that has no file. The project keeps a copy, unless it is lazy or very large.

    The same pixels are the same image, unless they are added with another ``unlike``.
    """
    data = image.data
    is_copied = isinstance(data, np.ndarray) and data.nbytes <= LARGEST_COPY
    contents = hashlib.sha256(repr((data.shape, data.dtype.str)).encode() + unlike)
    if is_copied:
        contents.update(np.ascontiguousarray(data).data)
    else:
        contents.update(repr((name, image.with_all_channels().fingerprint)).encode())
    key = contents.hexdigest()[:16]
    name = free_name(name, {record.name for record in catalogue.records().values()})
    folder = catalogue.storage.folder / "images" / key
    path = next(folder.glob(f"[!.]*{ARRAY}"), folder / (safe_name(name) + ARRAY))
    if is_copied and not path.exists():
        with replacing(path) as partial, partial.open("wb") as file:
            np.save(file, data, allow_pickle=False)
    record = ImageRecord(
        name=name,
        path=str(path) if is_copied else None,
        digest=key,
        shape=data.shape,
        axes=image.axes,
        calibration=image.calibration,
        stated_axes=None,
        stated_calibration=image.calibration,
        channel_names=image.channel_names,
    )
    with catalogue.storage.db.transaction():
        (added,) = catalogue.add([record], listed)
        if not is_copied:
            catalogue.attached[added.id] = data
    return added


def describe(
    image: ProjectImage, axes: str | None = None, calibration: Calibration | None = None
) -> None:
    """Take the user's word for an image's axes or calibration."""
    with image.catalogue.storage.db.transaction():
        if axes is not None:
            _set_axes(image, check_axes(axes, image.shape))
        record = image.record
        said = {"axes": axes, "spacing": calibration}
        given = tuple(name for name in said if said[name] is not None or name in record.given)
        changed = record.changed(calibration=calibration or record.calibration, given=given)
        image.catalogue.save(image.id, changed)


def describe_alike(model: ProjectImage, others: Iterable[ProjectImage]) -> int:
    """Pass what the user said of one image on to others whose files say the same as its file.

    What they said of those themselves stands. Returns how many changed.
    """
    said, count = model.record, 0
    with model.catalogue.storage.db.transaction():
        for image in others:
            record = image.record
            if (record.stated_axes, len(record.shape)) != (said.stated_axes, len(said.shape)):
                continue
            wanted = set(said.given) - set(record.given)
            if "axes" in wanted and not image.catalogue.has_users_work(image.id):
                _set_axes(image, said.axes)
            is_alike = record.stated_calibration.spacing == said.stated_calibration.spacing
            if "spacing" in wanted and is_alike:
                spacing, unit = said.calibration.spacing, said.calibration.unit
                calibration = record.calibration.with_spacing(spacing, unit)
                image.catalogue.save(image.id, image.record.changed(calibration=calibration))
            count += image.record != record
    return count


def channel_shown(layer: ProjectImage, images: Iterable[ProjectImage]) -> int | str | None:
    """The channel that an array was split off as, from an image whose name it carries."""
    pixels = layer.open()
    for image in images:
        if "C" in image.axes and image.path and stem(image.path) in layer.name:
            whole = image.open()
            for number in range(whole.channel_count):
                if Image.of(whole, channels=number).fingerprint == pixels.fingerprint:
                    names = whole.channel_names
                    return names[number] if are_telling(names) else number
    return None


def _set_axes(image: ProjectImage, axes: str) -> None:
    if axes != image.axes:
        image.catalogue.reshape(image.id, image.record.changed(axes=axes, companions=()))
