"""Cutting a frame into blocks with halos, so that each cell is found once and whole."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.progress import Monitor
from ..core.regions import Region, blocks, extent, is_cut, offset, relative, whole
from ..flows.kernels import tidy
from .plan import Plan
from .workers import Block, Workers

BLOCK_PIXELS = 20_000_000
"""A frame with more pixels than this, at its own scale or the network's, is cut into blocks."""
_PLANE_HALO, _VOLUME_HALO = 2.5, 1.25  # cell sizes; a volume's blocks are only a few cells wide
_MAX_GROWTH = 8


class Piece(NamedTuple):
    """A block in its place. It answers for the cells of ``core``, and saw all of ``window``."""

    core: Region
    window: Region
    block: Block


def needs_blocks(image: Image, plan: Plan) -> bool:
    """Whether the result is too large to hold in memory with its flows."""
    return max(plan.footprint(image.shape), math.prod(image.label_shape) / 4) > BLOCK_PIXELS


def _halos(plan: Plan) -> list[int]:
    halos = (0, _PLANE_HALO, _PLANE_HALO) if plan.mode == "planes" else (_VOLUME_HALO,) * 3
    reach = [halo * plan.largest_size / step for halo, step in zip(halos, plan.steps, strict=True)]
    return [math.ceil(n / grid) * grid for n, grid in zip(reach, _grid(plan), strict=True)]


def _grid(plan: Plan) -> list[int]:
    return plan.grid if plan.mode == "3d" else [1, *plan.grid[1:]]


def cores_of(shape: tuple[int, ...], plan: Plan, budget: float | None = None) -> list[Region]:
    """Cut the axis that is longest for its halo until a block with its halo fits the budget."""
    budget = budget or BLOCK_PIXELS
    if plan.footprint(shape) <= budget:
        return [whole(shape)]
    halos, grid, counts = _halos(plan), _grid(plan), [1, 1, 1]
    budget = budget if shape[0] > 1 else budget // 4  # planes lose little to halos
    while True:
        sides = [
            math.ceil(n / count / unit) * unit
            for n, count, unit in zip(shape, counts, grid, strict=True)
        ]
        padded = tuple(
            min(n, side + halo * min(2, count - 1))
            for n, side, halo, count in zip(shape, sides, halos, counts, strict=True)
        )
        room = [
            (side - unit) / max(halo, 1e-3)
            for side, halo, unit in zip(sides, halos, grid, strict=True)
        ]
        if plan.footprint(padded) <= budget or max(room) < 1.5:
            return blocks(shape, sides)
        counts[int(np.argmax(room))] += 1


def segment_cores(
    image: Image, t: int, cores: list[Region], plan: Plan, workers: Workers, monitor: Monitor
) -> Iterator[Piece]:
    """The cores of a frame, in order, a few in flight at once.

    A cell that outgrows its window is left out, and segmented again with its box as the core.
    """

    def start(core: Region, growth: int) -> tuple[Region, int, Region, Any]:
        window = tuple(
            slice(
                max(0, span.start // unit * unit - growth * halo), min(n, span.stop + growth * halo)
            )
            for span, halo, unit, n in zip(
                core, _halos(plan), _grid(plan), image.shape, strict=True
            )
        )
        watcher = monitor if len(cores) == 1 else None
        return core, growth, window, workers.submit(image.normalized(t, window), plan, watcher)

    def finish(core: Region, growth: int, window: Region, future: Any) -> Iterator[Piece]:
        block = future.result()
        labels = block.labels
        cut = _cut_cells(labels, core, window, image.shape, plan) if growth < _MAX_GROWTH else {}
        if cut:
            block = block._replace(labels=np.where(np.isin(labels, list(cut)), 0, labels))
        yield Piece(core, window, block)
        for box in cut.values():
            yield from finish(*start(box, growth * 2))

    waiting, running = deque(cores), deque[tuple[Region, int, Region, Any]]()
    for _ in monitor.each(cores):
        while waiting and len(running) < workers.slots:
            running.append(start(waiting.popleft(), 1))
        yield from finish(*running.popleft())


def _cut_cells(
    labels: np.ndarray, core: Region, window: Region, shape: tuple[int, ...], plan: Plan
) -> dict[int, Region]:
    """The boxes, in the image, of the core's own cells that reach the far side of the halo."""
    first = int(plan.mode == "planes")
    boxes = {n: offset(box, window) for n, box in enumerate(ndimage.find_objects(labels), 1) if box}
    return {
        n: box
        for n, box in boxes.items()
        if _is_near(box, core) and is_cut(box[first:], window[first:], shape[first:])
    }


def merge(store: LabelStore, t: int, piece: Piece, count: int) -> np.ndarray:
    """Write the cells centred in the core that are not there yet, numbered on from ``count``.

    Returns the id that each had in its block.
    """
    window, labels = piece.window, piece.block.labels
    if count == 0 and extent(window) == store.view.shape == extent(piece.core):
        store.write(t, window, labels)
        return np.arange(1, int(labels.max()) + 1)
    written, inner = store.read(t, window), relative(piece.core, window)
    areas = np.bincount(labels.ravel())
    covered = np.bincount(labels[written > 0], minlength=len(areas))
    # Two blocks may see a seam cell's centre a little apart, so both claim it and the first wins.
    keep = np.array(
        [False, *(box is not None and _is_near(box, inner) for box in ndimage.find_objects(labels))]
    )
    is_new = (keep & (covered < areas / 2))[labels] & (written == 0)
    fresh = np.where(is_new, labels, 0)
    tidy(fresh, 1.0, 0.0)
    store.write(t, window, np.where(fresh > 0, fresh + count, written))
    origins = np.zeros(int(fresh.max()) + 1, np.int32)
    origins[fresh[is_new]] = labels[is_new]
    return origins[1:]


def _is_near(box: Region, core: Region) -> bool:
    """Whether the middle half of a box meets the core."""
    return all(
        outer.start <= span.stop - (span.stop - span.start) / 4
        and span.start + (span.stop - span.start) / 4 <= outer.stop
        for span, outer in zip(box, core, strict=True)
    )
