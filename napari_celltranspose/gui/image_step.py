"""Choosing the image, and saying what its axes, spacing and channels are."""

from __future__ import annotations

from typing import Any

from napari.layers import Image as ImageLayer
from qtpy.QtWidgets import QLineEdit, QMenu, QPushButton, QWidget

from ..core.errors import CellTransposeError, InputError
from ..core.images import Image
from .context import Context
from .layers import ROLE
from .sources import Source, Stacked, describe, layer_data
from .widgets import Choice, column, row, tip


class ImageStep(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        # napari hands plugins a new proxy of a layer each time, so layers are never compared by ``is``.
        self._typed: dict[Any, dict[str, Any]] = {}
        self._layer: Any = None
        self._active: Any = None
        self._extra: list[Any] = []
        self.image, self.axes, self.spacing = Choice(), QLineEdit(), QLineEdit()
        self.channels, self.menu = QPushButton("Channels"), QMenu(self)
        self.channels.setMenu(self.menu)
        self.axes.setToolTip(
            tip(
                "One letter for each axis: T time, Z depth, C channel, Y, X, and S for RGB. From the file, or else a guess: correct it if it is wrong."
            )
        )
        self.spacing.setToolTip(tip("Voxel size as z, y, x. From the layer's scale or the file."))
        self.channels.setToolTip(
            tip(
                "The channels of this layer, or other layers of the same shape, that the model sees."
            )
        )
        self.axes.setMaximumWidth(60)
        column(
            self,
            row("Image", self.image),
            row("Axes", self.axes, "Spacing", self.spacing, self.channels),
        )
        self.image.currentIndexChanged.connect(lambda _: self.choose(self.image.value))
        self.axes.textEdited.connect(
            lambda text: self._type(axes=text.strip().upper(), channels=None)
        )
        self.spacing.editingFinished.connect(self._take_spacing)
        self.menu.aboutToShow.connect(self.fill_menu)
        self.menu.triggered.connect(self._toggle)

    def layers(self) -> list[Any]:
        return [
            layer
            for layer in self._context.viewer.layers
            if isinstance(layer, ImageLayer) and ROLE not in layer.metadata
        ]

    def sync(self, *_: Any) -> None:
        """Follow the viewer's layers. Opening or selecting an image makes it the one worked on."""
        layers, active = self.layers(), self._context.viewer.layers.selection.active
        if active in layers and active != self._active:
            self._active = active
            if active not in (self._layer, *self._extra):
                self.choose(active)
        if self._layer not in layers:
            self.choose(layers[-1] if layers else None)
        elif any(layer not in layers for layer in self._extra):
            self._rebuild()
        self.image.offer([(layer.name, layer) for layer in layers], self._layer)

    def choose(self, layer: Any) -> None:
        for old, new in zip(self._events(self._layer), self._events(layer), strict=True):
            if old is not None:
                old.disconnect(self._rebuild)
            if new is not None:
                new.connect(self._rebuild)
        self._layer = layer
        self.image.offer([(item.name, item) for item in self.layers()], layer)
        self._rebuild()

    @staticmethod
    def _events(layer: Any) -> list[Any]:
        return [
            layer and getattr(layer.events, name)
            for name in ("data", "scale", "translate", "rotate", "shear", "affine", "units")
        ]

    def find(self, key: str) -> None:
        """Choose the layer that a shot was taken from, if it is open."""
        for layer in [self._layer, *self.layers()]:
            try:
                if layer is not None and self._source(layer).image.fingerprint == key:
                    return None if layer == self._layer else self.choose(layer)
            except CellTransposeError:
                continue
        return None

    def _take_spacing(self) -> None:
        if self.spacing.isModified():
            self._type(spacing=self.spacing.text())

    def _type(self, **values: Any) -> None:
        if self._layer is not None:
            self._typed.setdefault(self._layer.unique_id, {}).update(values)
            self._rebuild()

    def _source(self, layer: Any) -> Source:
        typed, data = self._typed.get(layer.unique_id, {}), layer_data(layer)
        axes, spacing, unit, names = describe(layer)
        axes = typed.get("axes", axes)
        if typed.get("spacing"):
            spacing = tuple(typed["spacing"].replace(",", " ").split())
        if layer.rgb and not axes.endswith("S"):
            raise InputError("napari shows this layer as RGB, so its last axis must be S.")
        image = Image(data, axes, spacing, typed.get("channels"), unit, names)
        if extra := [
            other for other in typed.get("layers", []) if other in self._context.viewer.layers
        ]:
            stacked = Stacked([data, *map(layer_data, extra)])
            image = Image(
                stacked, "C" + axes, spacing, None, unit, [item.name for item in (layer, *extra)]
            )
        return Source(layer, axes[: layer.ndim], image)

    def _rebuild(self, *_: Any) -> None:
        context, layer = self._context, self._layer
        context.source, context.why_no_source = None, "Open an image first."
        self._extra = []
        if layer is not None:
            try:
                source = context.source = self._source(layer)
            except CellTransposeError as error:
                context.why_no_source = str(error)
            else:
                self._extra = [
                    other
                    for other in self._typed.get(layer.unique_id, {}).get("layers", [])
                    if other in context.viewer.layers
                ]
                if self.axes.text().upper() != (axes := source.axes + "S" * layer.rgb):
                    self.axes.setText(axes)
                self.spacing.setText(
                    ", ".join(f"{step:.6g}" for step in source.image.spacing or (1, 1, 1))
                )
                self.spacing.setCursorPosition(0)
        context.changed.emit()

    def fill_menu(self) -> None:
        self.menu.clear()
        if (source := self._context.source) is None:
            return
        image, options = source.image, []
        if set(source.axes) & set("CS") or source.layer.rgb:
            labels = Image(
                image.data,
                image.axes,
                channels=range(image.sizes["C"] * image.sizes["S"]),
                channel_names=image.channel_names,
            ).channel_labels
            options = [(name, index, index in image.picked) for index, name in enumerate(labels)]
        else:
            alike = [
                layer
                for layer in self.layers()
                if layer != source.layer
                and layer_data(layer).shape == layer_data(source.layer).shape
            ]
            options = [(f"With {layer.name}", layer, layer in self._extra) for layer in alike]
        self._options = [value for _, value, _ in options]
        for name, _, on in options:
            action = self.menu.addAction(name.replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(on)
        if not options:
            self.menu.addAction("One channel, and no other layer of this shape").setEnabled(False)

    def _toggle(self, _: Any) -> None:
        chosen = [
            value
            for value, action in zip(self._options, self.menu.actions(), strict=True)
            if action.isChecked()
        ]
        self._type(
            **(
                {"channels": chosen or None}
                if isinstance(self._options[0], int)
                else {"layers": chosen}
            )
        )
