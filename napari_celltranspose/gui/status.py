"""The foot of the panel: the running job's progress, and the last message."""

from __future__ import annotations

import time

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar, QWidget

from .context import Context
from .jobs import Job, Lane
from .widgets import Button, Note, column, row

_TICK_MS = 500  # with no GPU, each redraws the window on the cores that the job needs


class Status(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._job: Job | None = None
        self._started = 0.0
        self._timer = QTimer(self, interval=_TICK_MS, timeout=self._show_progress)
        self.bar = QProgressBar(maximum=1000)
        self.cancel = Button("Cancel", "Stop the running job.", context.guarded(self._cancel))
        self.message = Note(lines=3)
        progress = row(self.bar, self.cancel)
        progress.layout().setStretch(0, 4)
        column(self, progress, self.message)
        context.changed.connect(self.refresh)
        context.jobs.stirred.connect(self.refresh)
        context.said.connect(self._show_message)

    def refresh(self) -> None:
        jobs = self._context.jobs
        job = jobs.running(Lane.LONG) or jobs.running(Lane.LIVE)
        self.cancel.block(job is None and "Nothing is running.")
        if job is None or job.lane is Lane.LIVE:
            self._timer.stop()
        elif job is not self._job:
            self._started = time.monotonic()
            self._timer.start()
        self._job = job
        self._show_progress()

    def _show_progress(self) -> None:
        job, spent = self._job, time.monotonic() - self._started
        done = job.fraction if job and job.lane is Lane.LONG else 0.0
        text = "" if job is None else f"{job.title}…"
        if done > 0.02 and spent > 2:
            minutes, seconds = divmod(round(spent * (1 - done) / done), 60)
            text += f" {minutes}:{seconds:02d} left"
        self.bar.setValue(round(done * 1000))
        self.bar.setFormat(text)

    def _show_message(self, text: str, is_error: bool) -> None:
        style = "background: #b3261e; color: white;" if is_error else ""
        if style != self.message.label.styleSheet():
            self.message.label.setStyleSheet(style)
        self.message.show_text(text)

    def _cancel(self) -> None:
        self._context.jobs.cancel(Lane.LONG, Lane.LIVE)
        self._context.cancelled.emit()
        self._context.say("Cancelled. What was finished is kept.")
