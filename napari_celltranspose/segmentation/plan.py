"""The decisions behind one segmentation: scale, sampling, and how to treat z."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.calibration import Steps
from ..core.errors import InputError
from ..core.settings import SegmentSettings
from ..core.shapes import SCALE_STEP, USUAL, Shapes
from ..flows.masks import flows_to_masks

_PERIOD = 64  # network pixels; scales are rounded so that this is a whole number of voxels
_FEWEST_PLANES = 3.0  # in a cell
_THINNEST_STACK = 1.25  # cell sizes


@dataclass(frozen=True)
class Plan:
    cell_size: float
    scale: float
    """Network pixels for each pixel of width, at the finest scale."""
    steps: Steps
    settings: SegmentSettings
    mode: str
    """``3d``, ``stitch`` or ``planes``; a single plane counts as ``planes``."""
    provisional: bool = False
    """Whether another cell size is to be sought if the result looks wrong."""
    rated: bool = False
    """Whether each cell gets a confidence."""
    shapes: Shapes = USUAL
    level: int = 0
    """Which of the shapes' scales is meant, from the finest."""

    @classmethod
    def of(
        cls,
        depth: int,
        steps: Steps,
        cell_size: float,
        nominal_size: float,
        settings: SegmentSettings,
        shapes: Shapes = USUAL,
    ) -> Plan:
        mode: str = "planes" if depth == 1 else settings.volume
        if mode == "auto":
            mode = choose_mode(depth, steps[0], cell_size)
        if mode == "3d" and not 0.01 <= steps[0] / cell_size <= 1 and not 0.05 <= steps[0] <= 1:
            raise InputError(
                f"A z step of {steps[0]:g} pixels does not suit 3-D flows for cells of {cell_size:g} pixels. Check the spacing, or set volume to 'stitch'."
            )
        scale = nominal_size * shapes.zoom / cell_size
        return cls(cell_size, scale, steps, settings, mode, shapes=shapes)

    @classmethod
    def of_plane(cls, cell_size: float, nominal_size: float, shapes: Shapes = USUAL) -> Plan:
        """For a plane of square pixels, with the default settings."""
        return cls.of(1, (1.0, 1.0, 1.0), cell_size, nominal_size, SegmentSettings(), shapes)

    def in_section(self, steps: Sequence[float]) -> Plan:
        """For one section, whose pixels have the height and width ``steps``."""
        return replace(self, steps=(1.0, steps[0], steps[1]), mode="planes")

    @property
    def working_size(self) -> float:
        """The length that the network sees as its nominal cell size."""
        return self.cell_size / self.shapes.zoom * SCALE_STEP**self.level

    @property
    def levels(self) -> list[Plan]:
        """The plan at each of its scales, from the finest."""
        return [replace(self, level=level) for level in range(self.shapes.scales)]

    @property
    def largest_size(self) -> float:
        """That of a typical cell of the largest kind."""
        return max(self.cell_size, self.levels[-1].working_size)

    @property
    def thresholds(self) -> SegmentSettings:
        """What the settings come to in a plane, with the model's shapes."""
        return self.shapes.applied_to(self.settings)

    def keeping_all(self) -> Plan:
        """With no mask dropped for its flow error."""
        return replace(self, settings=self.settings.changed(flow_threshold=0.0))

    def masks(self, flows: np.ndarray, probability: np.ndarray) -> np.ndarray:
        """The labels for the fields of one plane, or of a volume with 3-D flows."""
        size = self.working_size
        return flows_to_masks(flows, probability, size, self.settings, self.steps, self.shapes)

    @property
    def periods(self) -> list[int]:
        """Voxels to each ``_PERIOD`` of network pixels. A scale within 5% of 1 is taken as 1."""
        exact = (_PERIOD / self.scale / step for step in self.steps)
        units = ((n, 4 if n >= 48 else 2 if n >= 24 else 1) for n in exact)  # keeps ``grid`` fine
        finest = (
            _PERIOD if abs(n / _PERIOD - 1) < 0.05 else max(1, round(n / unit) * unit)
            for n, unit in units
        )
        return [period * SCALE_STEP**self.level for period in finest]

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
        units = [1, 1, 1]
        for plan in self.levels:
            for axis, (period, skip) in enumerate(zip(plan.periods, plan.skips, strict=True)):
                units[axis] = math.lcm(units[axis], period // math.gcd(period, 4), skip)
        return units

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
