"""What a project saves as JSON. The database keys are given in docs/architecture.md."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import BaseModel

from ..core.calibration import Calibration
from ..core.regions import Region, from_ends
from ..core.settings import AdaptSettings, SegmentSettings

ARRAY = ".npy"
"""The suffix of the project's copy of an image that has no file."""

Pairs = tuple[tuple[float, float], ...]
Picks = tuple[int | str, ...]


class Record(BaseModel, frozen=True):
    def changed(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Companion(Record, frozen=True):
    """Another image of the same field, whose pixels are one more channel."""

    image: int
    title: str
    used: bool = False
    """Whether the model sees it. It is measured either way."""


class ImageRecord(Record, frozen=True):
    name: str
    path: str | None
    """None for a lazy or very large array, which has to be added again after reopening."""
    scene: str = ""
    digest: str | None = None
    """Of some of the file's bytes."""
    fingerprint: str | None = None
    """Of some of the pixels, from when it was first opened."""
    shape: tuple[int, ...]
    axes: str
    calibration: Calibration
    stated_axes: str | None
    stated_calibration: Calibration
    """What the file says itself."""
    given: tuple[str, ...] = ()
    """Which of "axes" and "spacing" the user gave for this very image."""
    channel_names: tuple[str, ...] = ()
    """Of an array."""
    is_patch: bool = False
    """Whether it is a normalised patch from a session file."""
    title: str = ""
    """Of its channel, beside those of its companions."""
    companions: tuple[Companion, ...] = ()

    @property
    def is_array(self) -> bool:
        return self.path is None or self.path.endswith(ARRAY)


class ModelRecord(Record, frozen=True):
    title: str = "Bundled model"
    file: str | None = None
    origin: int = 0
    """The model that adapting starts from, so that shots are never learned twice."""
    settings: SegmentSettings = SegmentSettings()
    own_size: float | None = None
    channels: Picks | None = None
    """These two are the file's own, kept here so that showing them needs no torch."""
    given_size: float | None = None
    number: int = 0
    """Counts the models that learned in the project; 0 for the others."""
    is_from_burst: bool = False


class ObjectsRecord(Record, frozen=True):
    name: str
    channels: Picks | None = None
    limits: Pairs | None = None
    models: tuple[ModelRecord, ...] = (ModelRecord(),)
    model: int = 0
    adapting: AdaptSettings = AdaptSettings()
    is_live: bool = True
    """Whether the panel learns after each correction."""
    settled: str = ""
    """A digest of what was checked when the model in use was last taught or chosen."""


class MasksRecord(Record, frozen=True):
    """What lies under the user's corrections."""

    found: str | None = None
    """The folder of the labels."""
    origin: Literal["none", "part", "model", "loaded"] = "none"
    recipe: str = ""
    """A digest of the model and the settings that made them."""
    model_sha256: str = ""
    cell_size: float | None = None
    volume_mode: str | None = None
    channels: tuple[str, ...] = ()
    coverage: float = 1.0
    file_digest: str | None = None
    """Of the label file that they were loaded from."""
    kept: bool = False
    """They were loaded, and may hold corrections."""
    accepted: bool = False

    @property
    def is_locked(self) -> bool:
        return self.kept or self.accepted


class Summary(Record, frozen=True):
    """Of an image's masks, so that a gallery need not read them."""

    cells: int = 0
    confidence: float | None = None
    has_corrections: bool = False
    revision: str = ""
    """New with each change."""


class ShotRecord(Record, frozen=True):
    """Where a shot is, and how its pixels were read."""

    number: int
    image: int
    t: int
    ends: tuple[tuple[int, int], ...]
    view: str
    anchor: tuple[int, int] | None
    """A pixel of the clicked cell, within the patch. The shot's size follows that cell's outline."""
    cell_size: float | None
    cells: int = 0
    """Those that are checked."""
    confirmed: bool = False
    contents: str = ""
    """A digest of what is checked."""
    adopted: tuple[tuple[int, int], ...] = ()
    """The id and area of each of the model's cells that confirming it checked."""
    read_as: str | None
    """A digest of the channels, limits and calibration; None if the pixels cannot be read again."""
    live: tuple[bool, ...]
    channels: tuple[int, ...] | None
    steps: tuple[float, float]
    z_step: float | None
    pixel_size: float | None = None
    channel_names: tuple[str, ...] = ()
    limits: Pairs | None = None

    @property
    def region(self) -> Region:
        return from_ends(self.ends)
