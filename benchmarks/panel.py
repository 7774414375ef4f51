"""How the panel feels: the time of each action, and the GUI thread's longest stall during it."""

import sys
import time
from pathlib import Path

import napari
import numpy as np
import typer
from common import Domain, print_table
from processes import mosaic
from qtpy.QtCore import QTimer

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from driver import Driver


def measure(ui, action):
    """Seconds in all; the longest stall while the worker ran; and that while its result was shown."""
    ticks, jobs = [], ui.context.jobs

    def tick():
        ticks.append((time.perf_counter(), jobs.working))

    timer = QTimer(interval=5, timeout=tick)
    start = time.perf_counter()
    action()
    tick()
    timer.start()
    ui.wait(lambda: not jobs.busy)
    seconds = time.perf_counter() - start
    ui.pause(0.1)
    timer.stop()
    times, working = np.array(ticks).T
    gaps, during = np.diff(times) * 1000, working[1:] > 0
    return seconds, round(gaps[during].max(initial=0)), round(gaps[~during].max(initial=0))


def actions(domain):
    ui = Driver(napari.Viewer())
    panel = ui.panel
    ui.pause(1)
    ui.settle()
    image, _, point = domain.clicks(0)[0]
    ui.viewer.add_image(image.data)
    ui.settle()
    for name in ("first click", "second click"):
        yield name, *measure(ui, lambda: ui.drag([point], settle=False))
        ui.key("K")
    yield "Adapt", *measure(ui, panel.adapt_step.adapt.click)
    ui.context.jobs.cancel("idle")
    panel.adapt_step.adapt.click()
    ui.pause(1)
    yield "Cancel", *measure(ui, panel.cancel.click)
    for side in (1024, 4096):
        panel.image_step.choose(
            ui.viewer.add_image(mosaic(domain, (side, side), ui.context.entry.loaded.cell_size))
        )
        ui.settle()
        for name in ("Segment", "again"):
            yield f"{name}, {side} px", *measure(ui, panel.segment_step.segment.click)
    ui.viewer.close()


def main(root: Path, domain: str = "nih3t3"):
    print_table(
        ["action", "seconds", "longest stall in the job, ms", "showing the result, ms"],
        actions(Domain(root / domain)),
    )


if __name__ == "__main__":
    typer.run(main)
