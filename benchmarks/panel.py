"""How the panel feels: the time of each action, and the GUI thread's longest stall during it.

``release`` is a folder that holds an earlier release's package, whose adapting is timed too.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import napari
import numpy as np
import typer
from common import Domain, print_table
from qtpy.QtCore import QTimer
from scipy import ndimage

from napari_celltranspose.gui.jobs import Lane

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from driver import Driver

CORRECTIONS = 5
VIEW = 512
RELEASE_TIMER = """
import json, sys, time, tifffile
from pathlib import Path
from napari_celltranspose import Model, Shot, read_image

folder, base = Path(sys.argv[1]), Model.load()
clicks = json.loads((folder / "clicks.json").read_text())[0][:3]
images = [str(folder / "pool" / click["image"]) for click in clicks]
shots = [
    Shot.from_labels(read_image(image), tifffile.imread(image.replace(".tif", "_masks.tif")), click["point"])
    for image, click in zip(images, clicks)
]
base.adapt(shots, steps=3)
start = time.perf_counter()
base.adapt(shots)
print(time.perf_counter() - start)
"""


def measure(ui, action, is_shown=None):
    """Seconds until the result is shown, and the GUI thread's longest stall until all is quiet."""
    ticks = [time.perf_counter()]
    timer = QTimer(interval=5, timeout=lambda: ticks.append(time.perf_counter()))
    timer.start()
    action()
    ui.wait(is_shown or (lambda: not ui.context.jobs.busy))
    ui.canvas.repaint()
    seconds = time.perf_counter() - ticks[0]
    ui.rest()
    timer.stop()
    return seconds, round(1000 * np.diff(ticks).max())


def until_learned(ui, action):
    """The result is the new model's masks in the view."""
    found = ui.masks.sheet.found
    return measure(ui, action, lambda: ui.panel.canvas.shown.sheet.found is not found)


def cells_in_view(ui, count):
    corner = np.subtract(ui.viewer.scene.camera.center[1:], VIEW / 2).astype(int).clip(0)
    labels = ui.masks.labels[tuple(slice(start, start + VIEW) for start in corner)]
    ids = np.setdiff1d(labels, [0, *ui.masks.sheet.frame(0).cells])
    ids = np.random.default_rng(0).permutation(ids)[:count]
    return np.add(ndimage.center_of_mass(labels > 0, labels, ids), corner)


def corrections(ui, count):
    """The median time, and the longest stall of all."""
    ui.use("Delete")
    runs = [
        until_learned(ui, lambda: ui.drag(cells_in_view(ui, 1), settle=False)) for _ in range(count)
    ]
    return float(np.median(runs, axis=0)[0]), int(np.max(runs, axis=0)[1])


def add_during_a_burst(ui):
    (point,) = cells_in_view(ui, 1)
    ui.use("Delete")
    ui.click(point)
    ui.use("Add")
    ui.wait(lambda: (job := ui.context.jobs.running(Lane.LIVE)) and job.fraction > 0.2)
    return measure(ui, lambda: ui.drag([point], settle=False))


def actions(domain):
    ui = Driver(napari.Viewer())
    panel = ui.panel
    ui.pause(1)
    ui.settle()
    image, _, point = domain.clicks(0)[0]
    ui.show(image.data, rgb=image.axes.endswith("S"))
    yield "first pick", *measure(ui, lambda: ui.drag([point], settle=False))
    yield "confirm the patch, to new masks", *until_learned(ui, lambda: ui.key("K"))
    yield "a correction, to new masks", *corrections(ui, CORRECTIONS)
    yield "Add during a burst", *add_during_a_burst(ui)
    yield "Adapt, and segment again", *measure(ui, panel.learn_step.adapt.click)
    for side in (2048, 6144):
        margins = [(0, side - n) for n in image.shape[1:]] + [(0, 0)] * (image.data.ndim - 2)
        ui.viewer.add_image(np.pad(image.data, margins, "symmetric"))
        ui.viewer.scene.camera.center = side / 2, side / 2
        ui.viewer.scene.camera.zoom = max(ui.viewer.canvas.size) / VIEW
        ui.pause(0.3)
        ui.rest()
        yield f"a correction in {side} px, to new masks in the view", *corrections(ui, 2)
    ui.viewer.layers.clear()
    ui.context.act(lambda: panel.project_bar.open(None))
    ui.show(image.data, rgb=image.axes.endswith("S"))
    ui.segment()
    yield "a correction with no patch", *corrections(ui, CORRECTIONS)
    ui.context.close()
    ui.viewer.close()


def release_seconds(release, domain):
    command = [sys.executable, "-W", "ignore", "-c", RELEASE_TIMER, domain.folder.resolve()]
    return float(subprocess.check_output(command, cwd=release))


def main(root: Path, release: Path, domain: str = "tnbc"):
    home = tempfile.TemporaryDirectory()
    os.environ["CELLTRANSPOSE_HOME"] = home.name
    adapting = release_seconds(release, Domain(root / domain))
    print(f"The release adapts to three shots in {adapting:.1f} s.")
    print_table(
        ["action", "seconds", "of the release's adapting", "longest stall, ms"],
        ((name, s, s / adapting, stall) for name, s, stall in actions(Domain(root / domain))),
    )


if __name__ == "__main__":
    typer.run(main)
