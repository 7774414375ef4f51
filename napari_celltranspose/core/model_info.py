"""What a model remembers of its shots, and what follows from that for another image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from .calibration import may_be_placeholder
from .channels import are_telling, name_key
from .errors import InputError
from .images import Image
from .ranking import USUAL_RANKING, Ranking
from .settings import MAX_CELL_SIZE, MIN_CELL_SIZE, SegmentSettings
from .shapes import USUAL, Shapes

_SAME_PIXEL = 0.02  # pixel sizes this close are one size, rounded in two ways
_MOST_RESCALING = 25  # no two objectives differ by more


@dataclass(frozen=True)
class ModelInfo:
    """What a model knows besides its weights."""

    cell_size: float | None = None
    channels: tuple[int, ...] | None = None
    """Which channels of its shots' images it uses; None for all."""
    channel_count: int | None = None
    """How many it uses; None if it was never adapted."""
    settings: SegmentSettings = field(default_factory=SegmentSettings)
    channel_names: tuple[str, ...] = ()
    """Of all the channels of its shots' images, if these were named."""
    pixel_size: float | None = None
    """In µm, of the pixels that ``cell_size`` counts."""
    limits: tuple[tuple[float, float], ...] | None = None
    """Its shots' intensity limits, if these were set by hand."""
    size_from_shots: bool = False
    """False for a size that the user gave, which is never changed to suit an image."""
    shapes: Shapes = USUAL
    ranking: Ranking = USUAL_RANKING

    @property
    def used_names(self) -> list[str]:
        """The names of the channels that it uses, if they have names."""
        if not self.channel_names:
            return []
        return [self.channel_names[i] for i in self.channels or range(len(self.channel_names))]

    def describe_channels(self, titles: Sequence[str] = ()) -> str:
        """Such as "channel DAPI" or "channels 0 and 2"; empty for the one channel of a grey image.

        ``titles`` stand in for the numbers of channels that have no names.
        """
        if self.channels is None and (self.channel_count or 1) == 1:
            return ""
        numbers = self.channels or range(self.channel_count or 1)
        titled = (titles[number] if number < len(titles) else str(number) for number in numbers)
        *first, last = self.used_names or titled
        return f"channels {', '.join(first)} and {last}" if first else f"channel {last}"

    def channels_in(self, names: Sequence[str], count: int) -> tuple[int, ...] | None:
        """Which of another image's ``count`` channels to use; None for all."""
        if self.channel_names and are_telling(names):
            return self._by_name(names)
        return self.channels if self.channels and max(self.channels) < count else None

    def _by_name(self, names: Sequence[str]) -> tuple[int, ...] | None:
        keys = [name_key(name) for name in names]
        missing = [name for name in self.used_names if name_key(name) not in keys]
        if not missing:
            return tuple(keys.index(name_key(name)) for name in self.used_names)
        if len(keys) == self.channel_count == 1 and keys[0] not in map(
            name_key, self.channel_names
        ):
            return None  # the only stain there is, by another name
        raise InputError(
            f"This model was adapted on {self.describe_channels()}, but the image has no channel named {missing[0]}, only {', '.join(names)}. Say which to use with channels= (--channels)."
        )

    def view(self, image: Image) -> Image:
        """An image with the channels and limits that this model expects."""
        wanted = self.channel_count
        if image.channels is None:
            channels = self.channels_in(image.channel_names, image.channel_count)
            if channels is None and wanted == image.channel_count > len(image.picked):
                channels = tuple(range(wanted))  # an empty last channel was taken for alpha
            image = Image.of(image, channels=channels)
        if image.given_limits is None:
            image = Image.of(image, limits=self.limits)
        if wanted and len(image.picked) != wanted and not (wanted == 1 and image.is_grey()):
            which = f" ({self.describe_channels()})" if self.channels else ""
            raise InputError(
                f"This model was adapted on {wanted} channel(s){which}, but the image gives {len(image.picked)}. Pick {wanted} with channels= (--channels), or adapt on images like this one."
            )
        return image

    def sizes_in(self, pixel_size: float | None) -> list[float]:
        """The cell size in an image's pixels: one, or two if a calibration may be a placeholder."""
        if self.cell_size is None:
            return []
        if self.pixel_size is None or pixel_size is None:
            return [self.cell_size]
        ratio = self.pixel_size / pixel_size
        size = self.cell_size * ratio
        is_credible = (
            MIN_CELL_SIZE <= size <= MAX_CELL_SIZE and max(ratio, 1 / ratio) <= _MOST_RESCALING
        )
        if math.isclose(ratio, 1, rel_tol=_SAME_PIXEL) or not is_credible:
            return [self.cell_size]
        if may_be_placeholder(pixel_size) or may_be_placeholder(self.pixel_size):
            return [self.cell_size, size]
        return [size]

    def is_size_settled(self, pixel_size: float | None) -> bool:
        """Whether the size is the user's own, or an image has the real pixel size of the shots."""
        if not self.size_from_shots:
            return True
        if self.pixel_size is None or pixel_size is None or may_be_placeholder(pixel_size):
            return False
        return math.isclose(self.pixel_size, pixel_size, rel_tol=_SAME_PIXEL)
