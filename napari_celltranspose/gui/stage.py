"""The layers that show a project's image when the user has not opened it themselves."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..project.images import ProjectImage
from .layers import apply_transform
from .scene_layers import scene_layers

_COMPANION_COLOURS = "magenta", "cyan", "yellow", "red", "blue"


class Stage:
    """Layers are refilled where they can be, since napari is slow to make them."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._layers: list[Any] = []
        self._form: list[Any] = []

    @property
    def layers(self) -> list[Any]:
        return [layer for layer in self._layers if layer in self._viewer.layers]

    def show(self, entry: ProjectImage, make_way: Callable[[], object]) -> Any:
        """Returns the first of the image's layers. ``make_way`` is called before any is made."""
        wanted = scene_layers(entry.scene(), entry)
        for number, other in enumerate(entry.record.companions):
            companion = entry.catalogue.image(other.image)
            if not companion.is_missing:
                ((data, options, kind),) = scene_layers(companion.scene(), companion)
                colour = _COMPANION_COLOURS[number % len(_COMPANION_COLOURS)]
                style = {"name": other.title, "blending": "additive", "colormap": colour}
                wanted.append(
                    (data, wanted[0][1] | {"metadata": options["metadata"]} | style, kind)
                )
        form = [
            (data.ndim, data.dtype, options["rgb"], options["units"]) for data, options, _ in wanted
        ]
        if form == self._form and self.layers == self._layers:
            for layer, (data, options, _) in zip(self._layers, wanted, strict=True):
                _refill(layer, data, options)
        else:
            make_way()
            self.clear()
            self._layers = [self._viewer.add_image(data, **options) for data, options, _ in wanted]
            self._viewer.layers.selection.active = self._layers[0]
        self._form = form
        return self._layers[0]

    def clear(self) -> None:
        for layer in self.layers:
            self._viewer.layers.remove(layer)
        self._layers = []
        self._form = []


def _refill(layer: Any, data: Any, options: dict[str, Any]) -> None:
    layer.metadata = options["metadata"]
    layer.data = data
    layer.name = options["name"]
    apply_transform(layer, {name: options[name] for name in ("scale", "axis_labels")})
    layer.reset_contrast_limits_range()
    layer.reset_contrast_limits()
    layer.visible = True
