"""The foot of the panel: the running job's progress, and the last message."""

from __future__ import annotations

import time

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar, QWidget

from .context import Context
from .jobs import Job, Lane
from .widgets import Button, Text, column, row


class Status(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._job: Job | None = None
        self._started = 0.0
        self._timer = QTimer(self, interval=100, timeout=self._show_progress)
        self.bar = QProgressBar(maximum=1000)
        self.cancel = Button("Cancel", "Stop the running job.", context.guarded(self._cancel))
        self.message = Text()
        self._progress = row(self.bar, self.cancel)
        self._progress.layout().setStretch(0, 4)
        column(self, self._progress, self.message)
        self.message.hide()
        context.changed.connect(self.refresh)
        context.said.connect(self._show_message)

    def refresh(self) -> None:
        job = self._context.jobs.running(Lane.LONG)
        self._progress.setVisible(job is not None)
        if job is None:
            self._timer.stop()
        elif job is not self._job:
            self._started = time.monotonic()
            self._timer.start()
        self._job = job
        self._show_progress()

    def _show_progress(self) -> None:
        done = 0.0 if self._job is None else self._job.fraction
        spent = time.monotonic() - self._started
        self.bar.setValue(round(done * 1000))
        if done > 0.02 and spent > 1:
            minutes, seconds = divmod(round(spent * (1 - done) / done), 60)
            self.bar.setFormat(f"%p%, {minutes}:{seconds:02d} left")
        else:
            self.bar.setFormat("%p%")

    def _show_message(self, text: str, is_error: bool) -> None:
        style = "background: #b3261e; color: white; padding: 3px;" if is_error else ""
        if style != self.message.styleSheet():
            self.message.setStyleSheet(style)
        self.message.show_text(text)

    def _cancel(self) -> None:
        self._context.jobs.cancel(Lane.LONG)
        self._context.say("Cancelled. What was finished is kept.")
