"""Pictures for checking a result by eye."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.pixels import Pixels
from ..core.regions import blocks
from .atomic import replacing

_MAX_SIDE = 2048


def picture(pixels: Pixels, labels: np.ndarray | None = None) -> np.ndarray:
    """An RGB picture of a plane's first three channels, with the cells' outlines in yellow."""
    rgb = (
        pixels.values[[0, 1, 0] if len(pixels.live) == 2 else np.arange(3) % len(pixels.live)].clip(
            0, 1
        )
        * 255
    ).astype(np.uint8)
    rgb = np.ascontiguousarray(np.moveaxis(rgb, 0, -1))
    if labels is not None:
        padded = np.pad(labels, 1, mode="edge")
        beside = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
        rgb[np.any([labels > other for other in beside], axis=0)] = (255, 220, 0)
    return rgb


def write_overlay(path: Path, image: Image, store: LabelStore) -> None:
    """The middle plane of the first frame, thinned to at most 2048 px a side."""
    import imageio.v3 as iio

    step, z = math.ceil(max(image.shape[1:]) / _MAX_SIDE), image.shape[0] // 2
    rgb = np.zeros((*(math.ceil(n / step) for n in image.shape[1:]), 3), np.uint8)
    for box in blocks(rgb.shape[:2], [math.ceil(2048 / step)] * 2):
        region = (
            slice(z, z + 1),
            *(slice(span.start * step, span.stop * step, step) for span in box),
        )
        rgb[box] = picture(image.normalized(0, region).plane(), store.read(0, region)[0])
    with replacing(path) as partial:
        iio.imwrite(partial, rgb, extension=".png", compress_level=1)


def flow_colours(flows: Sequence[np.ndarray]) -> np.ndarray:
    """RGB for (2, ...) flows: direction as hue, length as brightness."""
    rgb = np.empty((*flows[0].shape, 3), np.uint8)
    length = np.minimum(np.hypot(flows[0], flows[1]), 1)
    for channel in range(3):
        angle = 2 * math.pi * channel / 3
        rgb[..., channel] = (
            127.5 * (length + math.sin(angle) * flows[0] + math.cos(angle) * flows[1])
        ).clip(0, 255)
    return rgb
