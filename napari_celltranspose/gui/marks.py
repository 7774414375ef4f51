"""The outlines that say whose each mask is, in colours that stand out from the image."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap

from ..core.regions import Region, shared_places
from ..project.checked import BACKGROUND, UNCHECKED
from ..project.edits import Shape
from ..project.sheet import Sheet
from .links import image_layers

_SHADES = 127  # of one colour, but different, so that neighbours each get an outline
_EMPTY_MARK = 2 * _SHADES + 1
_LIGHT_IMAGE = 0.45  # the median brightness above which dark lines are easier to see
_MOSTLY = 2.0  # times the other two colours together

# In 3-D the marks are solid, as they should be.
warnings.filterwarnings("ignore", "Contours are not displayed during 3D rendering")


class Colours(NamedTuple):
    """Each keeps its hue on every image: orange, green, blue and magenta."""

    proposed: str
    own: str
    empty: str
    asked: str


BRIGHT = Colours("#ffa114", "#2eff6b", "#4db8ff", "#ff4dff")
_DARK = Colours("#c93c00", "#006b24", "#0033cc", "#a000a0")
_PALE = Colours("#ffc766", "#d6ffe2", "#b8e2ff", "#ffb3ff")


def colours_on(viewer: Any) -> Colours:
    """Dark ones on a light image, pale ones on a stain of one strong colour, else bright ones."""
    pictures = [layer.thumbnail for layer in image_layers(viewer) if layer.visible]
    pixels = [picture[picture[..., :3].any(axis=-1), :3] / 255 for picture in pictures]
    shown = np.concatenate([np.zeros((1, 3)), *pixels])
    if np.median(shown.mean(axis=1)) > _LIGHT_IMAGE:
        return _DARK
    least, middle, most = np.sort(shown.mean(axis=0))
    return _PALE if most > _MOSTLY * (least + middle) else BRIGHT


def mark_colours(colours: Colours, is_3d: bool) -> CyclicLabelColormap:
    """In 3-D they are solid, so only the user's cells are marked."""
    proposed, empty = ("transparent",) * 2 if is_3d else (colours.proposed, colours.empty)
    return CyclicLabelColormap(
        colors=["transparent", *[proposed] * _SHADES, *[colours.own] * _SHADES, empty]
    )


def marks_of(
    labels: np.ndarray,
    sheet: Sheet,
    t: int,
    region: Region,
    confirmed: Sequence[tuple[int, Region]],
) -> np.ndarray:
    """For a region's ``labels``. A confirmed patch's background is not marked: its square says it."""
    marks = np.zeros(labels.shape, np.uint8)
    is_cell = labels > 0
    marks[is_cell] = 1 + labels[is_cell] % _SHADES
    if t not in sheet.checked:
        return marks
    values = sheet.frame(t).read(region)
    marks[values != UNCHECKED] += _SHADES
    marks[values == BACKGROUND] = _EMPTY_MARK
    for frame, patch in confirmed:
        if frame == t and (places := shared_places(region, patch)):
            inside = marks[places[0]]
            inside[inside == _EMPTY_MARK] = 0
    return marks


def hollow(marks: np.ndarray) -> np.ndarray:
    """Only the pixels on each mark's edge, in the last two axes."""
    middle = marks[..., 1:-1, 1:-1]
    is_edge = middle != marks[..., :-2, 1:-1]
    for neighbours in (marks[..., 2:, 1:-1], marks[..., 1:-1, :-2], marks[..., 1:-1, 2:]):
        is_edge |= middle != neighbours
    edges = marks.copy()
    edges[..., 1:-1, 1:-1] *= is_edge
    return edges


def mark_as_own(marks: np.ndarray, region: Region, shape: Shape) -> None:
    if places := shared_places(region, shape.region):
        here, there = places
        marks[here][shape.mask[there]] = _SHADES + 1
