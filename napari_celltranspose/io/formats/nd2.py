"""Nikon ND2."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import nd2

from ...core.calibration import Calibration
from ..scenes import Scene, split_scenes

_AXES = {"P": "position", "U": "loop"}


def read_scenes(path: Path) -> list[Scene]:
    with nd2.ND2File(path) as file:
        channels = [] if file.is_legacy else [c.channel for c in file.metadata.channels or []]
        data = file.to_dask(wrapper=False)  # opens the file anew for each read
        scene = Scene(
            path,
            file.shape,
            None,
            lambda: data,
            _calibration(file),
            tuple(channel.name for channel in channels),
            tuple(tuple(channel.color[:3]) for channel in channels),
        )
        scenes = split_scenes(scene, [_AXES.get(axis, axis) for axis in file.sizes])
        points = [
            point.name
            for loop in file.experiment
            if loop.type == "XYPosLoop"
            for point in loop.parameters.points
        ]
    if len(points) == len(scenes) and all(points):
        return [replace(scene, name=name) for scene, name in zip(scenes, points, strict=True)]
    return scenes


def _calibration(file: nd2.ND2File) -> Calibration:
    """The library gives 1 for what was not calibrated."""
    x, y, z = file.voxel_size()
    if not file.is_legacy and (channels := file.metadata.channels):
        known = channels[0].volume.axesCalibrated
        x, y, z = (size * is_known for size, is_known in zip((x, y, z), known, strict=True))
    return Calibration.from_file((z, "µm"), (y, "µm"), (x, "µm"), (_interval(file), "ms"))


def _interval(file: nd2.ND2File) -> float | None:
    """The mean time between frames as they were taken, which need not be what was asked for."""
    frames = file.sizes.get("T", 1)
    if frames == 1 or file.is_legacy:
        return None
    starts = [i for i, place in enumerate(file.loop_indices) if place["T"] in (0, frames - 1)]
    first, last = (
        file.frame_metadata(index).channels[0].time.relativeTimeMs
        for index in (starts[0], starts[len(starts) // 2])
    )
    return (last - first) / (frames - 1)
