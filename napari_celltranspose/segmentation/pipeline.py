"""The one way from an image and a plan to stored labels: whole or by blocks, then linked in time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.progress import Monitor
from .blocks import Piece, cores_of, merge, segment_cores
from .confidence import Confidence
from .linking import Linker
from .magnification import reconsidered
from .plan import Plan
from .workers import Block, Workers

MAX_NETWORK_PIXELS = 10**10
_FIRST_TRY = 0.9  # of the progress, while the cell size may yet change


class Filled(NamedTuple):
    """What was written to a store."""

    plan: Plan
    """The one that was followed in the end."""
    largest_id: int
    cells: int
    """Summed over the frames."""
    confidence: Confidence


class _OtherSize(Exception):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan


def segment_into(
    store: LabelStore,
    image: Image,
    plan: Plan,
    workers: Workers,
    monitor: Monitor,
    block_pixels: float | None = None,
    on_block: Callable[[int, Block], object] | None = None,
) -> Filled:
    """Fill an empty store. The first block says whether a provisional cell size is in doubt."""
    if math.prod(image.shape[1:]) * plan.scale**2 > MAX_NETWORK_PIXELS:
        raise InputError(
            f"Cells of {plan.cell_size:g} px in a plane of {image.shape[1:]} are past the limit of {MAX_NETWORK_PIXELS:,} rescaled pixels. Check the cell size, or crop the image."
        )
    cores = cores_of(image.shape, plan, block_pixels)

    def pieces(t: int, part: Monitor) -> Iterator[Piece]:
        for number, piece in enumerate(segment_cores(image, t, cores, plan, workers, part)):
            if t == number == 0 and (doubt := piece.block.doubt):
                waiting = Monitor(cancel=monitor.cancel)
                if better := reconsidered(workers.predictor, image, plan, doubt, waiting):
                    raise _OtherSize(better)
            if on_block is not None:
                on_block(t, piece.block)
            yield piece

    try:
        filled = fill(store, plan, pieces, monitor.part(0, _FIRST_TRY if plan.provisional else 1))
    except _OtherSize as other:
        rest = monitor.part(_FIRST_TRY / image.frames / len(cores), 1)
        return segment_into(store, image, other.plan, workers, rest, block_pixels, on_block)
    monitor.report(1.0)
    return filled


def fill(
    store: LabelStore,
    plan: Plan,
    pieces: Callable[[int, Monitor], Iterable[Piece]],
    monitor: Monitor,
) -> Filled:
    """Store the ``pieces`` of each frame, and give its cells ids that follow on from the last."""
    linker = Linker()
    total = 0
    confidence = Confidence()
    for t, part in monitor.each(range(store.view.frames)):
        count = 0
        ratings: list[float] = []
        for piece in pieces(t, part):
            written = merge(store, t, piece, count)
            count += len(written)
            if (rating := piece.block.rating) is not None:
                ratings += rating.cells[written].tolist()
                confidence.in_masks += rating.in_masks
                confidence.in_all += rating.in_all
        ids = _link(store, t, count, linker, plan.settings.track)
        confidence.frames.append(dict(zip(ids[1:].tolist(), ratings, strict=False)))
        total += count
    return Filled(plan, linker.count, total, confidence)


def _link(store: LabelStore, t: int, count: int, linker: Linker, track: bool) -> np.ndarray:
    """Renumber a frame's cells, 1 to ``count``. Returns the id of each number from 0."""
    if t == 0:
        return linker.lookup(count)
    overlaps = ((store.read(t - 1, box), store.read(t, box)) for box in store.blocks)
    ids = linker.lookup(count, overlaps if track else ())
    for box in store.blocks:
        store.write(t, box, ids[store.read(t, box)])
    return ids
