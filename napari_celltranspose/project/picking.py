"""Starting and confirming shots on an image's masks."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from ..core.axes import normal_axis
from ..core.errors import InputError
from ..core.geometry import Location
from ..core.images import Image
from ..core.progress import Monitor
from ..core.shots import labelled_patch, patch_side
from . import edits
from .labels import Labels
from .records import ShotRecord
from .sheet import Sheet
from .shots import Square

if TYPE_CHECKING:
    from .masks import Masks


def square_at(masks: Masks, sheet: Sheet, at: Location, view: str) -> Square:
    """The patch around the cell at a pixel or, if there is none, around the pixel."""
    marks = Image(Labels(sheet, "TZYX"), "TZYX", masks.image.calibration)
    label = sheet.label_at(at)
    region, size = labelled_patch(marks, at, view, None if label else masks.typical_size)
    if not label:
        return Square(at.t, region, view, None)
    cell = sheet.read(at.t, region).squeeze(normal_axis(view)) == label
    depth = ndimage.distance_transform_edt(np.pad(cell, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return Square(at.t, region, view, size, (int(y), int(x)))


def add_shot(masks: Masks, square: Square) -> ShotRecord:
    """Make a square a shot, unless it is one."""
    for record in masks.shots():
        if (record.t, record.region) == (square.t, square.region):
            return record
    objects, recipe = masks.objects, masks.objects.recipe()
    shot = square.read(objects.picked(recipe, masks.image))
    about = masks.image.record
    read_as = None if about.is_patch else recipe.reading_digest(about)
    record = objects.shot_store.add(masks.image.id, square, shot, read_as)
    masks.commit(masks.sheet)
    return record


def pick(masks: Masks, at: Location, view: str, shape: edits.Shape | None = None) -> ShotRecord:
    """Start a shot on the cell at a pixel, or on a new one. Only that cell is checked."""
    with masks.storage.db.step("Pick"):
        sheet = masks.sheet
        if shape is None:
            sheet = edits.kept(sheet, at.t, [sheet.label_at(at)])
        else:
            sheet, _ = edits.drawn(sheet, shape, masks.new_id())
            at = _inside(shape, at, view)
        masks.commit(sheet)
        return _shot_on(masks, at, view) or add_shot(masks, square_at(masks, sheet, at, view))


def confirm(masks: Masks, at: Location, view: str) -> None:
    if masks.sheet.found is None and not masks.sheet.checked:
        raise InputError(
            f"{masks.image.name} has no masks to confirm yet. Segment it, or add a cell, first."
        )
    with masks.storage.db.step("Confirm"):
        record = _shot_on(masks, at, view)
        confirm_shot(masks, record or add_shot(masks, square_at(masks, masks.sheet, at, view)))


def confirm_shot(masks: Masks, record: ShotRecord) -> None:
    with masks.storage.db.step("Confirm"):
        own = masks.sheet.frame(record.t).cells
        sheet = edits.confirmed(masks.sheet, record.t, record.region)
        cells = sheet.frame(record.t).cells
        adopted = [(label, cells[label].area) for label in sorted(cells.keys() - own.keys())]
        masks.objects.shot_store.save(record.changed(adopted=(*record.adopted, *adopted)))
        masks.commit(sheet)


def remove_shot(masks: Masks, record: ShotRecord) -> None:
    """Take back a shot, and its confirming. The cells that the user drew stay."""
    with masks.storage.db.step("Remove patch"):
        masks.objects.shot_store.remove(record)
        if record.confirmed:
            others = [
                shot.region for shot in masks.shots() if shot.confirmed and shot.t == record.t
            ]
            masks.commit(
                edits.released(masks.sheet, record.t, record.region, record.adopted, others)
            )


def add_empty(masks: Masks, at: Location, view: str) -> ShotRecord:
    """A shot that says that there is no cell around a pixel. The user's own cells stay."""
    if masks.typical_size is None:
        raise InputError("Pick a cell first, so that the size of a patch is known.")
    region = masks.geometry.square(at, patch_side(masks.typical_size), view)
    with masks.storage.db.step("Empty patch"):
        sheet = masks.sheet
        found = set(np.unique(sheet.read(at.t, region)).tolist()) - sheet.frame(at.t).cells.keys()
        masks.commit(edits.confirmed(edits.deleted(sheet, at.t, found), at.t, region))
        return add_shot(masks, Square(at.t, region, view, None))


def propose(masks: Masks, record: ShotRecord, channel: int | None, monitor: Monitor) -> None:
    """Outline the other cells of a new shot, from one ``channel`` if given, where there are no masks yet."""
    from .segmenting import segment_part

    if masks.is_segmented or masks.record.is_locked or record.cell_size is None:
        return
    recipe = masks.objects.recipe()
    image = masks.objects.seen(recipe, masks.image)
    if channel is not None:
        image = Image.of(image, channels=image.picked[channel])
    plan = recipe.model().plan(image, record.cell_size)
    segment_part(masks, recipe, image, record.t, record.region, plan, monitor)


def _shot_on(masks: Masks, at: Location, view: str) -> ShotRecord | None:
    """The shot that was started on the cell at a pixel, in this section."""
    sheet, normal = masks.sheet, normal_axis(view)
    label = sheet.label_at(at)
    for record in masks.shots():
        is_here = (record.t, record.view, record.ends[normal][0]) == (at.t, view, at[1 + normal])
        if label and is_here and record.anchor is not None:
            labels = sheet.frame(at.t).read(record.region).squeeze(normal)
            if labels[record.anchor] == label:
                return record
    return None


def _inside(shape: edits.Shape, at: Location, view: str) -> Location:
    """The shape's pixel in the section through ``at`` that is nearest to it."""
    normal = normal_axis(view)
    pixels = np.argwhere(shape.mask) + [span.start for span in shape.region]
    pixels = pixels[pixels[:, normal] == at[1 + normal]]
    return Location(at.t, *pixels[np.square(pixels - at[1:]).sum(axis=1).argmin()].tolist())
