"""How the panel feels: the time of each action, and the GUI thread's longest stall during it."""

import os
import sys
import tempfile
import time
from pathlib import Path

import napari
import numpy as np
import typer
from common import Domain, print_table
from processes import mosaic
from qtpy.QtCore import QTimer

from napari_celltranspose.gui.jobs import Lane

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from driver import Driver


def measure(ui, action):
    """Seconds in all, and the GUI thread's longest stall, which includes showing the result."""
    ticks = [time.perf_counter()]
    timer = QTimer(interval=5, timeout=lambda: ticks.append(time.perf_counter()))
    timer.start()
    action()
    ui.wait(lambda: not ui.context.jobs.busy)
    seconds = time.perf_counter() - ticks[0]
    ui.pause(0.1)
    timer.stop()
    return seconds, round(1000 * np.diff(ticks).max())


def actions(domain):
    ui = Driver(napari.Viewer())
    panel = ui.panel
    ui.pause(1)
    ui.settle()
    clicks = domain.clicks(0)[:2]
    for name, (image, _, point) in zip(("first pick", "second pick"), clicks, strict=True):
        ui.show(image.data)
        yield name, *measure(ui, lambda: ui.drag([point], settle=False))
        ui.key("K")
    yield "Adapt, and segment again", *measure(ui, panel.adapt_step.adapt.click)
    panel.adapt_step.adapt.click()
    ui.pause(1)
    yield "Cancel", *measure(ui, panel.status.cancel.click)
    ui.context.jobs.cancel(Lane.EXTRA)
    panel.adapt_step.choose(ui.context.objects.record.model)  # no score is to be made meanwhile
    for side in (1024, 4096):
        ui.show(mosaic(domain, (side, side), ui.context.objects.model.cell_size))
        yield f"Segment, {side} px", *measure(ui, panel.segment_step.segment.click)
        threshold = panel.segment_step.form.editors["flow_threshold"]
        yield "another threshold", *measure(ui, lambda: threshold.native.stepUp())
    ui.viewer.close()


def main(root: Path, domain: str = "nih3t3"):
    home = tempfile.TemporaryDirectory()
    os.environ["CELLTRANSPOSE_HOME"] = home.name
    print_table(
        ["action", "seconds", "longest stall, ms"],
        actions(Domain(root / domain)),
    )


if __name__ == "__main__":
    typer.run(main)
