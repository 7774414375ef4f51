"""Going through the images, and accepting their masks."""

from __future__ import annotations

from functools import partial

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

from ..project.images import ProjectImage
from ..project.review import least_sure_first
from .context import Context
from .current import Current
from .widgets import Button, column, heading, row

ORDERS = "As added", "Least sure first", "By name"


class ReviewStep(QWidget):
    """The order is settled when it is chosen, so that images do not move as they are corrected."""

    results_wanted = Signal()

    def __init__(self, context: Context, current: Current) -> None:
        super().__init__()
        self._context = context
        self._current = current
        self.order = ORDERS[0]
        self._project = context.project
        self._listed: list[ProjectImage] = []
        self._ordered: list[ProjectImage] = []
        self._places: dict[int, int] = {}
        self.heading = heading("3  Segment and review")
        self.previous = Button(
            "Previous", "Show the image before.", context.guarded(partial(self.step, -1)), ","
        )
        self.next = Button(
            "Next", "Show the next image.", context.guarded(partial(self.step, 1)), "."
        )
        self.accept = Button(
            "Accept",
            "All these masks are right: keep them as they are, and show the next image.",
            context.guarded(self._accept),
            "Shift-K",
        )
        self.unlock = Button(
            "Unlock",
            "Let segmenting replace accepted or taken-in masks again. What you checked stays.",
            context.guarded(lambda: context.need_masks().unlock()),
        )
        self.results = Button(
            "Images and table",
            "Show the project's images, and the measurements of this one.",
            lambda *_: self.results_wanted.emit(),
        )
        buttons = row(self.previous, self.next, self.accept, self.unlock)
        column(self, buttons)
        context.changed.connect(self.refresh)

    def images(self) -> list[ProjectImage]:
        """The same list for as long as the project has the same images."""
        context = self._context
        if context.project is not self._project or context.images != self._listed:
            self.sort()
        return self._ordered

    def sort(self, order: str | None = None) -> None:
        self.order = order or self.order
        self._project = self._context.project
        self._listed = self._context.images
        if self.order == "Least sure first":
            self._ordered = least_sure_first(self._context.objects)
        elif self.order == "By name":
            self._ordered = sorted(self._listed, key=lambda image: image.name.casefold())
        else:
            self._ordered = list(self._listed)
        self._places = {image.id: place for place, image in enumerate(self._ordered)}

    @property
    def position(self) -> int | None:
        image = self._context.image or self._current.asked
        return None if image is None else self._places.get(image.id)

    def go_to(self, image: ProjectImage) -> None:
        self._current.show(image)

    def step(self, by: int) -> None:
        images = self.images()
        place = 0 if self.position is None else self.position + by
        if 0 <= place < len(images):
            self.go_to(images[place])

    def remove(self) -> None:
        images, place = self.images(), self.position
        if place is not None:
            others = images[place + 1 :] or images[:place][::-1]
            self._context.project.remove(images[place])
            if others:
                self.go_to(others[0])
            else:
                self._current.put_away()

    def _accept(self) -> None:
        self._context.need_masks().accept()
        self.step(1)

    def refresh(self) -> None:
        context, masks = self._context, self._context.masks
        count = len(self.images())
        place = self.position
        where = "" if place is None else f": image {place + 1} of {count}"
        self.heading.setText(f"3  Segment and review{where}")
        self.previous.block(not place and "This is the first image.")
        self.next.block((not count or place == count - 1) and "This is the last image.")
        self.accept.block(
            context.why_no_image,
            masks is not None and not masks.exist and "There are no masks yet.",
            masks is not None
            and masks.record.origin == "part"
            and "Segment the whole image first.",
            masks is not None and masks.record.accepted and "These masks are accepted.",
        )
        self.unlock.block(not (masks and masks.record.is_locked) and "These masks are not locked.")
