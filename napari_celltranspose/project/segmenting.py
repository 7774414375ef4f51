"""Filling in an image's masks with a model, all of them or those of a region."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.progress import Monitor
from ..core.regions import Region, around, grown
from ..core.settings import THRESHOLDS
from ..segmentation.blocks import merge, needs_blocks, segment_cores
from ..segmentation.pipeline import segment_into
from ..segmentation.plan import Plan
from ..segmentation.result import Result, segment_image
from ..segmentation.workers import Workers, open_workers
from .found import NewFound
from .recipe import Recipe
from .records import ImageRecord, MasksRecord

if TYPE_CHECKING:
    from .masks import Masks

_CELL_RADIUS = 0.5  # cell sizes


class Latest(NamedTuple):
    """A result that is still in memory, so that other thresholds need no network."""

    image: int
    flows_digest: str
    result: Result


def segment_whole(
    masks: Masks, recipe: Recipe, latest: Latest | None, monitor: Monitor
) -> Latest | None:
    """Returns the result, if it was small enough to hold."""
    model = recipe.model()
    image = model.view(masks.objects.seen(recipe, masks.image))
    about = masks.image.record
    source = masks.image.id, recipe.digest(about, thresholds=False)
    working, saving = monitor.part(0, 0.95), monitor.part(0.95, 1)
    result = None
    with masks.storage.writing(masks.pair, image) as new:
        if latest is not None and latest[:2] == source:
            thresholds = model.settings.model_dump(include=set(THRESHOLDS))
            result = latest.result.rethreshold(progress=working.report, **thresholds)
        else:
            plan = replace(model.plan(image, monitor=working.part(0, 0)), rated=True)
            if not needs_blocks(image, plan):
                result = segment_image(model.predictor, image, plan, working)
        if result is None:
            with open_workers(model.predictor, cancel=monitor.cancel) as workers:
                plan, _, _, confidence = segment_into(new.store, image, plan, workers, working)
        else:
            plan, confidence = result.plan, result.confidence
            new.store.copy_from(LabelStore(result.labels, image), saving)
        new.index(confidence.frames)
        record = _record(masks, image, plan).changed(
            origin="model",
            model_sha256=recipe.files.get(recipe.record).digest,
            recipe=recipe.digest(about),
            coverage=confidence.coverage,
        )
        monitor.report(1.0)
        with masks.storage.calm_transaction(monitor):
            _save(masks, new, record, about)
    return None if result is None else Latest(*source, result)


def segment_part(
    masks: Masks, recipe: Recipe, image: Image, t: int, region: Region, plan: Plan, monitor: Monitor
) -> None:
    """Replace the found cells that reach into a region."""
    plan = replace(plan, rated=True, provisional=False)
    margins = [math.ceil(_CELL_RADIUS * plan.largest_size / step) for step in image.steps]
    if plan.mode == "planes":
        margins[0] = 0
    core = grown(region, margins, image.shape)
    about = masks.image.record
    pieces = list(segment_cores(image, t, [core], plan, Workers(recipe.model().predictor), monitor))
    with masks.storage.db.lock:
        before, start = masks.record, masks.sheet.found
    with masks.storage.writing(masks.pair, image, start) as new:
        new.erase_within(t, core)
        first = count = len(new.ids) - 1
        confidence: dict[int, float] = {}
        for piece in pieces:
            assert piece.block.rating is not None
            ratings = piece.block.rating.cells[merge(new.store, t, piece, count)]
            confidence |= dict(enumerate(ratings.tolist(), count + 1))
            count += len(ratings)
        new.index_part(t, [around(piece.window for piece in pieces)], first, confidence)
        if before.origin in ("model", "loaded"):
            is_same = before.recipe == recipe.digest(about)
            record = before if is_same else before.changed(recipe="")
        else:
            record = _record(masks, image, plan).changed(origin="part")
        with masks.storage.calm_transaction(monitor):
            if masks.record == before:
                _save(masks, new, record, about)


def _record(masks: Masks, image: Image, plan: Plan) -> MasksRecord:
    titles = masks.image.channel_titles()
    return MasksRecord(
        cell_size=plan.cell_size,
        volume_mode=plan.mode if image.shape[0] > 1 else None,
        channels=tuple([titles[i] for i in image.picked] if titles else image.channel_labels),
    )


def _save(masks: Masks, new: NewFound, record: MasksRecord, about: ImageRecord) -> None:
    """Unless the user has meanwhile accepted the masks, loaded others, or changed the axes."""
    now = masks.image.record
    if not masks.record.is_locked and (now.axes, now.shape) == (about.axes, about.shape):
        masks.storage.save_found(masks.pair, new, record)
