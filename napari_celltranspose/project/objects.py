"""A kind of object, with its own channels, shots and models."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.channels import Channels
from ..core.errors import InputError
from ..core.intensity import GivenLimits, check_limits
from ..core.progress import Cancel, Monitor, Progress
from ..core.settings import SegmentSettings, check_cell_size
from ..core.shots import Shot
from ..io.tables import Table
from .images import ProjectImage
from .masks import Masks
from .models import import_model
from .problems import Problems
from .stored_objects import StoredObjects

if TYPE_CHECKING:
    from ..model import Model
    from .doubts import Doubt


class Objects(StoredObjects):
    """A kind of object, such as cells or nuclei. Get one from `Project.objects`.

    Examples
    --------
    >>> cells = project.objects("cells", channels=["DAPI"])
    >>> cells.segment()
    >>> cells.masks(project.images[0]).confirm((120, 84))
    >>> cells.adapt()
    >>> cells.segment()
    >>> table = cells.table()
    """

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def channels(self) -> tuple[int | str, ...] | None:
        """The channels to use, by name or number. With None, the model or its shots decide."""
        return self.record.channels

    @channels.setter
    def channels(self, channels: Channels) -> None:
        picks = None if channels is None else np.atleast_1d(np.asarray(channels, object)).tolist()
        if picks == [] or not all(isinstance(c, (int, np.integer, str)) for c in picks or ()):
            raise InputError(f"Channels are names, or numbers from 0, not {channels!r}.")
        self.change(channels=picks and tuple(c if isinstance(c, str) else int(c) for c in picks))

    @property
    def limits(self) -> tuple[tuple[float, float], ...] | None:
        """The intensities that map to 0 and 1. With None, they are measured in each image."""
        return self.record.limits

    @limits.setter
    def limits(self, limits: GivenLimits) -> None:
        self.change(limits=None if limits is None else check_limits(limits))

    @property
    def model(self) -> Model:
        """The model in use, with its settings. Setting it copies a model into the project."""
        return self.recipe().model()

    @model.setter
    def model(self, model: Model) -> None:
        self.use(model, "Opened model")

    @property
    def settings(self) -> SegmentSettings:
        """Those of the model in use. `segment` and `configure` change them."""
        return self.recipe().record.settings

    @property
    def shots(self) -> list[Shot]:
        """Each patch in which something is checked."""
        recipe = self.recipe()
        shots = (self.read_shot(record, recipe) for record in self.shot_store.records())
        return [shot for shot in shots if shot.known.any()]

    def masks(self, image: ProjectImage | int | str) -> Masks:
        """The masks of one of the project's images.

        Parameters
        ----------
        image : ProjectImage, int or str
            The image, or its id or name.

        Returns
        -------
        Masks
        """
        return Masks(self, self.catalogue.find(image))

    def configure(self, cell_size: float | None = None, **settings: Any) -> None:
        """Change the cell size and settings of the model in use, without segmenting.

        Parameters
        ----------
        cell_size : float, optional
            In pixels. With 0, it is automatic again.
        **settings
            Any of ``SegmentSettings``, such as ``flow_threshold``.
        """
        with self.storage.db.transaction():
            record = self.record
            old = record.models[record.model]
            size = old.given_size if cell_size is None else cell_size and check_cell_size(cell_size)
            models = list(record.models)
            models[record.model] = old.changed(
                given_size=size or None, settings=old.settings.changed(**settings)
            )
            self.change(models=tuple(models))

    def segment(
        self,
        images: Iterable[ProjectImage] | ProjectImage | None = None,
        *,
        progress: Progress | None = None,
        cancel: Cancel | None = None,
        **settings: Any,
    ) -> None:
        """Fill in the masks with the model in use. What is checked stays as it is.

        Accepted and loaded masks are left alone, and so are those that this model and these
        settings made already. So a call that was interrupted goes on where it stopped.

        Parameters
        ----------
        images : sequence of ProjectImage, optional
            All of `Project.images`, if omitted.
        progress, cancel : callable, optional
            As for `Model.segment`.
        **settings
            ``cell_size`` and ``SegmentSettings``. They are kept, as by `configure`.

        Raises
        ------
        CellTransposeError
            After all the other images are done, if some could not be segmented.
        """
        import_model()
        from .segmenting import segment_whole

        self.configure(**settings)
        recipe, problems = self.recipe(), Problems("segmented")
        due = [masks for masks in self._masks_of(images) if self.is_due(masks, recipe)]
        for masks, part in Monitor(progress, cancel).each(due):
            with problems.noting(masks.image.name):
                if self.is_due(masks, recipe):
                    self.latest = segment_whole(masks, recipe, self.latest, part)
        problems.raise_any()

    def adapt(self, **options: Any) -> Model:
        """Learn from the shots, and then the other corrections, in one full, seeded run.

        It always starts from the bundled or opened model, so no shot is learned twice.

        Parameters
        ----------
        **options
            As for `Model.adapt`: ``seed``, ``recipe``, ``progress``, ``cancel`` and settings.

        Returns
        -------
        Model
            The new `model`. It has the thresholds of the one before.
        """
        import_model()
        from .teaching import adapt

        adapt(self, options)
        return self.model

    def learn(self, *, progress: Progress | None = None, cancel: Cancel | None = None) -> Model:
        """Learn from the confirmed patches and the corrections in one short burst.

        It carries on from the model in use. If something that model learned was undone or changed
        since, it goes back to the newest model that never saw it.

        Parameters
        ----------
        progress, cancel : callable, optional
            As for `Model.segment`.

        Returns
        -------
        Model
            The new `model`. Call `segment` to see its masks.
        """
        import_model()
        from .teaching import learn

        learn(self, Monitor(progress, cancel))
        return self.model

    def doubts(
        self, *, progress: Progress | None = None, cancel: Cancel | None = None
    ) -> list[Doubt]:
        """Search the least sure parts of the images that are not accepted for likely mistakes.

        Parameters
        ----------
        progress, cancel : callable, optional
            As for `Model.segment`.

        Returns
        -------
        list of Doubt
            The likeliest first. Each has a ``question``, a ``point`` and an ``answer(yes)``.
        """
        from .doubts import Search

        return Search(self).more(Monitor(progress, cancel))

    def table(
        self,
        images: Iterable[ProjectImage] | ProjectImage | None = None,
        *,
        progress: Progress | None = None,
        cancel: Cancel | None = None,
    ) -> Table:
        """One row for each cell in each frame of the masks as they are now.

        Parameters
        ----------
        images : sequence of ProjectImage, optional
            All of `Project.images`, if omitted.
        progress, cancel : callable, optional
            As for `Model.segment`.

        Returns
        -------
        dict of str to array
            ``image``, the columns of `measure` for every channel, ``confidence`` and ``corrected``.
            A column that an image lacks is NaN in its rows.
        """
        from .tables import joined

        present = [masks for masks in self._masks_of(images) if masks.exist]
        parts = Monitor(progress, cancel).each(present)
        return joined([masks.table(progress=part.report) for masks, part in parts])

    def load(
        self,
        path: str | PathLike[str],
        *,
        progress: Progress | None = None,
        cancel: Cancel | None = None,
    ) -> list[ProjectImage]:
        """Take in a batch's results, a labelled folder, or the shots of a session file.

        Parameters
        ----------
        path : path
            The folder or the file.
        progress, cancel : callable, optional
            As for `Model.segment`.

        Returns
        -------
        list of ProjectImage
            Those that got masks. They are added to the project if need be. Empty for a session.
        """
        from .sessions import SUFFIX, take_session
        from .taking import take_folder

        path = Path(path).expanduser()
        if path.is_file() or (path.suffix == SUFFIX and not path.is_dir()):
            take_session(self, path)
            return []
        return take_folder(self, path, Monitor(progress, cancel))

    def _masks_of(self, images: Iterable[ProjectImage] | ProjectImage | None) -> list[Masks]:
        if images is None:
            return [Masks(self, image) for image in self.catalogue.listed()]
        given = [images] if isinstance(images, (ProjectImage, str, int)) else images
        return [self.masks(image) for image in given]
