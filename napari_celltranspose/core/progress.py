"""Progress reports and cancellation for long calls."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from .errors import Cancelled

Progress = Callable[[float], object]
"""Called with the fraction done, from 0 to 1."""

Cancel = Callable[[], bool]
"""Polled often; returning true stops the call with ``Cancelled``."""

T = TypeVar("T")


@dataclass(frozen=True)
class Monitor:
    """One stretch of a job's progress bar, together with its cancel flag."""

    progress: Progress | None = None
    cancel: Cancel | None = None
    start: float = 0.0
    span: float = 1.0

    def report(self, done: float) -> None:
        """Report the fraction of this stretch that is done; stop if cancelled."""
        if self.cancel is not None and self.cancel():
            raise Cancelled("Cancelled.")
        if self.progress is not None:
            self.progress(min(1.0, self.start + self.span * done))

    def part(self, start: float, stop: float) -> Monitor:
        """The monitor for a fraction of this stretch."""
        return replace(self, start=self.start + self.span * start, span=self.span * (stop - start))

    def each(self, items: Sequence[T]) -> Iterator[tuple[T, Monitor]]:
        """Yield each item with an equal share of this stretch."""
        for index, item in enumerate(items):
            self.report(index / len(items))
            yield item, self.part(index / len(items), (index + 1) / len(items))
        self.report(1.0)


SILENT = Monitor()


class Total:
    """Adds up the progress of parts that run in several threads."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress = progress or (lambda _: None)
        self._done = 0.0
        self._lock = threading.Lock()

    def share(self, share: float) -> Progress:
        """The callback for a part that is this share of the whole."""
        reached = 0.0

        def report(done: float) -> None:
            nonlocal reached
            with self._lock:
                self._done += share * max(0.0, done - reached)
                reached = max(reached, done)
                total = min(self._done, 1.0)
            self._progress(total)

        return report

    def finish(self) -> None:
        self._progress(1.0)
