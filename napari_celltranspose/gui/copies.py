"""Layers of masks that no longer follow the project. They must not pass for another image's."""

from __future__ import annotations

from typing import Any

from ..project.images import ProjectImage
from ..project.objects import Objects
from .context import Context
from .layers import ROLE, Slot, undisturbed


class Copies:
    def __init__(self, context: Context, live: Slot) -> None:
        self._context = context
        self._live = live
        self._image: ProjectImage | None = None
        self._set_aside: list[tuple[Any, Objects]] = []

    def keep(self, layer: Any) -> None:
        layer.editable = False
        self._set_aside.append((layer, self._context.objects))

    def follow(self) -> None:
        """Ours go with their image, or when their kind is shown again. Others are only hidden."""
        context, viewer = self._context, self._context.viewer
        has_moved_on = context.image != self._image
        self._image = context.image
        for layer, kind in list(self._set_aside):
            if has_moved_on or kind is context.objects:
                self._set_aside = [kept for kept in self._set_aside if kept[1] is not kind]
                if layer in viewer.layers:
                    with undisturbed(viewer):
                        viewer.layers.remove(layer)
        for layer in viewer.layers if has_moved_on else ():
            if layer.metadata.get(ROLE) == "masks" and layer != self._live.layer:
                layer.visible = False
