"""The IoU and time of one-click outlines, over every click of every draw."""

from pathlib import Path

import numpy as np
import typer
from common import domains, print_table, timed

from napari_celltranspose import Model
from napari_celltranspose.core.regions import whole
from napari_celltranspose.segmentation.clicks import Lens, outline_candidates


def one_click(model, image, labels, point):
    seconds, found = timed(
        lambda: outline_candidates(Lens(model.predictor, model.info), image, image.locate(point))
    )
    truth, masks = labels == labels[point], [cell.within(whole(labels.shape)) for cell in found[:3]]
    ious = [(mask & truth).sum() / (mask | truth).sum() for mask in masks] or [0.0]
    return ious[0], max(ious), seconds


def main(root: Path, model: Path | None = None):
    base = Model.load(model)
    base.warm_up()
    rows = [
        [
            domain.name,
            *np.mean(
                [one_click(base, *click) for draw in range(3) for click in domain.clicks(draw)],
                axis=0,
            ),
        ]
        for domain in domains(root, 2)
    ]
    print_table(
        ["domain", "first outline", "best of three", "seconds"],
        [*rows, ["mean", *np.mean([row[1:] for row in rows], axis=0)]],
    )


if __name__ == "__main__":
    typer.run(main)
