"""The image that is being worked on: it follows the viewer's layers, or is chosen in the project."""

from __future__ import annotations

from typing import Any

from qtpy.QtCore import QTimer

from ..core.calibration import Calibration
from ..core.errors import CellTransposeError
from ..project.images import ProjectImage
from ..project.records import Companion
from .context import Context, in_panel_words
from .describe import describe
from .layers import raise_ours, undisturbed
from .links import Link, image_layers, link, siblings
from .scene_layers import SCENE
from .sources import Source, layer_data
from .stage import Stage

_GEOMETRY = "scale", "translate", "rotate", "shear", "affine", "units"


class Current:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._viewer = context.viewer
        self._stage = Stage(context.viewer)
        # napari hands plugins a new proxy of a layer each time, so layers are never compared by ``is``.
        self._links: dict[Any, Link] = {}
        self.layer: Any = None
        self._active: Any = None
        self._followed: list[Any] = []
        self._hidden: list[Any] = []
        self._unmeasured: set[tuple[int, int]] = set()
        self._is_showing = False
        self._last: ProjectImage | None = None
        self.asked: ProjectImage | None = None
        """The image that was chosen last, even if it could not be shown."""

    def layers(self) -> list[Any]:
        """One layer for each image: the first, where each channel has its own."""
        viewer = self._viewer
        return [layer for layer in image_layers(viewer) if siblings(viewer, layer)[0] == layer]

    def sync(self) -> None:
        """Opening or selecting an image makes it the one worked on."""
        active, context = self._viewer.layers.selection.active, self._context
        is_new = active != self._active
        self._active = active
        for layer in self.layers():
            if SCENE in layer.metadata or layer.source.path:  # each opened file joins the study
                self._link_quietly(layer, listed=True)
        if is_new and active in image_layers(self._viewer) and not self._is_part(active):
            self.choose(siblings(self._viewer, active)[0])
        elif self.layer not in self.layers() and (self.layer is not None or self.asked is None):
            self.choose(next(reversed([one for one in self.layers() if one.visible]), None))
        elif context.source is not None:
            self._note_companions(context.source)

    def _is_part(self, layer: Any) -> bool:
        if layer in self._stage.layers or layer in siblings(self._viewer, self.layer or layer):
            return self.layer is not None and self._context.source is not None
        known, image = self._links.get(layer.unique_id), self._context.image
        used = [other.image for other in image.record.companions if other.used] if image else []
        return known is not None and known.entry.id in used

    def choose(self, layer: Any) -> None:
        """Work on the image of one of the viewer's layers."""
        self._context.acting.emit()
        if layer is not None and layer not in self._stage.layers:
            with undisturbed(self._viewer):
                self._stage.clear()
            for member in siblings(self._viewer, layer):
                member.visible = member.visible or member in self._hidden
        self.layer = layer
        self.asked = None
        self.rebuild()

    def show(self, entry: ProjectImage) -> None:
        """Work on one of the project's images, in the user's own layer if they have it open."""
        context = self._context
        context.acting.emit()
        before = context.source
        self.asked = entry
        own = [layer for layer in self.layers() if self._shows(layer, entry)]
        own = [layer for layer in own if layer not in self._stage.layers]
        self._is_showing = True
        try:
            if own:
                self.choose(own[0])
            else:
                self._show_on_stage(entry)
        except CellTransposeError as error:
            self.let_go()
            self._stage.clear()
            context.source = context.selected = None
            context.why_no_source = in_panel_words(str(error))
        finally:
            self._is_showing = False
        self._hide_others()
        self._active = self._viewer.layers.selection.active
        context.announce()
        after = context.source
        if after and (before is None or _extent(before) != _extent(after)):
            self._viewer.reset_view()

    def _show_on_stage(self, entry: ProjectImage) -> None:
        for layer in self._stage.layers:
            self._links.pop(layer.unique_id, None)
        self.let_go()
        self.layer = self._stage.show(entry, self._make_way)
        self.rebuild()

    def _make_way(self) -> None:
        """Take the last image's masks away, as napari warns of layers with different units."""
        self._context.source = None
        self._context.announce()

    def redraw(self) -> None:
        """The image's axes or spacing were changed."""
        if self.layer in self._stage.layers:
            self.show(self._context.need_source().entry)
        else:
            self.rebuild()

    def _shows(self, layer: Any, entry: ProjectImage) -> bool:
        known = self._links.get(layer.unique_id)
        return known is not None and known.entry == entry and bool(known.layer_axes(layer))

    def _hide_others(self) -> None:
        """Masks must never lie over another image."""
        image = self._context.image
        mine = [] if self.layer is None else siblings(self._viewer, self.layer)
        companions = [other.image for other in image.record.companions] if image else []
        for layer in image_layers(self._viewer):
            known = self._links.get(layer.unique_id)
            is_companion = known is not None and known.entry.id in companions
            if layer in mine or layer in self._stage.layers or is_companion:
                layer.visible = layer.visible or layer in self._hidden
            elif layer.visible:
                layer.visible = False
                self._hidden.append(layer)

    def put_away(self) -> None:
        """Show no image at all."""
        self._context.acting.emit()
        self._stage.clear()
        self.layer = None
        self._hide_others()
        self.rebuild()

    def start_over(self) -> None:
        """Another project is open. Show the image that it was left at."""
        context = self._context
        context.announce()
        self._stage.clear()
        self._links.clear()
        self.layer = self.asked = self._last = None
        if last := context.project.last_shown:
            for layer in self.layers():
                self._link_quietly(layer)
            self.show(last)
        else:
            self.choose(next(reversed(self.layers()), None))

    def _link_quietly(self, layer: Any, listed: bool = False) -> Link | None:
        try:
            return self._link(layer, listed)
        except CellTransposeError:
            return None

    def _link(self, layer: Any, listed: bool) -> Link:
        if layer.unique_id not in self._links:
            self._links[layer.unique_id] = link(self._context.project, self._viewer, layer, listed)
        return self._links[layer.unique_id]

    def rebuild(self, rescaled: bool = False) -> None:
        context = self._context
        context.source = None
        context.why_no_source = "Open an image, or add a folder."
        self._follow()
        if self.layer is not None:
            try:
                context.source = self._source(self.layer, rescaled)
            except CellTransposeError as error:
                context.why_no_source = in_panel_words(str(error))
        if context.image != self._last:
            context.selected = None
            self._leave(self._last)
            self._last = context.image
        if context.source is not None:
            context.project.last_shown = context.source.entry
            self._note_companions(context.source)
            raise_ours(self._viewer)
        if not self._is_showing:
            context.announce()

    def _source(self, layer: Any, rescaled: bool) -> Source:
        known = self._link(layer, listed=True)
        entry = known.entry
        if layer not in self._stage.layers:
            entry.catalogue.set_listed(entry.id, True)
        axes = known.layer_axes(layer)
        if axes is None:
            self._show_on_stage(entry)
            self._hide_others()
            return self._context.need_source()
        said = describe(layer, axes + "S" * layer.rgb).calibration
        is_the_layers = layer not in self._stage.layers and "spacing" not in entry.record.given
        if rescaled or (is_the_layers and _differ(said, entry.record.stated_calibration, axes)):
            entry.catalogue.save(entry.id, entry.record.changed(calibration=said))
        title = None if len(siblings(self._viewer, layer)) == 1 else layer.metadata[SCENE].title
        return Source(layer, axes, entry.open(), entry, title)

    def _leave(self, entry: ProjectImage | None) -> None:
        """A layer without a file that was only looked at does not stay in the study."""
        is_layer = any(one.entry == entry and not one.has_file for one in self._links.values())
        if entry is not None and is_layer and not entry.catalogue.pairs(entry.id):
            entry.catalogue.set_listed(entry.id, False)

    def _follow(self) -> None:
        for emitter, listener in self._followed:
            emitter.disconnect(listener)
        self._followed = []
        for layer in [] if self.layer is None else siblings(self._viewer, self.layer):
            self._followed.append((layer.events.data, self._replaced))
            self._followed += [(getattr(layer.events, name), self._moved) for name in _GEOMETRY]
        for emitter, listener in self._followed:
            emitter.connect(listener)

    def let_go(self) -> None:
        self.layer = None
        self._follow()

    def _replaced(self, _: Any) -> None:
        self._links.pop(self.layer.unique_id, None)
        QTimer.singleShot(0, self._context.guarded(self.rebuild))

    def _moved(self, event: Any) -> None:
        self._context.act(lambda: self.rebuild(rescaled=event.type in ("scale", "units")))

    def alike(self) -> list[tuple[Any, Link]]:
        """The other layers that could be channels of the image."""
        source = self._context.source
        if source is None or set(source.entry.axes) & set("CS"):
            return []
        others = [
            layer
            for layer in self.layers()
            if layer != source.layer
            and layer not in self._stage.layers
            and layer_data(layer).shape == source.entry.shape
        ]
        links = ((layer, self._link_quietly(layer)) for layer in others)
        return [
            (layer, known)
            for layer, known in links
            if known and known.entry != source.entry and known.entry.shape == source.entry.shape
        ]

    def _note_companions(self, source: Source) -> None:
        """Layers of the same shape are measured too, unless they are other files' whole pictures."""
        if source.layer in self._stage.layers:
            return
        known = {other.image: other for other in source.entry.record.companions}
        for layer, found in self.alike():
            other = known.get(found.entry.id)
            is_channel = not found.has_file or layer.blending == "additive"
            if other or (is_channel and (source.entry.id, found.entry.id) not in self._unmeasured):
                self.set_companion(
                    Companion(
                        image=found.entry.id, title=layer.name, used=bool(other and other.used)
                    )
                )

    def set_companion(self, companion: Companion, measured: bool = True) -> None:
        source = self._context.need_source()
        entry, record = source.entry, source.entry.record
        others = {
            other.image: other
            for other in record.companions
            if other.image == companion.image or other.title != companion.title
        }
        others[companion.image] = companion
        if not measured:
            self._unmeasured.add((entry.id, others.pop(companion.image).image))
        title = record.title if source.layer in self._stage.layers else source.layer.name
        entry.catalogue.save(
            entry.id, record.changed(title=title, companions=tuple(others.values()))
        )


def _differ(first: Calibration, second: Calibration, axes: str) -> bool:
    return first.unit != second.unit or any(first.along(a) != second.along(a) for a in axes)


def _extent(source: Source) -> tuple[Any, ...]:
    return source.image.shape, source.image.calibration.spacing
