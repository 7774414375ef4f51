"""What helps a user after one patch: the queue of likely mistakes, and one-click outlines."""

import tempfile
from pathlib import Path

import numpy as np
import typer
from common import domains, mean_rows, print_table, timed
from simulated import Annotator, mistakes

from napari_celltranspose import InputError, Project

PLACES = 20


def is_mistake(truth, labels, region, mask):
    """Whether some pixels are mostly a false mask, or a true cell that has no matching mask."""
    missed, false = mistakes(truth, labels)
    is_wrong = np.isin(truth[region], missed) | np.isin(labels[region], false)
    return is_wrong[mask].mean() > 0.5


def queue(user):
    """The real mistakes among the queue's first places, and expected among as many random cells."""
    seconds, doubts = timed(user.cells.doubts)
    pairs = {masks: (truth, masks.labels[:].astype(np.int32)) for masks, truth in user.images}
    hits = [
        is_mistake(*pairs[doubt.masks], doubt.shape.region[1:], doubt.shape.mask[0])
        for doubt in doubts[:PLACES]
    ]
    shares = []
    for truth, labels in pairs.values():
        missed, false = mistakes(truth, labels)
        is_wrong = np.isin(truth, missed) | np.isin(labels, false)
        ids = labels[labels > 0]
        areas = np.bincount(ids)
        shares += list(np.bincount(ids, is_wrong[labels > 0])[areas > 0] / areas[areas > 0])
    return int(sum(hits)), PLACES * float(np.mean(np.greater(shares, 0.5))), seconds


def clicks(project, user, domain, draw):
    """The mean IoU of Add, on the draw's other clicks, in images that have no masks."""
    ious = []
    for number, (image, truth, point) in enumerate(domain.clicks(draw)[1:]):
        masks = user.cells.masks(project.add(image, name=f"click {number}")[0])
        try:
            added = masks.add(point) == masks.labels[:]
        except InputError:
            added = np.zeros(truth.shape, bool)
        true = truth == truth[point]
        ious.append((added & true).sum() / (added | true).sum())
    return float(np.mean(ious))


def simulate(domain, draw):
    with tempfile.TemporaryDirectory() as folder, Project.open(folder) as project:
        user = Annotator(project, domain, draw)
        user.confirm_patch()
        user.cells.learn()
        user.cells.segment()
        return [*queue(user), clicks(project, user, domain, draw)]


def main(root: Path, draws: int = 3, cache: Path | None = None):
    rows = mean_rows(domains(root, 2), draws, cache, simulate)
    header = ["mistakes in the queue", "in random cells", "seconds to search", "first click's IoU"]
    print_table(["domain", *header], rows)


if __name__ == "__main__":
    typer.run(main)
