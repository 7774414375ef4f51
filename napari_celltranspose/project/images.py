"""One image of a project: a reference to its pixels, with what is known of them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.calibration import Calibration
from ..core.images import Image
from ..core.stacked import Stacked
from ..io.scenes import Scene
from .records import ImageRecord

if TYPE_CHECKING:
    from .catalogue import Catalogue


@dataclass(frozen=True)
class ProjectImage:
    """An image of a project. Get one from `Project.add` or `Project.images`.

    Attributes
    ----------
    id : int
        It never changes, also when the file or the project moves.
    """

    id: int
    project_id: str
    catalogue: Catalogue = field(compare=False)

    def __repr__(self) -> str:
        return f"<ProjectImage {self.id}>"

    @property
    def record(self) -> ImageRecord:
        return self.catalogue.record(self.id)

    @property
    def name(self) -> str:
        """The file's name, with its folder and scene where they are needed to tell it apart."""
        return self.record.name

    @property
    def path(self) -> Path | None:
        """Its file. For an array, the project's copy; None if that was lazy or too large to copy."""
        path = self.record.path
        return None if path is None else Path(path)

    @property
    def axes(self) -> str:
        return self.record.axes

    @property
    def shape(self) -> tuple[int, ...]:
        return self.record.shape

    @property
    def calibration(self) -> Calibration:
        return self.record.calibration

    @property
    def is_missing(self) -> bool:
        """Whether its pixels cannot be reached. `Project.find_missing` mends that."""
        return self.catalogue.is_missing(self.id)

    def open(self) -> Image:
        """Its pixels, with their axes, calibration and channel names.

        Returns
        -------
        Image

        Raises
        ------
        FileError
            If the file is missing, or is no longer the one that the masks were made on.
        """
        return self.catalogue.opened(self.id)[1]

    def scene(self) -> Scene:
        """The file's scene, with the project's axes and calibration, and the pixels as opened."""
        scene, image = self.catalogue.opened(self.id)
        return replace(
            scene,
            axes=image.axes,
            calibration=image.calibration,
            channel_names=image.channel_names,
            load=lambda: image.data,
        )

    def for_model(self) -> Image:
        """With the companions that the model may use. Their titles say nothing of their stains."""
        return self._stacked(only_used=True)[0]

    def for_measuring(self) -> Image:
        """With all its companions, named."""
        image, titles = self._stacked(only_used=False)
        if not titles:
            return image
        return Image(image.data, image.axes, image.calibration, channel_names=titles)

    def channel_titles(self) -> list[str]:
        """What the user calls the channels of ``for_model``, if some are companions."""
        return self._stacked(only_used=True)[1]

    def _stacked(self, only_used: bool) -> tuple[Image, list[str]]:
        record, image = self.record, self.open()
        others = [other for other in record.companions if other.used or not only_used]
        if not others:
            return image, []
        arrays = [image.data, *(self.catalogue.opened(other.image)[1].data for other in others)]
        titles = [record.title, *(other.title for other in others)]
        return Image(Stacked(arrays), "C" + image.axes, image.calibration), titles
