"""Lines over the masks: the patches' squares, and the cell in question."""

from __future__ import annotations

from typing import Any

import numpy as np
from napari.utils.colormaps.standardize_color import transform_color

from ..core.axes import normal_axis
from ..core.regions import Region, without
from ..core.settings import NOMINAL_SIZE
from ..project.edits import Shape
from .context import Context
from .layers import Slot
from .marks import colours_on
from .sources import Source


class Squares:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.lines = Slot(
            context.viewer,
            "vectors",
            "Patches",
            vector_style="line",
            opacity=1.0,
            edge_color="white",
            projection_mode="none",
        )
        self._drawn: tuple[Any, ...] = ()
        self._colours = colours_on(context.viewer)
        context.changed.connect(self.refresh)
        context.selection_changed.connect(self.refresh)

    def refresh(self) -> None:
        if self._context.source is None:
            self._drawn = ()
            self.lines.remove()
        else:
            self._draw()

    def _draw(self) -> None:
        context, source = self._context, self._context.need_source()
        if not self._drawn or self._drawn[0] is not source:
            self._colours = colours_on(context.viewer)
        boxes = self._boxes()
        state = source, boxes, context.doubt
        if state == self._drawn:
            return
        self._drawn = state
        lines = []
        for t, region, view, colour in boxes:
            lines += [(line, colour) for line in _square(source, t, region, view)]
        for part in context.doubt.parts if context.doubt else ():
            lines += [(line, self._colours.asked) for line in _edges(source, part)]
        if not lines and self.lines.layer is None:
            return
        vectors = [np.stack([line[:-1], np.diff(line, axis=0)], axis=1) for line, _ in lines]
        colours = [colour for line, colour in lines for _ in line[1:]]
        none = np.zeros((0, 2, len(source.shown_axes)))
        layer = self.lines.show(np.concatenate([none, *vectors]), source.transform())
        width = max(1.0, (context.need_masks().typical_size or 0) / NOMINAL_SIZE)
        if colours and not np.array_equal(layer.edge_color, transform_color(colours)):
            layer.edge_color = colours
        if width != layer.edge_width:  # each change redraws the layer
            layer.edge_width = width

    def _boxes(self) -> list[tuple[int, Region, str, str]]:
        masks, cell, colours = self._context.need_masks(), self._context.selected, self._colours
        boxes = [
            (shot.t, shot.region, shot.view, colours.own if shot.confirmed else colours.proposed)
            for shot in masks.shots()
        ]
        if cell is not None:
            for box in masks.sheet.boxes(cell.t, [cell.label]).values():
                planes = (slice(z, z + 1) for z in range(box[0].start, box[0].stop))
                boxes += [(cell.t, (plane, *box[1:]), "YX", colours.asked) for plane in planes]
        return boxes


def _square(source: Source, t: int, region: Region, view: str) -> list[np.ndarray]:
    normal = normal_axis(view)
    (top, bottom), (left, right) = ((s.start - 0.5, s.stop - 0.5) for s in without(region, normal))
    corners = [[top, left], [top, right], [bottom, right], [bottom, left], [top, left]]
    return _placed(source, t, np.insert(corners, normal, region[normal].start, axis=1))


def _edges(source: Source, shape: Shape) -> list[np.ndarray]:
    """Closed lines around a shape, in each of its planes."""
    from skimage.measure import find_contours

    depth, *across = shape.region
    corner = [span.start - 1 for span in across]
    lines = []
    for z, plane in enumerate(shape.mask, depth.start):
        for edge in find_contours(np.pad(plane, 1), 0.5):
            lines += _placed(source, shape.t, np.insert(edge + corner, 0, z, axis=1))
    return lines


def _placed(source: Source, t: int, zyx: np.ndarray) -> list[np.ndarray]:
    """A line along the layer's axes, once for each channel on its sliders."""
    where = dict(zip("ZYX", zyx.T, strict=True)) | {"T": np.full(len(zyx), t)}
    inner = [axis for axis in source.shown_axes if axis in "CS"]
    return [
        np.stack([where.get(axis, np.full(len(zyx), channel)) for axis in source.shown_axes], 1)
        for channel in range(source.image.sizes[inner[0]] if inner else 1)
    ]
