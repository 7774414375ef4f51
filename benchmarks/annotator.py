"""AP50 against gestures for a simulated annotator, with random and with suggested shots.

The annotator knows the pool's masks. It accepts any outline with IoU above 0.7 and otherwise
uses the panel's own edits, one gesture each. A redrawn cell is its true mask.
"""

from pathlib import Path

import numpy as np
import typer
from common import domains, print_table, remembered
from matplotlib.figure import Figure
from scipy import ndimage

from napari_celltranspose import Model
from napari_celltranspose.core.metrics import Overlaps
from napari_celltranspose.segmentation.clicks import Candidate
from napari_celltranspose.session import proposals

GOOD = 0.7


def pick(model, image, labels, point):
    """Click a cell; draw a loop around it if the outline is wrong."""
    place = proposals.Place(image, "", image.locate(point))
    (box,) = ndimage.find_objects((labels == labels[point]).astype(int))
    truth, found = Candidate(box, labels[box] == labels[point]), proposals.outlines_at(model, place)
    good = bool(found) and truth.iou(found[0]) > GOOD
    return proposals.draft_around(model, place, found[0] if good else truth), 1 if good else 2


def correct(draft, truth):
    """Redraw missed or wrong cells, delete the false ones, confirm. Slivers are let be."""
    truth, sliver = truth[draft.box], (draft.shot.cell_size / 4) ** 2
    pairs, gestures = Overlaps.of(truth, draft.labels), 1
    for label in np.setdiff1d(
        np.flatnonzero(pairs.first_area > sliver), pairs.first[pairs.iou > GOOD]
    ):
        draft, gestures = draft.redrawn(truth == label, draft.labels.max() + 1), gestures + 1
    pairs = Overlaps.of(truth, draft.labels)
    for label in np.setdiff1d(
        np.flatnonzero(pairs.second_area > sliver), pairs.second[pairs.iou > 0.3]
    ):
        draft, gestures = draft.deleted(tuple(np.argwhere(draft.labels == label)[0])), gestures + 1
    return draft.confirmed(), gestures


def simulate(base, domain, draw, suggested, rounds, recipe):
    """(gestures so far, AP50) after each shot. The first shot is a click either way."""
    model, drafts, gestures, curve = base, [], 0, []
    for image, labels, point in domain.clicks(draw)[:rounds]:
        if suggested and drafts:
            draft, cost = (
                proposals.suggest(model, proposals.Place(image, "", image.locate(point)), drafts),
                1,
            )
        else:
            draft, cost = pick(model, image, labels, point)
        draft, more = correct(draft, labels)
        drafts.append(draft)
        gestures += cost + more
        model = base.adapt([draft.to_shot() for draft in drafts], recipe=recipe)
        curve.append((gestures, domain.score(model)["AP50"]))
    return curve


def main(
    root: Path,
    draws: int = 1,
    rounds: int = 4,
    recipe: str = "quick",
    cache: Path | None = None,
    plot: Path | None = None,
):
    base, figure = Model.load(), Figure((5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for name in ("random", "suggested"):
        curve = np.mean(
            [
                remembered(
                    cache,
                    (domain.name, name, draw),
                    lambda: simulate(base, domain, draw, name == "suggested", rounds, recipe),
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
