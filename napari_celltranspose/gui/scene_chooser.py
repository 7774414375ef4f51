"""The bar that offers the other positions, wells or series of an opened file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from napari.utils.notifications import show_error
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from ..core.errors import CellTransposeError
from ..io.scenes import Scene
from .layers import before_removing
from .scene_layers import SCENE, scene_layers
from .widgets import Button, Choice, Text, column, row, tip


class SceneChooser(QWidget):
    """Choosing a scene shows it in place of the one before. It closes with the file's last layer."""

    def __init__(self, viewer: Any, scenes: Sequence[Scene]) -> None:
        super().__init__()
        self._viewer, self._scenes = viewer, scenes
        self._shown = 0
        self.choice = Choice(lambda: self.show_scene(self.choice.value))
        self.choice.setToolTip(tip("The image of this file that is shown. Each keeps its masks."))
        self.previous = Button(
            "Previous", "Show the image before this one.", lambda: self.show_scene(self._shown - 1)
        )
        self.next = Button(
            "Next", "Show the image after this one.", lambda: self.show_scene(self._shown + 1)
        )
        caption = Text(f"{scenes[0].source.name} holds {len(scenes)} images:")
        bar = row(caption, self.choice, self.previous, self.next)
        bar.layout().setStretch(0, 6)
        bar.layout().setStretch(1, 3)
        column(self, bar)
        self._refresh()
        viewer.layers.events.removed.connect(self._on_removed)

    def show_scene(self, index: int) -> None:
        earlier = self._layers()
        try:
            layers = scene_layers(self._scenes[index])
        except CellTransposeError as error:
            show_error(str(error))
        else:
            self._shown = index
            for data, options, kind in layers:
                layer = getattr(self._viewer, f"add_{kind}")(data, **options)
                if earlier:  # under the shots and the results
                    place = self._viewer.layers.index(earlier[0])
                    self._viewer.layers.move(self._viewer.layers.index(layer), place)
            for layer in earlier:
                before_removing(self)
                self._viewer.layers.remove(layer)
            self._viewer.reset_view()
        self._refresh()

    def _refresh(self) -> None:
        self.choice.offer([(scene.name, i) for i, scene in enumerate(self._scenes)], self._shown)
        self.previous.block(self._shown == 0 and "This is the first.")
        self.next.block(self._shown == len(self._scenes) - 1 and "This is the last.")

    def _layers(self) -> list[Any]:
        return [
            layer
            for layer in self._viewer.layers
            if SCENE in layer.metadata and layer.metadata[SCENE].scene is self._scenes[self._shown]
        ]

    def _on_removed(self, _: Any) -> None:
        if not self._layers():
            self._viewer.layers.events.removed.disconnect(self._on_removed)
            QTimer.singleShot(0, self._close)  # napari is still in the middle of the change

    def _close(self) -> None:
        if self.parent() is not None:
            self._viewer.window.remove_dock_widget(self)
