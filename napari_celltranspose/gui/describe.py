"""What is known about an image layer: from its file, from its own metadata, or by a guess."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..core.axes import check_axes, guess_axes
from ..core.calibration import Calibration
from ..core.errors import CellTransposeError, InputError
from ..io.scenes import Scene
from .scene_layers import SCENE
from .sources import layer_data


class Description(NamedTuple):
    axes: str
    calibration: Calibration
    channel_names: tuple[str, ...]
    scene: Scene | None
    """The file that napari's own reader opened it from, if it has that file's shape."""


def describe(layer: Any, typed_axes: str | None = None) -> Description:
    shape = tuple(layer_data(layer).shape)
    axes, calibration, names = typed_axes, Calibration(), tuple[str, ...]()
    file = None
    if SCENE in layer.metadata:
        scene = layer.metadata[SCENE].scene
        calibration, names = scene.calibration, scene.channel_names
    elif scenes := _scenes_of_file(layer):
        calibration = scenes[0].calibration
        if len(scenes) > 1 and axes is None:
            raise InputError(
                f"{Path(layer.source.path).name} holds {len(scenes)} images, which napari's own reader does not keep apart. Open it with the CellTranspose reader."
            )
        if scenes[0].shape == shape:
            axes, names = scenes[0].axes if axes is None else axes, scenes[0].channel_names
            file = scenes[0]
    if axes is None:
        axes = _own_axes(layer, shape)
    return Description(axes, _with_scale(calibration, layer, axes), names, file)


def _scenes_of_file(layer: Any) -> list[Scene]:
    """napari's own reader drops a TIFF's axes and calibration, so they are read again."""
    from ..io.reading import open_scenes

    if layer.source.path:
        with suppress(CellTransposeError):
            return open_scenes(Path(layer.source.path))
    return []


def _own_axes(layer: Any, shape: tuple[int, ...]) -> str:
    is_rgb = getattr(layer, "rgb", False)
    named = "".join(str(label)[:1] for label in layer.axis_labels) + "S" * is_rgb
    with suppress(InputError):
        return check_axes(layer.metadata.get("axes") or named, shape)
    has_alpha = len(shape) == 3 and shape[-1] == 2 < min(shape[:2])
    return guess_axes(shape, is_rgb or has_alpha)


def _with_scale(calibration: Calibration, layer: Any, axes: str) -> Calibration:
    """The layer's own scale and units, where it has any, in place of the file's."""
    steps = {
        axis: (float(scale), str(unit))
        for axis, scale, unit in zip(axes, layer.scale, layer.units, strict=False)
    }
    z, y, x, t = (steps.get(axis, (None, None)) for axis in "ZYXT")
    own = Calibration.from_file(z, y, x, t)
    interval = own.frame_interval or calibration.frame_interval
    if own.spacing is None:
        return replace(calibration, frame_interval=interval)
    if own.z is None and z[0] and x[0] and own.x:  # drawn at some step, but in no unit
        own = replace(own, likely_z=abs(z[0] / x[0]) * own.x)
    return replace(own, frame_interval=interval)
