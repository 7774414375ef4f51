"""Segmenting the view, the image or the study, with the settings on screen."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

from ..core.errors import InputError
from ..core.progress import Monitor
from ..core.settings import VOLUME_MODES
from ..core.words import counted
from ..project.adding import channel_shown
from ..project.masks import Masks
from ..project.recipe import Recipe
from .context import Context
from .jobs import Job, Lane
from .sources import WIDEST_VIEW, visible_region
from .widgets import Button, column, row

_QUICK = 2048**2  # pixels; masks of up to so many follow the settings without being asked


class _Running(NamedTuple):
    job: Job
    recipe: Recipe
    restart: Callable[[], None]


class SegmentStep(QWidget):
    study_started = Signal()
    study_done = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._running: _Running | None = None
        self._to_update: Masks | None = None
        self.view = Button(
            "This view", "Segment only what is on screen.", context.guarded(self.start_view)
        )
        self.segment = Button(
            "Segment", "Segment this image. What you checked stays.", context.guarded(self.start)
        )
        self.all = Button(
            "Segment all",
            "Segment every image of the project with these settings. You can review meanwhile.",
            context.guarded(self.start_all),
        )
        column(self, row(self.segment, self.view, self.all))
        context.changed.connect(self.refresh)

    def refresh(self) -> None:
        context, masks = self._context, self._context.masks
        self._follow_settings()
        is_locked = masks is not None and masks.record.is_locked
        locked = is_locked and "These masks are accepted or were taken in. Unlock them first."
        for button in (self.segment, self.view):
            button.block(context.why_no_image, locked, context.why_wait)
        self.all.block(not context.images and "Add images first.", context.why_wait)

    def set(self, name: str, value: Any) -> None:
        self._context.act(partial(self._set, name, value))

    def _set(self, name: str, value: Any) -> None:
        self._context.objects.configure(**{name: value})
        masks = self._context.masks
        if masks is not None and masks.record.origin == "model" and _is_quick(masks):
            self._to_update = masks

    def follow_model(self) -> None:
        """Show what another model makes of the image or, if that would take long, of the view."""
        masks = self._context.masks
        if masks is not None and masks.exist:
            self._to_update = masks
            self._context.announce()

    def _follow_settings(self) -> None:
        """What is segmented always uses the settings on screen."""
        context, running = self._context, self._running
        if running is not None and context.jobs.running(Lane.LONG) is running.job:
            self._to_update = None
            if running.recipe != context.objects.recipe():
                context.jobs.cancel(Lane.LONG)
                running.restart()
        elif self._to_update is not None and not context.why_wait:
            masks, self._to_update = self._to_update, None
            if masks == context.masks and not masks.record.is_locked:
                (self.start if _is_quick(masks) else self.start_view)()

    def start(self) -> None:
        self._start_on(self._context.need_masks())

    def _start_on(self, masks: Masks) -> None:
        def work(monitor: Monitor) -> None:
            masks.objects.segment(masks.image, progress=monitor.report, cancel=monitor.cancel)

        self._run("Segmenting", work, lambda: _summary(masks), partial(self._start_on, masks))

    def start_view(self) -> None:
        masks = self._context.need_masks()
        at, region = visible_region(self._context.need_source(), self._context.viewer, WIDEST_VIEW)

        def work(monitor: Monitor) -> None:
            masks.objects.segment_region(masks, at.t, region, monitor)

        self._run("Segmenting the view", work, lambda: "Segmented this view.", self.start_view)

    def start_all(self) -> None:
        context, objects = self._context, self._context.objects
        images = sorted(context.images, key=lambda image: image != context.image)
        self._check_channels()

        def work(monitor: Monitor) -> None:
            objects.segment(images, progress=monitor.report, cancel=monitor.cancel)

        def done() -> str:
            self.study_done.emit()
            locked = sum(Masks(objects, image).record.is_locked for image in images)
            left = f" Left {locked} with accepted or taken-in masks." * bool(locked)
            return f"Segmented {counted(len(images) - locked, 'image')}.{left}"

        self.study_started.emit()
        self._run("Segmenting all", work, done, self.start_all)

    def _check_channels(self) -> None:
        """A layer that was split off a file must not stand for all of such files' channels."""
        context, objects = self._context, self._context.objects
        source = context.source
        if source is None or objects.channels or objects.recipe().record.file:
            return
        if source.entry.record.is_array and source.image.channel_count == 1:
            for image in context.images:
                count = dict(zip(image.axes, image.shape, strict=True)).get("C", 1)
                if count > 1:
                    objects.channels = channel_shown(source.entry, context.images)
                    if objects.channels is None:
                        raise InputError(
                            f"The layer on screen has one channel, but {image.name} has {count}. Show that image, and tick the ones to use under Channels."
                        )
                    return

    def _run(
        self,
        title: str,
        work: Callable[[Monitor], None],
        summary: Callable[[], str],
        restart: Callable[[], None],
    ) -> None:
        context, recipe = self._context, self._context.objects.recipe()
        self._running = None
        job = context.jobs.start(Lane.LONG, title, work, lambda _: context.say(summary()))
        self._running = _Running(job, recipe, restart)


def _is_quick(masks: Masks) -> bool:
    return math.prod(masks.geometry.label_shape) <= _QUICK or masks.objects.has_flows(masks)


def _summary(masks: Masks) -> str:
    record = masks.record
    has_choice = masks.image.for_model().channel_count > 1
    return (
        f"{counted(masks.count, 'cell')}, assuming a size of {record.cell_size or 0:.0f} px"
        + f", in {' and '.join(record.channels)}" * has_choice
        + (f", with {VOLUME_MODES[record.volume_mode]}" if record.volume_mode else "")
        + "."
    )
