"""The files that describe a whole results folder: its summary, and its table of all cells."""

from __future__ import annotations

import csv
import warnings
from collections.abc import Iterator
from pathlib import Path

from ..io.atomic import locked, partials_in, remove, replacing
from ..io.tables import write_csv
from .outputs import ENDINGS, LABEL_ENDINGS
from .records import Record, input_of, read_records

NAME = "celltranspose_summary.csv"
TABLE = "celltranspose_table.csv"
_HEADER = ("image", "name", "cells", "cell_size_px", "volume_mode", "model_sha256", "scene")
_EVERY_HEADER = b"image,name,cells,cell_size_px,volume_mode,model_sha256"


def write_summary(folder: Path, with_table: bool = False) -> None:
    """Rebuild the summary, and any table, from the folder's records, so that they cover all runs."""
    if not folder.is_dir():
        return
    with locked(folder / NAME):
        partials = partials_in(folder)
        for partial in (*partials.get(NAME, ()), *partials.get(TABLE, ())):
            remove(partial)
        # Release 0.2.0 could give one image two names; its longer one is the later.
        latest = {
            input_of(record): (name, record)
            for name, record in sorted(read_records(folder).items(), key=lambda item: len(item[0]))
            if _is_finished(folder, record)
        }
        finished = sorted(latest.values())
        if _is_ours(folder / NAME, _EVERY_HEADER):
            if finished:
                write_csv(folder / NAME, _HEADER, [_row(*result) for result in finished])
            else:
                remove(folder / NAME)
        if (with_table or (folder / TABLE).exists()) and _is_ours(folder / TABLE, b"image,label"):
            tables = [
                folder / table
                for name, record in finished
                if (table := name + ENDINGS["table"]) in record["outputs"]
            ]
            _join_tables(folder / TABLE, list(filter(Path.exists, tables)))


def _is_ours(path: Path, header: bytes) -> bool:
    if not path.exists():
        return True
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(header)) == header:
                return True
    warnings.warn(
        f"{path} was not written by CellTranspose, so it is kept. Move it to get ours.",
        stacklevel=3,
    )
    return False


def _join_tables(path: Path, tables: list[Path]) -> None:
    """A column that an image lacks is left empty in its rows."""
    names = dict.fromkeys(["image", "label"])
    for table in tables:
        with table.open(newline="", encoding="utf-8") as file:
            names |= dict.fromkeys(next(csv.reader(file), ()))

    def rows() -> Iterator[dict[str, str]]:
        for table in tables:
            with table.open(newline="", encoding="utf-8") as file:
                yield from csv.DictReader(file)

    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(names))
        writer.writeheader()
        writer.writerows(rows())


def _is_finished(folder: Path, record: Record) -> bool:
    """The labels are written last."""
    labels = (name for name in record["outputs"] if name.endswith(LABEL_ENDINGS))
    return any((folder / name).exists() for name in labels)


def _row(name: str, record: Record) -> tuple[object, ...]:
    path, scene = input_of(record)
    found = record["cells"], record["cell_size_px"], record["volume_mode"]
    return Path(path).name, name, *found, record["job"]["model_sha256"], scene
