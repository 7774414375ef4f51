"""Reading and saving an image's masks, in the project's own terms."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.progress import Monitor
from ..core.shots import label_image
from . import edits
from .images import ProjectImage
from .records import MasksRecord, ShotRecord, Summary
from .sheet import Sheet
from .storage import Pair

if TYPE_CHECKING:
    from .objects import Objects


class StoredMasks:
    """The part of `Masks` that is for the panel and the rest of the project."""

    def __init__(self, objects: Objects, image: ProjectImage) -> None:
        self.objects = objects
        self.image = image
        self.storage = objects.storage
        self.pair = Pair(objects.id, image.id)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, StoredMasks):
            return NotImplemented
        return (self.storage, self.pair) == (other.storage, other.pair)

    def __hash__(self) -> int:
        return hash(self.pair)

    @property
    def sheet(self) -> Sheet:
        return self.storage.sheet(self.pair)

    @property
    def record(self) -> MasksRecord:
        return self.storage.get(self.pair.key("masks"), MasksRecord)

    @property
    def summary(self) -> Summary:
        return self.storage.get(self.pair.key("summary"), Summary)

    @property
    def is_segmented(self) -> bool:
        """Whether all of the image has masks, from a model or a file."""
        return self.record.origin in ("model", "loaded")

    @property
    def is_outdated(self) -> bool:
        """Whether a model made them, but not the one in use with its present settings."""
        return self.record.origin == "model" and self.objects.is_due(self, self.objects.recipe())

    @property
    def exist(self) -> bool:
        return self.record != MasksRecord() or self.summary.has_corrections

    @property
    def geometry(self) -> Image:
        """An image of the right axes, shape and calibration, which needs no file."""
        record = self.image.record
        return Image(np.broadcast_to(np.uint8(0), record.shape), record.axes, record.calibration)

    @property
    def typical_size(self) -> float | None:
        recipe = self.objects.recipe()
        own = self.record.cell_size or self.objects.shot_store.typical_size()
        return own or recipe.cell_size or recipe.record.own_size

    def shots(self) -> list[ShotRecord]:
        return self.objects.shot_store.records(self.image.id)

    def new_id(self) -> int:
        return max(self.sheet.largest_id, int(self.storage.owned(self.pair).max(initial=0))) + 1

    def keep_cell(self, t: int, label: int) -> None:
        """Check a cell as it is.

        Parameters
        ----------
        t : int
            The frame.
        label : int
            The cell's id.
        """
        self.edit("Keep", lambda sheet: edits.kept(sheet, t, [label]))

    def delete_cell(self, t: int, label: int) -> None:
        """Say that there is no cell where one is.

        Parameters
        ----------
        t : int
            The frame.
        label : int
            The cell's id.
        """
        self.edit("Delete", lambda sheet: edits.deleted(sheet, t, [label]))

    def add_shape(self, shape: edits.Shape) -> int:
        """Make a new cell of those pixels of a shape that are not in the user's cells.

        Parameters
        ----------
        shape : Shape

        Returns
        -------
        int
            The cell's id.
        """
        with self.storage.db.step("Add"):
            label = self.new_id()
            self.commit(edits.added(self.sheet, shape, label))
        return label

    def draw_shape(self, shape: edits.Shape) -> int:
        """Make a shape one cell, as `Masks.draw` does.

        Parameters
        ----------
        shape : Shape

        Returns
        -------
        int
            The cell's id.
        """
        with self.storage.db.step("Draw"):
            confirmed = [s.region for s in self.shots() if s.confirmed and s.t == shape.t]
            sheet, label = edits.drawn(self.sheet, shape, self.new_id(), confirmed)
            self.commit(sheet)
        return label

    def take_in(self, labels: Any, file_digest: str | None, monitor: Monitor) -> None:
        """Replace the masks with labels that are open already, as `Masks.load` does.

        Parameters
        ----------
        labels : array
            Of the labels' shape. It may be lazy.
        file_digest : str or None
            That of the file that they are from.
        monitor : Monitor
            Reports progress, and cancels.
        """
        image = self.geometry
        record = MasksRecord(origin="loaded", kept=True, file_digest=file_digest)
        store = LabelStore(label_image(image, labels).data, image)
        with self.storage.writing(self.pair, image) as new:
            new.copy_with_ids(store, monitor)
            new.index()
            with self.storage.db.step("Take in masks"):
                self.commit(Sheet(image.frames, image.shape, self.sheet.found))
                self.storage.save_found(self.pair, new, record)

    def edit(self, title: str, change: Callable[[Sheet], Sheet]) -> None:
        """Make an edit as one step.

        Parameters
        ----------
        title : str
            What undoing calls it.
        change : callable
            Gets the present sheet, and returns the next.
        """
        with self.storage.db.step(title):
            self.commit(change(self.sheet))

    def commit(self, sheet: Sheet) -> None:
        """Save the next sheet, within a step.

        Parameters
        ----------
        sheet : Sheet
        """
        self.storage.save_sheet(self.pair, sheet)
        self.objects.shot_store.follow(self.image.id, sheet)

    def _save(self, record: MasksRecord) -> None:
        if record != self.record:
            self.storage.put(self.pair.key("masks"), record)
            self.storage.summarise(self.pair)
