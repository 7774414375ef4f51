"""The unlabelled part of a volume around a shot."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .axes import normal_axis
from .calibration import Steps
from .images import Image
from .pixels import Pixels
from .regions import Region, extent, grown, relative

_REACH = 1.25  # cell sizes, on each side of the section
_MOST_VOXELS = 2**24


class Surroundings(NamedTuple):
    """With them, 3-D masks can be compared with the one section that the user labelled."""

    pixels: Pixels
    """(C, Z, Y, X), normalised by the whole image."""
    steps: Steps
    section: Region
    """Where the shot lies in them."""
    view: str

    @classmethod
    def of(
        cls, image: Image, t: int, section: Region, view: str, cell_size: float | None
    ) -> Surroundings | None:
        """None for a plane, for a shot of background, and where they would be very large."""
        if image.shape[0] == 1 or cell_size is None:
            return None
        normal = normal_axis(view)
        margins = [0, 0, 0]
        margins[normal] = math.ceil(_REACH * cell_size / image.steps[normal])
        box = grown(section, margins, image.shape)
        if math.prod(extent(box)) > _MOST_VOXELS:
            return None
        pixels = image.normalized(t, box)._replace(grainy=False)
        return cls(pixels, image.steps, relative(section, box), view)

    def cut(self, volume: np.ndarray) -> np.ndarray:
        """The shot's section of a (Z, Y, X) array."""
        return volume[self.section].squeeze(normal_axis(self.view))
