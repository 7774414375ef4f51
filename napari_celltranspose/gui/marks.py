"""How the canvas shows what is the user's: outlines of checked pixels, and the shots' squares."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtCore import Qt

from ..core.axes import normal_axis
from ..core.regions import Region, extent, shared_places, without
from ..project.checked import BACKGROUND, UNCHECKED
from ..project.edits import Shape
from ..project.sheet import Sheet
from .context import Context
from .layers import Slot
from .sources import Source

CHECKED, PROPOSED, EMPTY, SELECTED = "#2ee66b", "#ff9f1c", "#4da3ff", "#ffee00"
_SHADES = 253  # all green, but different, so that neighbours each get an outline
_EMPTY_MARK = _SHADES + 1

# In 3-D the marks are solid, as they should be.
warnings.filterwarnings("ignore", "Contours are not displayed during 3D rendering")


def mark_colours(is_3d: bool) -> CyclicLabelColormap:
    """A deleted cell, drawn solid, would look like a cell."""
    empty = "transparent" if is_3d else EMPTY
    return CyclicLabelColormap(colors=["transparent", *[CHECKED] * _SHADES, empty])


def marks_of(
    sheet: Sheet, t: int, region: Region, confirmed: Sequence[tuple[int, Region]]
) -> np.ndarray:
    """Checked cells and background. That of confirmed patches is not marked: their square says it."""
    values = sheet.frame(t).read(region)
    marks = np.zeros(values.shape, np.uint8)
    is_checked = values != UNCHECKED
    checked = values[is_checked]
    marks[is_checked] = np.where(checked == BACKGROUND, _EMPTY_MARK, 1 + checked % _SHADES)
    for frame, patch in confirmed:
        if frame == t and (places := shared_places(region, patch)):
            inside = marks[places[0]]
            inside[inside == _EMPTY_MARK] = 0
    return marks


class Squares:
    """Lines over the masks: each shot's square, the selected cell's box, and a stroke being drawn."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.lines = Slot(
            context.viewer,
            "vectors",
            "Shots",
            vector_style="line",
            opacity=1.0,
            edge_color="white",
            projection_mode="none",
        )
        self._drawn: tuple[Any, ...] = ()
        context.changed.connect(self.refresh)
        context.selection_changed.connect(self.refresh)
        context.section_found.connect(self._show_section, Qt.ConnectionType.QueuedConnection)

    def _show_section(self, shape: Shape, view: str) -> None:
        """It stays until the next change, which is the whole cell."""
        from skimage.measure import find_contours

        if (source := self._context.source) is not None:
            normal = normal_axis(view)
            edge = max(find_contours(np.pad(shape.mask.squeeze(normal), 1), 0.5), key=len)
            edge += [span.start - 1 for span in without(shape.region, normal)]
            at = source.coordinates(self._context.viewer.dims.point)
            at |= dict(zip(view, edge.T, strict=True))
            self.refresh(np.stack(np.broadcast_arrays(*at.values()), axis=1))

    def refresh(self, stroke: np.ndarray | None = None) -> None:
        """``stroke`` is in the image layer's coordinates."""
        source, boxes = self._context.source, self._boxes()
        # Making the layer is slow, so it is there before a stroke needs it.
        has_masks = self._context.masks is not None and self._context.masks.exist
        if stroke is None and (source, boxes, has_masks) == self._drawn:
            return
        self._drawn = (source, boxes, has_masks) if stroke is None else ()
        if source is None:
            self.lines.remove()
            return
        lines, colours = [], []
        for t, region, view, colour in boxes:
            for line in _square(source, t, region, view):
                lines.append(line)
                colours += [colour] * (len(line) - 1)
        if stroke is not None:
            lines.append(stroke[:, -len(source.shown_axes) :])
            colours += ["white"] * (len(stroke) - 1)
        if not colours and not has_masks and self.lines.layer is None:
            return
        vectors = [np.stack([line[:-1], np.diff(line, axis=0)], axis=1) for line in lines]
        none = np.zeros((0, 2, len(source.shown_axes)))
        layer = self.lines.show(np.concatenate([none, *vectors]), source.transform())
        width = max([1.0, *(max(extent(box[1])) / 140 for box in boxes)])
        if colours and not np.array_equal(layer.edge_color, transform_color(colours)):
            layer.edge_color = colours
        if width != layer.edge_width:  # each change redraws the layer
            layer.edge_width = width

    def _boxes(self) -> list[tuple[int, Region, str, str]]:
        masks, cell = self._context.masks, self._context.selected
        if masks is None:
            return []
        boxes = [
            (shot.t, shot.region, shot.view, CHECKED if shot.confirmed else PROPOSED)
            for shot in masks.shots()
        ]
        if cell is not None:
            for box in masks.sheet.boxes(cell.t, [cell.label]).values():
                planes = (slice(z, z + 1) for z in range(box[0].start, box[0].stop))
                boxes += [(cell.t, (plane, *box[1:]), "YX", SELECTED) for plane in planes]
        return boxes


def _square(source: Source, t: int, region: Region, view: str) -> list[np.ndarray]:
    """A closed line around a region of a section, once for each channel on the layer's sliders."""
    normal = normal_axis(view)
    (top, bottom), (left, right) = ((s.start - 0.5, s.stop - 0.5) for s in without(region, normal))
    corners = [[top, left], [top, right], [bottom, right], [bottom, left], [top, left]]
    zyx = np.insert(corners, normal, region[normal].start, axis=1)
    where = dict(zip("ZYX", zyx.T, strict=True)) | {"T": np.full(5, t)}
    inner = [axis for axis in source.shown_axes if axis in "CS"]
    return [
        np.stack([where.get(axis, np.full(5, channel)) for axis in source.shown_axes], axis=1)
        for channel in range(source.image.sizes[inner[0]] if inner else 1)
    ]
