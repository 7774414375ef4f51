"""Joining the cells of separate planes into the cells of a volume.

Overlap alone makes one column of cells that lie on top of each other, and a cell of every stray
section. So columns are cut where they narrow, and only whole cells are checked.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.progress import Monitor
from ..flows.masks import doubts
from .linking import Linker
from .plan import Plan

_WAIST = 0.92  # a column is cut where its overlap falls to this share of the most above and below
_SHORTEST_PART = 0.5  # of a typical cell's depth; nothing shorter is cut off
_NEARLY_ALL = 0.8  # of the volume
_BORDER_SHARE = 0.6  # of the least depth, for a cell that the first or last plane cuts


@dataclass(frozen=True)
class _Column:
    """Sections that overlap from one plane to the next."""

    top: int
    areas: np.ndarray
    doubts: np.ndarray
    overlaps: np.ndarray
    """Each section's with the next."""


def stitch(flows: np.ndarray, probability: np.ndarray, plan: Plan, monitor: Monitor) -> np.ndarray:
    """(Z, Y, X) labels from (2, Z, Y, X) flows."""
    labels, columns = _columns(flows, probability, plan, monitor)
    if not columns:
        return labels
    depth = _typical_depth(list(columns.values()), plan)
    cells: list[dict[int, int]] = [{} for _ in labels]  # each plane's cell for each column
    count = 0
    for number, column in columns.items():
        cuts = _cuts(column.overlaps, int(_SHORTEST_PART * depth))
        for part in np.split(np.arange(len(column.areas)), cuts):
            if _is_cell(column, part, depth, len(labels), plan):
                count += 1
                for z in column.top + part:
                    cells[z][number] = count
    lookup = np.zeros(max(columns) + 1, np.int32)
    for plane, cell_of in zip(labels, cells, strict=True):
        lookup[list(cell_of)] = list(cell_of.values())
        plane[...] = lookup[plane]
        lookup[list(cell_of)] = 0
    return labels


def _columns(
    flows: np.ndarray, probability: np.ndarray, plan: Plan, monitor: Monitor
) -> tuple[np.ndarray, dict[int, _Column]]:
    """Every section, however doubtful, linked by overlap; and each id's column."""
    unchecked = plan.keeping_all()
    labels, linker = np.zeros(probability.shape, np.int32), Linker()
    sections: dict[int, list[tuple[float, ...]]] = {}
    for z, _ in monitor.each(range(len(labels))):
        own = unchecked.masks(flows[:, z], probability[z])
        above = labels[z - 1] if z else np.zeros_like(own)
        ids = linker.lookup(int(own.max()), [(above, own)])
        labels[z] = ids[own]
        areas = np.bincount(own.ravel())
        overlaps = np.bincount(own[labels[z] == above], minlength=len(areas))
        doubt = doubts(own, flows[:, z], probability[z], plan.thresholds)
        for index in range(1, len(ids)):
            row = z, areas[index], doubt[index], overlaps[index]
            sections.setdefault(int(ids[index]), []).append(row)
    columns = {}
    for number, rows in sections.items():
        planes, areas, doubt, overlaps = np.array(rows).T
        columns[number] = _Column(int(planes[0]), areas, doubt, overlaps[1:])
    return labels, columns


def _typical_depth(columns: list[_Column], plan: Plan) -> float:
    """The planes in a cell: as in a round one of the smallest kind, or fewer if nearly all columns are shorter."""
    depths = np.array([len(column.areas) for column in columns])
    volumes = np.cumsum(np.bincount(depths, [column.areas.sum() for column in columns]))
    longest = float(np.searchsorted(volumes, _NEARLY_ALL * volumes[-1]))
    return min(plan.working_size / plan.steps[0], longest)


def _cuts(overlaps: np.ndarray, shortest: int) -> list[int]:
    """The sections at which a new cell starts, narrowest waist first, in order."""
    if len(overlaps) <= max(2, 2 * shortest):
        return []
    above = np.maximum.accumulate(overlaps)
    below = np.maximum.accumulate(overlaps[::-1])[::-1]
    waists = (overlaps / np.minimum(above, below))[shortest : len(overlaps) - shortest]
    if waists.min() >= _WAIST:
        return []
    cut = shortest + int(waists.argmin()) + 1
    later = [cut + index for index in _cuts(overlaps[cut:], shortest)]
    return [*_cuts(overlaps[: cut - 1], shortest), cut, *later]


def _is_cell(column: _Column, part: np.ndarray, depth: float, planes: int, plan: Plan) -> bool:
    settings = plan.thresholds
    at_border = column.top + part[0] == 0 or column.top + part[-1] == planes - 1
    least = 2 * settings.min_size * depth * (_BORDER_SHARE if at_border else 1)
    doubt = np.average(column.doubts[part], weights=column.areas[part])
    is_sure = settings.flow_threshold == 0 or doubt <= settings.flow_threshold
    return bool(is_sure and len(part) >= least)
