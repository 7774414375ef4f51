"""The image that is being worked on: it follows the viewer's layers, or is chosen in the project."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qtpy.QtCore import QTimer

from ..core.calibration import Calibration
from ..core.errors import CellTransposeError
from ..io.folders import is_result
from ..project.images import ProjectImage
from .companions import Companions
from .context import NO_IMAGE, Context, in_panel_words
from .describe import describe
from .hookup import Hookup
from .layers import raise_ours, undisturbed
from .links import Links, first_layers, image_layers, siblings
from .scene_layers import SCENE, is_staged
from .sources import Source
from .stage import Stage

_GEOMETRY = "scale", "translate", "rotate", "shear", "affine", "units"


class Current:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._viewer = context.viewer
        self._stage = Stage(context.viewer)
        self._links = Links(context)
        self.companions = Companions(context, self._links)
        # napari hands plugins a new proxy of a layer each time, so layers are never compared by ``is``.
        self.layer: Any = None
        self.asked: ProjectImage | None = None
        """The image that was chosen last, even if it could not be shown."""
        self._active: Any = None
        self._last: ProjectImage | None = None
        self._hidden: list[Any] = []
        self._following = Hookup()
        context.acting.connect(self._check_pixels)

    def layers(self) -> list[Any]:
        return first_layers(self._viewer)

    def sync(self) -> None:
        """Opening or selecting an image makes it the one worked on."""
        active = self._viewer.layers.selection.active
        is_new = active != self._active
        self._active = active
        for layer in self.layers():
            path = layer.source.path  # each opened file joins the study
            if SCENE in layer.metadata or (path and not is_result(Path(path))):
                self._links.quietly(layer, listed=True)
        if is_new and active in image_layers(self._viewer) and not self._is_part(active):
            self.choose(siblings(self._viewer, active)[0])
        elif self.layer not in self.layers() and (self.layer is not None or self.asked is None):
            self.choose(next(reversed([one for one in self.layers() if one.visible]), None))
        else:
            self.companions.note()
        self._links.forget_closed()
        self._hidden = [layer for layer in self._hidden if layer in self._viewer.layers]

    def _is_part(self, layer: Any, only_used: bool = True) -> bool:
        """Whether a layer shows the present image, or one of its companions."""
        source = self._context.source
        if source is None:
            return False
        if layer in self._stage.layers or layer in siblings(self._viewer, source.layer):
            return True
        known, others = self._links.known(layer), source.entry.record.companions
        images = [other.image for other in others if other.used or not only_used]
        return known is not None and known.entry.id in images

    def choose(self, layer: Any) -> None:
        """Work on the image of one of the viewer's layers."""
        self._context.acting.emit()
        if layer is not None and layer not in self._stage.layers:
            with undisturbed(self._viewer):
                self._stage.clear()
        self.layer = layer
        self.asked = None
        self._rebuild()
        if self._context.source is not None:
            layers = image_layers(self._viewer)
            above = layers[layers.index(self.layer) :]
            self._uncover([one for one in above if one.blending != "additive"])
        self._context.announce()

    def show(self, entry: ProjectImage) -> None:
        """Work on one of the project's images, in the user's own layer if they have it open."""
        context = self._context
        context.acting.emit()
        before = context.source
        own = [layer for layer in self.layers() if self._links.shows(layer, entry)]
        try:
            if own := [layer for layer in own if layer not in self._stage.layers]:
                self._stage.clear()
                self.layer = own[0]
                self._rebuild()
            else:
                self._show_on_stage(entry)
        except CellTransposeError as error:
            self._clear()
            context.why_no_source = in_panel_words(str(error))
        self.asked = entry
        self._uncover(image_layers(self._viewer))
        self._active = self._viewer.layers.selection.active
        context.announce()
        after = context.source
        if after and (before is None or _extent(before) != _extent(after)):
            self._viewer.reset_view()

    def redraw(self) -> None:
        """The image's axes or spacing were changed."""
        if self.layer in self._stage.layers:
            self.show(self._context.need_source().entry)
        else:
            self._rebuild()

    def put_away(self) -> None:
        """Show no image at all, until the user chooses one."""
        self.asked = self._context.image or self.asked
        self._clear()
        self._uncover(image_layers(self._viewer))

    def start_over(self) -> None:
        """Another project is open. Show the image that it was left at."""
        self._last = self.asked = None
        self._clear()
        self._context.announce()
        self._links.clear()
        if last := self._context.project.last_shown:
            for layer in self.layers():
                self._links.quietly(layer)
            self.show(last)
        else:
            self.choose(next(reversed(self.layers()), None))

    def let_go(self) -> None:
        self.layer = None
        self._following.release()

    def _clear(self) -> None:
        self.let_go()
        self._stage.clear()
        self._rebuild()

    def _show_on_stage(self, entry: ProjectImage) -> None:
        self.let_go()
        self.layer = self._stage.show(entry, self._make_way)
        self._rebuild()

    def _make_way(self) -> None:
        """Take the last image's masks away, as napari warns of layers with different units."""
        self._context.source = None
        self._context.announce()

    def _uncover(self, layers: list[Any]) -> None:
        """Hide those of some layers that are other images: masks must never lie over one."""
        for layer in image_layers(self._viewer):
            if self._is_part(layer, only_used=False):
                if layer in self._hidden:
                    self._hidden.remove(layer)
                    layer.visible = True
            elif layer in layers and layer.visible:
                layer.visible = False
                self._hidden.append(layer)

    def _rebuild(self, rescaled: bool = False) -> None:
        context = self._context
        context.source = None
        context.why_no_source = NO_IMAGE
        self._following.release()
        if self.layer is not None:
            self._follow()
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
            self.companions.note()
            raise_ours(self._viewer)

    def _source(self, layer: Any, rescaled: bool) -> Source:
        known = self._links.of(layer)
        entry, is_the_users = known.entry, not is_staged(layer)
        if is_the_users:
            entry.catalogue.set_listed(entry.id, True)
        axes = known.layer_axes(layer)
        if axes is None:
            self._show_on_stage(entry)
            self._uncover(image_layers(self._viewer))
            return self._context.need_source()
        record, said = entry.record, describe(layer, axes + "S" * layer.rgb).calibration
        has_own_scale = is_the_users and _differ(said, record.stated_calibration, axes)
        if rescaled or (has_own_scale and "spacing" not in record.given):
            entry.catalogue.save(entry.id, record.changed(calibration=said))
        title = None if len(siblings(self._viewer, layer)) == 1 else layer.metadata[SCENE].title
        return Source(layer, axes, entry.open(), entry, title)

    def _leave(self, entry: ProjectImage | None) -> None:
        """A layer without a file, or a label file, that was only looked at leaves the study."""
        if entry is None or entry.catalogue.pairs(entry.id):
            return
        if self._links.is_copy(entry) or is_result(entry.path or Path()):
            entry.catalogue.set_listed(entry.id, False)

    def _follow(self) -> None:
        for layer in siblings(self._viewer, self.layer):
            self._following.listen([layer.events.data], self._replaced)
            self._following.listen([getattr(layer.events, name) for name in _GEOMETRY], self._moved)

    def _replaced(self, _: Any) -> None:
        QTimer.singleShot(0, self._context.guarded(lambda: None))  # which checks the pixels

    def _moved(self, event: Any) -> None:
        self._context.act(lambda: self._rebuild(rescaled=event.type in ("scale", "units")))

    def _check_pixels(self) -> None:
        """Other plugins may replace a layer's pixels, or change them without a word."""
        if self.layer not in image_layers(self._viewer):
            return
        if self._links.known(self.layer) is None:
            self._rebuild()
        self.companions.note()


def _differ(first: Calibration, second: Calibration, axes: str) -> bool:
    return first.unit != second.unit or any(first.along(a) != second.along(a) for a in axes)


def _extent(source: Source) -> tuple[Any, ...]:
    return source.image.shape, source.image.calibration.spacing
