"""An array of any axis order, in memory or lazy, seen as frames of (C, Z, Y, X)."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .axes import check_axes, label_axes, normal_axis
from .errors import CellTransposeError, FileError, InputError
from .intensity import measure_limits, normalize
from .regions import Region, blocks

WHOLE: Region = (slice(None),) * 3
Spacing = tuple[float, float, float]

MAX_PIXELS = 10**11
_MEASURE_WHOLE = 2**25  # larger frames are measured on a grid of windows


class Location(NamedTuple):
    t: int
    z: int
    y: int
    x: int


class Image:
    """``data`` with its axes, voxel ``spacing`` (z, y, x) and the ``channels`` to use."""

    def __init__(
        self,
        data: Any,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
        channels: int | Sequence[int] | None = None,
        unit: str | None = None,
        channel_names: Sequence[str] = (),
        ome: dict[str, Any] | None = None,
    ) -> None:
        self.data = (
            data if hasattr(data, "shape") and isinstance(data.dtype, np.dtype) else _as_array(data)
        )
        if self.data.dtype.kind not in "buif":
            raise InputError(
                f"An image must be an array of real numbers, not of {self.data.dtype}. Read a file with read_image()."
            )
        self.axes = check_axes(axes, self.data.shape)
        self.sizes = dict.fromkeys("TZCS", 1) | dict(zip(self.axes, self.data.shape, strict=True))
        self.frames: int = self.sizes["T"]
        self.shape: tuple[int, ...] = tuple(self.sizes[axis] for axis in "ZYX")
        if self.frames * math.prod(self.shape) > MAX_PIXELS:
            raise InputError(
                f"Shape {self.data.shape} is past the limit of {MAX_PIXELS:,} pixels. Crop or split the image."
            )
        self.label_axes = label_axes(self.axes)
        self.label_shape = tuple(self.sizes[axis] for axis in self.label_axes)
        self.spacing = _check_spacing(spacing)
        self.unit, self.channel_names, self.ome = unit, tuple(channel_names), ome
        self.channels = None if channels is None else self._check_channels(channels)
        samples = self.sizes["S"]
        colours = samples - (samples in (2, 4))  # the last sample is then alpha
        self.picked = self.channels or tuple(
            c * samples + s for c in range(self.sizes["C"]) for s in range(colours)
        )
        self._limits: dict[int, np.ndarray] = {}

    @classmethod
    def of(
        cls,
        image: Any,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
        channels: int | Sequence[int] | None = None,
    ) -> Image:
        """Wrap an array, or override what an ``Image`` already knows."""
        if not isinstance(image, Image):
            return cls(image, axes, spacing, channels)
        if axes is None and spacing is None and channels is None:
            return image
        return cls(
            image.data,
            axes or image.axes,
            image.spacing if spacing is None else spacing,
            image.channels if channels is None else channels,
            image.unit,
            image.channel_names,
            image.ome,
        )

    def part(self, t: int, region: Region) -> Image:
        """One frame's region, in memory, still normalised by the whole frame."""
        part = Image(self.read(t, region), "CZYX", self.spacing, unit=self.unit)
        part._limits[0] = self.limits(t)
        return part

    def with_all_channels(self) -> Image:
        return Image(
            self.data, self.axes, self.spacing, None, self.unit, self.channel_names, self.ome
        )

    @property
    def channel_labels(self) -> list[str]:
        """A different name for each picked channel."""
        names = self.channel_names
        usable = all(names) and len(set(names)) == len(names) == self.sizes["C"] * self.sizes["S"]
        return [names[index] if usable else f"c{index}" for index in self.picked]

    def _check_channels(self, channels: int | Sequence[int]) -> tuple[int, ...]:
        picked, count = np.atleast_1d(channels), self.sizes["C"] * self.sizes["S"]
        if (
            picked.dtype.kind not in "iu"
            or picked.ndim != 1
            or not len(picked)
            or picked.min() < 0
            or picked.max() >= count
        ):
            raise InputError(
                f"Cannot use channels {picked.tolist()}: the image has {count}, numbered from 0. Check the axes and channels."
            )
        return tuple(picked.tolist())

    @property
    def steps(self) -> Spacing:
        """The voxel's sides relative to its width."""
        z, y, x = self.spacing or (1.0, 1.0, 1.0)
        return (z / x if self.shape[0] > 1 else 1.0, y / x, 1.0)

    def read(self, t: int = 0, region: Region = WHOLE) -> np.ndarray:
        """The picked channels of one frame's region, as (C, Z, Y, X)."""
        where = {"T": slice(t, t + 1), **dict(zip("ZYX", region, strict=True))}
        try:
            block = np.asarray(self.data[tuple(where.get(axis, slice(None)) for axis in self.axes)])
        except (CellTransposeError, MemoryError):
            raise
        except Exception as error:  # a lazy array decodes here, and each codec fails in its own way
            raise FileError(
                f"Part of the image cannot be read ({error}). Copy or export it again."
            ) from error
        block = arrange(block, self.axes, "TCSZYX")[0]
        block = block.reshape(-1, *block.shape[2:])
        return block if self.picked == tuple(range(len(block))) else block[list(self.picked)]

    def limits(self, t: int = 0) -> np.ndarray:
        """Each channel's intensity limits over the whole frame; one row for grey saved as RGB."""
        if t not in self._limits:
            if math.prod(self.shape) <= _MEASURE_WHOLE:
                planes = self.read(t)
            else:
                windows = self.windows((3, 4, 4), (4, 384, 384))
                planes = np.concatenate([self.read(t, window) for window in windows], axis=1)
                if _is_blank(planes):
                    planes = self._find_content(t, planes)
            grey = self.sizes["S"] > 1 and all(
                np.array_equal(plane, planes[0], equal_nan=True) for plane in planes[1:]
            )
            self._limits[t] = measure_limits(planes[:1] if grey else planes)
        return self._limits[t]

    def _find_content(self, t: int, blank: np.ndarray) -> np.ndarray:
        """The first block that is not blank, for a frame whose windows all missed its content."""
        found = (self.read(t, block) for block in blocks(self.shape, (4, 2048, 2048)))
        return next((planes for planes in found if not _is_blank(planes)), blank)

    def is_grey(self, t: int = 0) -> bool:
        """Whether there is one channel, or one channel saved as RGB."""
        return len(self.picked) == 1 or (self.sizes["S"] > 1 and len(self.limits(t)) == 1)

    def windows(self, counts: Sequence[int], sides: Sequence[int]) -> list[Region]:
        """An even grid of equally sized regions."""
        spans = []
        for length, count, side in zip(self.shape, counts, sides, strict=True):
            count = max(1, min(count, length // side))
            starts = (max(0, int((i + 0.5) * length / count - side / 2)) for i in range(count))
            spans.append([slice(start, min(length, start + side)) for start in starts])
        return list(product(*spans))

    def normalized(self, t: int = 0, region: Region = WHOLE) -> Pixels:
        """A region, normalised by its whole frame."""
        limits = self.limits(t)
        return Pixels(
            normalize(self.read(t, region)[: len(limits)], limits),
            tuple((limits[:, 1] > limits[:, 0]).tolist()),
        )

    def locate(self, point: Sequence[float]) -> Location:
        """The pixel at a point given along the label axes."""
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
        """The region of a view's plane within a square, ``side`` pixel widths wide, around ``at``."""
        region = []
        for axis, (centre, length, step) in enumerate(
            zip(at[1:], self.shape, self.steps, strict=True)
        ):
            count = 1 if axis == normal_axis(view) else max(2, round(min(side / step, 2 * length)))
            start = centre - count // 2
            region.append(slice(max(0, start), min(length, start + count)))
        return tuple(region)

    def to_label_axes(self, frames: np.ndarray) -> np.ndarray:
        """Turn (..., T, Z, Y, X) into the input's axes without its channels."""
        lead = "ab"[: frames.ndim - 4]
        return arrange(frames, lead + "TZYX", lead + self.label_axes)

    @cached_property
    def fingerprint(self) -> str:
        """Recognises the same image after it was moved or renamed."""
        digest = hashlib.sha256(repr((self.frames, self.shape)).encode())
        for window in self.windows((1, 2, 2), (1, 256, 256)):
            digest.update(self.read(0, window).astype("<f4").tobytes())
        return digest.hexdigest()[:16]


class Pixels(NamedTuple):
    """Normalised channels, first axis, and which of them vary anywhere in their frame."""

    values: np.ndarray
    live: tuple[bool, ...]

    def plane(self, view: str = "YX") -> Pixels:
        """Drop the axis of length one that ``view`` looks along."""
        return Pixels(self.values.squeeze(1 + normal_axis(view)), self.live)


def arrange(array: np.ndarray, axes: str, wanted: str) -> np.ndarray:
    """A view with the ``wanted`` axes, adding and dropping axes of length one."""
    array = array[tuple(slice(None) if axis in wanted else 0 for axis in axes)]
    kept = [axis for axis in axes if axis in wanted]
    array = array.transpose([kept.index(axis) for axis in wanted if axis in kept])
    return array[tuple(slice(None) if axis in kept else None for axis in wanted)]


def _is_blank(planes: np.ndarray) -> bool:
    """Whether every channel is constant, or only noise."""
    low, high = measure_limits(planes).T
    return not (high > low).any()


def _as_array(data: Any) -> np.ndarray:
    try:
        return np.asarray(data)
    except ValueError as error:
        raise InputError("An image must be one array, with rows of equal length.") from error


def _check_spacing(spacing: Sequence[float] | None) -> Spacing | None:
    if spacing is None:
        return None
    try:
        *first, y, x = (float(step) for step in spacing)
        (z,) = first or [x]
    except (TypeError, ValueError):
        z = y = x = math.nan
    if not all(0 < step < math.inf for step in (z, y, x)) or not 1 / 20 <= y / x <= 20:
        raise InputError(
            f"Spacing must be positive numbers (z, y, x), with y and x within a factor of 20, not {spacing!r}."
        )
    return z, y, x
