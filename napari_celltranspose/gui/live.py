"""Learning after each correction, and bringing the masks on screen up to date with the result."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from qtpy.QtCore import QObject, QTimer, Signal

from ..core.progress import Monitor
from ..core.regions import Region, extent, intersect
from ..project.agreement import Agreement
from ..project.masks import Masks
from ..project.recipe import Recipe
from .context import Context
from .jobs import Job, Lane
from .sources import WIDEST_VIEW, visible_region

LARGEST_IMAGE = 2**25
"""Of an image with more pixels, only what is looked at follows the model by itself."""
_REST_MS = 60  # so that an edit is drawn before the processor gets busy
_POLL = 0.01  # seconds
_CLOSE = 2.5  # patches across the view
_MOST_OF_IT = 0.5  # of an image's pixels; such a view is not worth a step of its own


class _Progress(NamedTuple):
    """How far one image has followed one model."""

    masks: Masks
    recipe: Recipe
    before: Agreement | None
    """That of the model before, if this one has just learned."""
    views: list[tuple[int, Region]]


class Live(QObject):
    """It starts one job at a time, and none once the model and the masks are up to date."""

    judged = Signal(str)
    """How the new model does on what the user checked, in words."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._progress: _Progress | None = None
        self._updating: Job | None = None
        self._given_up: tuple[Any, ...] = ()
        self._is_giving_way = False
        self._timer = QTimer(self, singleShot=True, interval=_REST_MS, timeout=self._go_on)
        context.changed.connect(self.wake)
        context.jobs.stirred.connect(self.wake)
        context.acting.connect(self._give_way)
        context.said.connect(self._give_way)
        context.cancelled.connect(self._give_up)

    @property
    def is_on(self) -> bool:
        return self._context.objects.record.is_live

    @property
    def is_idle(self) -> bool:
        return not self._timer.isActive() and not self._context.jobs.running(Lane.LIVE)

    def wake(self, *_: object) -> None:
        """Something changed, or the view moved."""
        self._timer.start()

    def _give_way(self, *_: object) -> None:
        """A running job pauses until what the user is doing has been drawn."""
        self._is_giving_way = True
        self.wake()

    def switch(self, on: bool) -> None:
        self._context.jobs.cancel(Lane.LIVE)
        self._context.objects.change(is_live=on)
        self._given_up = ()

    def _situation(self) -> tuple[Any, ...]:
        objects = self._context.objects
        return objects, objects.checked_digest(), objects.recipe(), self._context.masks

    def _give_up(self) -> None:
        """What failed or was cancelled is not tried again until something changes."""
        self._given_up = self._situation()

    def _go_on(self) -> None:
        context, jobs = self._context, self._context.jobs
        self._is_giving_way = False
        if context.is_closed or not self.is_on:
            return
        if self._is_in_a_patch():
            jobs.cancel(Lane.LIVE)
            return
        if self._is_overtaken():
            jobs.cancel(Lane.LIVE)
        if jobs.running(Lane.LONG, Lane.CLICK, Lane.LIVE):
            return
        if self._given_up and self._given_up == self._situation():
            return
        if context.objects.has_news:
            self._learn()
        elif context.masks is not None:
            self._update(context.masks)

    def _is_in_a_patch(self) -> bool:
        """What the user is about to confirm must stay as they saw it."""
        shot = self._context.shot
        if shot is None or shot.confirmed:
            return False
        t, view = self._view()
        is_close = max(extent(view)) <= _CLOSE * max(extent(shot.region))
        return t == shot.t and is_close and intersect(view, shot.region) is not None

    def _is_overtaken(self) -> bool:
        """Whether the rest of an image, which may take long, is no longer what is wanted first."""
        context, progress = self._context, self._progress
        job = context.jobs.running(Lane.LIVE)
        if progress is None or job is None or job is not self._updating:
            return False
        if progress[:2] != (context.masks, context.objects.recipe()):
            return True
        return bool(progress.views) and context.objects.has_news

    def _view(self) -> tuple[int, Region]:
        context = self._context
        at, view = visible_region(context.need_source(), context.viewer, WIDEST_VIEW, context.view)
        return at.t, view

    def _learn(self) -> None:
        context, objects = self._context, self._context.objects

        def work(monitor: Monitor) -> None:
            objects.learn(progress=monitor.report)

        def done(_: None) -> None:
            if (masks := context.masks) is not None:
                before = Agreement.of(masks.sheet)
                self._progress = _Progress(masks, masks.objects.recipe(), before, [])
                self._update(masks)

        self._start("Learning", work, done)

    def _update(self, masks: Masks) -> None:
        """The view first, then the rest of the image."""
        objects, recipe = masks.objects, masks.objects.recipe()
        progress = self._progress
        if progress is None or progress[:2] != (masks, recipe):
            if not recipe.record.number:  # nothing was learned, so Segment is the user's to press
                return
            progress = self._progress = _Progress(masks, recipe, None, [])
        if not objects.is_due(masks, recipe):
            return
        t, view = self._view()
        pixels = math.prod(masks.geometry.label_shape)
        is_small = pixels <= LARGEST_IMAGE

        def segment_all_of_it(monitor: Monitor) -> None:
            objects.segment(masks.image, progress=monitor.report)

        def view_done(_: None) -> None:
            progress.views.append((t, view))
            self._judge(progress)

        if is_small and (progress.views or math.prod(extent(view)) > _MOST_OF_IT * pixels):
            self._updating = self._start(
                "Updating the masks", segment_all_of_it, lambda _: self._judge(progress)
            )
        elif not any(t == frame and intersect(view, box) == view for frame, box in progress.views):
            work = partial(objects.segment_region, masks, t, view)
            self._start("Updating the view", work, view_done)

    def _judge(self, progress: _Progress) -> None:
        now = Agreement.of(progress.masks.sheet)
        if progress.before is not None and (now.checked or now.false or progress.before.false):
            self.judged.emit(now.in_words(progress.before))

    def _start(
        self, title: str, work: Callable[[Monitor], object], done: Callable[[Any], object]
    ) -> Job:
        context, jobs = self._context, self._context.jobs
        storage, situation = context.project.storage, self._situation()

        def giving_way(monitor: Monitor) -> object:
            """It pauses for the user's gestures and clicks, which need the same processor."""

            def report(fraction: float) -> None:
                monitor.report(fraction)
                while self._is_giving_way or storage.is_held or jobs.running(Lane.CLICK):
                    time.sleep(_POLL)
                    monitor.report(fraction)

            return work(Monitor(report))

        def failed(error: Exception) -> None:
            self._given_up = situation
            context.complain(error)

        return jobs.start(Lane.LIVE, title, giving_way, done, failed)
