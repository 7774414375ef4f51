"""The settings that are folded away."""

from __future__ import annotations

from functools import partial

from qtpy.QtWidgets import QCheckBox, QDoubleSpinBox, QWidget

from ..core.settings import (
    MAX_CELL_SIZE,
    MIN_CELL_SIZE,
    SegmentSettings,
)
from .context import Context
from .current import Current
from .fields import FieldLayers
from .links import siblings
from .scene_layers import CHANNEL
from .segment_step import SegmentStep
from .widgets import Button, SettingsForm, column, ignore_wheel, row, tip

_SHOWN = "probability_threshold", "flow_threshold", "min_size", "flips", "volume", "track"


class Advanced(QWidget):
    def __init__(self, context: Context, current: Current, segment_step: SegmentStep) -> None:
        super().__init__()
        self._context = context
        self._current = current
        self._fields = FieldLayers(context.viewer)
        self.use_contrast = QCheckBox("Intensity limits from the present contrast")
        self.use_contrast.setToolTip(
            tip(
                "Use napari's contrast limits, as they are now, for every image, in place of measured ones."
            )
        )
        self.use_contrast.clicked.connect(lambda on: context.act(partial(self._fix_limits, on)))
        self.cell_size = QDoubleSpinBox(
            minimum=MIN_CELL_SIZE - 1,
            maximum=MAX_CELL_SIZE,
            decimals=1,
            specialValueText="automatic",
            keyboardTracking=False,
        )
        ignore_wheel(self.cell_size)
        self.cell_size.setToolTip(
            tip(
                "The cell size for segmenting, in pixels. Automatic: the model's, else the patches', else an estimate."
            )
        )
        self.cell_size.valueChanged.connect(
            lambda size: segment_step.set("cell_size", size if size >= MIN_CELL_SIZE else 0)
        )
        self.segmenting = SettingsForm(SegmentSettings, _SHOWN, segment_step.set)
        self.flows = Button(
            "Show what the model sees",
            "Add layers: how likely each pixel is in a cell, and arrows towards that cell's middle.",
            context.guarded(self._show_fields),
        )
        column(
            self, row("Cell size", self.cell_size), self.segmenting, self.use_contrast, self.flows
        )
        context.changed.connect(self.refresh)

    def _fix_limits(self, on: bool) -> None:
        context, objects = self._context, self._context.objects
        objects.limits = None
        if not on:
            return
        source = context.need_source()
        layers = {
            one.metadata.get(CHANNEL, 0): one for one in siblings(context.viewer, source.layer)
        }
        used = [other.image for other in source.entry.record.companions if other.used]
        for layer, known in self._current.companions.alike():
            if known.entry.id in used:
                layers[1 + used.index(known.entry.id)] = layer
        picked = objects.picked(objects.recipe(), source.entry).picked
        objects.limits = [layers.get(channel, source.layer).contrast_limits for channel in picked]

    def _show_fields(self) -> None:
        if (latest := self._context.objects.latest) is not None:
            self._fields.show(self._context.need_source(), latest.result)

    def refresh(self) -> None:
        context, objects, masks = self._context, self._context.objects, self._context.masks
        self.segmenting.show_values(objects.settings)
        self.use_contrast.setChecked(objects.limits is not None)
        size = objects.recipe().record.given_size or self.cell_size.minimum()
        if self.cell_size.value() != size:
            self.cell_size.blockSignals(True)
            self.cell_size.setValue(size)
            self.cell_size.blockSignals(False)
        has_flows = masks is not None and objects.has_flows(masks)
        self.flows.block(not has_flows and "Segment an image that fits in memory first.")
        shown = self._fields.shown
        if shown and not (has_flows and shown is context.source):
            self._fields.clear()
