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
        self._timer = QTimer(self, singleShot=True, interval=_REST_MS, timeout=self._go_on)
        context.changed.connect(self.wake)
        context.jobs.stirred.connect(self.wake)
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
        context = self._context
        if context.is_closed or not self.is_on or context.jobs.running(Lane.LONG, Lane.CLICK):
            return
        if self._given_up and self._given_up == self._situation():
            return
        job = context.jobs.running(Lane.LIVE)
        if job is not None and job is self._updating and self._is_overtaken():
            context.jobs.cancel(Lane.LIVE)
        elif job is not None:
            return
        if context.objects.has_news and not self._is_in_first_patch():
            self._learn()
        else:
            self._update()

    def _is_overtaken(self) -> bool:
        """Whether the rest of an image, which may take long, is no longer what is wanted first."""
        context, progress = self._context, self._progress
        if progress is None or not progress.views:
            return progress is not None and progress.masks != context.masks
        now = context.masks, context.objects.recipe()
        return context.objects.has_news or progress[:2] != now

    def _is_in_first_patch(self) -> bool:
        """Its outlines should hold still until it is confirmed, or the user turns elsewhere."""
        shot, masks = self._context.shot, self._context.masks
        return (
            masks is not None and shot is not None and not shot.confirmed and not masks.is_segmented
        )

    def _learn(self) -> None:
        context, objects = self._context, self._context.objects

        def work(monitor: Monitor) -> None:
            objects.learn(progress=monitor.report)

        def done(_: None) -> None:
            if (masks := context.masks) is not None:
                self._progress = _Progress(
                    masks, masks.objects.recipe(), Agreement.of(masks.sheet), []
                )
            self._update()

        self._start("Learning", work, done)

    def _update(self) -> None:
        """The view first, then the rest of the image."""
        context, masks = self._context, self._context.masks
        if masks is None:
            return
        objects, recipe = masks.objects, masks.objects.recipe()
        progress = self._progress
        if progress is None or progress[:2] != (masks, recipe):
            has_learned = recipe.record.number > 0
            if not has_learned:
                return
            progress = self._progress = _Progress(masks, recipe, None, [])
        if not objects.is_due(masks, recipe):
            return
        at, view = visible_region(context.need_source(), context.viewer, WIDEST_VIEW, context.view)
        pixels = math.prod(masks.geometry.label_shape)
        is_seen = any(t == at.t and intersect(view, box) == view for t, box in progress.views)
        is_small = pixels <= LARGEST_IMAGE
        if is_small and (progress.views or math.prod(extent(view)) > _MOST_OF_IT * pixels):

            def work(monitor: Monitor) -> None:
                objects.segment(masks.image, progress=monitor.report)

            job = self._start("Updating the masks", work, lambda _: self._judge(progress))
            self._updating = job
        elif not is_seen:

            def done(_: None) -> None:
                progress.views.append((at.t, view))
                if not is_small:
                    self._judge(progress)

            self._start(
                "Updating the view", partial(objects.segment_region, masks, at.t, view), done
            )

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
                while storage.is_held or jobs.running(Lane.CLICK):
                    time.sleep(_POLL)
                    monitor.report(fraction)

            return work(Monitor(report))

        def failed(error: Exception) -> None:
            self._given_up = situation
            context.complain(error)

        return jobs.start(Lane.LIVE, title, giving_way, done, failed)
