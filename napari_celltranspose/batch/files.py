"""Running a model over many files, resumably."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..core.errors import Cancelled, InputError
from ..core.images import Image
from ..core.progress import Cancel, Monitor, Progress
from ..io.atomic import replacing, scratch
from ..io.folders import find_images
from ..io.reading import read_image
from ..io.tables import write_csv
from ..io.tiff import write_labels_tiff
from ..model import Model
from .blocks import needs_blocks, segment_into
from .outputs import ENDINGS, Outputs, output_names
from .store import LabelStore
from .summary import write_summary
from .workers import Workers, open_workers

StrPath = str | PathLike[str]


@dataclass(frozen=True)
class Report:
    """What became of one input."""

    source: Path
    labels: Path | None = None
    cells: int = 0
    cell_size: float | None = None
    volume_mode: str | None = None
    """How z was treated; None for a single plane."""
    skipped: bool = False
    """An earlier run had finished it."""
    error: str | None = None


def segment_files(
    model: Model,
    paths: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    channels: Sequence[int] | None = None,
    cell_size: float | None = None,
    exports: Sequence[str] = (),
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
    cancel: Cancel | None = None,
    on_file: Callable[[Report], object] | None = None,
    **settings: Any,
) -> list[Report]:
    """Segment files and folders into ``out``. A bad file is reported and the rest go on.

    ``exports`` are any of table, rois, geojson and overlay. Running the same job again finishes
    what is missing.
    """
    if unknown := set(exports) - set(ENDINGS):
        raise InputError(f"Unknown export {unknown.pop()!r}. Choose from {', '.join(ENDINGS)}.")
    files = find_images(map(Path, [paths] if isinstance(paths, (str, PathLike)) else paths))
    tuned, folder = model.with_settings(cell_size, **settings), Path(out)
    lists = {"spacing": spacing, "channels": channels}
    reading: dict[str, Any] = {"axes": axes} | {
        name: None if value is None else np.ravel(value).tolist() for name, value in lists.items()
    }
    job = {
        "model_sha256": model.digest,
        "software": __version__,
        "cell_size": tuned.cell_size,
        "settings": asdict(tuned.settings),
        **reading,
    }
    inputs, stop = {file.resolve() for file in files}, threading.Event()
    shares: dict[Path, float] = {}

    def stopped() -> bool:
        return stop.is_set() or (cancel is not None and cancel())

    def advance(file: Path, done: float) -> None:
        shares[file] = done
        if progress is not None:
            progress(sum(list(shares.values())) / len(files))

    def run(workers: Workers, file: Path, name: str) -> Report:
        monitor = Monitor(partial(advance, file), stopped)
        try:
            monitor.report(0.0)
            outputs = Outputs.of(file, folder, name, exports, job)
            if kinds := outputs.missing(overwrite, inputs):
                _process(tuned, read_image(file, **reading), outputs, kinds, workers, monitor)
            record = outputs.record()
            return Report(
                file,
                outputs.files["labels"],
                record["cells"],
                record["cell_size_px"],
                record["volume_mode"],
                not kinds,
            )
        except Cancelled:
            raise
        except Exception as error:  # whatever is wrong with one file, the others go on
            return Report(file, error=str(error) if str(file) in str(error) else f"{file}: {error}")
        finally:
            advance(file, 1.0)

    reports = []
    # While one file is in the network, its neighbours are being read or written.
    with (
        open_workers(tuned, scheduler, stopped) as workers,
        ThreadPoolExecutor(workers.slots) as pool,
    ):
        try:
            for report in pool.map(partial(run, workers), files, output_names(files)):
                reports.append(report)
                if on_file is not None:
                    on_file(report)
        finally:
            stop.set()
    write_summary(folder)
    return reports


def _process(
    model: Model, raw: Image, outputs: Outputs, kinds: list[str], workers: Workers, monitor: Monitor
) -> None:
    image = model.view(raw)
    plan, target = model.plan(image, monitor=monitor.part(0, 0)), outputs.files["labels"]
    with ExitStack() as stack:
        if outputs.source.is_dir() or needs_blocks(image, plan):
            from ..io import zarrs

            temporary = stack.enter_context(scratch(target))
            data = zarrs.create_labels(temporary, image, raw.ome)
        else:
            data = np.zeros(image.label_shape, np.int32)
        store = LabelStore(data, image)
        largest, cells = segment_into(store, image, plan, workers, monitor.part(0, 0.9))
        outputs.claim(
            kinds,
            {
                "cells": cells,
                "cell_size_px": plan.cell_size,
                "volume_mode": plan.mode if image.shape[0] > 1 else None,
                "axes": image.axes,
                "spacing": image.spacing,
                "unit": image.unit,
            },
        )
        for kind, _ in monitor.part(0.9, 1).each([kind for kind in kinds if kind != "labels"]):
            _export(kind, outputs, raw, store, monitor.part(0.9, 0.9))
        if "labels" in kinds and outputs.source.is_dir():
            if raw.ome is not None:
                zarrs.finish_ome(temporary, image, raw.ome)
            with replacing(target) as final:
                temporary.rename(final)
        elif "labels" in kinds:
            write_labels_tiff(target, store.view, largest)


def _export(kind: str, outputs: Outputs, image: Image, store: LabelStore, monitor: Monitor) -> None:
    from .measure import measure
    from .outlines import write_geojson, write_rois
    from .overlay import write_overlay

    path = outputs.files[kind]
    if kind == "table":
        table = measure(image.with_all_channels(), store.view.data, cancel=monitor.cancel)
        write_csv(
            path,
            [*table, "image"],
            ((*row, outputs.source.name) for row in zip(*table.values(), strict=True)),
        )
    elif kind == "rois":
        write_rois(path, store, image.sizes["C"])
    elif kind == "geojson":
        write_geojson(path, store)
    else:
        write_overlay(path, image, store)
