"""Finding a project's images again after they, or the project, have moved."""

from __future__ import annotations

import os
from collections import defaultdict
from itertools import takewhile
from pathlib import Path

from ..batch.records import digest
from ..core.progress import Monitor
from ..io.folders import find_images
from .catalogue import Catalogue
from .records import ImageRecord


def follow(catalogue: Catalogue, old_home: Path, home: Path) -> None:
    """Take the files that lie beside the project's new place as they lay beside its old one."""
    with catalogue.storage.db.transaction():
        for number, record in catalogue.records().items():
            if record.path is not None and Path(record.path).drive == old_home.drive:
                path = Path(os.path.normpath(home / os.path.relpath(record.path, old_home)))
                if _is_file_of(record, path):
                    catalogue.save(number, record.changed(path=str(path)))


def search(catalogue: Catalogue, folder: Path, monitor: Monitor) -> None:
    """Look for missing images in and below a folder, by their names and contents."""
    missing = {
        number: record
        for number, record in catalogue.records().items()
        if record.path is not None and catalogue.is_missing(number)
    }
    by_name = defaultdict(list)
    for path in find_images([folder]) if missing else ():
        by_name[path.name].append(path.resolve())
    for number, _ in monitor.each(list(missing)):
        record = missing[number]
        old = Path(record.path or "")
        nearest_first = sorted(by_name[old.name], key=lambda path: -_shared_ending(path, old))
        if found := next((path for path in nearest_first if _is_file_of(record, path)), None):
            catalogue.save(number, catalogue.record(number).changed(path=str(found)))


def _is_file_of(record: ImageRecord, path: Path) -> bool:
    """A zarr folder has no digest, so its pixels are compared when it is opened."""
    return path.exists() and (record.is_array or digest(path) == record.digest)


def _shared_ending(first: Path, second: Path) -> int:
    names = zip(reversed(first.parts), reversed(second.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], names)))
