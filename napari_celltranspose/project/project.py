"""The project: one folder that holds a study, and is saved as the user works."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.calibration import Spacing
from ..core.channels import Channels
from ..core.errors import InputError
from ..core.images import Image
from ..core.progress import Cancel, Monitor, Progress
from ..io.atomic import remove
from . import adding, moving, recent
from .catalogue import safe_name
from .folder import NAME, copy_project
from .images import ProjectImage
from .objects import Objects
from .open_folder import OpenFolder
from .records import ObjectsRecord
from .sessions import SUFFIX

StrPath = str | PathLike[str]


class Project(OpenFolder):
    """A study's images, with their masks, shots and models. Make one with `Project.open`.

    Attributes
    ----------
    folder : Path
    events : psygnal.SignalGroup
        With the signals ``images``, ``objects`` and ``masks``.

    Examples
    --------
    >>> with Project.open("study") as project:
    ...     images = project.add("plate1")
    ...     cells = project.objects("cells")
    ...     cells.segment()
    ...     cells.masks(images[0]).delete((120, 84))
    ...     project.export("results", exports=["table", "rois"])
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._objects: dict[int, Objects] = {}

    @classmethod
    def open(cls, path: StrPath | None = None) -> Project:
        """Open a project, or make it if it is missing.

        Parameters
        ----------
        path : path, optional
            Its folder. With none, or a session file of release 0.2, it is a new unnamed project in
            the user's state folder.

        Returns
        -------
        Project
            Close it, or use it in a ``with`` block. Until then nobody else can open it.
        """
        given = recent.unnamed_folder() if path is None else Path(path).expanduser().resolve()
        if given.suffix != SUFFIX:
            return cls(given.parent if given.name == NAME else given)
        with ExitStack() as stack:
            project = stack.enter_context(cls.open())
            project.objects().load(given)
            stack.pop_all()
        return project

    @property
    def last_shown(self) -> ProjectImage | None:
        """The image that the panel was left at or, failing that, the first."""
        images, shown = self.images, int(self.storage.db.get("shown") or 0)
        return next((image for image in images if image.id == shown), next(iter(images), None))

    @last_shown.setter
    def last_shown(self, image: ProjectImage) -> None:
        self.storage.db.put("shown", b"%d" % image.id, undoable=False)

    @property
    def images(self) -> list[ProjectImage]:
        """In the order that they were added."""
        return self.catalogue.listed()

    @property
    def kinds(self) -> list[Objects]:
        """Every kind of object."""
        with self.storage.db.lock:
            numbers = [int(key.partition("/")[2]) for key in self.storage.db.keys("objects/")]
            for number in set(numbers) - self._objects.keys():
                self._objects[number] = Objects(number, self.catalogue, self._files)
        return [self._objects[number] for number in numbers]

    def add(
        self,
        images: Any,
        axes: str | None = None,
        *,
        spacing: Spacing | None = None,
        name: str = "image",
        progress: Progress | None = None,
        cancel: Cancel | None = None,
    ) -> list[ProjectImage]:
        """Add images. Files stay where they are; an array of up to 256 MB is copied in.

        Parameters
        ----------
        images : path, sequence of paths, array or Image
            Folders are searched with their subfolders. A file in one that cannot be read is left
            out with a warning.
        axes, spacing : optional
            As for `Image`. They override the files' metadata, also for images that are there already.
        name : str
            For an array.
        progress, cancel : callable, optional
            As for `Model.segment`.

        Returns
        -------
        list of ProjectImage
            One for each image, position or scene.
        """
        if hasattr(images, "shape"):
            array = Image.of(images, axes, spacing)
            added = [adding.add_array(self.catalogue, array, name, unlike=name.encode())]
        else:
            added = adding.add_files(
                self.catalogue, images, axes, spacing, Monitor(progress, cancel)
            )
        if axes is not None or spacing is not None:
            self.describe(added, axes, spacing=spacing)
        return added

    def describe(
        self,
        images: Iterable[ProjectImage],
        axes: str | None = None,
        *,
        spacing: Spacing | None = None,
    ) -> None:
        """Correct the axes or the spacing of some images.

        Other axes clear the model's masks, and are refused for an image with corrections.

        Parameters
        ----------
        images : sequence of ProjectImage
        axes, spacing : optional
            As for `Image`. One that is omitted stays as it is.
        """
        with self.storage.db.transaction():
            for image in map(self.catalogue.find, images):
                calibration = None if spacing is None else image.calibration.with_spacing(spacing)
                adding.describe(image, axes, calibration)

    def remove(self, image: ProjectImage) -> None:
        """Leave an image out of the study. Its file stays, and adding it brings its masks back.

        Parameters
        ----------
        image : ProjectImage
        """
        with self.storage.db.step("Remove image"):
            self.catalogue.set_listed(self.catalogue.find(image).id, False)

    def find_missing(
        self, folder: StrPath, *, progress: Progress | None = None, cancel: Cancel | None = None
    ) -> list[ProjectImage]:
        """Look for moved images in and below a folder, by their names and contents.

        Parameters
        ----------
        folder : path
        progress, cancel : callable, optional
            As for `Model.segment`.

        Returns
        -------
        list of ProjectImage
            Those that are still missing.
        """
        moving.search(self.catalogue, Path(folder).expanduser(), Monitor(progress, cancel))
        return [image for image in self.images if image.is_missing]

    def relink(self, image: ProjectImage, path: StrPath) -> None:
        """Take a file as an image that was renamed or changed. Its masks stay if they still fit.

        Parameters
        ----------
        image : ProjectImage
        path : path
            Its file from now on.
        """
        self.catalogue.relink(self.catalogue.find(image).id, Path(path).expanduser())

    def objects(self, name: str = "cells", *, channels: Channels = None) -> Objects:
        """A kind of object, made if it is missing.

        Parameters
        ----------
        name : str
        channels : int, str or a sequence of them, optional
            The channels that show it, by number or name. They are kept for later calls.

        Returns
        -------
        Objects
        """
        with self.storage.db.transaction():
            found = next((kind for kind in self.kinds if kind.name == name), None)
            if found is None:
                self._check_name(name)
                self.storage.put(f"objects/{self.storage.new_number()}", ObjectsRecord(name=name))
                found = self.kinds[-1]
            if channels is not None:
                found.channels = channels
        return found

    def rename(self, objects: Objects, name: str) -> None:
        """Give a kind of object another name.

        Parameters
        ----------
        objects : Objects
        name : str
            One that no other kind has.
        """
        if name != objects.name:
            self._check_name(name)
            objects.change(name=name)

    def _check_name(self, name: str) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A kind of object needs a name, not {name!r}.")
        for kind in self.kinds:
            if safe_name(kind.name).casefold() == safe_name(name).casefold():
                raise InputError(
                    f"There is a kind of object named {kind.name}. Choose another name."
                )

    def undo(self) -> str | None:
        """Take back the last edit, also from before the project was reopened.

        Segmenting, adapting and settings are not edits. But accepted masks come back as they were.

        Returns
        -------
        str or None
            What was undone; None if there was nothing.
        """
        with self.storage.db.transaction():
            return self.storage.swap(self.storage.db.to_undo)

    def redo(self) -> str | None:
        """Make the last edit that was undone again.

        Returns
        -------
        str or None
            What was redone; None if there was nothing.
        """
        with self.storage.db.transaction():
            return self.storage.swap(self.storage.db.to_redo)

    def export(
        self,
        folder: StrPath,
        exports: Sequence[str] = (),
        *,
        overwrite: bool = False,
        progress: Progress | None = None,
        cancel: Cancel | None = None,
    ) -> list[Path]:
        """Write the masks as they are now, under the names that `segment_files` uses.

        Exporting again brings everything in the folder up to date. A second kind of object goes
        into a subfolder of its name.

        Parameters
        ----------
        folder : path
        exports : sequence of {"table", "rois", "geojson", "overlay"}
            What to write beside each calibrated label file. "table" also gives one for the study.
        overwrite : bool
            Also replace another job's results, and label files that were changed after exporting.
        progress, cancel : callable, optional
            As for `Model.segment`.

        Returns
        -------
        list of Path
            The label files.

        Raises
        ------
        CellTransposeError
            After all the other images are done, if some could not be exported.
        """
        from .export import export_all

        out = Path(folder).expanduser()
        return export_all(self.kinds, out, exports, overwrite, Monitor(progress, cancel))

    def save_as(self, folder: StrPath) -> Project:
        """Go on in a copy of the project. This one is closed and, if it is unnamed, deleted.

        Parameters
        ----------
        folder : path
            It must not hold a project, or lie inside this one.

        Returns
        -------
        Project
            The copy, which is open.
        """
        target = Path(folder).expanduser().resolve()
        # An unnamed project goes on as itself, so that it may bring its exports up to date.
        header = self._header if self.is_unnamed else self._header.changed(id=uuid.uuid4().hex)
        copy_project(self.storage, target, header)
        copy = Project(target)
        copy.catalogue.attached = self.catalogue.attached
        self.close()
        if self.is_unnamed:
            remove(self.folder)
        return copy
