"""Keeping a burst from losing the cells that were found before it.

With no confirmed patch, one correction is all that the network is told, and it can make too much of it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.labels import count_cells
from ..core.progress import Monitor
from ..core.shots import Shot
from ..networks.base import FlowNetwork
from ..segmentation.frames import segment_plane
from ..segmentation.plan import Plan
from ..segmentation.tiles import Predictor
from .trainee import move_towards

_HALVINGS = 3
_GONE = 0.25  # a mask is gone if less than this of it is still in any mask


def keep_cells(
    network: FlowNetwork,
    teacher: Predictor,
    shots: Sequence[Shot],
    plan: Plan,
    allowed: float,
    monitor: Monitor,
) -> None:
    """Halve what was learned, until no more than the ``allowed`` share of the teacher's masks is lost.

    New masks make up for lost ones, and checked pixels have no say.
    """

    def masks_of(predictor: Predictor) -> list[np.ndarray]:
        return [
            segment_plane(predictor, shot.pixels, plan.in_section(shot.steps))[0] * ~shot.known
            for shot, _ in monitor.each(shots)
        ]

    before = masks_of(teacher)
    count = sum(map(count_cells, before))
    for _ in range(_HALVINGS if count else 0):
        pairs = zip(before, masks_of(Predictor(network)), strict=True)
        lost = sum(_missing(old, new) - _missing(new, old) for old, new in pairs)
        if lost <= max(1, allowed * count):
            break
        move_towards(network, teacher.network, 0.5)


def _missing(labels: np.ndarray, others: np.ndarray) -> int:
    """How many masks have next to nothing of the ``others`` over them."""
    areas = np.bincount(labels.ravel())[1:]
    covered = np.bincount(labels.ravel(), others.ravel() > 0)[1:]
    return int(np.count_nonzero(covered < _GONE * areas))
