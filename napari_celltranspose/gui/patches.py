"""Showing the session's shots on the canvas, and taking napari's brush strokes back."""

from __future__ import annotations

from typing import Any

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtCore import QTimer

from ..core.axes import normal_axis
from ..session.drafts import Draft
from .context import Context
from .layers import Slot
from .sources import Source

CHECKED, PROPOSED, BACKGROUND = "#2ee66b", "#ff9f1c", "#4da3ff"
_BACKGROUND_ID = 1


class Patches:
    """The active shot is a small Labels layer on top of the image; every shot has a frame."""

    def __init__(self, context: Context) -> None:
        self._context, viewer = context, context.viewer
        self.outlines = Slot(viewer, "labels", "Shot outlines", opacity=1.0)
        self._frames = Slot(
            viewer,
            "vectors",
            "Shot frames",
            vector_style="line",
            opacity=1.0,
            edge_color="white",
            projection_mode="none",
        )
        self._shown: tuple[Any, ...] = ()
        self._data = np.zeros((0, 0), np.int32)
        context.changed.connect(self.refresh)

    def on_source(self) -> list[Draft]:
        """The drafts that belong to the image being worked on."""
        source, drafts = self._context.source, self._context.session.drafts
        return [draft for draft in drafts if source and draft.image_key == source.image.fingerprint]

    def refresh(self) -> None:
        session, source = self._context.session, self._context.source
        if (state := (session.drafts, session.active, source)) == self._shown:
            return
        self._shown, draft = state, session.draft
        if source is not None and self.on_source():
            self.draw_frames(source)
        else:
            self._frames.remove()
        if source is not None and draft in self.on_source():
            self._draw_outlines(source, draft)
        else:
            self.outlines.remove()

    def invalidate(self) -> None:
        self._shown = ()

    def _draw_outlines(self, source: Source, draft: Draft) -> None:
        self._data = draft.labels.astype(np.uint16)
        if not draft.shot.complete:
            self._data[draft.checked & (draft.labels == 0)] = _BACKGROUND_ID
        fresh = self.outlines.layer is None
        layer = self.outlines.show(
            source.spread(self._data, draft.view), source.transform(draft.t, draft.region)
        )
        # A colour for each id, with room for the brush's. (A direct colormap takes a second to compile.)
        colours = np.tile(transform_color(CHECKED), (self._context.session.next_id + 64, 1))
        colours[draft.labels[~draft.checked]] = transform_color(PROPOSED)
        colours[0], colours[_BACKGROUND_ID] = 0, transform_color(BACKGROUND)
        layer.colormap = CyclicLabelColormap(colors=colours)
        if fresh:
            layer.contour = 1
            layer.brush_size = max(2, round(max(draft.labels.shape) / 30))
            layer.selected_label = self._context.session.next_id
            # napari is still in the middle of the stroke when it says so.
            layer.events.paint.connect(
                lambda _: QTimer.singleShot(0, self._context.guarded(self._take_paint))
            )
            layer.bind_key("Control-Z", lambda _: self._context.session.undo(), overwrite=True)
            layer.bind_key(
                "Control-Shift-Z", lambda _: self._context.session.redo(), overwrite=True
            )
        elif layer.mode == "pan_zoom":
            layer.selected_label = self._context.session.next_id

    def _take_paint(self) -> None:
        labels = np.where(self._data == _BACKGROUND_ID, 0, self._data)
        draft = self._context.session.draft
        if draft is not None and labels.shape == draft.labels.shape:
            self._context.session.edit(lambda draft: draft.painted(labels))

    def draw_frames(self, source: Source, stroke: np.ndarray | None = None) -> None:
        """Each shot's square, coloured by whether it is checked, and a stroke in layer coordinates."""
        lines, colours = [], []
        for draft in self.on_source():
            (top, bottom), (left, right) = (
                (span.start - 0.5, span.stop - 0.5) for span in draft.box
            )
            normal = normal_axis(draft.view)
            zyx = np.insert(
                [[top, left], [top, right], [bottom, right], [bottom, left], [top, left]],
                normal,
                draft.region[normal].start,
                axis=1,
            )
            where = dict(zip("ZYX", zyx.T, strict=True)) | {"T": np.full(5, draft.t)}
            inner = [axis for axis in source.shown_axes if axis in "CS"]
            for channel in range(source.image.sizes[inner[0]] if inner else 1):
                lines.append(
                    np.stack(
                        [where.get(axis, np.full(5, channel)) for axis in source.shown_axes], axis=1
                    )
                )
                colours += [CHECKED if draft.shot.complete else PROPOSED] * 4
        if stroke is not None:
            lines.append(stroke[:, -len(source.shown_axes) :])
            colours += ["white"] * (len(stroke) - 1)
        if not colours:
            self._frames.remove()
            return
        vectors = np.concatenate(
            [np.stack([line[:-1], np.diff(line, axis=0)], axis=1) for line in lines]
        )
        layer = self._frames.show(vectors, source.transform())
        layer.edge_color = colours
        layer.edge_width = max(
            [1.0, *(max(draft.labels.shape) / 140 for draft in self.on_source())]
        )

    def zoom_to(self, draft: Draft) -> None:
        """Bring a draft's plane into view and fill most of the canvas with it."""
        viewer, source = self._context.viewer, self._context.source
        if source is None or draft not in self.on_source():
            self._context.say(
                f"Open and choose the image of this shot, {draft.image_name}, to edit it. It is used for adapting all the same."
            )
            return
        first = viewer.dims.ndim - len(source.axes)
        shown = [first + source.axes.index(axis) for axis in draft.view]
        viewer.dims.ndisplay = 2
        if set(viewer.dims.displayed) != set(shown):
            viewer.dims.order = (
                *(dim for dim in range(viewer.dims.ndim) if dim not in shown),
                *shown,
            )
        start, stop = (
            source.world(draft.t, corner)
            for corner in zip(*((span.start, span.stop - 1) for span in draft.region), strict=True)
        )
        middle = np.concatenate([viewer.dims.point[:first], (start + stop) / 2])
        for dim, axis in enumerate(source.axes, start=first):
            if axis in "TZYX" and dim not in shown:
                viewer.dims.set_point(dim, middle[dim])
        viewer.scene.camera.center = tuple(middle[list(viewer.dims.displayed)])
        viewer.scene.camera.zoom = (
            1.1 * min(viewer.canvas.size) / max(np.linalg.norm(stop - start), 1e-9)
        )
