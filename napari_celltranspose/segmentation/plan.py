"""The decisions behind one segmentation: scale, sampling, and how to treat z."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.calibration import Steps
from ..core.errors import InputError
from ..core.settings import SegmentSettings

_PERIOD = 64  # network pixels; scales are rounded so that this is a whole number of voxels
_FEWEST_PLANES = 3.0  # in a cell
_THINNEST_STACK = 1.25  # cell sizes


@dataclass(frozen=True)
class Plan:
    cell_size: float
    scale: float
    """Network pixels for each pixel of width."""
    steps: Steps
    settings: SegmentSettings
    mode: str
    """``3d``, ``stitch`` or ``planes``; a single plane counts as ``planes``."""
    provisional: bool = False
    """Whether another cell size is to be sought if the result looks wrong."""
    rated: bool = False
    """Whether each cell gets a confidence."""

    @classmethod
    def of(
        cls,
        depth: int,
        steps: Steps,
        cell_size: float,
        nominal_size: float,
        settings: SegmentSettings,
    ) -> Plan:
        mode: str = "planes" if depth == 1 else settings.volume
        if mode == "auto":
            mode = choose_mode(depth, steps[0], cell_size)
        if mode == "3d" and not 0.01 <= steps[0] / cell_size <= 1 and not 0.05 <= steps[0] <= 1:
            raise InputError(
                f"A z step of {steps[0]:g} pixels does not suit 3-D flows for cells of {cell_size:g} pixels. Check the spacing, or set volume to 'stitch'."
            )
        return cls(cell_size, nominal_size / cell_size, steps, settings, mode)

    @classmethod
    def of_plane(
        cls,
        steps: Sequence[float],
        cell_size: float,
        nominal_size: float,
        settings: SegmentSettings,
    ) -> Plan:
        """For one section, whose pixels have the height and width ``steps``."""
        return cls.of(1, (1.0, steps[0], steps[1]), cell_size, nominal_size, settings)

    @property
    def periods(self) -> list[int]:
        """Voxels to each ``_PERIOD`` of network pixels. A scale within 5% of 1 is taken as 1."""
        exact = (_PERIOD / self.scale / step for step in self.steps)
        units = ((n, 4 if n >= 48 else 2 if n >= 24 else 1) for n in exact)  # keeps ``grid`` fine
        return [
            _PERIOD if abs(n / _PERIOD - 1) < 0.05 else max(1, round(n / unit) * unit)
            for n, unit in units
        ]

    @property
    def factors(self) -> list[float]:
        """Network pixels for each voxel, along z, y and x."""
        return [_PERIOD / period for period in self.periods]

    @property
    def skips(self) -> list[int]:
        """In 3-D, sections are taken about two network pixels apart: every so many voxels."""
        return [max(1, int(2.3 / factor)) if self.mode == "3d" else 1 for factor in self.factors]

    @property
    def grid(self) -> list[int]:
        """A region that starts at multiples of these is sampled exactly as the whole is."""
        return [
            math.lcm(period // math.gcd(period, 4), skip)
            for period, skip in zip(self.periods, self.skips, strict=True)
        ]

    def footprint(self, shape: tuple[int, ...]) -> float:
        """The pixels held at once for a (Z, Y, X) frame, at the larger of the two scales."""
        sides = [n * factor for n, factor in zip(shape, self.factors, strict=True)]
        sections = [
            sides[1] * sides[2],
            *([sides[0] * max(sides[1:])] if self.mode == "3d" else []),
        ]
        return max(math.prod(shape), *sections)


def choose_mode(depth: int, z_step: float, cell_size: float) -> str:
    """3-D flows need side views that show whole cells, each in a few planes."""
    planes_in_cell = cell_size / z_step
    shows_cells = planes_in_cell >= _FEWEST_PLANES and depth >= _THINNEST_STACK * planes_in_cell
    return "3d" if shows_cells else "stitch"
