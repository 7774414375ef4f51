"""Make the tutorial's screenshots and animation by driving the real plugin on its sample.

Run it with a 1366 x 768 display, for example under xvfb-run. The sample's true labels, which its
authors publish with it, stand in for a user's eye.
"""

import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path[:0] = str(ROOT / "tests"), str(ROOT / "benchmarks")

import napari
import numpy as np
import tifffile
import typer
from driver import Driver
from PIL import Image as Picture
from PIL import ImageDraw
from simulated import mistakes
from skimage.measure import find_contours

PICKED = 390, 150
ANSWERS = 4
SLIVER = 60  # pixels


class Film:
    def __init__(self, ui):
        self.ui = ui
        self.frames = []

    def shoot(self, name=None, pointer=None):
        ui = self.ui
        picture = Picture.fromarray(ui.screenshot())
        if name:
            picture.save(ROOT / f"docs/images/{name}.jpg", quality=85)
        if pointer is not None:
            spot = ui.canvas.mapTo(ui.window, ui.screen(pointer))
            ImageDraw.Draw(picture).circle((spot.x(), spot.y()), 10, outline="yellow", width=4)
        small = picture.resize((910, 512), Picture.Resampling.LANCZOS)
        self.frames.append(small.quantize(96, Picture.Quantize.MAXCOVERAGE))

    def save(self):
        first, *rest = self.frames
        durations = [1200] * len(rest) + [3000]
        path = ROOT / "docs/images/tutorial.gif"
        first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)


def correct_the_patch(ui, truth, film):
    box = ui.context.shot.region[1:]
    missed, false = mistakes(truth, ui.masks.labels[:].astype(np.int32))
    for label in false:
        pixels = np.argwhere(ui.masks.labels[box] == label) + [span.start for span in box]
        if len(pixels) > SLIVER:
            ui.use("Delete")
            film.shoot(pointer=pixels[len(pixels) // 2])
            ui.click(pixels[len(pixels) // 2])
    for label in missed:
        if np.count_nonzero(truth[box] == label) > SLIVER:
            ui.use("Redraw")
            line = max(find_contours(np.pad(truth == label, 1), 0.5), key=len)[::5] - 1
            ui.drag(line)
    film.shoot()


def answer(ui, truth):
    doubt = ui.context.doubt
    under = truth[doubt.shape.region[1:]][doubt.shape.mask[0]]
    cells = np.count_nonzero(np.bincount(under)[1:] > 0.25 * len(under))
    is_yes = {"merged": cells > 1, "split": cells == 1}.get(doubt.kind, cells > 0)
    ui.key("J" if is_yes else "N")


def main(true_labels: Path):
    truth = tifffile.imread(true_labels).astype(np.int32)
    ui = Driver(napari.Viewer())
    film = Film(ui)
    ui.viewer.open_sample("napari-celltranspose", "cells")
    ui.pause(0.5)
    ui.settle()
    cells = np.argwhere(truth)
    nearest = truth[tuple(cells[np.square(cells - PICKED).sum(axis=1).argmin()])]
    point = np.argwhere(truth == nearest).mean(axis=0)
    film.shoot(pointer=point)
    ui.click(point)
    film.shoot("pick")
    correct_the_patch(ui, truth, film)
    ui.key("K")
    ui.rest()
    film.shoot("learn")
    ui.key("U")
    for index in range(ANSWERS):
        film.shoot("ask" if index == 0 else None)
        answer(ui, truth)
    ui.key("H")
    ui.rest()
    ui.table()
    ui.viewer.reset_view()
    film.shoot("segment")
    film.save()
    ui.context.close()
    ui.viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["CELLTRANSPOSE_HOME"] = home
        typer.run(main)
