"""napari's reader for microscope files: calibrated, with one layer for each channel."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any


def get_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    """None for what napari should read itself: several files as a stack, a folder, an address."""
    from ..io.folders import is_zarr

    if not isinstance(path, str) or not (Path(path).is_file() or is_zarr(Path(path))):
        return None
    return _read


def _read(path: str) -> list[Any]:
    """The first scene, with a chooser for the others; or all, if there is no window for one."""
    import napari

    from ..io.reading import open_scenes
    from .scene_layers import scene_layers

    scenes = open_scenes(Path(path))
    if len(scenes) == 1 or (viewer := napari.current_viewer()) is None:
        return [layer for scene in scenes for layer in scene_layers(scene)]
    from .scene_chooser import SceneChooser

    layers = scene_layers(scenes[0])
    chooser = SceneChooser(viewer, scenes)
    viewer.window.add_dock_widget(chooser, name="Scenes", area="bottom", tabify=True)
    return layers
