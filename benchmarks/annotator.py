"""AP50 against gestures for a simulated annotator, with random and with suggested shots.

The annotator knows the pool's masks. It accepts any outline with IoU above 0.7 and otherwise
uses the panel's own edits, one gesture each. A redrawn cell is its true mask.
"""

import tempfile
from pathlib import Path

import numpy as np
import typer
from common import domains, print_table, remembered
from matplotlib.figure import Figure

from napari_celltranspose import Project
from napari_celltranspose.core.metrics import Overlaps
from napari_celltranspose.core.progress import SILENT
from napari_celltranspose.project import picking, points
from napari_celltranspose.project.proposals import Click

GOOD = 0.7


def pick(masks, labels, point):
    """Click a cell; draw a loop around it if the outline is wrong."""
    at, true = masks.geometry.locate(point), labels == labels[point]
    found = Click.on(masks, at, "YX").outlines()
    outline = found[0].within(tuple(slice(0, n) for n in true.shape)) if found else ~true
    is_good = (outline & true).sum() / (outline | true).sum() > GOOD
    shape = points.shape_of(masks.geometry, outline if is_good else true, None)
    return picking.pick(masks, at, "YX", shape), 1 if is_good else 2


def suggest(masks, point):
    click = Click.on(masks, masks.geometry.locate(point), "YX")
    square = click.least_sure([shot.region for shot in masks.shots()], SILENT)
    return picking.add_shot(masks, square), 1


def correct(masks, shot, truth):
    """Redraw missed or wrong cells, delete the false ones, confirm. Slivers are let be."""
    box, sliver, gestures = shot.region[1:], (shot.cell_size / 4) ** 2, 1
    pairs = Overlaps.of(truth[box], masks.labels[box])
    for label in np.setdiff1d(
        np.flatnonzero(pairs.first_area > sliver), pairs.first[pairs.iou > GOOD]
    ):
        masks.draw(truth == label)
        gestures += 1
    found = masks.labels[box]
    pairs = Overlaps.of(truth[box], found)
    for label in np.setdiff1d(
        np.flatnonzero(pairs.second_area > sliver), pairs.second[pairs.iou > 0.3]
    ):
        masks.delete(np.argwhere(found == label)[0] + [span.start for span in box])
        gestures += 1
    picking.confirm_shot(masks, shot)
    return gestures


def simulate(domain, draw, suggested, rounds, recipe):
    """(gestures so far, AP50) after each shot. The first shot is a click either way."""
    gestures, curve = 0, []
    with tempfile.TemporaryDirectory() as folder, Project.open(folder) as project:
        cells = project.objects()
        for image, labels, point in domain.clicks(draw)[:rounds]:
            masks = cells.masks(project.add(image)[0])
            shot, cost = (
                suggest(masks, point) if suggested and curve else pick(masks, labels, point)
            )
            picking.propose(masks, shot, None, SILENT)
            gestures += cost + correct(masks, shot, labels)
            curve.append((gestures, domain.score(cells.adapt(recipe=recipe))["AP50"]))
    return curve


def main(
    root: Path,
    draws: int = 1,
    rounds: int = 4,
    recipe: str = "quick",
    cache: Path | None = None,
    plot: Path | None = None,
):
    figure = Figure((5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for name in ("random", "suggested"):
        curve = np.mean(
            [
                remembered(
                    cache,
                    (domain.name, name, draw),
                    lambda: simulate(domain, draw, name == "suggested", rounds, recipe),
                )
                for domain in domains(root, 2)
                for draw in range(draws)
            ],
            axis=0,
        )
        print_table(
            [f"{name} shots", "gestures", "AP50"],
            [[i, f"{g:.0f}", ap] for i, (g, ap) in enumerate(curve, start=1)],
        )
        axes.plot(*curve.T, "o-", label=f"{name} shots")
    axes.set(xlabel="gestures", ylabel="mean AP50", xlim=(0, None))
    axes.legend()
    if plot:
        figure.savefig(plot, dpi=110)


if __name__ == "__main__":
    typer.run(main)
