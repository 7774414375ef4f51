"""Turning clicks and drags on the canvas into edits of the session."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import InputError
from ..core.shots import patch_side, typical_size
from ..session.drafts import Draft
from ..session.strokes import line_mask, loop_mask
from .context import Context
from .jobs import Job
from .patches import Patches
from .sources import Source, layer_data, visible_region

if TYPE_CHECKING:
    from ..model import Model
    from ..segmentation.clicks import Candidate
    from ..session.proposals import Place

# Name, shortcut and what the gesture does.
TOOLS = {
    "Pick": (
        "Q",
        "Click a typical cell to start a shot. Shift-drag a box or a loop around it if the outline is wrong.",
    ),
    "Add": ("A", "Click a missed cell to outline it, or an orange outline to accept it."),
    "Delete": ("D", "Click an outline, or an empty place, to say that there is no cell."),
    "Split": ("S", "Drag a line across a cell."),
    "Merge": ("G", "Drag from one cell into another."),
    "Redraw": ("R", "Drag a loop around a cell."),
    "Empty": ("W", "Click a place with no cells to add a shot that says so."),
}
_DRAG_TOOLS = ("Split", "Merge", "Redraw")
_CLICK_SLOP = 4  # screen pixels


class Gestures:
    def __init__(self, context: Context, patches: Patches) -> None:
        self._context, self._patches, self._session = context, patches, context.session
        self.tool: str | None = "Pick"
        self.labels_layer: Any = None
        """If set, picks take their outlines from this layer."""
        self._offer: tuple[tuple[Draft, ...], Callable[[int], None]] | None = None
        self._turn = 0

    def on_mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        """A napari drag callback. It leaves the mouse alone while a layer's own tool is in use."""
        active, source = viewer.layers.selection.active, self._context.source
        if (
            self.tool is None
            or source is None
            or event.button != 1
            or viewer.dims.ndisplay == 3
            or (active is not None and active.mode != "pan_zoom")
        ):
            return
        drawing = self.tool in _DRAG_TOOLS or (self.tool == "Pick" and "Shift" in event.modifiers)
        camera, start, path, moved = (
            viewer.scene.camera,
            np.array(event.pos),
            [event.position],
            False,
        )
        panning, camera.mouse_pan = camera.mouse_pan, camera.mouse_pan and not drawing
        try:
            yield
            while event.type == "mouse_move":
                moved |= bool(np.abs(event.pos - start).max() > _CLICK_SLOP)
                path.append(event.position)
                if drawing:
                    self._patches.draw_frames(
                        source, np.array([source.layer.world_to_data(p) for p in path])
                    )
                yield
        finally:
            camera.mouse_pan = panning
        if drawing:
            self._patches.draw_frames(source)
        if drawing or not moved:
            self._context.guarded(lambda: self._apply(source, path if moved else path[:1]))()

    def _apply(self, source: Source, path: list[Any]) -> None:
        self._patches.invalidate()
        view = source.view(self._context.viewer.dims)
        stroke = np.array([[source.coordinates(point)[axis] for axis in view] for point in path])
        at = source.nearest(path[0]) if len(path) > 1 else source.locate(path[0])
        where = source.image, source.name, at, view
        if self.tool == "Pick":
            self._pick(source, where, stroke)
        elif self.tool == "Empty":
            self._empty(where)
        else:
            draft = self._activate(source, at, view, stroke)
            self._edit(draft, where, stroke)

    def _run(
        self,
        where: tuple[Any, ...],
        work: Callable[[Any, Model, Place], Any],
        done: Callable[[Any], object],
    ) -> None:
        """Call ``work`` in a worker with the proposals module, which imports torch."""
        entry, settings = self._context.entry, vars(self._session.segment_settings)

        def job(_: Job) -> Any:
            model = entry.get()
            from ..session import proposals

            return work(proposals, model.with_settings(**settings), proposals.Place(*where))

        self._context.jobs.start("click", "Outlining", job, done)

    def _pick(self, source: Source, where: tuple[Any, ...], stroke: np.ndarray) -> None:
        if self.labels_layer is not None:
            labels = layer_data(self.labels_layer)
            if tuple(labels.shape) != source.image.label_shape and labels.ndim == len(
                source.shown_axes
            ):
                labels = labels[
                    tuple(0 if axis in "CS" else slice(None) for axis in source.shown_axes)
                ]
            self._run(
                where, lambda p, _, place: p.draft_from_labels(place, labels), self._session.add
            )
            return

        # Cells that the user has confirmed in this image say which sizes to try.
        size = typical_size(
            [draft.shot for draft in self._patches.on_source() if draft.shot.complete]
        )

        def find(p: Any, model: Model, place: Place) -> tuple[list[Candidate], Draft]:
            found = (
                p.outlines_in(model, place, stroke)
                if len(stroke) > 1
                else p.outlines_at(model, place, size)
            )
            if not found:
                raise InputError(
                    "No cell was found there. Hold Shift and drag a box or a loop around it."
                )
            return found, p.draft_around(model, place, found[0])

        def add(reply: tuple[list[Candidate], Draft]) -> None:
            found, draft = reply
            if (draft.t, draft.region) in [
                (old.t, old.region) for old in self._patches.on_source()
            ]:
                return  # a double click
            self._session.add(draft)
            self._offering(
                found,
                lambda cell: self._run(
                    where,
                    lambda p, model, place: p.draft_around(model, place, cell),
                    self._swap(self._session.drafts, self._session.add),
                ),
            )
            self._context.say(
                f"Outlined a cell of {draft.shot.cell_size:.0f} px."
                + " If it is wrong, try Next outline." * (len(found) > 1)
            )

        self._run(where, find, add)

    def _offering(self, found: list[Candidate], take: Callable[[Candidate], None]) -> None:
        self._turn = 0
        self._offer = (
            (self._session.drafts, lambda turn: take(found[turn % len(found)]))
            if len(found) > 1
            else None
        )
        self._context.changed.emit()

    def _swap(
        self, expected: tuple[Draft, ...], redo: Callable[[Any], object]
    ) -> Callable[[Any], None]:
        """Replace the last step with another, unless the user has moved on."""

        def swap(value: Any) -> None:
            if self._offer is not None and self._session.drafts is expected:
                self._session.undo()
                redo(value)
                self._offer = self._session.drafts, self._offer[1]
                self._context.changed.emit()

        return swap

    @property
    def has_next(self) -> bool:
        return self._offer is not None and self._offer[0] is self._session.drafts

    def next_outline(self) -> None:
        if self._offer is not None and self.has_next:
            self._turn += 1
            self._offer[1](self._turn)

    def _empty(self, where: tuple[Any, ...]) -> None:
        loaded = self._context.entry.loaded
        size = typical_size([draft.shot for draft in self._session.drafts]) or (
            loaded and loaded.cell_size
        )
        if not size:
            raise InputError("Pick a cell first, so that the size of a patch is known.")
        self._run(
            where,
            lambda p, _, place: p.draft_at(
                None, place, place.image.square(place.at, patch_side(size), place.view), None
            ).confirmed(),
            self._session.add,
        )

    def _activate(self, source: Source, at: Any, view: str, stroke: np.ndarray) -> Draft:
        """The shot under the gesture, the active one first."""
        middle = dict(zip("ZYX", at[1:], strict=True)) | dict(
            zip(view, np.floor(stroke.mean(axis=0) + 0.5), strict=True)
        )
        for draft in sorted(
            self._patches.on_source(), key=lambda draft: draft is not self._session.draft
        ):
            if (draft.t, draft.view) == (at.t, view) and all(
                span.start <= middle[axis] < span.stop
                for axis, span in zip("ZYX", draft.region, strict=True)
            ):
                self._session.select(self._session.drafts.index(draft))
                return draft
        raise InputError(
            f"{self.tool} works inside a shot's square. Use Pick to start a shot here."
        )

    def _edit(self, draft: Draft, where: tuple[Any, ...], stroke: np.ndarray) -> None:
        session = self._session
        y, x = (
            int(np.floor(value + 0.5)) - span.start
            for value, span in zip(stroke[0], draft.box, strict=True)
        )
        if self.tool == "Delete":
            session.edit(lambda d: d.deleted((y, x)))
        elif self.tool == "Split":
            session.edit(lambda d: d.split(line_mask(stroke, d.box), session.next_id))
        elif self.tool == "Merge":
            session.edit(lambda d: d.merged(line_mask(stroke, d.box)))
        elif self.tool == "Redraw":
            session.edit(lambda d: d.redrawn(loop_mask(stroke, d.box), session.next_id))
        elif draft.labels[y, x]:
            session.edit(lambda d: d.kept((y, x)))
        else:
            size = draft.shot.cell_size or typical_size([d.shot for d in session.drafts])
            self._run(
                where,
                lambda p, model, place: p.outlines_at(model, place, size),
                lambda found: self._add_found(draft, found),
            )

    def _add_found(self, clicked: Draft, found: list[Candidate]) -> None:
        session = self._session
        same = [i for i, d in enumerate(session.drafts) if d.shot.pixels is clicked.shot.pixels]
        if not same:
            return  # the shot was removed meanwhile
        session.select(same[0])
        taken = (session.drafts[same[0]].labels > 0) & session.drafts[same[0]].checked
        found = [
            cell
            for cell in found
            if (cell.within(clicked.box) & ~taken).sum() > 0.3 * cell.within(clicked.box).sum()
        ]
        if not found:
            raise InputError("No cell was found there. Draw around it with Redraw.")

        def add(cell: Candidate) -> None:
            session.edit(lambda d: d.added(cell.within(d.box), session.next_id))

        add(found[0])
        self._offering(found, lambda cell: self._swap(session.drafts, add)(cell))

    def suggest(self) -> None:
        source, entry, drafts = (
            self._context.need_source(),
            self._context.entry,
            self._session.drafts,
        )
        at, _ = visible_region(source, self._context.viewer, 1)
        name = source.name

        def work(job: Job) -> Draft:
            model = entry.get()
            from ..session.proposals import Place, suggest

            return suggest(model, Place(source.image, name, at), drafts, job.monitor)

        def done(draft: Draft) -> None:
            self._session.add(draft)
            self._patches.zoom_to(self._session.drafts[-1])
            self._context.say("The model is least sure here. Correct the patch, then confirm it.")

        self._context.jobs.start("long", "Looking for a shot", work, done)
