"""Turning a caller's lines and boolean arrays, along an image's label axes, into frames and regions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.axes import VIEWS
from ..core.errors import InputError
from ..core.geometry import Location, arrange
from ..core.images import Image
from ..core.regions import Region
from .edits import Shape


def line_in_section(
    image: Image, line: Sequence[Sequence[float]], view: str | None
) -> tuple[Location, str, np.ndarray]:
    """A pixel of the section that a line lies in, that section's view, and the line within it."""
    try:
        points = np.array(line, float)
    except (TypeError, ValueError):
        points = np.zeros(0)
    has_shape = points.ndim == 2 and len(points) > 1 and points.shape[1] == len(image.label_axes)
    if not has_shape or not np.isfinite(points).all():
        raise InputError(
            f"A line needs two or more points, each with one number for each of the axes {image.label_axes}."
        )
    along = dict(zip(image.label_axes, points.T, strict=True))
    moving = {axis for axis, values in along.items() if np.ptp(np.floor(values + 0.5))}
    views = [name for name in ([view] if view else VIEWS) if moving <= set(name) <= set(along)]
    if not views:
        raise InputError("A line must lie in one section: YX, ZX or ZY, of one frame.")
    # It may start outside the image, but its section may not.
    inside = [0 if axis in views[0] else values[0] for axis, values in along.items()]
    margin = max(image.shape)
    stroke = np.stack([along[axis] for axis in views[0]], axis=1).clip(-margin, 2 * margin)
    return image.locate(inside), views[0], stroke


def shape_of(image: Image, pixels: Any, corner: Sequence[float] | None) -> Shape:
    mask = np.asarray(pixels)
    if mask.dtype != bool and not np.isin(mask, [0, 1]).all():
        raise InputError("A cell is drawn with a boolean array. For many cells, use load().")
    first, region, frames = placed(image, mask.astype(bool, copy=False), corner)
    filled = [t for t, frame in enumerate(frames) if frame.any()]
    if len(filled) != 1:
        raise InputError(f"A cell lies in one frame, but these pixels are in {len(filled)}.")
    return Shape.tight(first + filled[0], region, frames[filled[0]])


def placed(
    image: Image, array: np.ndarray, corner: Sequence[float] | None
) -> tuple[int, Region, np.ndarray]:
    """The first frame and the region that an array covers, and the array as (T, Z, Y, X)."""
    at = Location(0, 0, 0, 0) if corner is None else image.locate(corner)
    if array.ndim == len(image.label_shape):
        frames = arrange(array, image.label_axes, "TZYX")
        region = tuple(slice(i, i + n) for i, n in zip(at[1:], frames.shape[1:], strict=True))
        fits = (np.add(at, frames.shape) <= (image.frames, *image.shape)).all()
        if fits and (corner is not None or array.shape == image.label_shape):
            return at.t, region, frames
    raise InputError(
        f"An array of shape {array.shape} does not fit these masks, of shape {image.label_shape} (axes {image.label_axes})."
    )
