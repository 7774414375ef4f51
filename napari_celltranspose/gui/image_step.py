"""Choosing the image, and saying what its axes, spacing and channels are."""

from __future__ import annotations

from typing import Any

from napari.layers import Image as ImageLayer
from qtpy.QtWidgets import QLineEdit, QMenu, QPushButton, QWidget

from ..core.errors import CellTransposeError, InputError
from ..core.images import Image
from .context import Context
from .describe import describe
from .layers import ROLE
from .scene_layers import CHANNEL, SCENE
from .sources import Source, Stacked, layer_data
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
        """The other layers that are channels of the image."""
        self._followed: list[Any] = []
        self.use_contrast = False
        """Whether the layers' contrast limits stand in for measured intensity limits."""
        self.image, self.axes, self.spacing = Choice(), QLineEdit(), QLineEdit()
        self.channels, self.menu = QPushButton("Channels"), QMenu(self)
        self.channels.setMenu(self.menu)
        self.axes.setToolTip(
            tip(
                "One letter for each axis: T time, Z depth, C channel, Y, X, and S for RGB. From the file, or else a guess: correct it if it is wrong."
            )
        )
        self.spacing.setToolTip(
            tip("Voxel size as z, y, x, in µm. From the layer's scale or the file; ? is not known.")
        )
        self.channels.setToolTip(
            tip(
                "The channels of this layer, or other layers of the same shape, that the model may use. With all of a file's channels ticked, the shots decide."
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
        """One layer for each image: the first, where each channel has its own."""
        return [layer for layer in self._image_layers() if self._siblings(layer)[0] == layer]

    def _image_layers(self) -> list[Any]:
        return [
            layer
            for layer in self._context.viewer.layers
            if isinstance(layer, ImageLayer) and ROLE not in layer.metadata
        ]

    def _siblings(self, layer: Any) -> list[Any]:
        """The layers of the channels that were opened with this one, itself included."""
        if CHANNEL not in layer.metadata:
            return [layer]
        found: dict[int, Any] = {}
        for other in self._image_layers():
            # A duplicated layer has the same metadata, and comes later.
            if CHANNEL in other.metadata and other.metadata[SCENE] is layer.metadata[SCENE]:
                found.setdefault(other.metadata[CHANNEL], other)
        return [found[number] for number in sorted(found)] if layer in found.values() else [layer]

    def _title(self, layer: Any) -> str:
        return layer.metadata[SCENE].title if len(self._siblings(layer)) > 1 else layer.name

    def _offer(self) -> None:
        self.image.offer([(self._title(layer), layer) for layer in self.layers()], self._layer)

    def sync(self, *_: Any) -> None:
        """Follow the viewer's layers. Opening or selecting an image makes it the one worked on."""
        layers, active = self.layers(), self._context.viewer.layers.selection.active
        if active in self._image_layers() and active != self._active:
            self._active = active
            if active not in (self._layer, *self._extra):
                self.choose(self._siblings(active)[0])
        if self._layer not in layers:
            self.choose(layers[-1] if layers else None)
        elif self._layer is not None and self._others(self._layer) != self._extra:
            self._rebuild()
        self._offer()

    def choose(self, layer: Any) -> None:
        self._layer = layer
        self._offer()
        self._rebuild()

    def set_use_contrast(self, on: bool) -> None:
        self.use_contrast = on
        self._rebuild()

    def _follow(self, layers: list[Any]) -> None:
        """Rebuild the image whenever one of these layers changes it."""
        names = ["data", "scale", "translate", "rotate", "shear", "affine", "units"]
        names += ["contrast_limits"] * self.use_contrast
        for emitter in self._followed:
            emitter.disconnect(self._rebuild)
        self._followed = [getattr(layer.events, name) for layer in layers for name in names]
        for emitter in self._followed:
            emitter.connect(self._rebuild)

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

    def _others(self, layer: Any) -> list[Any]:
        """The channels that were opened with a layer, or else the layers ticked beside it."""
        ticked = self._typed.get(layer.unique_id, {}).get("layers", [])
        return self._siblings(layer)[1:] or [one for one in ticked if one in self._image_layers()]

    def _source(self, layer: Any) -> Source:
        typed = self._typed.get(layer.unique_id, {})
        axes, calibration, names = describe(layer, typed.get("axes"))
        if layer.rgb and not axes.endswith("S"):
            raise InputError("napari shows this layer as RGB, so its last axis must be S.")
        if words := typed.get("spacing", "").replace(",", " ").split():
            calibration = calibration.with_spacing(
                [None if word == "?" else word for word in words]
            )
        members, channels = [layer, *self._others(layer)], typed.get("channels")
        data, all_axes = layer_data(layer), axes
        layer_names: tuple[str, ...] = ()
        if CHANNEL in layer.metadata and members == self._siblings(layer):
            # Removed layers keep their place, so that channels have the numbers of the file.
            shown = {member.metadata[CHANNEL]: member for member in members}
            data, all_axes = _channel_stack(layer.metadata[SCENE].channels, shown), "C" + axes
            channels = [number for number in channels or shown if number in shown] or list(shown)
            members = [shown[number] for number in channels]
            channels = None if len(channels) == data.shape[0] else channels
        elif len(members) > 1:
            data, all_axes = Stacked([layer_data(member) for member in members]), "C" + axes
            channels, names = None, ()
            layer_names = tuple(member.name for member in members)
        limits = [member.contrast_limits for member in members] if self.use_contrast else None
        image = Image(data, all_axes, calibration, channels, channel_names=names, limits=limits)
        title = self._title(layer) if len(self._siblings(layer)) > 1 else None
        return Source(layer, axes[: layer.ndim], image, title, layer_names)

    def _rebuild(self, *_: Any) -> None:
        context, layer = self._context, self._layer
        context.source, context.why_no_source = None, "Open an image first."
        if layer not in context.viewer.layers:
            layer = None
        self._extra = [] if layer is None else self._others(layer)
        self._follow([] if layer is None else [layer, *self._extra])
        if layer is not None:
            try:
                source = context.source = self._source(layer)
            except CellTransposeError as error:
                context.why_no_source = str(error)
            else:
                if self.axes.text().upper() != (axes := source.axes + "S" * layer.rgb):
                    self.axes.setText(axes)
                self.spacing.setText(_spacing_text(source.image))
                self.spacing.setCursorPosition(0)
        context.changed.emit()

    def fill_menu(self) -> None:
        self.menu.clear()
        if (source := self._context.source) is None:
            return
        image, options = source.image, []
        if set(source.axes) & set("CS") or source.layer.rgb or source.title:
            labels = Image(
                image.data,
                image.axes,
                channels=range(image.channel_count),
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
        if isinstance(self._options[0], int):
            self._type(channels=chosen if 0 < len(chosen) < len(self._options) else None)
        else:
            self._type(layers=chosen)


def _channel_stack(opened: list[Any], shown: dict[int, Any]) -> Stacked:
    arrays = [layer_data(shown[n]) if n in shown else pixels for n, pixels in enumerate(opened)]
    if len({array.shape for array in arrays}) > 1:
        raise InputError("The channels of this image no longer have one shape. Open it again.")
    return Stacked(arrays)


def _spacing_text(image: Image) -> str:
    steps = (image.spacing or (1, 1, 1))[0 if image.shape[0] > 1 else 1 :]
    return ", ".join("?" if step is None else f"{step:.6g}" for step in steps)
