"""An array of any axis order, in memory or lazy, seen as frames of (C, Z, Y, X)."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .calibration import Calibration, Spacing
from .channels import Channels, is_opacity, pick_channels
from .errors import CellTransposeError, FileError, InputError
from .geometry import Geometry, arrange
from .intensity import GivenLimits, Limits, check_limits, measure_limits, normalize
from .pixels import Pixels
from .regions import Region, blocks

WHOLE: Region = (slice(None),) * 3

_MEASURE_WHOLE = 2**25  # larger frames are measured on a grid of windows


class Image(Geometry):
    """An array with what is known about it. It goes wherever an array does.

    Parameters
    ----------
    data : array
        In memory or lazy.
    axes : str, optional
        One letter from TZCYXS for each axis.
    spacing : sequence of float or Calibration, optional
        The voxel's sides (z, y, x), in ``unit``.
    channels : int, str or a sequence of them, optional
        The channels to use, by number or name. All, if omitted.
    unit : str, optional
        The unit of ``spacing``. Lengths are converted to µm.
    channel_names : sequence of str, optional
        One for each channel.
    limits : (low, high), or one such pair for each channel used, optional
        The intensities that map to 0 and 1, in place of measured ones.
    """

    def __init__(
        self,
        data: Any,
        axes: str | None = None,
        spacing: Spacing | Calibration | None = None,
        channels: Channels = None,
        unit: str | None = None,
        channel_names: Sequence[str] = (),
        *,
        limits: GivenLimits = None,
    ) -> None:
        self.data = (
            data if hasattr(data, "shape") and isinstance(data.dtype, np.dtype) else _as_array(data)
        )
        if self.data.dtype.kind not in "buif":
            raise InputError(
                f"An image must be an array of real numbers, not of {self.data.dtype}. Read a file with read_image()."
            )
        super().__init__(self.data.shape, axes, spacing, unit)
        self.channel_count: int = self.sizes["C"] * self.sizes["S"]
        self.channel_names = tuple(channel_names) * (len(channel_names) == self.channel_count)
        self.channels: tuple[int, ...] | None = None
        if channels is not None:
            self.channels = pick_channels(channels, self.channel_names, self.channel_count)
        self.given_limits = None if limits is None else check_limits(limits)
        self._limits: dict[int, list[Limits]] = {}

    @classmethod
    def of(
        cls,
        image: Any,
        axes: str | None = None,
        spacing: Spacing | None = None,
        channels: Channels = None,
        limits: GivenLimits = None,
    ) -> Image:
        """Wrap an array, or override what an ``Image`` already knows.

        Parameters
        ----------
        image : array or Image
        axes, spacing, channels, limits : optional
            As for `Image`.

        Returns
        -------
        Image
            ``image`` itself, if it is one and nothing is overridden.
        """
        if not isinstance(image, Image):
            return cls(image, axes, spacing, channels, limits=limits)
        if all(change is None for change in (axes, spacing, channels, limits)):
            return image
        changed = cls(
            image.data,
            axes or image.axes,
            image.calibration.with_spacing(spacing),
            image.channels if channels is None else channels,
            channel_names=image.channel_names,
            limits=image.given_limits if limits is None else limits,
        )
        if limits is None and len(image.given_limits or ()) == len(image.picked) > 1:
            pairs = dict(zip(image.picked, image.given_limits or (), strict=True))
            if set(changed.picked) <= set(pairs):  # each channel keeps its own
                changed.given_limits = tuple(pairs[channel] for channel in changed.picked)
        return changed

    def part(self, t: int, region: Region) -> Image:
        """One frame's region, in memory, still normalised by the whole frame.

        Parameters
        ----------
        t : int
            The frame.
        region : tuple of slice
            Along z, y and x.

        Returns
        -------
        Image
        """
        part = Image(self.read(t, region), "CZYX", self.calibration)
        part._limits[0] = self.limits(t)
        return part

    def with_all_channels(self) -> Image:
        """The same pixels, for measuring: no channel is picked, and no limits are given."""
        return Image(self.data, self.axes, self.calibration, channel_names=self.channel_names)

    @cached_property
    def picked(self) -> tuple[int, ...]:
        """The channels in use: those asked for, or else all but alpha."""
        if self.channels is not None:
            return self.channels
        samples = self.sizes["S"]
        colours = samples - 1 if samples in (2, 4) and self._has_alpha() else samples
        return tuple(c * samples + s for c in range(self.sizes["C"]) for s in range(colours))

    def _has_alpha(self) -> bool:
        windows = self.windows((3, 3, 3), (1, 512, 512))
        last = [self._read_all(0, window)[self.sizes["S"] - 1] for window in windows]
        return is_opacity(np.stack(last))

    @property
    def channel_labels(self) -> list[str]:
        """A different name for each picked channel."""
        names = self.channel_names
        usable = all(names) and len(set(names)) == self.channel_count
        return [names[index] if usable else f"c{index}" for index in self.picked]

    def read(self, t: int = 0, region: Region = WHOLE) -> np.ndarray:
        """The picked channels of one frame's region.

        Parameters
        ----------
        t : int
            The frame.
        region : tuple of slice
            Along z, y and x.

        Returns
        -------
        array
            (C, Z, Y, X).
        """
        block = self._read_all(t, region)
        return block if self.picked == tuple(range(len(block))) else block[list(self.picked)]

    def _read_all(self, t: int, region: Region) -> np.ndarray:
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
        return block.reshape(-1, *block.shape[2:])

    def limits(self, t: int = 0) -> list[Limits]:
        """Each channel's intensity limits over the whole frame; one for grey saved as RGB.

        Parameters
        ----------
        t : int
            The frame.

        Returns
        -------
        list of Limits
        """
        if t not in self._limits:
            planes = self._sample(t)
            grey = self.sizes["S"] > 1 and all(
                np.array_equal(plane, planes[0], equal_nan=True) for plane in planes[1:]
            )
            used = slice(1 if grey else None)
            given = self.given_limits and self.given_limits[used]
            self._limits[t] = measure_limits(planes[used], given)
        return self._limits[t]

    def _sample(self, t: int) -> np.ndarray:
        """(C, N, Y, X) planes that stand for a frame: all of it, unless it is large."""
        if math.prod(self.shape) <= _MEASURE_WHOLE:
            return self.read(t)
        windows = self.windows((3, 4, 4), (4, 384, 384))
        planes = np.concatenate([self.read(t, window) for window in windows], axis=1)
        return self._find_content(t, planes) if _is_blank(measure_limits(planes)) else planes

    def _find_content(self, t: int, blank: np.ndarray) -> np.ndarray:
        """The first block that is not blank, for a frame whose windows all missed its content."""
        found = (self.read(t, block) for block in blocks(self.shape, (4, 2048, 2048)))
        return next((planes for planes in found if not _is_blank(measure_limits(planes))), blank)

    def is_grey(self, t: int = 0) -> bool:
        """Whether there is one channel, or one channel saved as RGB.

        Parameters
        ----------
        t : int
            The frame.

        Returns
        -------
        bool
        """
        return len(self.picked) == 1 or (self.sizes["S"] > 1 and len(self.limits(t)) == 1)

    def normalized(self, t: int = 0, region: Region = WHOLE) -> Pixels:
        """A region, normalised by its whole frame.

        Parameters
        ----------
        t : int
            The frame.
        region : tuple of slice
            Along z, y and x.

        Returns
        -------
        Pixels
        """
        limits = self.limits(t)
        values, padding = normalize(self.read(t, region)[: len(limits)], limits)
        live = tuple(channel.live for channel in limits)
        return Pixels(values, live, padding, grainy=_is_blank(limits))

    @cached_property
    def fingerprint(self) -> str:
        """Recognises the same image after it was moved or renamed."""
        digest = hashlib.sha256(repr((self.frames, self.shape)).encode())
        for window in self.windows((1, 2, 2), (1, 256, 256)):
            digest.update(self.read(0, window).astype("<f4").tobytes())
        return digest.hexdigest()[:16]


def _is_blank(limits: Sequence[Limits]) -> bool:
    """Whether every channel is constant, or seems to be only noise."""
    return all(channel.grainy or not channel.live for channel in limits)


def _as_array(data: Any) -> np.ndarray:
    try:
        return np.asarray(data)
    except ValueError as error:
        raise InputError("An image must be one array, with rows of equal length.") from error
