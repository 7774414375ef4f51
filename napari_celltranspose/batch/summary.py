"""One row for each image that has results in a folder."""

from __future__ import annotations

from pathlib import Path

from ..io.atomic import remove_partials
from ..io.tables import write_csv
from .outputs import read_record

NAME = "celltranspose_summary.csv"
_HEADER = ("image", "name", "cells", "cell_size_px", "volume_mode", "model_sha256")


def write_summary(folder: Path) -> None:
    """Rebuild the summary from the folder's records, so that it covers earlier runs too."""
    rows = [
        (
            Path(record["job"]["input"]["path"]).name,
            path.name.removesuffix("_record.json"),
            record["cells"],
            record["cell_size_px"],
            record["volume_mode"],
            record["job"]["model_sha256"],
        )
        for path in sorted(folder.glob("[!.]*_record.json"))
        if (record := read_record(path))
    ]
    if rows:
        remove_partials(folder / NAME)
        write_csv(folder / NAME, _HEADER, rows)
