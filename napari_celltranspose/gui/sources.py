"""An image layer as the engine sees it, and the geometry between the two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.axes import VIEWS
from ..core.errors import InputError
from ..core.images import Image, Location, arrange
from ..core.regions import Region


def layer_data(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


class Stacked:
    """Layers of one shape as the channels of one lazy array."""

    def __init__(self, arrays: Sequence[Any]) -> None:
        self._arrays = arrays
        self.shape, self.dtype = (
            (len(arrays), *arrays[0].shape),
            np.result_type(*(a.dtype for a in arrays)),
        )

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        return np.stack([np.asarray(array[key[1:]]) for array in self._arrays[key[0]]])


@dataclass(frozen=True, eq=False)
class Source:
    """The layer that is being worked on."""

    layer: Any
    axes: str
    """One letter for each of the layer's dimensions; an RGB layer's samples are not one."""
    image: Image
    title: str | None = None
    """Of the file, for an image whose channels are several layers."""
    layer_names: tuple[str, ...] = ()
    """Of the layers that the user made its channels. They say nothing of other images' stains."""

    def titled(self, image: Image) -> Image:
        """This source's image, or a pick of its channels, with the names that the user knows."""
        if not self.layer_names or image.channel_count != len(self.layer_names):
            return image
        return Image(
            image.data,
            image.axes,
            image.calibration,
            image.channels,
            channel_names=self.layer_names,
        )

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
            "Shots are picked in a flat section. Switch to the 2-D view, and roll the axes until it shows two of Z, Y and X."
        )

    def spread(self, array: Any, axes: str) -> Any:
        """An array with the given axes, laid out like the layer. It is shared across channels."""
        shown = self.shown_axes + "a" * ("a" in axes)
        if axes == shown:
            return array
        if not isinstance(array, np.ndarray):
            import dask.array as da

            array = da.from_array(array, chunks=array.chunks)
        array = arrange(array, axes, shown)
        shape = [
            self.image.sizes[axis] if axis in "CS" else n
            for axis, n in zip(shown, array.shape, strict=True)
        ]
        if not isinstance(array, np.ndarray):
            return np.broadcast_to(array, shape)
        return np.lib.stride_tricks.as_strided(
            array,
            shape,
            [0 if axis in "CS" else step for axis, step in zip(shown, array.strides, strict=True)],
        )

    def transform(self, t: int = 0, region: Region | None = None) -> dict[str, Any]:
        """Layer arguments that put an array's corner at ``region``'s, on top of the image."""
        layer, keep = self.layer, slice(len(self.axes) - len(self.shown_axes), None)
        corner = self.world(t, [span.start for span in region] if region else [0, 0, 0])
        affine = layer.affine.affine_matrix
        shear = np.eye(layer.ndim)
        shear[np.triu_indices(layer.ndim, 1)] = layer.shear if np.ndim(layer.shear) == 1 else 0
        shear = shear if np.ndim(layer.shear) == 1 else layer.shear
        return {
            "scale": layer.scale[keep],
            "translate": np.linalg.solve(affine, [*corner, 1])[:-1][keep],
            "rotate": layer.rotate[keep, keep],
            "shear": shear[keep, keep],
            "affine": affine[keep, keep],
            "units": layer.units[keep],
        }


def visible_region(source: Source, viewer: Any, largest: int) -> tuple[Location, Region]:
    """The middle of the view, and the part of its xy plane on screen, at most ``largest`` wide."""
    camera, point = viewer.scene.camera, np.array(viewer.dims.point, float)
    shown = list(viewer.dims.displayed)
    point[shown] = camera.center[-len(shown) :]
    at = source.nearest(point.tolist())
    pixel = np.linalg.norm(source.world(0, (0, 0, 1)) - source.world(0, (0, 0, 0)))
    return at, source.image.square(at, min(largest, max(viewer.canvas.size) / camera.zoom / pixel))
