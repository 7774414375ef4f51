"""Segmenting images of any size: in blocks with halos, each cell kept once and whole."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ..core.calibration import Spacing
from ..core.channels import Channels
from ..core.errors import FileError, InputError
from ..core.images import Image
from ..core.intensity import GivenLimits
from ..core.progress import Cancel, Monitor, Progress
from ..core.regions import Region, blocks, extent, is_cut, offset, relative, whole
from ..flows.kernels import tidy
from ..io.atomic import replacing
from ..model import Model
from ..segmentation.linking import Linker
from ..segmentation.magnification import reconsidered
from ..segmentation.plan import Plan
from .store import LabelStore
from .workers import Block, Workers, open_workers

BLOCK_PIXELS = 20_000_000
"""A frame with more pixels than this, at its own scale or the network's, is cut into blocks."""
MAX_NETWORK_PIXELS = 10**10
_PLANE_HALO, _VOLUME_HALO = 2.5, 1.25  # cell sizes; a volume's blocks are only a few cells wide
_MAX_GROWTH = 8


def needs_blocks(image: Image, plan: Plan) -> bool:
    """Whether the result is too large to hold in memory with its flows."""
    return max(plan.footprint(image.shape), math.prod(image.label_shape) / 4) > BLOCK_PIXELS


def segment_to_zarr(
    model: Model,
    image: Any,
    path: str | PathLike[str],
    axes: str | None = None,
    *,
    spacing: Spacing | None = None,
    channels: Channels = None,
    limits: GivenLimits = None,
    cell_size: float | None = None,
    scheduler: str | None = None,
    block_pixels: int | None = None,
    progress: Progress | None = None,
    cancel: Cancel | None = None,
    **settings: Any,
) -> list[Any]:
    """Segment an array of any size into a new OME-Zarr. Returns its arrays, finest first."""
    from ..io.label_zarr import create_labels, finish_ome, open_levels

    path, image = Path(path), model.view(image, axes, spacing, channels, limits)
    if path.exists():
        raise FileError(f"{path} already exists. Remove it, or choose another path.")
    monitor = Monitor(progress, cancel)
    plan = model.plan(image, cell_size, monitor.part(0, 0), **settings)
    with open_workers(model, scheduler, cancel) as workers, replacing(path) as partial:
        segment_into(
            LabelStore(create_labels(partial, image, ome=True), image),
            image,
            plan,
            workers,
            monitor,
            block_pixels,
        )
        finish_ome(partial, image, {})
    return open_levels(path)


class Filled(NamedTuple):
    plan: Plan
    """The one that was followed in the end."""
    largest_id: int
    cells: int
    """Summed over the frames."""


def segment_into(
    store: LabelStore,
    image: Image,
    plan: Plan,
    workers: Workers,
    monitor: Monitor,
    block_pixels: int | None = None,
) -> Filled:
    """Fill an empty store. The first block says whether a provisional cell size is in doubt."""
    if math.prod(image.shape[1:]) * plan.scale**2 > MAX_NETWORK_PIXELS:
        raise InputError(
            f"Cells of {plan.cell_size:g} px in a plane of {image.shape[1:]} are past the limit of {MAX_NETWORK_PIXELS:,} rescaled pixels. Check the cell size, or crop the image."
        )
    cores = _cores(image.shape, plan, block_pixels or BLOCK_PIXELS)
    linker, total, is_first = Linker(), 0, True
    for t, part in monitor.each(range(image.frames)):
        count = 0
        for core, window, block in _segmented(image, t, cores, plan, workers, part):
            if is_first and block.doubt:
                predictor = workers.model.predictor
                better = reconsidered(predictor, image, plan, block.doubt, part.part(0, 0))
                if better is not None:
                    return segment_into(store, image, better, workers, monitor, block_pixels)
            is_first = False
            count = _merge(store, t, core, window, block.labels, count)
        if t == 0:
            linker.count = count
        else:
            overlaps = ((store.read(t - 1, box), store.read(t, box)) for box in store.blocks)
            ids = linker.lookup(count, overlaps if plan.settings.track else ())
            for box in store.blocks:
                store.write(t, box, ids[store.read(t, box)])
        total += count
    return Filled(plan, linker.count, total)


def _halos(plan: Plan) -> list[int]:
    halos = (0, _PLANE_HALO, _PLANE_HALO) if plan.mode == "planes" else (_VOLUME_HALO,) * 3
    reach = [halo * plan.cell_size / step for halo, step in zip(halos, plan.steps, strict=True)]
    return [math.ceil(n / grid) * grid for n, grid in zip(reach, _grid(plan), strict=True)]


def _grid(plan: Plan) -> list[int]:
    return plan.grid if plan.mode == "3d" else [1, *plan.grid[1:]]


def _cores(shape: tuple[int, ...], plan: Plan, budget: int) -> list[Region]:
    """Cut the axis that is longest for its halo until a block with its halo fits the budget."""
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


def _segmented(
    image: Image, t: int, cores: list[Region], plan: Plan, workers: Workers, monitor: Monitor
) -> Iterator[tuple[Region, Region, Block]]:
    """Each core with its window and the window's labels, in order, a few in flight at once.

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

    def finish(
        core: Region, growth: int, window: Region, future: Any
    ) -> Iterator[tuple[Region, Region, Block]]:
        block = future.result()
        labels = block.labels
        cut = _cut_cells(labels, core, window, image.shape, plan) if growth < _MAX_GROWTH else {}
        if cut:
            block = block._replace(labels=np.where(np.isin(labels, list(cut)), 0, labels))
        yield core, window, block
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


def _merge(
    store: LabelStore, t: int, core: Region, window: Region, labels: np.ndarray, count: int
) -> int:
    """Write the cells centred in the core that are not there yet. Returns the new cell count."""
    if extent(window) == store.view.shape == extent(core):
        store.write(t, window, labels)
        return int(labels.max())
    written, inner = store.read(t, window), relative(core, window)
    areas = np.bincount(labels.ravel())
    covered = np.bincount(labels[written > 0], minlength=len(areas))
    # Two blocks may see a seam cell's centre a little apart, so both claim it and the first wins.
    keep = np.array(
        [False, *(box is not None and _is_near(box, inner) for box in ndimage.find_objects(labels))]
    )
    fresh = np.where((keep & (covered < areas / 2))[labels] & (written == 0), labels, 0)
    tidy(fresh, 1.0, 0.0)
    store.write(t, window, np.where(fresh > 0, fresh + count, written))
    return count + int(fresh.max())


def _is_near(box: Region, core: Region) -> bool:
    """Whether the middle half of a box meets the core."""
    return all(
        outer.start <= span.stop - (span.stop - span.start) / 4
        and span.start + (span.stop - span.start) / 4 <= outer.stop
        for span, outer in zip(box, core, strict=True)
    )
