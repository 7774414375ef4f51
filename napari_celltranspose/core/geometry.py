"""An image's axes, shape and calibration, and the places in it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from .axes import check_axes, label_axes, normal_axis
from .calibration import Calibration, Spacing, Steps
from .errors import InputError
from .regions import Region

MAX_PIXELS = 10**11


class Location(NamedTuple):
    t: int
    z: int
    y: int
    x: int


class Geometry:
    """The part of `Image` that needs no pixels."""

    def __init__(
        self,
        shape: tuple[int, ...],
        axes: str | None,
        spacing: Spacing | Calibration | None,
        unit: str | None,
    ) -> None:
        self.axes = check_axes(axes, shape)
        self.sizes = dict.fromkeys("TZCS", 1) | dict(zip(self.axes, shape, strict=True))
        self.frames: int = self.sizes["T"]
        self.shape: tuple[int, ...] = tuple(self.sizes[axis] for axis in "ZYX")
        if self.frames * math.prod(self.shape) > MAX_PIXELS:
            raise InputError(
                f"Shape {shape} is past the limit of {MAX_PIXELS:,} pixels. Crop or split the image."
            )
        self.label_axes = label_axes(self.axes)
        self.label_shape = tuple(self.sizes[axis] for axis in self.label_axes)
        if isinstance(spacing, Calibration):
            self.calibration = spacing
        else:
            self.calibration = Calibration().with_spacing(spacing, unit)

    @property
    def spacing(self) -> tuple[float | None, float, float] | None:
        """The voxel's sides (z, y, x), in ``unit``. z is None if it is not known."""
        return self.calibration.spacing

    @property
    def unit(self) -> str | None:
        return self.calibration.unit

    @property
    def steps(self) -> Steps:
        """The voxel's sides relative to its width."""
        z, y, x = self.calibration.steps
        return z if self.shape[0] > 1 else 1.0, y, x

    def windows(self, counts: Sequence[int], sides: Sequence[int]) -> list[Region]:
        """An even grid of equally sized regions.

        Parameters
        ----------
        counts : sequence of int
            The most regions along z, y and x.
        sides : sequence of int
            Their sides, in pixels.

        Returns
        -------
        list of tuple of slice
        """
        spans = []
        for length, count, side in zip(self.shape, counts, sides, strict=True):
            count = max(1, min(count, length // side))
            starts = (max(0, int((i + 0.5) * length / count - side / 2)) for i in range(count))
            spans.append([slice(start, min(length, start + side)) for start in starts])
        return list(product(*spans))

    def locate(self, point: Sequence[float]) -> Location:
        """The pixel at a point.

        Parameters
        ----------
        point : sequence of float
            Along the axes without C and S. It must lie inside the image.

        Returns
        -------
        Location
        """
        try:
            where = {
                axis: math.floor(float(value) + 0.5)
                for axis, value in zip(self.label_axes, point, strict=True)
            }
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"A point needs one number for each of the axes {self.label_axes}, not {point!r}."
            ) from error
        if not all(0 <= value < self.sizes[axis] for axis, value in where.items()):
            raise InputError(
                f"The point {tuple(where.values())} is outside the image, of shape {self.label_shape}. Click inside it."
            )
        return Location(*(where.get(axis, 0) for axis in "TZYX"))

    def square(self, at: Location, side: float, view: str = "YX") -> Region:
        """The part of a square that is inside the image.

        Parameters
        ----------
        at : Location
            Its centre.
        side : float
            In pixel widths.
        view : {"YX", "ZX", "ZY"}
            The section that it lies in.

        Returns
        -------
        tuple of slice
            Along z, y and x.
        """
        region = []
        for axis, (centre, length, step) in enumerate(
            zip(at[1:], self.shape, self.steps, strict=True)
        ):
            count = 1 if axis == normal_axis(view) else max(2, round(min(side / step, 2 * length)))
            start = centre - count // 2
            region.append(slice(max(0, start), min(length, start + count)))
        return tuple(region)

    def to_label_axes(self, frames: np.ndarray) -> np.ndarray:
        """Give frames the image's own axes, without C and S.

        Parameters
        ----------
        frames : array
            (..., T, Z, Y, X).

        Returns
        -------
        array
            A view, with the same leading axes.
        """
        lead = "ab"[: frames.ndim - 4]
        return arrange(frames, lead + "TZYX", lead + self.label_axes)


def middle_of(t: int, region: Region) -> Location:
    return Location(t, *((span.start + span.stop) // 2 for span in region))


def arrange(array: np.ndarray, axes: str, wanted: str) -> np.ndarray:
    """A view with the ``wanted`` axes, adding and dropping axes of length one."""
    array = array[tuple(slice(None) if axis in wanted else 0 for axis in axes)]
    kept = [axis for axis in axes if axis in wanted]
    array = array.transpose([kept.index(axis) for axis in wanted if axis in kept])
    return array[tuple(slice(None) if axis in kept else None for axis in wanted)]
