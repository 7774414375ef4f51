"""What a reviewer relies on: whether confidence finds wrong masks, and one click's cell in a volume."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import typer
from common import domains, print_table
from scipy import stats

from napari_celltranspose import InputError, Model, Project, scores
from napari_celltranspose.core.metrics import Overlaps

CLICKS = 15


def adapted(project, domain):
    cells = project.objects()
    cells.model = Model.load().adapt(domain.shots(0, 3), recipe="quick")
    images = [project.add(image, name=str(n))[0] for n, (image, _) in enumerate(domain.tests)]
    return cells, zip(images, (truth.astype(np.int32) for _, truth in domain.tests), strict=True)


def confidence(project, domain):
    """How often a right mask is surer than a wrong one, and the rank correlation over images."""
    cells, pairs = adapted(project, domain)
    cells.segment()
    right, wrong, images = [], [], []
    for image, truth in pairs:
        masks = cells.masks(image)
        table, labels = masks.table(), masks.labels[:].astype(np.int32)
        overlaps = Overlaps.of(truth, labels)
        is_right = np.isin(table["label"], overlaps.second[overlaps.iou > 0.5])
        right += list(table["confidence"][is_right])
        wrong += list(table["confidence"][~is_right])
        images.append((masks.confidence, scores(truth, labels)["AP50"]))
    return np.greater.outer(right, wrong).mean(), stats.spearmanr(images).statistic


def clicks(project, domain):
    """The IoU with a true cell of what a click in its middle adds, and of what segmenting finds there."""
    cells, pairs = adapted(project, domain)
    image, truth = next(pairs)
    masks, segmented, ious = cells.masks(image), cells.model.segment(image.open()).labels, []
    for label in np.random.default_rng(0).permutation(np.unique(truth)[1:])[:CLICKS]:
        true = truth == label
        voxels = np.argwhere(true)
        point = tuple(voxels[np.square(voxels - voxels.mean(axis=0)).sum(axis=1).argmin()])
        with suppress(InputError):
            masks.add(point)
        found = masks.labels > 0, (segmented == segmented[point]) & (segmented > 0)
        ious.append([(cell & true).sum() / (cell | true).sum() for cell in found])
        project.undo()
    return np.mean(ious, axis=0)


def rows(measure, sets):
    values = []
    for domain in sets:
        with tempfile.TemporaryDirectory() as folder, Project.open(folder) as project:
            values.append(measure(project, domain))
        yield domain.name, *values[-1]
    yield "mean", *np.nanmean(values, axis=0)


def main(root: Path):
    print_table(["domain", "cells", "images"], rows(confidence, domains(root, 2)))
    print_table(["domain", "one click", "segmenting"], rows(clicks, domains(root, 3)))


if __name__ == "__main__":
    typer.run(main)
