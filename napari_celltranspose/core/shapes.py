"""What a model knows of its cells beyond their size, and how that is measured on shots."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy import ndimage

from .labels import whole_boxes
from .settings import SegmentSettings, Settings
from .shots import Shot, measured_size

SCALE_STEP = 4
"""Each further scale is this many times coarser than the one before."""
MOST_SCALES = 3
MOST_ZOOM = 64.0
USUAL_HOLE = 0.15

_WIDTHS = 3.0  # in a working size; a round cell's size is about two of its widths
_MOST_FOR_THINNESS = 3.5  # zoom; with more, the network would not see a cell's ends
_LEAST_ZOOM = 1.15
_ALIKE = 1.5  # between the sizes of cells of one kind
_ONE_SCALE = 2.5  # between the sizes that one scale serves
_FEW = 3  # cells
_COMMON = 0.25  # of the cells
_PINHOLE = 0.02  # of a cell; a smaller hole is a slip of the brush


class Shapes(Settings, frozen=True):
    """The defaults suit compact cells of one size."""

    zoom: float = Field(default=1.0, gt=1 / MOST_ZOOM, le=MOST_ZOOM)
    """The finest scale, over the one that brings the cell size to the network's nominal size."""
    thinness: float = Field(default=1.0, ge=1, le=MOST_ZOOM)
    """The zoom that a typical cell needs, whatever the other cells' sizes."""
    scales: int = Field(default=1, ge=1, le=MOST_SCALES)
    hole: float = Field(default=USUAL_HOLE, ge=0, le=1)
    """Gaps up to this share of a cell are filled."""
    joining: float = Field(default=0.0, ge=0, le=2)
    """Touching masks are one cell if their flows part by less than this. At a real border it is 2."""
    slack: float = Field(default=1.0, gt=0, le=10)
    """Flow errors are divided by this."""
    lift: float = Field(default=0.0, ge=-5, le=5)
    """The probability threshold is lowered by so many logits."""
    volume_lift: float = Field(default=0.0, ge=-5, le=5)
    """The same for 3-D flows."""

    @property
    def is_at_nominal_scale(self) -> bool:
        return self.zoom == 1 and self.scales == 1

    @property
    def is_tuned(self) -> bool:
        """Whether a plane's masks are made otherwise than usual."""
        return (self.joining, self.slack, self.lift) != (0, 1, 0)

    def applied_to(self, settings: SegmentSettings, ndim: int = 2) -> SegmentSettings:
        """The thresholds that the settings come to, for flows of so many dimensions."""
        lift = self.volume_lift if ndim == 3 else self.lift
        threshold = settings.probability_threshold
        # Their ranges are for the user's values, so these are not checked.
        return settings.model_copy(
            update={
                "probability_threshold": threshold / (threshold + (1 - threshold) * math.exp(lift)),
                "flow_threshold": settings.flow_threshold * self.slack,
            }
        )


USUAL = Shapes()


class _Cell(NamedTuple):
    size: float
    working_size: float
    """Its size, or less if it is thin."""
    hole: float
    """The share of its largest hole."""


def measured_shapes(shots: Sequence[Shot], cell_size: float) -> Shapes:
    """The scales and the hole filling that suit the labelled cells."""
    cells = [cell for shot in shots for cell in _whole_cells(shot)]
    if not cells:
        return USUAL
    typical = _working_size(cell_size, cells)
    kinds = [typical, *(_working_size(shot.cell_size, cells) for shot in shots if shot.cell_size)]
    if not any(shot.z_step for shot in shots):  # a section that grazes a cell is small too
        kinds += _other_kinds(cells, typical)
    finest, scales = _scales_for(min(kinds), max(kinds), typical)
    zoom = min(cell_size / finest, MOST_ZOOM)
    if scales == 1 and zoom < _LEAST_ZOOM:
        return Shapes(hole=_hole(cells))
    thinness = round(cell_size / typical, 2)
    return Shapes(zoom=round(zoom, 2), thinness=thinness, scales=scales, hole=_hole(cells))


def _whole_cells(shot: Shot) -> Iterator[_Cell]:
    pixel = math.sqrt(shot.steps[0] * shot.steps[1])
    for label, box in whole_boxes(shot.labels).items():
        mask = np.pad(shot.labels[box] == label, 1)
        size = measured_size(box, shot.steps)
        depths = ndimage.distance_transform_edt(mask, sampling=shot.steps)[mask]
        width = 4 * (depths.mean() - pixel / 2)  # exact for a long strip
        working_size = np.clip(_WIDTHS * width, size / _MOST_FOR_THINNESS, size)
        gaps = np.bincount(ndimage.label(~mask)[0].ravel())[2:]  # the first is the outside
        yield _Cell(size, float(working_size), gaps.max(initial=0) / len(depths))


def _working_size(size: float, cells: Sequence[_Cell]) -> float:
    """That of a cell of ``size``, if it is as thin as the labelled cells of about that size."""
    alike = [cell for cell in cells if size / _ALIKE <= cell.size <= size * _ALIKE]
    return size * float(np.median([cell.working_size / cell.size for cell in alike] or 1))


def _other_kinds(cells: Sequence[_Cell], typical: float) -> list[float]:
    """The working sizes of cells that were not clicked, if they are common and far from typical."""
    sizes = np.array([cell.working_size for cell in cells])
    small, large = sizes[sizes < typical / _ONE_SCALE], sizes[sizes > typical * _ONE_SCALE]
    kinds = []
    if len(small) >= max(_FEW, _COMMON * len(sizes)):
        kinds.append(float(np.median(small)))
    if len(large) >= _FEW:
        kinds.append(float(np.median(large)))
    return kinds


def _scales_for(smallest: float, largest: float, typical: float) -> tuple[float, int]:
    """The working size of the finest scale, and how many scales there are."""
    if largest / smallest <= _ONE_SCALE:
        return typical, 1
    scales = min(MOST_SCALES, 1 + math.ceil(math.log(largest / smallest / _ONE_SCALE, SCALE_STEP)))
    centred = math.sqrt(smallest * largest / SCALE_STEP ** (scales - 1))
    return float(np.clip(centred, smallest, _ALIKE * smallest)), scales


def _hole(cells: Sequence[_Cell]) -> float:
    """Well under the holes that the user left open, if these are common."""
    holes = [cell.hole for cell in cells if cell.hole > _PINHOLE]
    if len(holes) < _COMMON * len(cells):
        return USUAL_HOLE
    return round(min(USUAL_HOLE, min(holes) / 3), 4)
