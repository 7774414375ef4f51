"""The row of tools that correct the masks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QWidget

from ..core.errors import InputError
from .canvas import Canvas
from .context import Context
from .current import Current
from .gestures import TOOLS, Gestures
from .widgets import IconButton, column, row


class ToolBar(QWidget):
    def __init__(
        self, context: Context, current: Current, canvas: Canvas, gestures: Gestures
    ) -> None:
        super().__init__()
        self._context = context
        self._current = current
        self._canvas = canvas
        self._gestures = gestures

        def button(name: str, help: str, action: Callable[[], object], *keys: str) -> IconButton:
            return IconButton(name, help, context.guarded(action), *keys)

        self.tools = {
            name: button(name, tool.help, partial(self.set_tool, name), tool.key)
            for name, tool in TOOLS.items()
        }
        self.brush = button(
            "Brush", "Paint with napari's brush; E erases.", self._take_brush, "Shift-B"
        )
        for tool in (*self.tools.values(), self.brush):
            tool.setCheckable(True)
        self.next = button(
            "Next outline",
            "Try another outline for the cell just clicked.",
            gestures.outliner.next_outline,
            "G",
        )
        self.undo = button(
            "Undo",
            "Take back the last edit, and what was learned from it.",
            partial(self._step, "undo"),
            "Control-Z",
        )
        self.redo = button(
            "Redo", "Make the edit again.", partial(self._step, "redo"), "Control-Shift-Z"
        )
        editing = (
            self.tools[name] for name in ("Pick", "Add", "Delete", "Split", "Merge", "Redraw")
        )
        column(
            self, row(*editing, self.brush, self.tools["Select"], self.next, self.undo, self.redo)
        )
        context.changed.connect(self.refresh)

    def set_tool(self, name: str) -> None:
        """Take up a tool, in place of any of napari's."""
        active = self._context.viewer.layers.selection.active
        if active is not None and active.mode != "pan_zoom":
            active.mode = "pan_zoom"
        self._gestures.use(name)
        self._context.say(TOOLS[name].help)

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
        self._context.say(
            "Paint a new cell. L picks a cell to extend, Shift-B starts another, E erases."
        )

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

    def refresh(self) -> None:
        db, no_image = self._context.project.storage.db, self._context.why_no_image
        layer = self._canvas.labels.layer
        for name, tool in self.tools.items():
            tool.setChecked(name == self._gestures.tool)
            tool.block(no_image)
        self.brush.setChecked(layer is not None and layer.mode != "pan_zoom")
        self.brush.block(no_image)
        self.next.block(not self._gestures.outliner.has_next and "Click a missed cell first.")
        self.undo.block(db.to_undo is None and "Nothing to undo.")
        self.redo.block(db.to_redo is None and "Nothing to redo.")
