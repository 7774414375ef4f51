"""The session files of releases 0.1 and 0.2. Each patch becomes a small image of its own."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.calibration import Calibration
from ..core.errors import FileError
from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.labels import as_labels
from ..core.pixels import Pixels
from ..core.progress import SILENT
from ..core.regions import whole
from ..core.settings import (
    MOST_GAMMA,
    PAPER_FLOW_LENGTH,
    AdaptSettings,
    SegmentSettings,
    check_cell_size,
)
from ..core.shots import Shot
from ..io.tensors import read_tensors
from .adding import add_array
from .checked import as_checked
from .records import MasksRecord
from .sheet import Patch
from .shots import Square

if TYPE_CHECKING:
    from .objects import Objects

SUFFIX = ".ctsession"
_IN_CELLS = 1 / 3  # a usual share of the pixels


class _Draft(NamedTuple):
    """``shot.labels`` holds proposals too; ``shot.known`` says what the user checked."""

    shot: Shot
    name: str
    anchor: tuple[int, int] | None


def take_session(objects: Objects, path: Path) -> None:
    """Add a session's shots, and use its settings."""
    arrays, header = read_tensors(path, "session")
    try:
        drafts = [_draft(index, entry, arrays) for index, entry in enumerate(header["shots"])]
        adapting = _on_the_papers_scale(AdaptSettings(**header["adapt"]))
        segmenting = SegmentSettings(**header["segment"])
    except (LookupError, TypeError, ValueError) as error:
        raise FileError(f"The session {path} is damaged ({error}). Open another copy.") from error
    with objects.storage.db.transaction():
        for draft in drafts:
            _take(objects, draft)
        objects.change(adapting=adapting)
        objects.configure(**segmenting.model_dump())


def _on_the_papers_scale(settings: AdaptSettings) -> AdaptSettings:
    """Sessions have contrastive weights for unit flows, and for a mean over the cells' pixels alone."""
    factor = PAPER_FLOW_LENGTH**2
    return settings.changed(
        gamma_mask=min(settings.gamma_mask * factor, MOST_GAMMA),
        gamma_flow=min(settings.gamma_flow * factor / _IN_CELLS, MOST_GAMMA),
    )


def _draft(index: int, entry: dict[str, Any], arrays: dict[str, np.ndarray]) -> _Draft:
    pixels, labels, checked = (arrays[f"{index}/{n}"] for n in ("pixels", "labels", "checked"))
    if not labels.shape == checked.shape == pixels.shape[1:] or len(pixels) != len(entry["live"]):
        raise ValueError("a shot's arrays do not fit together")
    size, channels = entry["cell_size"], entry["channels"]
    shot = Shot(
        Pixels(pixels, tuple(entry["live"])),
        as_labels(labels),
        checked.astype(bool),
        size and check_cell_size(size),
        channels and tuple(channels),
        tuple(entry["steps"]),
        entry["z_step"],
    )
    name = f"{entry['image_name']}, patch {index + 1}"
    return _Draft(shot, name, entry["anchor"] and tuple(entry["anchor"]))


def _take(objects: Objects, draft: _Draft) -> None:
    shot, labels = draft.shot, draft.shot.labels[None]
    height, width = shot.steps
    pixels = Image(shot.pixels.values, "CYX", Calibration(y=height, x=width))
    image = add_array(objects.catalogue, pixels, draft.name, listed=False, unlike=labels.tobytes())
    masks = objects.masks(image)
    if masks.shots():
        return  # this session was taken in before
    objects.catalogue.save(image.id, image.record.changed(is_patch=True))
    with masks.storage.writing(masks.pair, pixels) as new:
        new.copy_with_ids(LabelStore(shot.labels, pixels), SILENT)
        new.index()
        masks.storage.save_found(masks.pair, new, MasksRecord(origin="loaded"))
    region = whole(labels.shape)
    objects.shot_store.add(
        image.id, Square(0, region, "YX", shot.cell_size, draft.anchor), shot, None
    )
    # A cell of which only a part was checked is still a proposal.
    proposed = np.isin(labels, labels[~shot.known[None]]) & (labels > 0)
    values = as_checked(labels)
    masks.commit(masks.sheet.patched([Patch(0, region, shot.known & ~proposed, values)]))
