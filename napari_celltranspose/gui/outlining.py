"""The gestures that ask the model, and so are answered by a worker."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import InputError
from ..core.geometry import Location
from ..core.progress import Monitor
from ..core.regions import Region
from ..project import picking
from ..project.database import Step
from ..project.edits import Shape
from ..project.masks import Masks
from .context import Context
from .jobs import Lane

if TYPE_CHECKING:
    from ..project.proposals import Click
    from ..segmentation.clicks import Candidate

Take = Callable[["Candidate", Shape], object]
_SAME_SPOT = 2  # pixels
_DRAWING = 0.05  # seconds for which the window has the processor to itself
_PATIENCE = 0.04
"""Seconds for which the window waits for an outline, since drawing it meanwhile would delay that."""


@dataclass
class _Offer:
    """The outline that a step made, and the others for the same cell."""

    masks: Masks
    click: Click
    outlines: cycle[Candidate]
    take: Take
    shown: Candidate
    step: Step | None = None


class Outliner:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._offer: _Offer | None = None
        self._last: tuple[object, Click] | None = None
        """The last click and all that it depends on, so that a release can use its press's work."""
        self._answered = threading.Event()

    def expect_add(self, masks: Masks, at: Location, view: str) -> None:
        """Begin while the mouse button is still down, which is about as long as this takes."""
        self._context.jobs.start(
            Lane.CLICK,
            "Outlining",
            lambda _: self._click(masks, at, view).quick_outlines,
            failed=lambda _: None,  # a click will fail again, and a drag wanted no outline
        )

    def add(self, masks: Masks, at: Location, view: str) -> None:
        self._outline(
            masks, at, view, lambda click: click.free_outlines(), lambda _, s: masks.add_shape(s)
        )

    def grow(self, masks: Masks, at: Location, view: str, box: Region, mask: np.ndarray) -> None:
        """Add the cell of a volume of which the user drew one section."""

        def find(_: Click) -> list[Candidate]:
            from ..segmentation.clicks import Candidate

            return [Candidate(box, mask)]

        self._outline(masks, at, view, find, lambda _, shape: masks.draw_shape(shape))

    def pick(self, masks: Masks, at: Location, view: str, stroke: np.ndarray) -> None:
        context, is_click = self._context, len(stroke) == 1

        def find(click: Click) -> list[Candidate]:
            if found := click.outlines() if is_click else click.outlines_in(stroke):
                return found
            raise InputError(
                "No cell was found there. Hold Shift and drag a box or a loop around it."
            )

        def take(outline: Candidate | None, shape: Shape | None) -> None:
            shot = picking.pick(masks, at, view, shape)
            channel = None if outline is None else outline.channel
            context.shot_chosen.emit(shot)
            context.say(f"Picked a cell of {shot.cell_size or 0:.0f} px.")
            self._run(partial(picking.propose, masks, shot, channel), lambda _: None)

        def on_turn(_: object) -> None:
            """An earlier click may have outlined this cell by now."""
            if is_click and masks.sheet.label_at(at):
                take(None, None)
            else:
                self._outline(masks, at, view, find, take)

        def measure_limits(_: Monitor) -> None:
            masks.objects.picked(masks.objects.recipe(), masks.image).limits(at.t)

        self._run(measure_limits, on_turn)

    def second_click(
        self, at: Location, view: str, must_grow: bool, otherwise: Callable[[], object]
    ) -> None:
        """Grow or trim the last outline, if the click is about it and not about another cell."""
        offer = self._offer
        if offer is None or not self.has_next:
            otherwise()
            return
        from ..project import refining

        is_inside = refining.holds(offer.shown, at, view)
        is_other_mask = not is_inside and offer.masks.sheet.label_at(at) and not must_grow
        if is_other_mask or not refining.is_near(offer.click, offer.shown, at, view):
            otherwise()
        elif np.abs(np.subtract(at, offer.click.at)).max() <= _SAME_SPOT:
            self.next_outline()
        else:

            def find() -> Candidate | None:
                may_be_other = not (is_inside or must_grow)
                if may_be_other and refining.is_another_cell(offer.click, offer.shown, at):
                    return None
                return refining.refined(offer.click, offer.shown, at)

            self._replace(offer, find, otherwise)

    @property
    def has_next(self) -> bool:
        """Whether the last edit made an outline, which can still be replaced."""
        context, offer = self._context, self._offer
        if offer is None or offer.masks != context.masks:
            return False
        return offer.step == context.project.storage.db.to_undo

    def next_outline(self) -> None:
        if (offer := self._offer) is None:
            return

        def find() -> Candidate:
            if (outline := next(offer.outlines)) is offer.shown:
                raise InputError(
                    "There is no other outline. Click beside it to grow it, or redraw it."
                )
            return outline

        self._replace(offer, find)

    def _replace(
        self,
        offer: _Offer,
        find: Callable[[], Candidate | None],
        otherwise: Callable[[], object] = lambda: None,
    ) -> None:
        """Put another outline in place of the last, unless the user has moved on."""

        def work(monitor: Monitor) -> tuple[Candidate, Shape] | None:
            if (outline := find()) is None:
                return None
            return outline, self._whole_cell(offer.masks, offer.click, outline, monitor)

        def swap(reply: tuple[Candidate, Shape] | None) -> None:
            if reply is None:
                otherwise()
            elif self._offer is offer and self.has_next:
                with self._context.project.storage.db.transaction():
                    self._context.project.undo()
                    self._take(offer, *reply)

        self._run(work, swap)

    def _outline(
        self,
        masks: Masks,
        at: Location,
        view: str,
        find: Callable[[Click], Iterable[Candidate]],
        take: Take,
    ) -> None:
        def work(monitor: Monitor) -> tuple[_Offer, Shape]:
            click = self._click(masks, at, view)
            outlines = cycle(find(click))
            best = next(outlines)
            offer = _Offer(masks, click, outlines, take, best)
            return offer, self._whole_cell(masks, click, best, monitor)

        def done(reply: tuple[_Offer, Shape]) -> None:
            offer, shape = reply
            self._take(offer, offer.shown, shape)
            self._offer = offer

        self._run(work, done)

    def _whole_cell(
        self, masks: Masks, click: Click, outline: Candidate, monitor: Monitor
    ) -> Shape:
        """In a volume this takes a while, so the clicked section is drawn meanwhile."""
        if click.has_depth:
            self._context.show_sketch(masks, click.flat_cell(outline))
            self._answered.set()
            time.sleep(_DRAWING)
        return click.whole_cell(outline, monitor)

    def _take(self, offer: _Offer, outline: Candidate, shape: Shape) -> None:
        offer.take(outline, shape)
        offer.shown = outline
        offer.step = self._context.project.storage.db.to_undo

    def _run(self, work: Callable[[Monitor], Any], done: Callable[[Any], object]) -> None:
        def reply(value: Any) -> None:
            self._context.acting.emit()
            done(value)
            self._context.announce()

        def answer(monitor: Monitor) -> Any:
            try:
                return work(monitor)
            finally:
                self._answered.set()

        self._answered.clear()
        self._context.jobs.start(Lane.CLICK, "Outlining", answer, reply)
        self._answered.wait(_PATIENCE)

    def _click(self, masks: Masks, at: Location, view: str) -> Click:
        """This imports torch, so it is for workers."""
        recipe = masks.objects.recipe()
        recipe.model()
        from ..project.proposals import Click

        situation = masks.sheet, masks.image.record, recipe, at, view
        if self._last is None or self._last[0] != situation:
            self._last = situation, Click.on(masks, at, view)
        return self._last[1]
