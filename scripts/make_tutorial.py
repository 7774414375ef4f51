"""Make the tutorial's screenshots and animation by driving the real plugin on its sample.

Run it with a 1366 x 768 display, for example under xvfb-run.
"""

import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

import napari
import numpy as np
from driver import Driver
from phantoms import centres
from PIL import Image as Picture
from PIL import ImageDraw
from skimage.measure import find_contours

from napari_celltranspose.core.labels import cell_sizes
from napari_celltranspose.core.metrics import Overlaps
from napari_celltranspose.training.synthetic.sample import sample_cells


def main():
    truth, frames, out = sample_cells()[1], [], ROOT / "docs/images"
    out.mkdir(exist_ok=True)
    ui = Driver(napari.Viewer())
    ui.viewer.open_sample("napari-celltranspose", "cells")
    ui.pause(0.5)
    ui.settle()

    def shoot(name=None, pointer=None):
        picture = Picture.fromarray(ui.screenshot())
        if name:
            picture.save(out / f"{name}.jpg", quality=85)
        if pointer is not None:
            spot = ui.canvas.mapTo(ui.window, ui.screen(pointer))
            ImageDraw.Draw(picture).circle((spot.x(), spot.y()), 9, outline="red", width=4)
        frames.append(
            picture.resize((910, 512), Picture.Resampling.LANCZOS).quantize(
                96, Picture.Quantize.MAXCOVERAGE
            )
        )

    def correct(show):
        """Redraw and delete, with the sample's true labels in place of a user's eye."""
        box = ui.context.shot.region[1:]
        corner, true = [span.start for span in box], truth[box]
        pairs = Overlaps.of(true, ui.masks.labels[box])
        for label in np.setdiff1d(
            np.flatnonzero(pairs.first_area > 80), pairs.first[pairs.iou > 0.7]
        ):
            ui.use("Redraw")
            line = max(find_contours(np.pad(true == label, 1), 0.5), key=len)[::5] - 1 + corner
            ui.drag(line)
            if show:
                shoot(pointer=line[-1])
        pairs = Overlaps.of(true, ui.masks.labels[box])
        for label in np.setdiff1d(
            np.flatnonzero(pairs.second_area > 30), pairs.second[pairs.iou > 0.3]
        ):
            ui.use("Delete")
            where = np.argwhere(ui.masks.labels[box] == label)
            ui.click(where[len(where) // 2] + corner)

    sizes = cell_sizes(truth)
    typical = [
        point
        for point in centres(truth)
        if abs(sizes[truth[point] - 1] / np.median(sizes) - 1) < 0.1
    ]
    for index, point in enumerate(typical[:: len(typical) // 3][:3]):
        ui.viewer.reset_view()
        shoot(pointer=point)
        ui.click(point)
        ui.click_row(ui.panel.pick_step.shots, index)
        shoot("pick" if index == 0 else None)
        correct(index == 0)
        ui.key("K")
        shoot()
    ui.viewer.reset_view()
    ui.press(ui.panel.adapt_step.adapt, settle=False)
    for share in (0.4, 0.8):
        ui.wait(
            lambda share=share: (
                len(ui.panel.adapt_step.plot.losses) > share * ui.panel.adapt_step.plot.steps
            )
        )
        shoot("adapt")
    ui.wait(lambda: "AP50" in ui.panel.adapt_step.outcome.text())
    ui.table()
    ui.viewer.reset_view()
    shoot("segment")
    frames[0].save(
        out / "tutorial.gif",
        save_all=True,
        append_images=frames[1:],
        duration=[900] * (len(frames) - 1) + [3000],
        loop=0,
    )
    ui.viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["CELLTRANSPOSE_HOME"] = home
        main()
