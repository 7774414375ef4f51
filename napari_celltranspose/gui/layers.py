"""The layers that the plugin puts in the viewer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.layers import Image
from qtpy.QtWidgets import QWidget

from ..core.regions import Region

ROLE = "celltranspose"
"""The metadata key that marks a layer as ours."""


def main_window(docked: QWidget) -> QWidget:
    """Also of a widget that floats, and so is a window itself."""
    window = docked
    while window.parentWidget() is not None:
        window = window.parentWidget()
    return window


def canvases(docked: QWidget) -> list[Any]:
    """The widgets that napari draws the layers in. A window has one."""
    widgets = main_window(docked).findChildren(QWidget)
    return [widget for widget in widgets if widget.inherits("QOpenGLWidget")]


def before_removing(docked: QWidget) -> None:
    """Call this before a layer is removed from the window that ``docked`` is in.

    napari 0.10 frees the layer's buffers in whichever OpenGL context is current. If that is not
    the canvas's, the next drawing crashes the process.
    """
    for canvas in canvases(docked):
        canvas.makeCurrent()


@contextmanager
def undisturbed(viewer: Any) -> Iterator[None]:
    """Keep the selection, sliders and camera while layers come and go."""
    selected, point, camera = list(viewer.layers.selection), viewer.dims.point, viewer.scene.camera
    centre, zoom, empty = camera.center, camera.zoom, not viewer.layers
    yield
    if list(viewer.layers.selection) != selected:
        viewer.layers.selection.clear()
        for layer in filter(viewer.layers.__contains__, selected):
            viewer.layers.selection.add(layer)
    if not empty and len(point) == viewer.dims.ndim:
        viewer.dims.point, camera.center, camera.zoom = point, centre, zoom


def raise_ours(viewer: Any) -> None:
    """Move our layers above any image that would hide them."""
    layers = list(viewer.layers)
    images = [
        n for n, one in enumerate(layers) if isinstance(one, Image) and ROLE not in one.metadata
    ]
    for layer in layers[: max(images, default=0)]:
        if ROLE in layer.metadata:
            with undisturbed(viewer):
                viewer.layers.move(viewer.layers.index(layer), images[-1] + 1)


def apply_transform(layer: Any, transform: dict[str, Any]) -> None:
    """Set only what differs, as each change redraws the layer."""
    for name, value in transform.items():
        now = getattr(layer, name)
        now = getattr(now, "affine_matrix", now)
        if name == "shear" and np.ndim(now) == 1:
            is_same = not np.any(now) and np.array_equal(value, np.eye(len(value)))
        elif name == "units":
            is_same = list(map(str, now)) == list(map(str, value))
        else:
            is_same = np.array_equal(now, value)
        if not is_same:
            setattr(layer, name, value)


def set_pixels(
    layer: Any, sliders: dict[str, int], array: np.ndarray, place: Region, new: np.ndarray
) -> None:
    """Change a place of the (T, Z, Y, X) array that a Labels layer shows, and redraw only that.

    ``sliders`` has the layer's axes, and where the viewer is along each.
    """
    differs = np.nonzero(array[place] != new)
    if not len(differs[0]):
        return
    if layer is None or not layer.visible or not layer.loaded:
        array[place] = new
        if layer is not None:
            layer.refresh()
        return
    where = {a: index + span.start for a, index, span in zip("TZYX", differs, place, strict=True)}
    indices = (where.get(axis, np.full(len(differs[0]), index)) for axis, index in sliders.items())
    layer.data_setitem(tuple(indices), new[differs])


class Slot:
    """One layer that is reused for as long as the user leaves it in the viewer."""

    def __init__(self, viewer: Any, kind: str, name: str, **style: Any) -> None:
        self._viewer = viewer
        self._kind = kind
        self._name = name
        self._style = style
        self._shown_name = name
        self.held: Any = None
        """The layer, even if the user has just closed it."""

    @property
    def layer(self) -> Any:
        return self.held if self.held in self._viewer.layers else None

    def show(self, data: Any, transform: dict[str, Any], name: str | None = None) -> Any:
        """Put ``data`` in the layer, making it anew if need be."""
        layer, name = self.layer, name or self._name
        if layer is not None and layer.ndim == len(transform["scale"]):
            layer.data = data
            apply_transform(layer, transform)
            if name != self._shown_name:
                layer.name = name
        else:
            self.remove()
            with undisturbed(self._viewer):
                add = getattr(self._viewer, f"add_{self._kind}")
                metadata = {ROLE: self._name}
                self.held = add(data, name=name, metadata=metadata, **self._style, **transform)
        self._shown_name = name
        return self.held

    def release(self) -> None:
        """Leave the layer to the user; the next ``show`` makes another."""
        self.held = None

    def remove(self) -> None:
        if self.layer is not None:
            with undisturbed(self._viewer):
                self._viewer.layers.remove(self.layer)
        self.held = None
