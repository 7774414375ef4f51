"""Learning from corrections, by the correction protocol.

Four pool images are open. One patch is corrected and confirmed. Then, again and again, five
mistakes chosen at random are mended, and the model learns for one burst.
"""

import tempfile
from pathlib import Path

import numpy as np
import typer
from common import domains, mean_rows, print_table, timed
from simulated import Annotator

from napari_celltranspose import Project

SCORED_AFTER = 0, 10, 20, 40
IN_A_ROUND = 5


def simulate(domain, draw):
    """The AP50 on the test images after each of ``SCORED_AFTER``, and a burst's seconds."""
    curve, seconds = [], []
    with tempfile.TemporaryDirectory() as folder, Project.open(folder) as project:
        user = Annotator(project, domain, draw)
        user.confirm_patch()
        for count in range(0, max(SCORED_AFTER) + 1, IN_A_ROUND):
            if count:
                user.cells.segment()
                user.mend(IN_A_ROUND)
            seconds.append(timed(user.cells.learn)[0])
            if count in SCORED_AFTER:
                curve.append(domain.score(user.cells.model)["AP50"])
    return [*curve, float(np.median(seconds))]


def main(root: Path, draws: int = 3, only: str = "", ndim: int = 2, cache: Path | None = None):
    rows = mean_rows(domains(root, ndim, only.split(",") if only else None), draws, cache, simulate)
    print_table(["corrections", *SCORED_AFTER, "seconds a burst"], rows)


if __name__ == "__main__":
    typer.run(main)
