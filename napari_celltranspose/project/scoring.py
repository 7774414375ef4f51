"""An honest score for adapting: on a confirmed patch that it did not learn from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.metrics import scores
from ..core.pixels import Pixels
from ..core.progress import SILENT, Monitor
from ..core.shots import Shot, typical_size
from ..model import Model
from ..segmentation.frames import segment_plane
from ..segmentation.plan import Plan
from .objects import Objects
from .shots import overlap

FEWEST_CELLS = 5


class HeldOut(NamedTuple):
    cells: int
    before: float
    after: float
    """AP50, without adapting and after adapting to the other shots."""


def held_out_score(objects: Objects, monitor: Monitor) -> HeldOut | None:
    """None unless a confirmed patch has enough cells, and other shots do not overlap it."""
    shots = objects.learnable()
    for record, test in sorted(shots, key=lambda pair: -pair[0].cells):
        rest = [shot for other, shot in shots if not overlap(record, other)]
        if test.complete and test.cell_count >= FEWEST_CELLS and typical_size(rest):
            return _score(objects, test, rest, monitor)
    return None


def _score(objects: Objects, test: Shot, rest: list[Shot], monitor: Monitor) -> HeldOut:
    record = objects.record
    base = objects.origin().with_settings(**objects.settings.model_dump())
    adapted = base.adapt(rest, progress=monitor.report, **record.adapting.model_dump())
    size = adapted.info.sizes_in(test.pixel_size)[0]
    before, after = (
        scores(test.labels, plane_labels(model, _pixels_for(model, test), test.steps, size))["AP50"]
        for model in (base, adapted)
    )
    return HeldOut(test.cell_count, before, after)


def plane_labels(model: Model, pixels: Pixels, steps: Sequence[float], size: float) -> np.ndarray:
    plan = Plan.of_plane(steps, size, model.network.nominal_size, model.settings)
    return segment_plane(model.predictor, pixels, plan, SILENT)[0]


def _pixels_for(model: Model, shot: Shot) -> Pixels:
    """The shot's channels that the model uses, unless the user picked them."""
    if shot.channels is not None:
        return shot.pixels
    used = model.info.channels_in(shot.channel_names, len(shot.pixels.live))
    return shot.pixels if used is None else shot.pixels.only(used)
