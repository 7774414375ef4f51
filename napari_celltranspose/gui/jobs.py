"""The one place that starts workers.

Workers never touch Qt. They put callbacks on a queue that a timer empties on the GUI thread, so
a reply to a cancelled job or a closed panel is simply dropped. A callback that is a generator
runs to one ``yield`` on each tick, so that the window answers in between.
"""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Any

from qtpy.QtCore import QObject, QTimer, Signal

from ..core.errors import Cancelled
from ..core.progress import Monitor


@dataclass(eq=False)
class Job:
    title: str
    work: Callable[[Job], Any]
    done: Callable[[Any], object]
    replies: SimpleQueue[tuple[Job, Callable[[], object]]]
    fraction: float = 0.0
    stop: threading.Event = field(default_factory=threading.Event)
    thread: threading.Thread | None = None

    @property
    def monitor(self) -> Monitor:
        return Monitor(partial(setattr, self, "fraction"), self.stop.is_set)

    def post(self, callback: Callable[..., object], *args: Any) -> None:
        """Have the GUI thread call this, unless the job is cancelled first."""
        self.replies.put((self, partial(callback, *args)))


class Jobs(QObject):
    """Runs jobs in three lanes, each in order.

    ``long`` is for what has a progress bar, ``click`` for the answers to gestures, and ``idle``
    for an extra that gives way to a long job and starts again after it.
    """

    changed = Signal()
    progressed = Signal(float)
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lanes: dict[str, list[Job]] = {"long": [], "click": [], "idle": []}
        self._replies: SimpleQueue[tuple[Job, Callable[[], object]]] = SimpleQueue()
        self._timer = QTimer(self, interval=15, timeout=self._poll)
        self._polling = False
        self._unfinished: Generator[None, None, None] | None = None

    @property
    def current(self) -> Job | None:
        """The long job that is running."""
        return next((job for job in self._lanes["long"] if not job.stop.is_set()), None)

    @property
    def busy(self) -> bool:
        """Whether the user is waiting for anything."""
        return bool(self._lanes["long"] or self._lanes["click"])

    @property
    def working(self) -> bool:
        """Whether any worker is running."""
        return any(
            job.thread and job.thread.is_alive() for lane in self._lanes.values() for job in lane
        )

    def start(
        self, lane: str, title: str, work: Callable[[Job], Any], done: Callable[[Any], object]
    ) -> None:
        self._lanes[lane].append(Job(title, work, done, self._replies))
        if lane == "long":
            for job in [job for job in self._lanes["idle"] if job.thread and not job.stop.is_set()]:
                job.stop.set()
                self._lanes["idle"].append(Job(job.title, job.work, job.done, self._replies))
        # A full garbage collection with napari and torch loaded stops every thread for about 0.3 s.
        gc.freeze()
        self._timer.start()
        self._launch()
        self.changed.emit()

    def cancel(self, *lanes: str) -> None:
        for lane in lanes:
            for job in self._lanes[lane]:
                job.stop.set()
        self.changed.emit()

    def close(self) -> None:
        """Cancel everything and wait for the workers to notice."""
        self.cancel(*self._lanes)
        for lane in self._lanes.values():
            for job in lane:
                if job.thread is not None:
                    job.thread.join()
        self._unfinished = None
        gc.unfreeze()

    def _launch(self) -> None:
        for name, lane in self._lanes.items():
            if lane and lane[0].thread is None and not (name == "idle" and self._lanes["long"]):
                lane[0].thread = threading.Thread(
                    target=self._run, args=(lane[0],), name="celltranspose"
                )
                lane[0].thread.start()

    def _run(self, job: Job) -> None:
        try:
            job.monitor.report(0.0)
            job.post(job.done, job.work(job))
        except Cancelled:
            pass
        except Exception as error:
            job.post(_raise, error)

    def _poll(self) -> None:
        if self._polling:  # a reply can spin the event loop
            return
        self._polling = True
        try:
            self._deliver()
        finally:
            self._polling = False

    def _deliver(self) -> None:
        ended = [
            lane
            for lane in self._lanes.values()
            if lane and lane[0].thread and not lane[0].thread.is_alive()
        ]
        while self._unfinished or not self._replies.empty():
            try:
                if self._unfinished is None:
                    job, reply = self._replies.get()
                    if job.stop.is_set() or not isinstance(steps := reply(), Generator):
                        continue
                    self._unfinished = steps
                for _ in self._unfinished:
                    return
            except Exception as error:
                self.failed.emit(error)
            self._unfinished = None
        for lane in ended:
            lane.pop(0)
        self._launch()
        if ended:
            self.changed.emit()
        if job_now := self.current:
            self.progressed.emit(job_now.fraction)
        if not any(self._lanes.values()):
            self._timer.stop()
            gc.unfreeze()


def _raise(error: Exception) -> None:
    raise error
