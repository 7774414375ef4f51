"""Running a model over many files, resumably."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import __version__
from ..core.calibration import Spacing
from ..core.channels import Channels
from ..core.errors import Cancelled, CellTransposeError, InputError
from ..core.intensity import GivenLimits
from ..core.progress import Cancel, Monitor, Progress, Total
from ..io.atomic import partials_in, remove
from ..io.folders import find_images
from ..io.reading import as_frames, open_set
from ..io.scenes import Scene
from ..model import Model
from .names import Names
from .outputs import ENDINGS, Outputs
from .process import process
from .records import read_records
from .summary import write_summary
from .workers import Workers, open_workers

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

    ``exports`` are any of table, rois, geojson and overlay. A bad file is reported and the rest
    go on. Running the same job again finishes what is missing.
    """
    if unknown := set(exports) - set(ENDINGS):
        raise InputError(f"Unknown export {unknown.pop()!r}. Choose from {', '.join(ENDINGS)}.")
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
        "settings": asdict(tuned.settings),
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
            open_workers(tuned, scheduler, stopped) as workers,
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
        """Each image once, though several files may hold parts of it."""
        names = Names(self.files, self._records)
        waiting = set(self._inputs)
        for file in self.files:
            if file.resolve() not in waiting:
                continue
            try:
                found = open_set(file)
            except CellTransposeError as error:
                yield _Task(1 / len(self.files), partial(_unreadable, file, error))
                continue
            parts = [waiting.intersection(map(Path.resolve, (s.source, *s.files))) for s in found]
            scenes = [scene for scene, asked in zip(found, parts, strict=True) if asked]
            scenes = as_frames(scenes, self.reading["axes"])
            covered = set().union(*parts)
            waiting -= covered
            for scene in scenes:
                share = len(covered) / len(self.files) / len(scenes)
                yield _Task(share, partial(self._report, scene, names.of(scene)))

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
            if kinds := outputs.missing(self.overwrite, self._inputs):
                process(self.model, scene.image(**self.reading), outputs, kinds, workers, monitor)
            record = outputs.record()
        return Report(
            scene.source,
            outputs.files["labels"],
            record["cells"],
            record["cell_size_px"],
            record["volume_mode"],
            skipped=not kinds,
            scene=scene.name,
        )
