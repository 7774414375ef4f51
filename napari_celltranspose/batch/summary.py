"""One row for each image whose results in a folder are finished."""

from __future__ import annotations

import warnings
from pathlib import Path

from ..io.atomic import locked, partials_in, remove
from ..io.tables import write_csv
from .outputs import LABEL_ENDINGS
from .records import Record, input_of, read_records

NAME = "celltranspose_summary.csv"
_HEADER = ("image", "name", "cells", "cell_size_px", "volume_mode", "model_sha256", "scene")
_EVERY_HEADER = b"image,name,cells,cell_size_px,volume_mode,model_sha256"


def write_summary(folder: Path) -> None:
    """Rebuild the summary from the folder's records, so that it covers other runs too."""
    path = folder / NAME
    if not folder.is_dir():
        return
    with locked(path):
        if path.exists() and not (path.is_file() and path.read_bytes().startswith(_EVERY_HEADER)):
            warnings.warn(
                f"{path} was not written by CellTranspose, so it is kept. Move it to get a summary.",
                stacklevel=2,
            )
            return
        for partial in partials_in(folder).get(NAME, ()):
            remove(partial)
        # Release 0.2.0 could give one image two names; its longer one is the later.
        finished = {
            input_of(record): (name, record)
            for name, record in sorted(read_records(folder).items(), key=lambda item: len(item[0]))
            if _is_finished(folder, record)
        }
        if rows := [_row(name, record) for name, record in sorted(finished.values())]:
            write_csv(path, _HEADER, rows)
        else:
            remove(path)


def _is_finished(folder: Path, record: Record) -> bool:
    """The labels are written last."""
    labels = (name for name in record["outputs"] if name.endswith(LABEL_ENDINGS))
    return any((folder / name).exists() for name in labels)


def _row(name: str, record: Record) -> tuple[object, ...]:
    path, scene = input_of(record)
    found = record["cells"], record["cell_size_px"], record["volume_mode"]
    return Path(path).name, name, *found, record["job"]["model_sha256"], scene
