"""Everything that decides what a model finds, as it was at one moment."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .. import __version__
from ..core.errors import InputError
from ..core.images import Image
from ..core.settings import THRESHOLDS
from .images import ProjectImage
from .models import ModelFiles
from .records import ImageRecord, ModelRecord, Pairs, Picks

if TYPE_CHECKING:
    from ..model import Model


@dataclass(frozen=True)
class Recipe:
    files: ModelFiles
    record: ModelRecord
    cell_size: float | None
    """In place of the model's own."""
    channels: Picks | None
    limits: Pairs | None

    def model(self) -> Model:
        settings = self.record.settings.model_dump()
        return self.files.get(self.record).with_settings(self.cell_size, **settings)

    def for_picking(self) -> Recipe:
        """Without what has no bearing on ``picked``."""
        return replace(self, record=ModelRecord(), cell_size=None)

    def for_seeing(self) -> Recipe:
        """Without what has no bearing on ``seen``."""
        return replace(self, record=ModelRecord(file=self.record.file), cell_size=None)

    def picked(self, image: ProjectImage) -> Image:
        """An image with the user's channels and limits. This is what shots are taken from."""
        pixels = image.for_model()
        if image.record.is_patch:
            return Image.of(pixels, limits=(0, 1))
        is_the_only = pixels.channel_count == len(self.channels or ()) == 1
        channels = None if is_the_only and not any(pixels.channel_names) else self.channels
        try:
            return Image.of(pixels, channels=channels, limits=self.limits)
        except InputError as error:
            raise InputError(f"{image.name}: {error}") from error

    def seen(self, picked: Image) -> Image:
        """With the channels that the model uses; all, if it is yet to learn such images."""
        try:
            return self.model().view(picked)
        except InputError:
            return picked

    def reading_digest(self, image: ImageRecord) -> str:
        """Equal for two recipes that take the same pixels from an image."""
        used = [other.image for other in image.companions if other.used]
        return _digest(self.channels, self.limits, image.calibration, used)

    def digest(self, image: ImageRecord, thresholds: bool = True) -> str:
        """Equal for two recipes that give the same masks or, without ``thresholds``, flows."""
        settings = self.record.settings.model_dump(exclude=None if thresholds else set(THRESHOLDS))
        weights = self.record.file or __version__
        pixels = image.axes, image.fingerprint, self.reading_digest(image)
        return _digest(weights, self.cell_size, settings, pixels)


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]
