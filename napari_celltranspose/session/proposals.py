"""What the model contributes to annotation. These calls are slow, so the panel runs them in workers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.axes import normal_axis
from ..core.errors import InputError
from ..core.images import Image, Location
from ..core.metrics import scores
from ..core.pixels import Pixels
from ..core.progress import SILENT, Monitor
from ..core.regions import Region, extent, intersect, whole, without
from ..core.shots import (
    Shot,
    label_image,
    labelled_patch,
    measured_size,
    patch_labels,
    patch_side,
    typical_size,
    view_steps,
)
from ..model import Model
from ..segmentation.clicks import SIZES, Candidate, outline_candidates
from ..segmentation.frames import segment_plane
from ..segmentation.plan import Plan
from ..segmentation.suggest import least_sure
from .drafts import Draft
from .strokes import is_loop, loop_mask, oval_mask, stroke_box


@dataclass(frozen=True)
class Place:
    """A pixel of a named image, in the plane that the user is looking at."""

    image: Image
    name: str
    at: Location
    view: str = "YX"

    def moved(self, box: Region) -> Location:
        """The middle of a box in this plane."""
        zyx = [(span.start + span.stop) // 2 for span in box]
        zyx.insert(normal_axis(self.view), self.at[1 + normal_axis(self.view)])
        return Location(self.at.t, *zyx)

    def size_of(self, box: Region) -> float:
        return measured_size(box, view_steps(self.image, self.view))


def as_seen(model: Model, image: Image) -> Image:
    """The channels that the model uses; all, if the image is of a kind that is yet to be learned."""
    try:
        return model.view(image)
    except InputError:
        return image


def plane_labels(
    model: Model,
    pixels: Pixels,
    steps: Sequence[float],
    cell_size: float,
    monitor: Monitor = SILENT,
) -> np.ndarray:
    plan = Plan.of_plane(steps, cell_size, model.network.nominal_size, model.settings)
    return segment_plane(model.predictor, pixels, plan, monitor)[0]


def outlines_at(model: Model, place: Place, size: float | None = None) -> list[Candidate]:
    """Outlines of the clicked cell, best first. A known ``size`` narrows the search."""
    sizes = SIZES if size is None else [size * factor for factor in (0.6, 0.8, 1.0, 1.25, 1.6)]
    image, known = as_seen(model, place.image), model.info.channel_count is not None
    return outline_candidates(model.predictor, image, place.at, place.view, sizes, known)


def outlines_in(model: Model, place: Place, stroke: np.ndarray) -> list[Candidate]:
    """Outlines of the cell that a loop or a dragged box surrounds. A loop is itself the first."""
    box = intersect(stroke_box(stroke), whole(without(place.image.shape, normal_axis(place.view))))
    if box is None or min(extent(box)) < 3:
        raise InputError("Drag a box or a loop around one cell, inside the image.")
    drawn = Candidate(box, loop_mask(stroke, box) if is_loop(stroke) else oval_mask(box))
    found = outlines_at(
        model, Place(place.image, place.name, place.moved(box), place.view), place.size_of(box)
    )
    fits = {
        candidate: Candidate(box, np.ones(extent(box), bool)).iou(
            Candidate(candidate.box, np.ones(extent(candidate.box), bool))
        )
        for candidate in found
    }
    found = [candidate for candidate in found if fits[candidate] > 0.45]
    return [drawn, *found] if is_loop(stroke) else [*found, drawn]


def draft_around(model: Model, place: Place, cell: Candidate) -> Draft:
    """The patch around a chosen cell. That cell is checked; its neighbours are proposals."""
    size = place.size_of(cell.box)
    region = place.image.square(place.moved(cell.box), patch_side(size), place.view)
    draft = draft_at(model, place, region, size, cell.channel)
    mask = cell.within(draft.box)
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    y, x = (
        index - span.start
        for index, span in zip(
            without(place.at[1:], normal_axis(place.view)), draft.box, strict=True
        )
    )
    if not (0 <= y < len(mask) and 0 <= x < mask.shape[1] and mask[y, x]):
        y, x = np.argwhere(depth == depth.max())[0].tolist()
    return replace(draft, anchor=(y, x)).added(mask, int(draft.labels.max()) + 1)


def draft_at(
    model: Model | None,
    place: Place,
    region: Region,
    size: float | None,
    channel: int | None = None,
) -> Draft:
    """A patch with nothing checked, and any model's proposals, from one ``channel`` if given."""
    shape = without(extent(region), normal_axis(place.view))
    shot = Shot.of_region(
        place.image,
        place.at.t,
        region,
        place.view,
        np.zeros(shape, np.int32),
        np.zeros(shape, bool),
        size,
    )
    draft = Draft(shot, place.name, place.image.fingerprint, place.at.t, region, place.view)
    if model is None or size is None:
        return draft
    pixels = as_seen(model, place.image).normalized(place.at.t, region).plane(place.view)
    pixels = pixels if channel is None else pixels.only([channel])
    proposed = plane_labels(model, pixels._replace(grainy=False), shot.steps, size)
    return draft.edited(proposed, draft.checked)


def draft_from_labels(place: Place, labels: Any) -> Draft:
    """The patch around a cell of existing labels. Its background is not checked until confirmed."""
    marks = label_image(place.image, labels)
    region, size = labelled_patch(marks, place.at, place.view)
    pieces = patch_labels(marks, place.at.t, region, place.view)
    return draft_at(None, place, region, size).edited(pieces, pieces > 0)


def suggest(
    model: Model, place: Place, drafts: Sequence[Draft], monitor: Monitor = SILENT
) -> Draft:
    """A patch, with proposals, where the model is least sure in the plane of ``place``."""
    image, seen = place.image, as_seen(model, place.image)
    size = None if model.cell_size else typical_size([draft.shot for draft in drafts])
    plan = model.plan(seen, size, monitor.part(0, 0), volume="planes")
    taken = [
        draft.region
        for draft in drafts
        if (draft.image_key, draft.t) == (image.fingerprint, place.at.t)
    ]
    at, _ = least_sure(model.predictor, seen, place.at, plan, taken, monitor)
    return draft_at(
        model,
        Place(image, place.name, at),
        image.square(at, patch_side(plan.cell_size)),
        plan.cell_size,
    )


def held_out_shot(drafts: Sequence[Draft]) -> tuple[Shot, list[Shot]] | None:
    """A checked patch with enough cells to score on, and the shots that do not overlap it."""
    for draft in sorted(drafts, key=lambda draft: -draft.checked_count):
        rest = [
            other.to_shot()
            for other in drafts
            if other.checked.any() and other.shared_box(draft) is None
        ]
        if draft.shot.complete and draft.checked_count >= 5 and typical_size(rest):
            return draft.to_shot(), rest
    return None


def held_out_scores(
    base: Model, test: Shot, rest: Sequence[Shot], monitor: Monitor, **settings: Any
) -> tuple[float, float]:
    """AP50 on ``test`` before and after adapting to the other shots alone."""
    adapted = base.adapt(rest, progress=monitor.report, **settings)
    size = adapted.info.sizes_in(test.pixel_size)[0]
    before, after = (
        scores(test.labels, plane_labels(model, _pixels_for(model, test), test.steps, size))["AP50"]
        for model in (base, adapted)
    )
    return before, after


def _pixels_for(model: Model, shot: Shot) -> Pixels:
    """The shot's channels that the model uses, unless the user picked them."""
    if shot.channels is not None:
        return shot.pixels
    used = model.info.channels_in(shot.channel_names, len(shot.pixels.live))
    return shot.pixels if used is None else shot.pixels.only(used)
