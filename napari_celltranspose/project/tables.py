"""The table of an image's masks, and keeping it up to date without measuring everything again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..analysis.measure import measure, measure_groups
from ..core.images import Image
from ..core.label_store import Group
from ..core.labels import compact
from ..core.progress import Monitor
from ..core.regions import Region
from ..io.tables import Table
from .images import ProjectImage
from .labels import Labels
from .records import ImageRecord
from .sheet import Sheet


@dataclass(frozen=True, eq=False)
class Measured:
    """A table, with what it describes."""

    image: ProjectImage
    about: ImageRecord
    sheet: Sheet
    table: Table


def measured(
    image: ProjectImage, sheet: Sheet, monitor: Monitor, earlier: Measured | None = None
) -> Measured:
    """Measure every channel. Cells that have not changed since an ``earlier`` table keep their rows."""
    pixels = image.for_measuring()
    about = image.record
    changes = None
    if earlier is not None and (earlier.image, earlier.about) == (image, about):
        changes = sheet.changes_since(earlier.sheet)
    if earlier is None or changes is None:
        columns = measure(pixels, Labels(sheet, pixels.label_axes), progress=monitor.report)
    else:
        columns = _updated(pixels, sheet, earlier, changes, monitor)
    names = np.full(len(columns["label"]), about.name, object)
    return Measured(image, about, sheet, {"image": names, **columns, **_standing(sheet, columns)})


def _updated(
    pixels: Image,
    sheet: Sheet,
    earlier: Measured,
    changes: list[tuple[int, Region]],
    monitor: Monitor,
) -> Table:
    changed: dict[int, set[int]] = {}
    for t, region in changes:
        now, then = sheet.read(t, region), earlier.sheet.read(t, region)
        differs = now != then
        changed.setdefault(t, set()).update(np.union1d(now[differs], then[differs]).tolist())

    def groups() -> Iterator[Group]:
        for t, ids in changed.items():
            for region, labels in sheet.read_cells(t, ids):
                numbered, present = compact(labels)
                yield Group(t, region, numbered, present.tolist())

    old, new = earlier.table, measure_groups(pixels, groups(), monitor)
    stays = np.ones(len(old["label"]), bool)
    for t, ids in changed.items():
        stays &= (_frames(old) != t) | ~np.isin(old["label"], list(ids))
    columns = {name: np.concatenate([old[name][stays], new[name]]) for name in new}
    order = np.lexsort((columns["label"], _frames(columns)))
    return {name: column[order] for name, column in columns.items()}


def _standing(sheet: Sheet, columns: Table) -> Table:
    """A checked cell has a confidence of 1, and a loaded one has none."""
    frames, ids = _frames(columns), columns["label"]
    confidence = np.full(len(ids), np.nan)
    corrected = np.zeros(len(ids), bool)
    for t in np.unique(frames).tolist():
        rows = slice(*np.searchsorted(frames, [t, t + 1]))
        corrected[rows] = np.isin(ids[rows], list(sheet.frame(t).cells))
        if sheet.found is not None:
            cells = sheet.found.frame(t)
            _, here, there = np.intersect1d(
                ids[rows], sheet.found.ids[cells.number], return_indices=True
            )
            confidence[rows][here] = cells.confidence[there]
    confidence[corrected] = 1.0
    return {"confidence": confidence, "corrected": corrected}


def _frames(columns: Table) -> np.ndarray:
    return columns.get("t", np.zeros(len(columns["label"]), np.int64))


def joined(tables: Sequence[Table]) -> Table:
    """The rows of several tables. A column that one lacks is NaN in its rows."""
    empty = {
        "image": np.zeros(0, object),
        "label": np.zeros(0, np.int64),
        "confidence": np.zeros(0),
        "corrected": np.zeros(0, bool),
    }
    tables = tables or [empty]
    names = dict.fromkeys(name for table in tables for name in table)
    return {
        name: np.concatenate([t.get(name, np.full(len(t["label"]), np.nan)) for t in tables])
        for name in names
    }
