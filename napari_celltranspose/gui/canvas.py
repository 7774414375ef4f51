"""The masks on the canvas: a Labels layer that shows the project's, and takes edits back to it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from ..core.errors import CellTransposeError, FileError, InputError
from ..core.regions import Region, shared_places
from ..project.masks import Masks
from .brush import BrushId
from .context import Context
from .copies import Copies
from .jobs import Lane
from .layers import Slot, set_pixels
from .marks import colours_on, mark_colours
from .shown import Arrays, Shown, read_arrays, save_edits
from .sources import Source
from .window import window_for

_MARGIN = 1.4
_READ_AT_ONCE = 2**26  # pixels; more are read in a worker
_READ_AGAIN_AT_ONCE = 2**20  # the old masks can stay on screen meanwhile
_REST_MS = 80


class Canvas:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.labels = Slot(context.viewer, "labels", "masks", opacity=0.22)
        self.marks = Slot(context.viewer, "labels", "Outlines", opacity=0.8)
        self._copies = Copies(context, self.labels)
        self._brush_id = BrushId(context, self.labels, lambda: self.shown)
        self.shown: Shown | None = None
        self._arrays: Arrays | None = None
        self._data: Any = None
        self._style: tuple[Any, ...] = ()
        self._is_writing = False
        self._loading: Shown | None = None
        self.on_new_layer: list[Any] = []
        """Called with each layer that is made."""
        self._edited = QTimer(singleShot=True, interval=0, timeout=self.take_and_show)
        self._moved = QTimer(singleShot=True, interval=_REST_MS, timeout=self.take_and_show)
        context.acting.connect(self.take_edits)
        context.changed.connect(self.refresh)
        context.changed.connect(self._brush_id.follow_selection)

    def follow_view(self, *_: Any) -> None:
        """The camera or a slider has moved."""
        if self.shown is not None and not self.shown.window.is_whole:
            self._moved.start()

    def follow_display(self, *_: Any) -> None:
        """The viewer has switched between 2-D and 3-D."""
        self._colour_marks()
        self.follow_view()

    def _colour_marks(self) -> None:
        viewer, layer = self._context.viewer, self.marks.layer
        style = layer, colours_on(viewer), viewer.dims.ndisplay == 3
        if layer is not None and style != self._style:
            self._style = style
            with self._writing():
                layer.colormap = mark_colours(*style[1:])

    def catch_up(self) -> None:
        """Show at once what a worker has just saved, so that a gesture acts on what is seen."""
        masks, shown = self._context.masks, self.shown
        if masks is not None and shown is not None and shown.sheet.found is not masks.sheet.found:
            self._context.jobs.cancel(Lane.CANVAS)
            new = shown._replace(sheet=masks.sheet)
            self._show(new, read_arrays(new))

    def take_and_show(self) -> None:
        self._edited.stop()
        if not self._context.is_closed:
            self.take_edits()
            self.refresh()

    def refresh(self, needed: bool = False) -> None:
        """Show the masks as they are. Unless ``needed``, an image without any gets no layer."""
        source, masks = self._context.source, self._context.masks
        self._copies.follow()
        if source is None or masks is None:
            self.clear()
        elif needed or masks.exist or self._context.sketch or self.labels.layer is not None:
            try:
                self._refresh(source, masks, needed)
            except CellTransposeError as error:
                self.clear()
                self._context.complain(error)

    def clear(self) -> None:
        self.take_edits()
        self._context.jobs.cancel(Lane.CANVAS)
        self.shown = self._arrays = self._loading = None
        self.labels.remove()
        self.marks.remove()

    def _refresh(self, source: Source, masks: Masks, needed: bool) -> None:
        viewer, old = self._context.viewer, self.shown
        confirmed = [(shot.t, shot.region) for shot in masks.shots() if shot.confirmed]
        visible = window_for(source, viewer)
        sketch = self._context.sketch
        sketch = sketch if sketch is not None and sketch.masks == masks else None
        new = Shown(source, masks, visible, masks.sheet, confirmed, sketch)
        if old is not None and old[:2] == new[:2] and old.window.covers(visible):
            new = new._replace(window=old.window)
            if new == old and not needed:
                return  # also if the user has closed the layer
            changes = new.sheet.changes_since(old.sheet)
            if changes is not None and self.labels.layer is not None:
                self._update(new, changes + new.marked_otherwise(old))
                return
            self._load(new)
        else:
            self._load(new._replace(window=window_for(source, viewer, _MARGIN)))

    def _load(self, new: Shown) -> None:
        jobs, window = self._context.jobs, new.window
        is_same_place = self.shown is not None and self.shown[:3] == new[:3]
        most = _READ_AGAIN_AT_ONCE if is_same_place else _READ_AT_ONCE
        if math.prod(window.shape) * math.prod(window.steps) <= most:
            jobs.cancel(Lane.CANVAS)
            self._show(new, read_arrays(new))
        elif new != self._loading or not jobs.running(Lane.CANVAS):
            if self.shown is not None and self.shown[:2] != new[:2]:
                self.clear()
            jobs.cancel(Lane.CANVAS)
            self._loading = new
            jobs.start(Lane.CANVAS, "", lambda _: read_arrays(new), partial(self._loaded, new))

    def _loaded(self, new: Shown, arrays: Arrays) -> None:
        self._show(new, arrays)
        self.refresh()  # the user may have edited meanwhile

    def _show(self, new: Shown, arrays: Arrays) -> None:
        self.take_edits()
        old, self.shown = self.shown, new
        has_other_ids = old is None or (old.masks, old.sheet.found) != (new.masks, new.sheet.found)
        cell = self._context.selected
        if has_other_ids and cell is not None and cell.label not in new.sheet.frame(cell.t).cells:
            self._context.selected = None
        has_layers = self.labels.layer is not None and self.marks.layer is not None
        if has_layers and old is not None and old[:3] == new[:3]:
            self._refill(arrays)
        else:
            self._replace(new, arrays)
        if has_other_ids:
            self._brush_id.renew()

    def _refill(self, arrays: Arrays) -> None:
        """This takes napari half the time of new data."""
        assert self._arrays is not None
        for held, new in zip(self._arrays, arrays, strict=True):
            held[...] = new
        with self._writing():
            self.labels.layer.refresh(extent=False)
            self.marks.layer.refresh(extent=False)

    def _replace(self, new: Shown, arrays: Arrays) -> None:
        source, window = new.source, new.window
        transform = source.transform(window.frames.start, window.region)
        earlier = self.labels.layer, self.marks.layer
        self._arrays = arrays
        with self._writing():
            self._data = source.spread(arrays.labels, "TZYX")
            layers = [
                self.labels.show(self._data, transform, self._name(new)),
                self.marks.show(source.spread(arrays.outlines, "TZYX"), transform),
            ]
            layers[0].editable = not window.is_thinned
            layers[1].editable = False
            if layers[1].contour != (contour := 0 if new.draws_edges else 1):
                layers[1].contour = contour
        for layer in layers:
            if layer not in earlier:
                self._prepare(layer, is_labels=layer == layers[0])
        self._colour_marks()

    def _name(self, shown: Shown) -> str:
        kind = shown.masks.objects.name
        name = f"{shown.source.name} masks" if kind == "cells" else kind
        return name if shown.window.is_whole else f"{name} (in view)"

    def _prepare(self, layer: Any, is_labels: bool) -> None:
        if is_labels:
            for emitter in (layer.events.paint, layer.events.data, layer.events.set_data):
                emitter.connect(self._note_edit)
            layer.events.name.connect(self._rename)
            self._brush_id.attach(layer)
        for listener in self.on_new_layer:
            listener(layer)

    def _update(self, new: Shown, changes: list[tuple[int, Region]]) -> None:
        """Read again, and redraw, only what has changed."""
        assert self._arrays is not None
        arrays, window = self._arrays, new.window
        self.shown = new
        point = new.source.coordinates(self._context.viewer.dims.point)
        sizes = new.source.image.sizes
        sliders = {a: int(np.clip(round(point[a]), 0, sizes[a] - 1)) for a in new.source.shown_axes}
        for t, box in changes:
            if t not in window.frames or not (places := shared_places(window.region, box)):
                continue
            here, there = places
            region = tuple(
                slice(side.start + span.start, side.start + span.stop, span.step)
                for span, side in zip(there, box, strict=True)
            )
            place = (slice(t - window.frames.start, t - window.frames.start + 1), *here)
            # What was painted here meanwhile stays, to be saved next.
            is_painted = arrays.labels[place] != arrays.saved[place]
            arrays.saved[place] = new.sheet.read(t, region)[None]
            labels = np.where(is_painted, arrays.labels[place], arrays.saved[place])
            arrays.marks[place] = new.marks(arrays.saved[place][0], t, region)[None]
            near, outlines = new.outlines_near(arrays.marks, place)
            with self._writing():
                set_pixels(self.labels.layer, sliders, arrays.labels, place, labels)
                set_pixels(self.marks.layer, sliders, arrays.outlines, near, outlines)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._is_writing = True
        try:
            yield
        finally:
            self._is_writing = False

    def _note_edit(self, _: Any) -> None:
        if not self._is_writing:
            self._edited.start()  # napari is still in the middle of the change

    def take_edits(self) -> None:
        """Save whatever napari's tools, or another plugin, have done to the layer."""
        layer, shown, arrays = self.labels.held, self.shown, self._arrays
        if layer is None or shown is None or arrays is None or self._is_writing:
            return
        try:
            if layer.data is self._data:
                save_edits(shown, arrays.labels, arrays.saved)
                return
            self.shown = None
            save_edits(shown, shown.source.gathered(layer.data, self._data.shape), arrays.saved)
        except InputError as error:
            self.shown = None
            self.release()
            self._context.warn(f"{error} The layer {layer.name} is no longer the project's masks.")
        except FileError as error:
            self._context.complain(error)

    def release(self) -> Any:
        """Leave the layer to the user, as a copy that no longer follows the project."""
        layer = self.labels.layer
        if layer is not None:
            for emitter in (layer.events.paint, layer.events.data, layer.events.set_data):
                emitter.disconnect(self._note_edit)
            layer.events.name.disconnect(self._rename)
            self._brush_id.detach(layer)
        self.labels.release()
        self.shown = None
        return layer

    def set_aside(self) -> None:
        """Keep the present kind's masks on screen, read-only, while another kind is worked on."""
        if (layer := self.release()) is not None:
            self._copies.keep(layer)

    def _rename(self, _: Any) -> None:
        """The layer's name is that of its kind of object."""
        if not self._is_writing and self.labels.layer is not None:
            context, name = self._context, self.labels.layer.name.removesuffix(" (in view)")
            context.act(lambda: context.project.rename(context.objects, name))
