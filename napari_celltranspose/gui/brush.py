"""The id that napari's tools paint with: that of the selected cell, or else a new one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .context import Cell, Context
from .layers import Slot
from .shown import Shown


class BrushId:
    def __init__(self, context: Context, labels: Slot, shown: Callable[[], Shown | None]) -> None:
        self._context = context
        self._labels = labels
        self._shown = shown
        self._is_new_due = True

    def attach(self, layer: Any) -> None:
        layer.events.selected_label.connect(self._select)
        layer.events.mode.connect(self._offer_new)

    def detach(self, layer: Any) -> None:
        layer.events.selected_label.disconnect(self._select)
        layer.events.mode.disconnect(self._offer_new)

    def renew(self) -> None:
        """The masks have other ids, so the brush's may be another cell's now."""
        self._is_new_due = True
        self._offer_new()

    def follow_selection(self) -> None:
        layer, cell = self._labels.layer, self._context.selected
        if self._shown() is not None and layer is not None and layer.mode == "pan_zoom":
            self._is_new_due = cell is None
            if cell is not None:
                self._set(cell.label)

    def _offer_new(self, _: Any = None) -> None:
        """So that napari's brush starts a new cell, and not a piece of an old one.

        This waits until one of napari's tools is taken up, as a new id makes it compile shaders.
        """
        layer, shown = self._labels.layer, self._shown()
        if self._is_new_due and shown is not None and layer.mode != "pan_zoom":
            self._is_new_due = False
            self._set(shown.masks.new_id())

    def _set(self, label: int) -> None:
        layer = self._labels.layer
        with layer.events.selected_label.blocker(self._select):
            layer.selected_label = label

    def _select(self, _: Any) -> None:
        """The user chose an id in napari's controls."""
        layer, shown = self._labels.layer, self._shown()
        if layer is None or shown is None:
            return
        t = shown.source.nearest(self._context.viewer.dims.point).t
        label = int(layer.selected_label)
        self._is_new_due = False
        if not shown.window.is_whole and label == layer.data.max() + 1:
            label = shown.masks.new_id()  # napari's "new label" knows only the ids in view
            self._set(label)
        self._context.selected = Cell(t, label) if shown.sheet.boxes(t, [label]) else None
        self._context.selection_changed.emit()
