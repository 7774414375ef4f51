"""Step 1: the tools, and the list of shots."""

from __future__ import annotations

from typing import Any

from napari.layers import Labels
from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QWidget

from ..io.overlay import picture
from ..session.drafts import Draft
from .context import Context
from .gestures import TOOLS, Gestures
from .image_step import ImageStep
from .patches import Patches
from .widgets import Button, Choice, column, heading, row, tip

_THUMBNAIL = 30


class _ShortList(QListWidget):
    """A list that takes spare height, but asks for only two rows."""

    def sizeHint(self) -> QSize:
        return QSize(100, 2 * _THUMBNAIL + 8)

    minimumSizeHint = sizeHint


class PickStep(QWidget):
    def __init__(self, context: Context, image_step: ImageStep) -> None:
        super().__init__()
        self._context, self._image_step, session = context, image_step, context.session
        self.patches = Patches(context)
        self.gestures = gestures = Gestures(context, self.patches)
        self._listed: tuple[Draft, ...] = ()

        def button(text: str, help: str, action: Any, key: str | None = None) -> Button:
            return Button(text, help, context.guarded(action), key)

        self.tools = {
            name: button(name, help, lambda name=name: self.set_tool(name), key)
            for name, (key, help) in TOOLS.items()
        }
        for tool in self.tools.values():
            tool.setCheckable(True)
        self.next = button(
            "Next outline",
            "Try another outline for the cell just clicked.",
            gestures.next_outline,
            "N",
        )
        self.suggest = button(
            "Suggest a shot", "Go to where the model is least sure.", gestures.suggest, "U"
        )
        self.brush = button(
            "Brush", "Paint the shot with napari's brush; E erases.", self._take_brush, "J"
        )
        self.undo = button("Undo", "Take back the last change.", session.undo, "Shift-U")
        self.redo = button("Redo", "Make the change again.", session.redo, "Shift-R")
        self.remove = button("Remove", "Remove the selected shot.", session.remove, "Shift-D")
        self.confirm = button(
            "Patch is correct",
            "Count all of the patch, background included. Until then only green cells and blue background count.",
            self._confirm,
            "K",
        )
        self.shots = _ShortList()
        self.shots.setIconSize(QSize(_THUMBNAIL, _THUMBNAIL))
        self.shots.itemClicked.connect(lambda item: self.select(self.shots.row(item)))
        self.shots.currentRowChanged.connect(self.select)
        self.supplier = Choice()
        self.supplier.setToolTip(
            tip(
                "Where a picked patch gets its outlines: the model, or a Labels layer that you already have."
            )
        )
        self.supplier.currentIndexChanged.connect(
            lambda _: setattr(gestures, "labels_layer", self.supplier.value)
        )
        tools = list(self.tools.values())
        column(
            self,
            row(heading("1  Pick"), self.supplier),
            row(tools[0], self.next, self.suggest),
            row(*tools[1:6]),
            row(self.brush, tools[6], self.undo, self.redo, self.remove),
            self.shots,
            self.confirm,
        ).setStretchFactor(self.shots, 1)
        context.changed.connect(self.refresh)

    def set_tool(self, name: str | None) -> None:
        """Choose a tool; choosing it again gives the mouse back to napari."""
        active = self._context.viewer.layers.selection.active
        borrowed = active is not None and active.mode != "pan_zoom"
        self.gestures.tool = (
            None if name == self.gestures.tool and name != "Pick" and not borrowed else name
        )
        if borrowed:
            active.mode = "pan_zoom"
        self._context.say(TOOLS[self.gestures.tool][1] if self.gestures.tool else "")
        self._context.changed.emit()

    def _take_brush(self) -> None:
        self.patches.invalidate()
        self.patches.refresh()
        if (layer := self.patches.outlines.layer) is not None:
            self.set_tool(None)
            self._context.viewer.layers.selection.active = layer
            layer.mode, layer.selected_label = "paint", self._context.session.next_id
            self._context.say(
                "Paint a new cell. L picks a cell to extend, M starts another, E erases."
            )

    def _confirm(self) -> None:
        self._context.session.edit(Draft.confirmed)
        self.set_tool("Pick")

    def select(self, index: int) -> None:
        if index >= 0:
            self._context.session.select(index)
            draft = self._context.session.drafts[index]
            self._image_step.find(draft.image_key)
            self.patches.zoom_to(draft)

    def sync(self, *_: Any) -> None:
        layers = [
            layer
            for layer in self._context.viewer.layers
            if isinstance(layer, Labels) and layer.metadata.get("celltranspose") != "Shot outlines"
        ]
        self.supplier.offer(
            [
                ("Outlines: model", None),
                *((f"Outlines: {layer.name}", layer) for layer in layers),
            ],
            self.gestures.labels_layer,
        )
        self.gestures.labels_layer = self.supplier.value

    def refresh(self) -> None:
        context, session = self._context, self._context.session
        no_image, no_shot = (
            context.source is None and context.why_no_source,
            session.draft is None and "Pick a cell first.",
        )
        for name, tool in self.tools.items():
            tool.setChecked(name == self.gestures.tool)
            tool.block(no_image, name != "Pick" and no_shot)
        self.next.block(not self.gestures.has_next and "There is no other outline to offer.")
        self.suggest.block(no_image, context.why_wait)
        self.brush.block(no_image, no_shot)
        self.undo.block(not session.can_undo and "Nothing to undo.")
        self.redo.block(not session.can_redo and "Nothing to redo.")
        self.remove.block(no_shot)
        self.confirm.block(
            no_shot,
            session.draft is not None
            and session.draft.shot.complete
            and "This patch is already checked.",
        )
        self.shots.blockSignals(True)
        if session.drafts is not self._listed:
            self._listed = session.drafts
            self.shots.clear()
            for draft in session.drafts:
                self.shots.addItem(_item(draft))
        self.shots.setCurrentRow(-1 if session.active is None else session.active)
        self.shots.blockSignals(False)


def _item(draft: Draft) -> QListWidgetItem:
    shot, step = draft.shot, max(1, max(draft.labels.shape) // (2 * _THUMBNAIL))
    rgb = picture(shot.pixels._replace(values=shot.pixels.values[:, ::step, ::step]))
    thumbnail = QImage(
        rgb.tobytes(), rgb.shape[1], rgb.shape[0], 3 * rgb.shape[1], QImage.Format.Format_RGB888
    ).copy()
    size = f"{shot.cell_size:.0f} px, " if shot.cell_size else ""
    state = (
        f"{shot.cell_count} cells, all checked"
        if shot.complete
        else f"{draft.checked_count} of {shot.cell_count} cells checked"
    )
    item = QListWidgetItem(QIcon(QPixmap.fromImage(thumbnail)), size + state)
    item.setToolTip(tip(f"From {draft.image_name}"))
    return item
