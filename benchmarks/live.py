"""Learning from corrections, by the correction protocol.

Four pool images are open. One patch is corrected and confirmed. Then, again and again, five
mistakes chosen at random are mended, and the model learns for one burst. The panel learns after
each correction, and needs no patch: `--in-a-round 1 --no-patch --scored 0,1,2,5`.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import typer
from common import domains, mean_rows, print_table, timed
from simulated import Annotator

from napari_celltranspose import Project


def simulate(in_a_round, has_patch, scored, domain, draw):
    """The AP50 on the test images after each of ``scored`` corrections, and a burst's seconds."""
    curve, seconds = [], []
    with tempfile.TemporaryDirectory() as folder, Project.open(folder) as project:
        user = Annotator(project, domain, draw)
        if has_patch:
            user.confirm_patch()
        for count in range(0, max(scored) + 1, in_a_round):
            if count:
                user.cells.segment()
                user.mend(in_a_round)
            if count or has_patch:
                seconds.append(timed(user.cells.learn)[0])
            if count in scored:
                curve.append(domain.score(user.cells.model)["AP50"])
    return [*curve, float(np.median(seconds))]


def main(
    root: Path,
    draws: int = 3,
    only: str = "",
    ndim: int = 2,
    in_a_round: int = 5,
    patch: bool = True,
    scored: str = "0,10,20,40",
    cache: Path | None = None,
):
    chosen = domains(root, ndim, only.split(",") if only else None)
    counts = [int(count) for count in scored.split(",")]
    rows = mean_rows(chosen, draws, cache, partial(simulate, in_a_round, patch, counts))
    print_table(["corrections", *counts, "seconds a burst"], rows)


if __name__ == "__main__":
    typer.run(main)
