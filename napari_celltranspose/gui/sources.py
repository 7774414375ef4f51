"""An image layer as the engine sees it, and the geometry between the two."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.axes import VIEWS
from ..core.errors import InputError
from ..core.geometry import Location, arrange
from ..core.images import Image
from ..core.regions import Region
from ..io.scenes import sliceable
from ..project.images import ProjectImage

WIDEST_VIEW = 2048
"""Pixels; of a wider view, only the middle is segmented."""


def layer_data(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


@dataclass(frozen=True, eq=False)
class Source:
    """The layer that is being worked on."""

    layer: Any
    axes: str
    """One letter for each of the layer's dimensions; an RGB layer's samples are not one."""
    image: Image
    entry: ProjectImage
    title: str | None = None
    """Of the file, for an image whose channels are several layers."""

    @property
    def name(self) -> str:
        return self.title or self.layer.name

    @property
    def shown_axes(self) -> str:
        """The axes of result layers. napari aligns axes from the right, so an inner C must stay."""
        return self.axes.lstrip("CS")

    def coordinates(self, world: Sequence[float]) -> dict[str, float]:
        return dict(zip(self.axes, self.layer.world_to_data(world), strict=True))

    def locate(self, world: Sequence[float]) -> Location:
        where = self.coordinates(world)
        return self.image.locate([where[axis] for axis in self.image.label_axes])

    def nearest(self, world: Sequence[float]) -> Location:
        where, sizes = self.coordinates(world), self.image.sizes
        return self.image.locate(
            [np.clip(where[axis], 0, sizes[axis] - 1) for axis in self.image.label_axes]
        )

    def point(self, at: Location) -> list[int]:
        """A pixel along the image's label axes."""
        return [at["TZYX".index(axis)] for axis in self.image.label_axes]

    def world(self, t: int, zyx: Sequence[float]) -> np.ndarray:
        where = dict(zip("TZYX", (t, *zyx), strict=True))
        return np.array(self.layer.data_to_world([where.get(axis, 0) for axis in self.axes]))

    def view(self, dims: Any) -> str:
        """Which section of the image the canvas shows."""
        first = dims.ndim - len(self.axes)
        shown = {self.axes[dim - first] for dim in dims.displayed if dim >= first}
        for view in VIEWS:
            if dims.ndisplay == 2 and shown == set(view):
                return view
        raise InputError(
            "This works in a flat section. Switch to the 2-D view, and roll the axes until it shows two of Z, Y and X."
        )

    def spread(self, array: np.ndarray, axes: str) -> np.ndarray:
        """An array with the given axes, laid out like the layer. It is shared across channels."""
        shown = self.shown_axes + "a" * ("a" in axes)
        if axes == shown:
            return array
        array = arrange(array, axes, shown)
        shape = [
            self.image.sizes[axis] if axis in "CS" else n
            for axis, n in zip(shown, array.shape, strict=True)
        ]
        return np.lib.stride_tricks.as_strided(
            array,
            shape,
            [0 if axis in "CS" else step for axis, step in zip(shown, array.strides, strict=True)],
        )

    def gathered(self, data: Any, shape: tuple[int, ...]) -> np.ndarray:
        """The inverse of ``spread``, as (T, Z, Y, X), for data that must have a ``shape``."""
        if tuple(data.shape) != shape:
            raise InputError(f"Labels of shape {data.shape} do not fit masks of shape {shape}.")
        return arrange(np.asarray(data), self.shown_axes, "TZYX")

    def as_labels(self, data: Any) -> Any:
        """Another layer's labels with the image's label axes, if they are laid out like this layer."""
        for axes in (self.shown_axes, self.axes):
            sizes = [self.image.sizes[axis] for axis in axes]
            if axes != self.image.label_axes and list(data.shape) == sizes:
                return arrange(sliceable(data), axes, self.image.label_axes)
        return data

    def transform(self, t: int = 0, region: Region | None = None) -> dict[str, Any]:
        """Layer arguments that put an array's corner at ``region``'s, on top of the image."""
        layer, keep = self.layer, slice(len(self.axes) - len(self.shown_axes), None)
        corner = self.world(t, [span.start for span in region] if region else [0, 0, 0])
        affine = layer.affine.affine_matrix
        shear = np.eye(layer.ndim)
        shear[np.triu_indices(layer.ndim, 1)] = layer.shear if np.ndim(layer.shear) == 1 else 0
        shear = shear if np.ndim(layer.shear) == 1 else layer.shear
        steps = dict(zip("ZYX", (span.step or 1 for span in region or ()), strict=False))
        return {
            "axis_labels": tuple(self.shown_axes),
            "scale": layer.scale[keep] * [steps.get(axis, 1) for axis in self.shown_axes],
            "translate": np.linalg.solve(affine, [*corner, 1])[:-1][keep],
            "rotate": layer.rotate[keep, keep],
            "shear": shear[keep, keep],
            "affine": affine[keep, keep],
            "units": layer.units[keep],
        }


def visible_region(
    source: Source, viewer: Any, largest: float = math.inf, view: str = "YX", margin: float = 1.0
) -> tuple[Location, Region]:
    """The middle of the view, and the part of a section on screen, at most ``largest`` wide."""
    camera, point = viewer.scene.camera, np.array(viewer.dims.point, float)
    shown = list(viewer.dims.displayed)
    point[shown] = camera.center[-len(shown) :]
    at = source.nearest(point.tolist())
    pixel = np.linalg.norm(source.world(0, (0, 0, 1)) - source.world(0, (0, 0, 0)))
    side = margin * max(viewer.canvas.size) / camera.zoom / pixel
    return at, source.image.square(at, min(largest, side), view)
