"""The one place that starts workers. They never touch Qt, and a cancelled job's reply is dropped."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Any

from qtpy.QtCore import QObject, QThreadPool, Signal
from superqt.utils import FunctionWorker

from ..core.errors import Cancelled
from ..core.progress import Monitor


class Lane(Enum):
    """Each lane runs its jobs in order, beside the other lanes."""

    LONG = auto()
    """What has a progress bar."""
    CLICK = auto()
    """The answers to gestures."""
    LIVE = auto()
    """Learning from corrections, which nobody waits for. A long job cancels it."""
    CANVAS = auto()
    TABLE = auto()
    GALLERY = auto()


class Job:
    def __init__(self, lane: Lane, title: str, work: Callable[[Monitor], Any]) -> None:
        self.lane = lane
        self.title = title
        self.fraction = 0.0
        self.warnings: list[Warning] = []
        self.stop = threading.Event()
        monitor = Monitor(partial(setattr, self, "fraction"), self.stop.is_set)
        self.worker = FunctionWorker(_run, work, monitor)
        self.worker.setAutoDelete(False)


def _run(work: Callable[[Monitor], Any], monitor: Monitor) -> Any:
    monitor.report(0.0)
    return work(monitor)


class Jobs(QObject):
    changed = Signal()
    """A job that the user waits for began or ended."""
    stirred = Signal()
    """One of live learning did."""
    failed = Signal(object)
    warned = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._jobs: list[Job] = []
        # OpenMP stops spinning, and so halves its speed, while idle threads keep their teams.
        self._pools = {lane: QThreadPool(maxThreadCount=1, expiryTimeout=0) for lane in Lane}

    def running(self, *lanes: Lane) -> Job | None:
        """The first job in these lanes that is neither finished nor cancelled."""
        return next((j for j in self._jobs if j.lane in lanes and not j.stop.is_set()), None)

    @property
    def busy(self) -> bool:
        """Whether anything but live learning is still to finish."""
        return any(job.lane is not Lane.LIVE for job in self._jobs)

    def start(
        self,
        lane: Lane,
        title: str,
        work: Callable[[Monitor], Any],
        done: Callable[[Any], object] = lambda _: None,
        failed: Callable[[Exception], object] | None = None,
    ) -> Job:
        """Run ``work`` in a worker, then ``done`` or ``failed`` on the GUI thread."""
        if lane is Lane.LONG:
            self.cancel(Lane.LIVE)
        job = Job(lane, title, work)
        job.worker.returned.connect(partial(self._reply, job, done))
        job.worker.errored.connect(partial(self._reply, job, failed or self.failed.emit))
        job.worker.warned.connect(lambda details: job.warnings.append(details[0]))
        job.worker.finished.connect(partial(self._finish, job))
        self._jobs.append(job)
        # A full garbage collection with napari and torch loaded stops every thread for about 0.3 s.
        gc.freeze()
        self._pools[lane].start(job.worker)
        self._announce(job)
        return job

    def cancel(self, *lanes: Lane) -> None:
        for job in self._jobs:
            if job.lane in lanes:
                job.stop.set()

    def stop_all(self) -> None:
        """Cancel everything, and wait for the workers to notice."""
        self.cancel(*Lane)
        for pool in self._pools.values():
            pool.waitForDone()
        gc.unfreeze()

    def _reply(self, job: Job, callback: Callable[[Any], object], value: Any) -> None:
        if job.stop.is_set() or isinstance(value, Cancelled):
            return
        job.stop.set()  # it is over, for whatever the callback starts
        try:
            callback(value)
            for warning in job.warnings:
                if type(warning) is UserWarning:  # ours are; the others are for programmers
                    self.warned.emit(str(warning))
        except Exception as error:
            self.failed.emit(error)

    def _finish(self, job: Job) -> None:
        self._jobs.remove(job)
        job.worker.signals.deleteLater()  # or its connections would keep the reply's data alive
        if not self._jobs:
            gc.unfreeze()
        self._announce(job)

    def _announce(self, job: Job) -> None:
        if job.lane in (Lane.LONG, Lane.CLICK):
            self.changed.emit()
        elif job.lane is Lane.LIVE:
            self.stirred.emit()
