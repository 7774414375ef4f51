"""Finding the place where a model is least sure."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..core.geometry import Location
from ..core.images import Image
from ..core.pixels import Pixels
from ..core.progress import Monitor
from ..core.regions import Region, intersect, relative
from ..core.shots import patch_side
from .frames import segment_pixels
from .plan import Plan
from .tiles import Predictor

_REACH = 40  # cell sizes; the side of the window that is searched


def least_sure(
    predictor: Predictor,
    image: Image,
    near: Location,
    plan: Plan,
    taken: Sequence[Region],
    monitor: Monitor,
) -> tuple[Location, float]:
    """The centre of the most doubtful patch in the plane of ``near``, and its doubt.

    Doubt is how much the flows change when the image is turned upside down. Regions already
    ``taken`` count for nothing.
    """
    window = image.square(
        near,
        2 * _REACH * plan.cell_size
        if max(image.shape[1:]) < _REACH * plan.cell_size
        else _REACH * plan.cell_size,
    )
    pixels = image.normalized(near.t, window)._replace(grainy=False)
    labels, flows, probability = segment_pixels(predictor, pixels, plan, monitor.part(0, 0.5))
    turned = Pixels(pixels.values[..., ::-1, ::-1].copy(), pixels.live)
    other = segment_pixels(predictor, turned, plan, monitor.part(0.5, 1))[1][..., ::-1, ::-1]
    doubt = np.sqrt(np.square(flows + other).sum(axis=0))
    free = np.ones(doubt.shape, bool)
    for region in taken:
        if shared := intersect(region, window):
            free[relative(shared, window)] = False
    density = (
        ndimage.uniform_filter(
            (doubt * free)[0], round(patch_side(plan.cell_size)), mode="constant"
        )
        * free[0]
    )
    # Go to a cell, or at least to something like one, so that there is a place to start.
    likely = (labels[0] > 0) if (labels * free).any() else probability[0] >= 0.5 * probability.max()
    y, x = np.unravel_index((density * (0.01 + likely)).argmax(), density.shape)
    return Location(near.t, near.z, window[1].start + int(y), window[2].start + int(x)), float(
        density[y, x]
    )
