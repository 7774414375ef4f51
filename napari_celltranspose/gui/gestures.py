"""Turning clicks and drags on the canvas into edits of the masks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from ..core.errors import InputError
from ..core.geometry import Location
from ..project import edits, picking
from ..project.masks import Masks
from ..project.strokes import loop_mask, stroke_box
from .canvas import Canvas
from .context import Cell, Context
from .layers import canvases
from .marks import colours_on
from .outlining import Outliner
from .sources import Source
from .trail import Trail


class Tool(NamedTuple):
    key: str
    help: str
    drags: bool = False
    works_in_3d: bool = False


TOOLS = {
    "Pick": Tool(
        "Q",
        "Click a typical cell to start a patch around it. Shift-drag a box or a loop around it if the outline is wrong.",
    ),
    "Add": Tool(
        "W",
        "Click a missed cell to outline it, or a mask to say that it is right. A second click inside the new outline trims it; one beside it, or with Shift, grows it.",
    ),
    "Delete": Tool(
        "Shift-D",
        "Click a mask, or an empty place, to say that there is no cell.",
        works_in_3d=True,
    ),
    "Split": Tool("Shift-S", "Drag a line across a cell.", drags=True),
    "Merge": Tool(
        "Shift-M", "Drag from one cell into another, or click both.", drags=True, works_in_3d=True
    ),
    "Redraw": Tool("Shift-R", "Drag a loop around a cell.", drags=True),
    "Select": Tool("Shift-I", "Click a cell to find its row in the table.", works_in_3d=True),
    "Empty": Tool("Shift-E", "Click a place with no cells to add a patch that says so."),
}
_CLICK_SLOP = 4  # screen pixels


class Gestures:
    def __init__(self, context: Context, canvas: Canvas, panel: QWidget) -> None:
        self._context = context
        self._canvas = canvas
        self._panel = panel
        self.outliner = Outliner(context)
        self.tool: str | None = "Pick"
        self._to_merge: Cell | None = None
        context.commanded.connect(self.let_go)

    def use(self, tool: str | None) -> None:
        self.tool = tool
        self.let_go()

    def let_go(self) -> None:
        """Give up a gesture that is half made."""
        self._to_merge = None
        self._context.project.storage.hold_still(False)

    def on_mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        """A napari drag callback. The masks hold still during any gesture, napari's own too."""
        self._context.project.storage.hold_still(True)
        is_naparis = False
        try:
            self._canvas.catch_up()
            yield from self._follow(viewer, event)
            is_naparis = event.type != "mouse_release"
            while event.type != "mouse_release":
                yield
        finally:
            if is_naparis:  # its tools get the release after this callback does
                QTimer.singleShot(0, self._end_naparis)
            else:
                self._end()

    def _end_naparis(self) -> None:
        try:
            self._canvas.take_and_show()
        finally:
            self._end()

    def _end(self) -> None:
        if not self._context.is_closed:
            self._context.project.storage.hold_still(self._to_merge is not None)

    def _follow(self, viewer: Any, event: Any) -> Iterator[None]:
        """It leaves the mouse alone while a layer's own tool is in use."""
        active, source = viewer.layers.selection.active, self._context.source
        is_borrowed = active is not None and active.mode != "pan_zoom"
        if self.tool is None or source is None or event.button != 1 or is_borrowed:
            return
        self._context.acting.emit()
        is_3d = viewer.dims.ndisplay == 3
        if self.tool == "Add" and not is_3d:
            self._expect_add(source, event.position)
        shift = "Shift" in event.modifiers
        drags = TOOLS[self.tool].drags or (self.tool == "Pick" and shift)
        drawing = drags and not is_3d
        camera = viewer.scene.camera
        start, path, moved = np.array(event.pos), [event.position], False
        ray = {"view_direction": event.view_direction, "dims_displayed": event.dims_displayed}
        panning = camera.mouse_pan
        camera.mouse_pan = panning and not drawing
        trail = None
        if drawing:
            trail = Trail(canvases(self._panel)[0], start, colours_on(viewer).asked)
        try:
            yield
            while event.type == "mouse_move":
                moved |= bool(np.abs(event.pos - start).max() > _CLICK_SLOP)
                path.append(event.position)
                if trail is not None:
                    trail.extend(event.pos)
                yield
        finally:
            camera.mouse_pan = panning
            if trail is not None:
                trail.close()
        if is_3d and not moved:
            self._context.finish(lambda: self._click_in_3d(source, path[0], ray))
        elif drawing or not moved:
            self._context.finish(lambda: self._apply(path if moved else path[:1], shift))

    def _expect_add(self, source: Source, position: Any) -> None:
        masks, at = self._context.need_masks(), source.nearest(position)
        if not masks.sheet.label_at(at):
            self.outliner.expect_add(masks, at, self._context.view)

    def _click_in_3d(self, source: Source, position: Any, ray: dict[str, Any]) -> None:
        if not TOOLS[self.tool or ""].works_in_3d:
            raise InputError(f"{self.tool} works in a section. Switch to the 2-D view.")
        layer = self._canvas.labels.layer
        value = None if layer is None else layer.get_value(position, world=True, **ray)
        if not value:
            raise InputError("There is no mask under the pointer.")
        self._on_cell(Cell(source.nearest(position).t, int(value)))

    def _apply(self, path: list[Any], shift: bool) -> None:
        source = self._context.need_source()
        masks, view = self._context.need_masks(), source.view(self._context.viewer.dims)
        stroke = np.array([[source.coordinates(point)[axis] for axis in view] for point in path])
        is_click = len(path) == 1
        at = source.locate(path[0]) if is_click else source.nearest(path[0])
        label = masks.sheet.label_at(at)
        if self.tool == "Pick" and not is_click:
            self.outliner.pick(masks, at, view, stroke)
        elif self.tool == "Pick":
            pick = partial(self.outliner.pick, masks, at, view, stroke)
            self.outliner.second_click(at, view, shift, pick)
        elif self.tool == "Add":
            self.outliner.second_click(at, view, shift, partial(self._add, masks, at, view))
        elif self.tool == "Empty":
            self._context.shot_number = picking.add_empty(masks, at, view).number
        elif self.tool == "Split":
            masks.edit("Split", lambda sheet: edits.split(sheet, at, view, stroke, masks.new_id()))
        elif self.tool == "Redraw":
            self._redraw(masks, at, view, stroke)
        elif self.tool == "Merge" and not is_click:
            ids = edits.crossed(masks.sheet, at, view, stroke)
            ids.sort(key=lambda other: other != label)
            masks.edit("Merge", lambda sheet: edits.merged(sheet, at.t, ids))
        elif label:
            self._on_cell(Cell(at.t, label))
        elif self.tool == "Delete":
            masks.delete(source.point(at), view)
        else:
            self._context.selected = self._to_merge = None

    def _add(self, masks: Masks, at: Location, view: str) -> None:
        if label := masks.sheet.label_at(at):
            masks.keep_cell(at.t, label)
        else:
            self.outliner.add(masks, at, view)

    def _on_cell(self, cell: Cell) -> None:
        context, masks = self._context, self._context.need_masks()
        if self.tool == "Delete":
            masks.delete_cell(cell.t, cell.label)
        elif self.tool == "Select":
            context.selected = cell
        elif (first := self._to_merge) is None or first != context.selected or first.t != cell.t:
            context.selected = self._to_merge = cell
            context.say(f"Now click the cell to merge with cell {cell.label}.")
        else:
            context.selected = self._to_merge = None
            ids = [first.label, cell.label]
            masks.edit("Merge", lambda sheet: edits.merged(sheet, cell.t, ids))

    def _redraw(self, masks: Masks, at: Location, view: str, stroke: np.ndarray) -> None:
        shape = masks.geometry.shape
        box = stroke_box(stroke, shape, view)
        if box is None or len(stroke) < 3 or not (mask := loop_mask(stroke, box)).any():
            raise InputError("Drag a loop around the cell, inside the image.")
        drawn = edits.Shape.in_section(at, view, box, mask)
        if shape[0] == 1:
            masks.draw_shape(drawn)
            return
        with masks.storage.db.step("Redraw"):
            if (sheet := edits.redrawn_section(masks.sheet, drawn, view)) is not None:
                masks.commit(sheet)
                return
        self.outliner.grow(masks, at, view, box, mask)
