"""The patches: a strip of their pictures, and confirming or removing one."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QColor, QIcon
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy, QWidget

from ..core.words import counted
from ..io.overlay import picture
from ..project import picking
from ..project.images import ProjectImage
from ..project.masks import Masks
from ..project.records import ShotRecord
from .camera import zoom_to
from .context import Context
from .current import Current
from .jobs import Lane
from .marks import BRIGHT
from .toolbar import ToolBar
from .widgets import Button, IconButton, LeavesKeys, column, icon_of, row, tip

_THUMBNAIL = 28


class _View(NamedTuple):
    image: ProjectImage | None
    centre: tuple[float, ...]
    zoom: float


class _Strip(LeavesKeys, QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setIconSize(QSize(_THUMBNAIL, _THUMBNAIL))
        self.setFixedHeight(_THUMBNAIL + 6)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setToolTip(tip("Your patches. Click one to go to it; the wheel shows more."))

    def sizeHint(self) -> QSize:
        return QSize(2 * _THUMBNAIL, self.height())

    minimumSizeHint = sizeHint


class Patches(QWidget):
    def __init__(self, context: Context, current: Current, toolbar: ToolBar) -> None:
        super().__init__()
        self._context = context
        self._current = current
        self._toolbar = toolbar
        self._listed: list[ShotRecord] = []
        self._before: _View | None = None
        self.remove = IconButton(
            "Remove patch",
            "Take back the selected patch, and what was learned from confirming it. The cells that you drew stay.",
            context.guarded(self._remove),
        )
        self.confirm = Button(
            "Patch is correct",
            "Say that all the masks in the square are right, and that the rest of it is background.",
            context.guarded(self._confirm),
            "K",
        )
        self.shots = _Strip()
        self.shots.clicked.connect(lambda index: self._choose(self._listed[index.row()]))
        line = row(self.confirm, self.shots, toolbar.tools["Empty"], self.remove)
        for place, stretch in enumerate((4, 5, 1, 1)):
            line.layout().setStretch(place, stretch)
        column(self, line)
        context.changed.connect(self.refresh)
        context.shot_chosen.connect(self._go_to_new)

    def _confirm(self) -> None:
        if (shot := self._context.shot) is not None:
            picking.confirm_shot(self._context.need_masks(), shot)
            self._zoom_back()
            self._toolbar.set_tool("Pick")

    def _selected(self) -> ShotRecord | None:
        """A patch whose image is missing can be selected too."""
        chosen = [shot for shot in self._listed if shot.number == self._context.shot_number]
        return self._context.shot or next(iter(chosen), None)

    def _remove(self) -> None:
        if (shot := self._selected()) is not None:
            image = self._context.project.catalogue.image(shot.image)
            picking.remove_shot(Masks(self._context.objects, image), shot)

    def _choose(self, shot: ShotRecord) -> None:
        self._context.act(partial(self._go_to, shot))

    def _go_to_new(self, shot: ShotRecord) -> None:
        context, camera = self._context, self._context.viewer.scene.camera
        if self._before is None or self._before.image != context.image:
            self._before = _View(context.image, camera.center, camera.zoom)
        self._go_to(shot)

    def _zoom_back(self) -> None:
        """To the view that the patch was picked in, where the learning will show."""
        before, self._before = self._before, None
        if before is not None and before.image == self._context.image:
            camera = self._context.viewer.scene.camera
            camera.center, camera.zoom = before.centre, before.zoom

    def _go_to(self, shot: ShotRecord) -> None:
        context = self._context
        context.shot_number = shot.number
        if (image := context.project.catalogue.image(shot.image)) != context.image:
            self._current.show(image)
        zoom_to(context.viewer, context.need_source(), shot.t, shot.region, shot.view)

    def refresh(self) -> None:
        context, shot = self._context, self._context.shot
        self.confirm.block(
            shot is None and "Pick a cell first.",
            shot is not None and shot.confirmed and "This patch is already confirmed.",
            context.jobs.running(Lane.CLICK) and "Wait for the outlines.",
        )
        self._list(context.objects.shot_store.records())
        selected = self._selected()
        self.remove.block(selected is None and "Select a patch first.")
        self.shots.setCurrentRow(-1 if selected is None else self._listed.index(selected))

    def _list(self, shots: list[ShotRecord]) -> None:
        if shots == self._listed:
            return
        known = {
            (shot.number, shot.confirmed): self.shots.item(place).icon()
            for place, shot in enumerate(self._listed)
        }
        self._listed = shots
        self.shots.clear()
        for shot in shots:
            item = QListWidgetItem(known.get((shot.number, shot.confirmed)) or self._icon(shot), "")
            item.setSizeHint(QSize(_THUMBNAIL + 6, _THUMBNAIL + 2))
            state = "confirmed" if shot.confirmed else "checked, not confirmed"
            name = self._context.project.catalogue.image(shot.image).name
            item.setToolTip(tip(f"{counted(shot.cells, 'cell')} {state}, in {name}"))
            self.shots.addItem(item)

    def _icon(self, shot: ShotRecord) -> QIcon:
        pixels = self._context.objects.shot_store.pixels(shot)
        step = max(1, max(pixels.values.shape) // (2 * _THUMBNAIL))
        rgb = picture(pixels._replace(values=pixels.values[:, ::step, ::step])).copy()
        frame = QColor(BRIGHT.own if shot.confirmed else BRIGHT.proposed).getRgb()[:3]
        rgb[:4] = rgb[-4:] = rgb[:, :4] = rgb[:, -4:] = frame
        return icon_of(rgb)
