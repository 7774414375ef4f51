"""The size of a voxel and the time between frames, from a file through to every output."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .errors import InputError

MICRON = "µm"
_INCH = 25_400.0
_MICRONS = {
    1e-6: ("pm", "picometer"),
    1e-4: ("å", "angstrom"),
    1e-3: ("nm", "nanometer", "nanometre"),
    1.0: ("μm", "um", "\\u00b5m", "micron", "micrometer", "micrometre"),
    1e3: ("mm", "millimeter", "millimetre"),
    1e4: ("cm", "centimeter", "centimetre"),
    1e6: ("m", "meter", "metre"),
    _INCH: ("in", "inch", "inches"),
}
_SECONDS = {
    1e-6: ("μs", "us", "microsecond"),
    1e-3: ("ms", "msec", "millisecond"),
    1.0: ("s", "sec", "second"),
    60.0: ("min", "minute"),
    3600.0: ("h", "hr", "hour"),
    86_400.0: ("d", "day"),
}
_PRINT_DPI = (72, 75, 96, 100, 120, 144, 150, 180, 200, 220, 240, 300, 350, 360, 400, 600, 1200)
_LARGEST_PIXEL = 1000.0  # µm; a file that claims this much has only left its resolution at 1
_FLATTEST_VOXEL = 1e-3  # z over x; single planes are saved with z steps such as 1e-19
_MOST_OBLONG = 20

Length = tuple[Any, str | None]
"""A number as a file gives it, with the name of its unit."""
Steps = tuple[float, float, float]
"""A voxel's sides along z, y and x, relative to its width."""
Spacing = Sequence[float | None]


@dataclass(frozen=True)
class Calibration:
    """What is known of an image's physical size. Whatever is not known is None.

    Parameters
    ----------
    z, y, x : float or None
        The voxel's sides, in ``unit``.
    unit : {"µm", None}
        None if the sides are only known relative to each other.
    frame_interval : float or None
        Seconds from one frame to the next.
    likely_z : float or None
        A z step to segment with while ``z`` is unknown. It is never reported.
    """

    z: float | None = None
    y: float | None = None
    x: float | None = None
    unit: str | None = None
    frame_interval: float | None = None
    likely_z: float | None = None

    @classmethod
    def from_file(
        cls, z: Length, y: Length, x: Length, frame_interval: Length = (None, None)
    ) -> Calibration:
        """A file's values in µm and seconds, without those that are only placeholders.

        Parameters
        ----------
        z, y, x, frame_interval : (number, str)
            Each value with the name of its unit. Either may be None.

        Returns
        -------
        Calibration
        """
        interval = _converted(frame_interval, _SECONDS)
        if width := _converted(x, _MICRONS):
            if _is_print_size(width):
                return cls(frame_interval=interval)
            depth = _converted(z, _MICRONS)
            height = _converted(y, _MICRONS)
            unit = MICRON
        else:
            depth, height, width = (_magnitude(value) for value, _ in (z, y, x))
            if width is None or {depth, height, width} <= {1.0, None}:
                return cls(frame_interval=interval)
            unit = None
        if depth is not None and depth < _FLATTEST_VOXEL * width:
            depth = None
        return cls(depth, height or width, width, unit, interval)

    def with_spacing(self, spacing: Spacing | None, unit: str | None = None) -> Calibration:
        """This calibration with a user's spacing.

        Parameters
        ----------
        spacing : sequence of float or None
            The voxel's sides (z, y, x) or (y, x). With None, nothing changes.
        unit : str, optional
            That of ``spacing``. This calibration's own, if omitted.

        Returns
        -------
        Calibration
        """
        if spacing is None:
            return self
        z, y, x = _check_spacing(spacing)
        microns = _converted((1, unit or self.unit), _MICRONS)
        factor = microns or 1.0
        return replace(
            self,
            z=None if z is None else z * factor,
            y=y * factor,
            x=x * factor,
            unit=MICRON if microns else None,
            likely_z=None,
        )

    @property
    def spacing(self) -> tuple[float | None, float, float] | None:
        return None if self.y is None or self.x is None else (self.z, self.y, self.x)

    @property
    def steps(self) -> Steps:
        """The voxel's sides relative to its width. An unknown side is taken to equal it."""
        x = self.x or 1.0
        return (self.z or self.likely_z or x) / x, (self.y or x) / x, 1.0

    @property
    def pixel_size(self) -> float | None:
        """The width of a pixel in µm."""
        return self.x if self.unit == MICRON else None

    def along(self, axis: str) -> float | None:
        """The step along an axis.

        Parameters
        ----------
        axis : str
            Its letter.

        Returns
        -------
        float or None
            In seconds for T, and in ``unit`` for Z, Y and X.
        """
        return {"T": self.frame_interval, "Z": self.z, "Y": self.y, "X": self.x}.get(axis)


def may_be_placeholder(pixel_size: float) -> bool:
    """Whether a size is exactly 1 µm or 1 nm, which software writes when it knows no better."""
    return math.isclose(pixel_size, 1.0) or math.isclose(pixel_size, 1e-3)


def _is_print_size(microns: float) -> bool:
    is_dpi = any(math.isclose(_INCH / microns, dpi, rel_tol=1e-3) for dpi in _PRINT_DPI)
    return is_dpi or microns >= _LARGEST_PIXEL


def _magnitude(value: Any) -> float | None:
    """A step's size. Its sign only says which way the stage moved, and 0 says nothing."""
    size = abs(float(value or 0))
    return size if 0 < size < math.inf else None


def _converted(length: Length, table: dict[float, tuple[str, ...]]) -> float | None:
    size = _magnitude(length[0])
    name = (length[1] or "").strip().casefold()
    for factor, names in table.items():
        if size and (name in names or name.removesuffix("s") in names[1:]):
            return float(f"{size * factor:.12g}")  # 2500 Å is 0.25 µm, not 0.25000000000000006
    return None


def _check_spacing(spacing: Spacing) -> tuple[float | None, float, float]:
    try:
        *first, y, x = (None if step is None else float(step) for step in spacing)
        (z,) = first or [None]
    except (TypeError, ValueError):
        z = y = x = None
    positive = all(0 < step < math.inf for step in (z, y, x) if step is not None)
    if y is None or x is None or not positive or max(y / x, x / y) > _MOST_OBLONG:
        raise InputError(
            f"Spacing must be positive numbers (z, y, x), with y and x within a factor of {_MOST_OBLONG}, not {spacing!r}."
        )
    return z, y, x
