"""The layers that the plugin puts in the viewer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qtpy.QtWidgets import QWidget

ROLE = "celltranspose"
"""The metadata key that marks a layer as ours."""


def before_removing(docked: QWidget) -> None:
    """Call this before a layer is removed from the window that ``docked`` is in.

    napari 0.10 frees the layer's buffers in whichever OpenGL context is current. If that is not
    the canvas's, the next drawing crashes the process.
    """
    window = docked
    while window.parentWidget() is not None:
        window = window.parentWidget()
    for widget in window.findChildren(QWidget):
        if widget.inherits("QOpenGLWidget"):
            widget.makeCurrent()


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


class Slot:
    """One layer that is reused for as long as the user leaves it in the viewer."""

    def __init__(self, viewer: Any, kind: str, name: str, **style: Any) -> None:
        self._viewer, self._kind, self._name, self._style = viewer, kind, name, style
        self._layer: Any = None
        self._form: tuple[Any, ...] = ()

    @property
    def layer(self) -> Any:
        return self._layer if self._layer in self._viewer.layers else None

    def show(self, data: Any, transform: dict[str, Any], name: str | None = None) -> Any:
        """Put ``data`` in the layer, making it anew if need be. A list is a pyramid."""
        form = (len(transform["scale"]), isinstance(data, list) and id(data))
        if self.layer is not None and form == self._form:
            self.layer.data = data
            for key, value in transform.items():
                if repr(getattr(self.layer, key)) != repr(value):
                    setattr(self.layer, key, value)
            return self.layer
        self.remove()
        with undisturbed(self._viewer):
            add = getattr(self._viewer, f"add_{self._kind}")
            self._layer = add(
                data,
                name=name or self._name,
                metadata={ROLE: self._name},
                **self._style,
                **transform,
            )
        self._form = form
        return self._layer

    def release(self) -> None:
        """Leave the layer to the user; the next ``show`` makes another."""
        self._layer = None

    def remove(self) -> None:
        if self.layer is not None:
            with undisturbed(self._viewer):
                self._viewer.layers.remove(self.layer)
        self._layer = None
