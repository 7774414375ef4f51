"""Running a model over many files, resumably."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import __version__
from ..core.calibration import Spacing
from ..core.channels import Channels
from ..core.errors import Cancelled, CellTransposeError
from ..core.intensity import GivenLimits
from ..core.progress import Cancel, Monitor, Progress, Total
from ..io.atomic import partials_in, remove
from ..io.folders import find_images
from ..io.reading import scenes_in
from ..io.scenes import Scene
from ..model import Model
from ..segmentation.workers import Workers, open_workers
from .names import Names
from .outputs import Outputs, check_exports
from .process import process, refresh_exports
from .records import read_records
from .summary import write_summary

StrPath = str | PathLike[str]


@dataclass(frozen=True)
class Report:
    """What became of one image."""

    source: Path
    labels: Path | None = None
    cells: int = 0
    cell_size: float | None = None
    volume_mode: str | None = None
    """How z was treated; None for a single plane."""
    skipped: bool = False
    """An earlier run had finished it."""
    error: str | None = None
    scene: str = ""
    """Its name within ``source``, if that holds several images."""


def segment_files(
    model: Model,
    paths: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    axes: str | None = None,
    spacing: Spacing | None = None,
    channels: Channels = None,
    limits: GivenLimits = None,
    cell_size: float | None = None,
    exports: Sequence[str] = (),
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
    cancel: Cancel | None = None,
    on_file: Callable[[Report], object] | None = None,
    **settings: Any,
) -> list[Report]:
    """Segment every image of some files and folders into ``out``, and report on each.

    A bad file is reported and the rest go on. Running the same job again finishes what is missing,
    and makes the exports again for each label file that was corrected since.

    Parameters
    ----------
    model : Model
    paths : path, or an iterable of them
        Files, and folders to search with their subfolders.
    out : path
        The folder for the results.
    exports : sequence of {"table", "rois", "geojson", "overlay"}
        What to write beside each label file.
    overwrite : bool
        Segment again, and replace the results of other jobs.
    scheduler : str, optional
        The address of a dask.distributed cluster to segment on.
    on_file : callable, optional
        Gets each report as it is ready.
    axes, spacing, channels, limits, cell_size, progress, cancel, **settings
        As for `Model.segment`.

    Returns
    -------
    list of Report
        With ``source``, ``scene``, ``labels``, ``cells``, ``skipped`` and ``error``.

    Examples
    --------
    >>> reports = segment_files(model, "plate1", "results", exports=["table"])
    """
    check_exports(exports)
    folder = Path(out).expanduser()
    given = [paths] if isinstance(paths, (str, PathLike)) else paths
    files = find_images((Path(path).expanduser() for path in given), folder)
    tuned = model.with_settings(cell_size, **settings)
    reading = {"axes": axes, "spacing": spacing, "channels": channels, "limits": limits}
    reading = {name: _plain(value) for name, value in reading.items()}
    job = {
        "model_sha256": model.digest,
        "software": __version__,
        "cell_size": tuned.cell_size,
        "cell_size_fixed": not tuned.info.size_from_shots,
        "settings": tuned.settings.model_dump(),
        **reading,
    }
    stop, total = threading.Event(), Total(progress)

    def stopped() -> bool:
        return stop.is_set() or (cancel is not None and cancel())

    reports: list[Report] = []
    running: deque[Future[Report]] = deque()

    def collect() -> None:
        reports.append(running.popleft().result())
        if on_file is not None:
            on_file(reports[-1])

    run = _Run(tuned, folder, files, job, reading, exports, overwrite)
    try:
        # While one image is in the network, its neighbours are being read or written.
        with (
            open_workers(tuned.predictor, scheduler, stopped) as workers,
            ThreadPoolExecutor(workers.slots) as pool,
        ):
            try:
                for task in run.tasks():
                    monitor = Monitor(total.share(task.share), stopped)
                    running.append(pool.submit(_perform, task, workers, monitor))
                    if len(running) > workers.slots:
                        collect()
                while running:
                    collect()
            finally:
                stop.set()
    finally:
        write_summary(folder)
    total.finish()
    return reports


def _plain(value: Any) -> Any:
    """A number, a name or a sequence of them, as a record can hold it."""
    if isinstance(value, (np.generic, np.ndarray)):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, (list, tuple, range)) else value


class _Task(NamedTuple):
    share: float
    """Of the whole job."""
    work: Callable[[Workers, Monitor], Report]


def _perform(task: _Task, workers: Workers, monitor: Monitor) -> Report:
    monitor.report(0.0)
    report = task.work(workers, monitor)
    monitor.report(1.0)
    return report


def _unreadable(file: Path, error: Exception, *_: object) -> Report:
    return Report(file, error=str(error))


@dataclass
class _Run:
    model: Model
    folder: Path
    files: list[Path]
    job: dict[str, Any]
    reading: dict[str, Any]
    exports: Sequence[str]
    overwrite: bool

    def __post_init__(self) -> None:
        # The folder is listed once, so that the time for each image does not grow with it.
        self._records = read_records(self.folder)
        self._partials = partials_in(self.folder)
        self._inputs = {file.resolve() for file in self.files}

    def tasks(self) -> Iterator[_Task]:
        names = Names(self.files, self._records)
        for file, found, covered in scenes_in(self.files, self.reading["axes"]):
            share = covered / len(self.files)
            if isinstance(found, CellTransposeError):
                yield _Task(share, partial(_unreadable, file, found))
                continue
            for scene in found:
                yield _Task(share / len(found), partial(self._report, scene, names.of(scene)))

    def _report(self, scene: Scene, name: str, workers: Workers, monitor: Monitor) -> Report:
        try:
            return self._segment(scene, name, workers, monitor)
        except Cancelled:
            raise
        except Exception as error:  # whatever is wrong with one image, the others go on
            text = str(error) if scene.title in str(error) else f"{scene.title}: {error}"
            return Report(scene.source, error=text, scene=scene.name)

    def _segment(self, scene: Scene, name: str, workers: Workers, monitor: Monitor) -> Report:
        outputs = Outputs.of(scene, self.folder, name, self.exports, self.job)
        with outputs.reserved(self._records.get(name, {})):
            for path in (*outputs.files.values(), outputs.record_path):
                for leftover in self._partials.get(path.name, ()):
                    remove(leftover)
            outputs.check(self.overwrite, self._inputs)
            if outputs.is_same_job():
                outputs.include_written()
            read = partial(scene.image, **self.reading)
            if self.overwrite or not outputs.files["labels"].exists():
                process(self.model, read(), outputs, workers, monitor)
                skipped = False
            else:
                skipped = not refresh_exports(read, outputs, monitor)
            record = outputs.record()
        return Report(
            scene.source,
            outputs.files["labels"],
            record["cells"],
            record["cell_size_px"],
            record["volume_mode"],
            skipped=skipped,
            scene=scene.name,
        )
