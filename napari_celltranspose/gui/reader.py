"""napari's reader for microscope files: calibrated, with one layer for each channel."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any


def get_reader(path: str | list[str]) -> Callable[..., list[Any]] | None:
    """A stack of files, a plain folder or an address is passed on to napari's own reader."""
    from napari_builtins.io import napari_get_reader

    from ..io.folders import is_zarr

    is_one_image = isinstance(path, str) and (Path(path).is_file() or is_zarr(Path(path)))
    return read if is_one_image else napari_get_reader(path)


def read(path: str) -> list[Any]:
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
