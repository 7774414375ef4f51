"""Step 1: the tools that correct the masks, and the list of shots."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import QSize
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QWidget

from ..core.errors import InputError
from ..io.overlay import picture
from ..project import picking
from ..project.records import ShotRecord
from .camera import zoom_to
from .canvas import Canvas
from .context import Context
from .current import Current
from .gestures import TOOLS, Gestures
from .jobs import Lane
from .widgets import Button, LeavesKeys, column, counted, heading, icon_of, row, tip

_THUMBNAIL = 30


class _ShortList(LeavesKeys, QListWidget):
    """A list that takes spare height, but asks for only one row."""

    def sizeHint(self) -> QSize:
        return QSize(100, _THUMBNAIL + 8)

    minimumSizeHint = sizeHint


class PickStep(QWidget):
    def __init__(
        self, context: Context, current: Current, canvas: Canvas, gestures: Gestures
    ) -> None:
        super().__init__()
        self._context = context
        self._current = current
        self._canvas = canvas
        self._gestures = gestures
        self._listed: list[ShotRecord] = []

        def button(text: str, help: str, action: Callable[[], object], *keys: str) -> Button:
            return Button(text, help, context.guarded(action), *keys)

        self.tools = {
            name: button(name, tool.help, partial(self.set_tool, name), tool.key)
            for name, tool in TOOLS.items()
        }
        for tool in self.tools.values():
            tool.setCheckable(True)
        outliner = gestures.outliner
        self.next = button(
            "Next outline",
            "Try another outline for the cell just clicked.",
            outliner.next_outline,
            "N",
        )
        self.suggest = button(
            "Suggest", "Start a shot where the model is least sure.", outliner.suggest, "U"
        )
        self.brush = button("Brush", "Paint with napari's brush; E erases.", self._take_brush, "J")
        self.undo = button(
            "Undo", "Take back the last edit.", partial(self._step, "undo"), "Control-Z", "Shift-U"
        )
        self.redo = button(
            "Redo",
            "Make the edit again.",
            partial(self._step, "redo"),
            "Control-Shift-Z",
            "Shift-R",
        )
        self.remove = button(
            "Remove shot",
            "Stop learning from the selected shot. Its masks stay.",
            self._remove,
            "Shift-D",
        )
        self.confirm = button(
            "Patch is correct",
            "Count all of the patch, background included. Until then only green and blue outlines count.",
            self._confirm,
            "K",
        )
        self.shots = _ShortList()
        self.shots.setIconSize(QSize(_THUMBNAIL, _THUMBNAIL))
        self.shots.clicked.connect(lambda index: self._choose(self._listed[index.row()]))
        tools = self.tools
        column(
            self,
            heading("1  Pick and correct"),
            row(tools["Pick"], self.next, self.suggest, tools["Empty"]),
            row(*(tools[name] for name in ("Add", "Delete", "Split", "Merge", "Redraw"))),
            row(self.brush, tools["Select"], self.undo, self.redo),
            self.shots,
            row(self.confirm, self.remove),
        ).setStretchFactor(self.shots, 1)
        context.changed.connect(self.refresh)
        context.shot_chosen.connect(self._go_to)

    def set_tool(self, name: str | None) -> None:
        """Choose a tool; choosing it again gives the mouse back to napari."""
        active = self._context.viewer.layers.selection.active
        is_borrowed = active is not None and active.mode != "pan_zoom"
        if is_borrowed:
            active.mode = "pan_zoom"
        elif name == self._gestures.tool and name != "Pick":
            name = None
        self._gestures.use(name)
        self._context.say(TOOLS[name].help if name else "")

    def _take_brush(self) -> None:
        masks = self._context.need_masks()
        self._canvas.refresh(needed=True)
        layer = self._canvas.labels.layer
        if layer is None or not layer.editable:
            raise InputError("Zoom in to paint.")
        self._gestures.use(None)
        self._context.viewer.layers.selection.active = layer
        layer.visible = True
        layer.mode = "paint"
        layer.selected_label = masks.new_id()
        layer.brush_size = max(2, round((masks.typical_size or 30) / 6))
        self._context.say("Paint a new cell. L picks a cell to extend, J starts another, E erases.")

    def _step(self, name: str) -> None:
        """Undo or redo, and show the image that changed."""
        project, changed = self._context.project, []

        def note(objects: int, image: int) -> None:
            changed.append((objects, image))

        project.events.masks.connect(note)
        try:
            title = getattr(project, name)()
        finally:
            project.events.masks.disconnect(note)
        for objects, number in changed[:1]:
            self._context.objects = next(kind for kind in project.kinds if kind.id == objects)
            if (image := project.catalogue.image(number)) != self._context.image:
                self._current.show(image)
        self._context.say(f"{name.title()}: {title}" if title else f"Nothing to {name}.")

    def _confirm(self) -> None:
        if (shot := self._context.shot) is not None:
            picking.confirm_shot(self._context.need_masks(), shot)
            self.set_tool("Pick")

    def _selected(self) -> ShotRecord | None:
        """A shot whose image is missing can be selected too."""
        chosen = [shot for shot in self._listed if shot.number == self._context.shot_number]
        return self._context.shot or next(iter(chosen), None)

    def _remove(self) -> None:
        if (shot := self._selected()) is not None:
            with self._context.project.storage.db.step("Remove shot"):
                self._context.objects.shot_store.remove(shot)

    def _choose(self, shot: ShotRecord) -> None:
        self._context.act(partial(self._go_to, shot))

    def _go_to(self, shot: ShotRecord) -> None:
        context = self._context
        context.shot_number = shot.number
        if (image := context.project.catalogue.image(shot.image)) != context.image:
            self._current.show(image)
        zoom_to(context.viewer, context.need_source(), shot.t, shot.region, shot.view)

    def refresh(self) -> None:
        context, shot = self._context, self._context.shot
        db, no_image = context.project.storage.db, context.why_no_image
        outlining = context.jobs.running(Lane.CLICK) and "Wait for the outlines."
        for name, tool in self.tools.items():
            tool.setChecked(name == self._gestures.tool)
            tool.block(no_image)
        self.next.block(not self._gestures.outliner.has_next and "There is no other outline.")
        self.suggest.block(no_image)
        self.brush.block(no_image)
        self.undo.block(db.to_undo is None and "Nothing to undo.")
        self.redo.block(db.to_redo is None and "Nothing to redo.")
        self.confirm.block(
            shot is None and "Pick a cell first.",
            shot is not None and shot.confirmed and "This patch is already confirmed.",
            outlining,
        )
        self._list(context.objects.shot_store.records())
        selected = self._selected()
        self.remove.block(selected is None and "Select a shot first.")
        self.shots.setCurrentRow(-1 if selected is None else self._listed.index(selected))

    def _list(self, shots: list[ShotRecord]) -> None:
        if shots == self._listed:
            return
        known = {shot.number: self.shots.item(row).icon() for row, shot in enumerate(self._listed)}
        self._listed = shots
        self.shots.clear()
        for shot in shots:
            size = f"{shot.cell_size:.0f} px, " if shot.cell_size else ""
            state = "confirmed" if shot.confirmed else "checked, not confirmed"
            icon = known.get(shot.number) or self._icon(shot)
            item = QListWidgetItem(icon, f"{size}{counted(shot.cells, 'cell')} {state}")
            item.setToolTip(tip(f"From {self._context.project.catalogue.image(shot.image).name}"))
            self.shots.addItem(item)

    def _icon(self, shot: ShotRecord) -> object:
        pixels = self._context.objects.shot_store.pixels(shot)
        step = max(1, max(pixels.values.shape) // (2 * _THUMBNAIL))
        return icon_of(picture(pixels._replace(values=pixels.values[:, ::step, ::step])))
