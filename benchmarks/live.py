"""Learning from corrections, by the correction protocol.

Four pool images are open. One patch is corrected and confirmed. Then, again and again, five
mistakes chosen at random are mended, and the model learns for one burst. The panel learns after
each correction, and needs no patch: `--in-a-round 1 --no-patch`.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import typer
from common import domains, mean_rows, print_table, timed
from simulated import Annotator

from napari_celltranspose import Project

SCORED_AFTER = 0, 10, 20, 40


def simulate(in_a_round, has_patch, domain, draw):
    """The AP50 on the test images after each of ``SCORED_AFTER``, and a burst's seconds."""
    curve, seconds = [], []
    with tempfile.TemporaryDirectory() as folder, Project.open(folder) as project:
        user = Annotator(project, domain, draw)
        if has_patch:
            user.confirm_patch()
        for count in range(0, max(SCORED_AFTER) + 1, in_a_round):
            if count:
                user.cells.segment()
                user.mend(in_a_round)
            if count or has_patch:
                seconds.append(timed(user.cells.learn)[0])
            if count in SCORED_AFTER:
                curve.append(domain.score(user.cells.model)["AP50"])
    return [*curve, float(np.median(seconds))]


def main(
    root: Path,
    draws: int = 3,
    only: str = "",
    ndim: int = 2,
    in_a_round: int = 5,
    patch: bool = True,
    cache: Path | None = None,
):
    chosen = domains(root, ndim, only.split(",") if only else None)
    rows = mean_rows(chosen, draws, cache, partial(simulate, in_a_round, patch))
    print_table(["corrections", *SCORED_AFTER, "seconds a burst"], rows)


if __name__ == "__main__":
    typer.run(main)
