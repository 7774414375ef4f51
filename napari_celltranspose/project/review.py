"""Looking through a study: the order of its images, and a small picture of each."""

from __future__ import annotations

import math

import numpy as np

from ..core.geometry import middle_of
from ..core.regions import extent, whole
from ..io.overlay import picture
from .images import ProjectImage
from .masks import Masks
from .objects import Objects

_STATES = "to check", "not segmented", "accepted"
_WIDEST = 1024  # pixels; of a larger image, the middle is shown


def least_sure_first(objects: Objects) -> list[ProjectImage]:
    """Images to check, by the model's confidence; then those without masks; then accepted ones."""

    def rank(image: ProjectImage) -> tuple[int, float]:
        masks = Masks(objects, image)
        confidence = masks.confidence
        return _STATES.index(masks.state), 1.0 if confidence is None else confidence

    return sorted(objects.catalogue.listed(), key=rank)


def thumbnail(masks: Masks, side: int) -> np.ndarray:
    """An RGB picture of the first frame's middle plane, with outlines, at most ``side`` wide."""
    image = masks.image.open()
    middle = image.square(middle_of(0, whole(image.shape)), _WIDEST)
    step = math.ceil(max(extent(middle)) / side)
    region = (middle[0], *(slice(span.start, span.stop, step) for span in middle[1:]))
    return picture(image.normalized(0, region).plane(), masks.sheet.read(0, region)[0])
