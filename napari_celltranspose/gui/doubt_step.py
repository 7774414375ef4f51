"""Going through the likely mistakes, with one key for each."""

from __future__ import annotations

from functools import partial

from qtpy.QtWidgets import QWidget

from ..core.geometry import middle_of
from ..core.regions import extent
from ..core.settings import NOMINAL_SIZE
from ..project.doubts import Doubt, Search
from .camera import zoom_to
from .context import Context
from .current import Current
from .jobs import Lane
from .widgets import Button, column, row

_SHOWN_SIDE = 5  # cell sizes
_ASKED_IN_A_SEARCH = 20  # later ones are seldom wrong, so other parts come first


class DoubtStep(QWidget):
    def __init__(self, context: Context, current: Current) -> None:
        super().__init__()
        self._context = context
        self._current = current
        self._search: Search | None = None
        self._waiting: list[Doubt] = []
        self.next = Button(
            "Next likely mistake",
            "Go to a place, in any image that is not accepted, where the masks may be wrong.",
            context.guarded(self.go_on),
            "U",
        )
        self.yes = Button(
            "Yes",
            "Answer the question above, and go to the next place.",
            context.guarded(partial(self._answer, True)),
            "J",
        )
        self.no = Button(
            "No",
            "Answer the question above, and go to the next place.",
            context.guarded(partial(self._answer, False)),
            "N",
        )
        self.stop = Button(
            "Stop",
            "Leave this question open.",
            context.guarded(partial(setattr, context, "doubt", None)),
            "H",
        )
        line = row(self.next, self.yes, self.no, self.stop)
        line.layout().setStretch(0, 3)
        column(self, line)
        context.changed.connect(self.refresh)

    def go_on(self) -> None:
        context = self._context
        context.doubt = None
        if self._search is not None and self._search.objects is not context.objects:
            self._search, self._waiting = None, []
        if self._show_next():
            return
        search = self._search = self._search or Search(context.objects)

        def done(found: list[Doubt]) -> None:
            self._waiting = found[:_ASKED_IN_A_SEARCH]
            if not self._show_next():
                self._search = None
                context.say("No more likely mistakes were found. Press again to start over.")
            context.announce()

        context.jobs.start(Lane.LONG, "Looking for mistakes", search.more, done)

    def _show_next(self) -> bool:
        while self._waiting:
            doubt = self._waiting.pop(0)
            if doubt.masks.image in self._context.images and doubt.is_open:
                self._show(doubt)
                return True
        return False

    def _show(self, doubt: Doubt) -> None:
        context, masks, (t, box, _) = self._context, doubt.masks, doubt.shape
        if masks.image != context.image:
            self._current.show(masks.image)
        side = max(_SHOWN_SIDE * (masks.typical_size or NOMINAL_SIZE), 2 * max(extent(box)[1:]))
        at = masks.geometry.locate(doubt.point)
        region = masks.geometry.square(middle_of(t, box)._replace(z=at.z), side)
        zoom_to(context.viewer, context.need_source(), t, region, "YX")
        context.doubt = doubt

    def _answer(self, yes: bool) -> None:
        if (doubt := self._context.doubt) is not None:
            doubt.answer(yes)
            self.go_on()

    def refresh(self) -> None:
        context, masks = self._context, self._context.masks
        self.next.block(
            context.why_no_image,
            masks is not None and not masks.exist and "Segment an image first.",
            context.why_wait,
        )
        for button in (self.yes, self.no, self.stop):
            button.block(context.doubt is None and "Go to a likely mistake first.")
