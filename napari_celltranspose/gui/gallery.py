"""The project's images, each with its outlines, cell count and state."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractListModel, QSize, Qt, Signal
from qtpy.QtWidgets import QListView, QWidget

from ..core.words import counted
from ..project.images import ProjectImage
from ..project.masks import Masks
from ..project.review import thumbnail
from .context import Context
from .jobs import Lane
from .review_step import ORDERS, ReviewStep
from .widgets import Button, Choice, LeavesKeys, column, icon_of, row, tip

_SIDE = 56
_PICTURES_KEPT = 500


class _View(LeavesKeys, QListView):
    pass


class _Images(QAbstractListModel):
    """Qt asks only for the rows that can be seen, so only those are read and drawn."""

    outdated = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self.images: list[ProjectImage] = []
        self._pictures: dict[Masks, tuple[str, Any]] = {}
        self._blank = icon_of(np.zeros((_SIDE, _SIDE, 3), np.uint8))

    def show(self, images: list[ProjectImage]) -> None:
        if images is not self.images:
            self.beginResetModel()
            self.images = images
            self.endResetModel()
        self.outdated.emit()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.images)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        image = self.images[index.row()]
        if self._context.is_closed or image.catalogue is not self._context.project.catalogue:
            return None
        masks = Masks(self._context.objects, image)
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{image.name}\n{_standing(masks)}"
        if role == Qt.ItemDataRole.ToolTipRole:
            return tip(str(image.path or image.name))
        if role == Qt.ItemDataRole.DecorationRole:
            return self._picture(masks)
        return None

    def _picture(self, masks: Masks) -> Any:
        """One is drawn at a time, so that rows that were scrolled past cost nothing."""
        revision, jobs = masks.summary.revision + str(masks.image.path), self._context.jobs
        drawn, icon = self._pictures.get(masks, (None, self._blank))
        if drawn != revision and not jobs.running(Lane.GALLERY):
            keep = partial(self._keep, masks, revision)
            jobs.start(Lane.GALLERY, "", lambda _: thumbnail(masks, 2 * _SIDE), keep, keep)
        return icon

    def _keep(self, masks: Masks, revision: str, rgb: np.ndarray | Exception) -> None:
        if len(self._pictures) > _PICTURES_KEPT:
            self._pictures.clear()
        self._pictures[masks] = (
            revision,
            self._blank if isinstance(rgb, Exception) else icon_of(rgb),
        )
        self.outdated.emit()


def _standing(masks: Masks) -> str:
    """Two lines: the state, and the figures."""
    state, summary = masks.state, masks.summary
    notes = ", other settings" * masks.is_outdated + ", file missing" * masks.image.is_missing
    figures = counted(summary.cells, "cell") * masks.exist
    if state == "to check" and summary.confidence is not None:
        figures += f", {summary.confidence:.0%} sure"
    return f"{state}{notes}\n{figures}"


class Gallery(QWidget):
    def __init__(self, context: Context, review: ReviewStep) -> None:
        super().__init__()
        self._context = context
        self._review = review
        self.order = Choice(context.guarded(lambda: review.sort(self.order.value)))
        self.remove = Button(
            "Remove",
            "Leave this image out of the project. Its file stays, and Undo brings it back.",
            context.guarded(review.remove),
        )
        self.model = _Images(context)
        self.view = _View(uniformItemSizes=True, iconSize=QSize(_SIDE, _SIDE))
        self.view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.view.setModel(self.model)
        self.model.outdated.connect(self.view.viewport().update)
        self.view.clicked.connect(
            lambda index: context.act(lambda: review.go_to(self.model.images[index.row()]))
        )
        top = row(self.order, self.remove)
        top.layout().setStretch(0, 2)
        column(self, top, self.view)
        context.changed.connect(self.refresh)

    def showEvent(self, event: Any) -> None:
        self.refresh()

    def refresh(self) -> None:
        if not self.isVisible() or self._context.is_closed:
            return
        review = self._review
        self.order.offer([(name, name) for name in ORDERS], review.order)
        self.model.show(review.images())
        self.remove.block(review.position is None and "Choose an image first.")
        if review.position is None:
            self.view.clearSelection()
        elif not self.view.selectionModel().isRowSelected(review.position):
            self.view.setCurrentIndex(self.model.index(review.position))
