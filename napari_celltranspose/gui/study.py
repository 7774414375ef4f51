"""Getting images and masks into the project, and results out of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Labels
from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QFileDialog

from ..core.errors import CellTransposeError
from ..core.progress import Monitor
from ..core.words import counted
from ..project import adding
from ..project.images import ProjectImage
from .canvas import Canvas
from .context import Context
from .current import Current
from .jobs import Lane
from .sources import layer_data
from .widgets import MenuButton

_EXPORTS = {
    "table": "Tables",
    "rois": "ImageJ ROIs",
    "geojson": "GeoJSON for QuPath",
    "overlay": "Overlay pictures",
}
_PROBLEMS_SHOWN = 3


class Study(QObject):
    """It holds two menus, which the panel places."""

    added = Signal()

    def __init__(self, context: Context, current: Current, canvas: Canvas) -> None:
        super().__init__()
        self._context = context
        self._current = current
        self._canvas = canvas
        self.exports = {"table", "overlay"}
        self.overwrite = False
        self.add = MenuButton("Add", "Add images, or take in existing masks.", self._fill_add)
        self.export = MenuButton(
            "Export", "Write the masks of every image as they are now.", self._fill_export
        )
        context.changed.connect(lambda: self.export.block(context.why_wait))

    def _fill_add(self, menu: MenuButton) -> None:
        guarded = self._context.guarded
        menu.add("A folder of images…", guarded(self._ask_folder))
        menu.add("Image files…", guarded(self._ask_files))
        menu.menu().addSeparator()
        menu.add("Masks from a folder of results…", guarded(self._ask_results))
        if self._context.source is not None:
            menu.add("Masks from a file…", guarded(self._ask_labels))
            for layer in self.labels_layers():
                menu.add(
                    f"Masks from the layer {layer.name}", guarded(partial(self.take_layer, layer))
                )

    def _fill_export(self, menu: MenuButton) -> None:
        guarded = self._context.guarded
        menu.add("Export to a folder…", guarded(self._ask_export))
        menu.menu().addSeparator()
        for kind, name in _EXPORTS.items():
            toggle = partial(self.exports.symmetric_difference_update, {kind})
            menu.add(name, guarded(toggle), checked=kind in self.exports)
        menu.menu().addSeparator()
        toggle = partial(setattr, self, "overwrite", not self.overwrite)
        menu.add("Replace other results", guarded(toggle), checked=self.overwrite)

    def labels_layers(self) -> list[Any]:
        """Those that are not the project's own."""
        ours = self._canvas.labels.layer, self._canvas.marks.layer
        layers = self._context.viewer.layers
        return [layer for layer in layers if isinstance(layer, Labels) and layer not in ours]

    def add_images(self, paths: Sequence[Path]) -> None:
        """What the user typed for the image on screen also goes for new images like it."""
        context, shown = self._context, self._context.image
        project, problems = context.project, list[CellTransposeError]()

        def work(monitor: Monitor) -> list[ProjectImage]:
            records = adding.file_records(
                paths, None, None, lambda _, error: problems.append(error), monitor, may_guess=True
            )
            images = project.catalogue.add(records)
            if shown is not None:
                adding.describe_alike(shown, images)
            return images

        def done(images: list[ProjectImage]) -> None:
            self._show_first(images)
            lines = [f"Added {counted(len(images), 'image')}."]
            if problems:
                lines += [
                    f"Left out {counted(len(problems), 'file')}.",
                    *map(str, problems[:_PROBLEMS_SHOWN]),
                ]
            context.said.emit(" ".join(lines), bool(problems))

        context.jobs.start(Lane.LONG, "Adding images", work, done)

    def take_results(self, folder: Path) -> None:
        context, objects = self._context, self._context.objects

        def done(images: list[ProjectImage]) -> None:
            self._show_first(images)
            context.say(f"Took in the masks of {counted(len(images), 'image')}.")

        def work(monitor: Monitor) -> list[ProjectImage]:
            return objects.load(folder, progress=monitor.report)

        context.jobs.start(Lane.LONG, "Taking in masks", work, done)

    def _show_first(self, images: list[ProjectImage]) -> None:
        if images and self._context.source is None:
            self._current.show(images[0])
        self.added.emit()

    def take_layer(self, layer: Any) -> None:
        source = self._context.need_source()
        self.take(source.as_labels(layer_data(layer)), partial(setattr, layer, "visible", False))

    def take(self, labels: Any, after: Callable[[], object] = lambda: None) -> None:
        context, masks = self._context, self._context.need_masks()

        def done(_: None) -> None:
            after()
            context.say(
                f"Took in {counted(masks.count, 'cell')}. Segmenting leaves them, until you unlock them."
            )

        def work(monitor: Monitor) -> None:
            masks.load(labels, progress=monitor.report)

        context.jobs.start(Lane.CLICK, "Taking in masks", work, done)

    def export_to(self, folder: Path) -> None:
        context, project = self._context, self._context.project
        objects = context.objects
        exports, overwrite = sorted(self.exports), self.overwrite

        def work(monitor: Monitor) -> str:
            written = project.export(folder, exports, overwrite=overwrite, progress=monitor.report)
            older = sum(objects.masks(image).is_outdated for image in project.images)
            text = f"Exported the masks of {counted(len(written), 'image')} to {folder}"
            note = f". Those of {older:,} are from an earlier model or settings; Segment all renews them."
            return text + note * bool(older)

        context.jobs.start(Lane.LONG, "Exporting", work, context.say)

    def _ask_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self.add, "The folder of images"):
            self.add_images([Path(name)])

    def _ask_files(self) -> None:
        if names := QFileDialog.getOpenFileNames(self.add, "The images")[0]:
            self.add_images([Path(name) for name in names])

    def _ask_results(self) -> None:
        if name := QFileDialog.getExistingDirectory(self.add, "The folder that holds the masks"):
            self.take_results(Path(name))

    def _ask_labels(self) -> None:
        if name := QFileDialog.getOpenFileName(self.add, "The masks of this image")[0]:
            self.take(Path(name))

    def _ask_export(self) -> None:
        if name := QFileDialog.getExistingDirectory(self.add, "The folder for the results"):
            self.export_to(Path(name))
