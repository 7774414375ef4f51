"""How a project feels in the real window: edits on small and huge images, and a large study.

A time runs from the mouse button's release, or the key, until the window has shown the result.
"""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import napari
import numpy as np
import tifffile
import typer
from common import Domain, print_table
from processes import mosaic
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtTest import QTest
from scipy import ndimage

from napari_celltranspose import Model, Project, segment_files

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from driver import CONTROL, LEFT, NO_BUTTON, SHIFT, Driver, loop

SIZE = 30
CELLS = 8
CLICK = 0.06  # seconds for which a brisk click holds the button down
LONGEST = 5  # seconds


class Frame(QObject):
    """When the window first showed a canvas that was painted while ``is_ready`` held."""

    def __init__(self, canvas, is_ready):
        super().__init__()
        self.is_ready, self.is_painted, self.time = is_ready, False, None
        canvas.installEventFilter(self)
        canvas.frameSwapped.connect(self.note_swap)

    def eventFilter(self, _, event):
        if event.type() == QEvent.Type.Paint and not self.is_painted:
            self.is_painted = bool(self.is_ready())
        return False

    def note_swap(self):
        if self.is_painted and self.time is None:
            self.time = time.perf_counter()


def until_drawn(ui, action, is_ready=lambda: True):
    ui.settle()
    return time_to_frame(ui, action, is_ready)


def time_to_frame(ui, action, is_ready):
    """Milliseconds, or NaN if the action changes nothing."""
    frame = Frame(ui.canvas, is_ready)
    start = time.perf_counter()
    action()
    ui.wait(lambda: frame.time or time.perf_counter() > start + LONGEST)
    return 1000 * (frame.time - start) if frame.time else np.nan


def shows_other_masks(ui):
    before = ui.panel.canvas.shown.sheet
    return lambda: ui.panel.canvas.shown.sheet is not before


def gesture(ui, points):
    spots = [ui.screen(point) for point in points]
    ui.mouse(QEvent.Type.MouseButtonPress, spots[0], LEFT, LEFT)
    for spot in spots[1:]:
        ui.mouse(QEvent.Type.MouseMove, spot, NO_BUTTON, LEFT)
        ui.pause(0.02)
    return until_drawn(ui, partial(release, ui, spots[-1]), shows_other_masks(ui))


def release(ui, spot):
    ui.mouse(QEvent.Type.MouseButtonRelease, spot, LEFT, NO_BUTTON)


def added(ui, point):
    """Add asks the network, so its times run until an outline, and the whole cell, are drawn."""
    spot, is_added = ui.screen(point), shows_other_masks(ui)
    ui.settle()
    ui.mouse(QEvent.Type.MouseButtonPress, spot, LEFT, LEFT)
    ui.pause(CLICK)
    outline = Frame(ui.canvas, lambda: ui.panel.canvas.shown.sketch or is_added())
    whole = Frame(ui.canvas, is_added)
    took = time_to_frame(ui, partial(release, ui, spot), is_added)
    if np.isnan(took):
        return took, took
    return took - 1000 * (whole.time - outline.time), took


def edit_times(ui):
    """Milliseconds for each kind of edit, on cells near the middle of the image."""
    *depth, height, width = ui.masks.labels.shape
    top, left = height // 2 - 150, width // 2 - 150
    plane = tuple(n // 2 for n in depth)
    if plane:
        ui.viewer.dims.set_point(0, ui.context.source.layer.data_to_world((*plane, 0, 0))[0])
    ui.viewer.scene.camera.center, ui.viewer.scene.camera.zoom = (height / 2, width / 2), 1.3
    ui.pause(0.3)
    labels = ui.masks.labels[(*plane, slice(top, top + 300), slice(left, left + 300))]
    largest = np.argsort(-np.bincount(labels.ravel())[1:])[:CELLS] + 1
    times = {}
    for centre in np.add(ndimage.center_of_mass(labels > 0, labels, largest), (top, left)):
        across, down = np.array([0, SIZE]), np.array([5, 0])
        for tool, points in (
            ("Split", [centre - across, centre, centre + across]),
            ("Merge", [centre - down, centre + down]),
            ("Redraw", loop(centre, 11)),
            ("Delete", [centre]),
        ):
            ui.use(tool)
            times.setdefault(tool, []).append(gesture(ui, points))
        ui.use("Add")
        times.setdefault("Add", []).append(added(ui, centre))
        undo = partial(QTest.keyClick, ui.canvas, Qt.Key.Key_Z, CONTROL)
        times.setdefault("Undo", []).append(until_drawn(ui, undo, shows_other_masks(ui)))
        ui.key("B", SHIFT)
        times.setdefault("Brush", []).append(gesture(ui, [centre, centre + down]))
    return times


def edits(plane, volume, folder):
    cases = {
        "512 x 512": (plane, (512, 512)),
        "16,000 x 16,000": (plane, (16_000, 16_000)),
        "64 x 512 x 512": (volume, (64, 512, 512)),
    }
    for number, (name, (domain, shape)) in enumerate(cases.items()):
        path = folder / f"{number}.tif"
        about = {"axes": "ZYX"[-len(shape) :]}
        with Project.open(folder / str(number)) as project:
            if not project.images:
                tifffile.imwrite(path, mosaic(domain, shape, SIZE), metadata=about)
                project.add(path, spacing=(2, 1, 1))
                project.objects().segment(cell_size=SIZE)
            while project.undo():
                pass
            project.objects().change(is_live=False)  # these edits would teach it nonsense
        ui = Driver(napari.Viewer())
        ui.pause(0.5)
        ui.context.act(lambda: ui.panel.project_bar.open(folder / str(number)))
        ui.pause(0.5)
        drawing = np.median([until_drawn(ui, ui.canvas.update) for _ in range(9)])
        times = edit_times(ui)
        adding = np.nanmedian(times.pop("Add"), axis=0)
        medians = [round(np.nanmedian(values)) for values in times.values()]
        yield (
            name,
            ui.masks.count,
            *medians,
            round(np.nanmax(list(times.values()))),
            round(drawing),
            *map(round, adding),
        )
        ui.context.close()
        ui.viewer.close()


def study(domain, folder, count):
    (images := folder / "images").mkdir(exist_ok=True)
    for index in range(count):
        pixels = np.roll(mosaic(domain, (512, 512), SIZE, index % 7), index, axis=1)
        tifffile.imwrite(images / f"{index:04d}.tif", pixels)

    def timed(name, action):
        start = time.perf_counter()
        action()
        return name, time.perf_counter() - start

    model = Model.load().with_settings(SIZE)
    model.warm_up()
    with Project.open(folder / "study") as project:
        yield timed("`add`", lambda: project.add(images))
        yield timed("`segment`", lambda: project.objects().segment(cell_size=SIZE))
        yield timed("`export` with tables", lambda: project.export(folder / "out", ["table"]))
    yield timed(
        "`segment_files` with tables",
        lambda: segment_files(model, images, folder / "batch", exports=["table"]),
    )
    yield timed("`Project.open`", lambda: Project.open(folder / "study").close())

    ui = Driver(napari.Viewer())
    ui.pause(0.5)
    ui.press(ui.panel.review_step.results)
    opening = ui.context.guarded(lambda: ui.panel.project_bar.open(folder / "study"))

    def has_masks():
        return ui.panel.canvas.shown is not None

    yield "open in the panel, to the first masks", until_drawn(ui, opening, has_masks) / 1000

    def sort():
        ui.panel.results.gallery.order.setCurrentIndex(1)
        ui.canvas.update()

    yield "sort, least sure first", until_drawn(ui, sort) / 1000
    go_on = partial(QTest.keyClick, ui.canvas, Qt.Key.Key_Period)
    steps = [until_drawn(ui, go_on, shows_other_masks(ui)) for _ in range(20)]
    yield "next image, median of 20", np.median(steps) / 1000
    yield "next image, slowest", max(steps) / 1000
    ui.context.close()
    ui.viewer.close()


def main(root: Path, images: int = 2000, keep: Path | None = None):
    """``keep`` is a folder in which the large images stay segmented from run to run."""
    plane, volume = Domain(root / "nih3t3"), Domain(root / "simulated_nuclei_3d")
    with tempfile.TemporaryDirectory() as name:
        os.environ["CELLTRANSPOSE_HOME"] = name
        tools = "split", "merge", "redraw", "delete", "undo", "brush"
        header = ["image", "cells", *tools, "slowest", "drawing alone", "add", "add, whole"]
        print_table(header, list(edits(plane, volume, keep or Path(name))))
        print_table(
            [f"{images} images of 512 px", "seconds"], list(study(plane, Path(name), images))
        )


if __name__ == "__main__":
    typer.run(main)
