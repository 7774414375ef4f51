"""Bringing a part of the image into view."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.regions import Region
from .sources import Source


def centre_on(viewer: Any, source: Source, t: int, region: Region) -> None:
    """Move the sliders and the camera to the middle of a region."""
    middle = source.world(t, [(span.start + span.stop - 1) // 2 for span in region])
    point = np.array(viewer.dims.point, float)
    for dim, axis in enumerate(source.axes):
        if axis in "TZYX":
            point[dim - len(source.axes)] = middle[dim]
    viewer.dims.point = point
    viewer.scene.camera.center = tuple(point[list(viewer.dims.displayed)])


def zoom_to(viewer: Any, source: Source, t: int, region: Region, view: str) -> None:
    """Show the section that a region lies in, and fill most of the canvas with it."""
    first = viewer.dims.ndim - len(source.axes)
    shown = [first + source.axes.index(axis) for axis in view]
    viewer.dims.ndisplay = 2
    if set(viewer.dims.displayed) != set(shown):
        viewer.dims.order = (*(dim for dim in range(viewer.dims.ndim) if dim not in shown), *shown)
    centre_on(viewer, source, t, region)
    start = source.world(t, [span.start for span in region])
    stop = source.world(t, [span.stop - 1 for span in region])
    viewer.scene.camera.zoom = (
        1.1 * min(viewer.canvas.size) / max(np.linalg.norm(stop - start), 1e-9)
    )
