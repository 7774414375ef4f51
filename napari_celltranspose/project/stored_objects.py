"""Reading and saving a kind of object: its record, its models, and how it sees an image."""

from __future__ import annotations

import zlib
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from ..core.errors import FileError
from ..core.images import Image
from ..core.progress import Monitor
from ..core.regions import Region
from ..core.shots import Shot
from ..core.surroundings import Surroundings
from . import history
from .catalogue import Catalogue
from .images import ProjectImage
from .lessons import LessonBook
from .masks import Masks
from .models import ModelFiles
from .recipe import Recipe
from .records import ObjectsRecord, ShotRecord
from .shots import Shots
from .stored_masks import StoredMasks

if TYPE_CHECKING:
    from ..model import Model
    from .segmenting import Latest

_VIEWS_KEPT = 6


class StoredObjects:
    """The part of `Objects` that is for the panel and the rest of the project."""

    def __init__(self, number: int, catalogue: Catalogue, files: ModelFiles) -> None:
        self.id = number
        self.catalogue = catalogue
        self.storage = catalogue.storage
        self.files = files
        self.shot_store = Shots(self.storage, number)
        self.book = LessonBook(self)
        self.latest: Latest | None = None
        # An image remembers its intensity limits, which are slow to measure.
        self._picked = lru_cache(_VIEWS_KEPT)(lambda recipe, image, _: recipe.picked(image))
        self._seen = lru_cache(_VIEWS_KEPT)(Recipe.seen)

    @property
    def record(self) -> ObjectsRecord:
        return self.storage.get(f"objects/{self.id}", ObjectsRecord)

    def change(self, **changes: object) -> None:
        """Save other values in the record. This is not an edit, and is not undone.

        Parameters
        ----------
        **changes
            Fields of `record`.
        """
        with self.storage.db.transaction():
            self.storage.put(f"objects/{self.id}", self.record.changed(**changes), undoable=False)

    def recipe(self) -> Recipe:
        """A model without a size of its own takes that of the shots."""
        record = self.record
        model = record.models[record.model]
        size = model.given_size or (None if model.own_size else self.shot_store.typical_size())
        return Recipe(self.files, model, size, record.channels, record.limits)

    def picked(self, recipe: Recipe, image: ProjectImage) -> Image:
        """An image with the user's channels and limits.

        Parameters
        ----------
        recipe : Recipe
        image : ProjectImage

        Returns
        -------
        Image
        """
        return self._picked(recipe.for_picking(), image, image.record)

    def seen(self, recipe: Recipe, image: ProjectImage) -> Image:
        """An image with the channels that the recipe's model uses.

        Parameters
        ----------
        recipe : Recipe
        image : ProjectImage

        Returns
        -------
        Image
        """
        return self._seen(recipe.for_seeing(), self.picked(recipe, image))

    def is_due(self, masks: StoredMasks, recipe: Recipe) -> bool:
        """Whether segmenting would do anything to an image.

        Parameters
        ----------
        masks : Masks
        recipe : Recipe

        Returns
        -------
        bool
        """
        record = masks.record
        is_lost = not (self.storage.masks_folder / (record.found or "")).exists()
        is_current = record.recipe == recipe.digest(masks.image.record) and not is_lost
        return not record.is_locked and not is_current

    def has_flows(self, masks: Masks) -> bool:
        """Whether other thresholds would need no network.

        Parameters
        ----------
        masks : Masks

        Returns
        -------
        bool
        """
        flows = masks.image.id, self.recipe().digest(masks.image.record, thresholds=False)
        return self.latest is not None and self.latest[:2] == flows

    def segment_region(self, masks: Masks, t: int, region: Region, monitor: Monitor) -> None:
        """Segment a region of a plane or, in a volume, the cells that reach into it.

        Parameters
        ----------
        masks : Masks
        t : int
            The frame.
        region : tuple of slice
            Along z, y and x.
        monitor : Monitor
            Reports progress, and cancels.
        """
        recipe = self.recipe()
        model = recipe.model()
        from .segmenting import segment_part

        image = model.view(self.seen(recipe, masks.image))
        plan = model.plan(image, monitor=monitor.part(0, 0))
        segment_part(masks, recipe, image, t, region, plan, monitor)

    def origin(self) -> Model:
        """The model that adapting starts from."""
        record = self.record
        return self.files.get(record.models[record.models[record.model].origin])

    def use(self, model: Model, title: str) -> None:
        """Copy a model into the project, and use it from now on.

        Parameters
        ----------
        model : Model
        title : str
            What the list of models calls it.
        """
        record = self.files.keep(model, title)
        with self.storage.db.transaction():
            models = self.record.models
            known = [n for n, other in enumerate(models) if other == record.changed(origin=n)]
            if known:
                self.choose(known[0])
            else:
                history.append(self, record.changed(origin=len(models)))
                self.change(settled=self.checked_digest())

    def choose(self, index: int) -> None:
        """Use one of the project's models. It learns no more until the next correction.

        Parameters
        ----------
        index : int
            Its place in the record's ``models``.
        """
        self.change(model=index, settled=self.checked_digest())

    def checked_digest(self) -> str:
        """It changes with what can be learned. It is empty while nothing is checked."""
        record, hidden = self.record, self.catalogue.hidden()
        corrected = self.storage.corrected(self.id).items()
        images = [(number, digest, number in hidden) for number, digest in corrected]
        shots = [shot.number for shot in self.shot_store.records() if shot.confirmed]
        text = ascii((images, shots, record.channels, record.limits))
        return f"{zlib.crc32(text.encode()):08x}" if images else ""

    @property
    def has_news(self) -> bool:
        """Whether anything was checked or taken back since the model was taught or chosen."""
        return self.checked_digest() != self.record.settled

    def read_shot(self, record: ShotRecord, recipe: Recipe) -> Shot:
        """Its kept pixels stand, unless other channels, limits or spacing are wanted now.

        In a volume that can still be read, a confirmed one gets its surroundings.

        Parameters
        ----------
        record : ShotRecord
        recipe : Recipe

        Returns
        -------
        Shot
        """
        image = self.catalogue.image(record.image)
        is_as_kept = record.read_as in (None, recipe.reading_digest(image.record))
        shot = self.shot_store.shot(record, None if is_as_kept else self.picked(recipe, image))
        if not record.confirmed or record.z_step is None or image.record.is_patch:
            return shot
        try:
            volume = self.picked(recipe, image)
        except FileError:
            return shot
        around = Surroundings.of(volume, record.t, record.region, record.view, record.cell_size)
        return replace(shot, surroundings=around)
