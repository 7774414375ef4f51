"""The paper's experiments on stand-in data, beside the published figures.

Published figures are from Keaton, Zaveri and Doretto, WACV 2023, Tables 2 to 4.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from common import Domain, print_table, remembered
from matplotlib.figure import Figure

from napari_celltranspose import Model
from napari_celltranspose.batch.labelled import mean_scores
from napari_celltranspose.core.metrics import THRESHOLDS
from napari_celltranspose.core.shots import typical_size

TABLE_2 = {
    0: (0.3815, 0.5829, 0.5408),
    3: (0.4916, 0.6702, 0.7092),
    5: (0.5693, 0.7377, 0.7825),
    10: (0.5906, 0.7568, 0.7879),
}
TABLE_3 = {
    "simulated_nuclei_3d": ("BBBC024", 0.822, 0.994),
    "embryo_3d": ("Worm", 0.575, 0.648),
    "gland_3d": ("none", "", ""),
}
PLAIN = {"gamma_flow": 0.0, "gamma_mask": 0.0}
TABLE_4 = {
    "CellTranspose": (0.509, 3, {}),
    "no contrastive flow loss": (0.414, 3, {"gamma_flow": 0.0}),
    "no contrastive mask loss": (0.434, 3, {"gamma_mask": 0.0}),
    "neither": (0.441, 3, PLAIN),
    "neither, equal-area cell size": (0.390, 3, PLAIN | {"equal_area": True}),
    "unadapted": (0.233, 0, {}),
}


def equal_area_shots(domain, draw, count):
    pairs = zip(domain.shots(draw, count), domain.clicks(draw), strict=False)
    return [
        replace(shot, cell_size=2 * np.sqrt(np.sum(labels == labels[point]) / np.pi))
        for shot, (_, labels, point) in pairs
    ]


def main(
    data: Path,
    model: Path | None = None,
    source: str = "dsb2018_520x696",
    draws: int = 1,
    paper_tiles: bool = False,
    cache: Path | None = None,
    plot: Path | None = None,
):
    base, tiles = Model.load(model), {"tile": 112, "overlap": 84} if paper_tiles else {}
    print(
        f"Stand-ins: {model or 'the bundled model'} for Cellpose's weights; {source} for the source set."
    )

    def run(name, count, equal_area=False, **settings):
        domain = Domain(data / "targets" / name)

        def one(draw):
            if count == 0:
                return domain.score(
                    base.with_settings(typical_size(domain.shots(draw, 3))), **tiles
                )
            shots = (
                equal_area_shots(domain, draw, count) if equal_area else domain.shots(draw, count)
            )
            return domain.score(
                base.adapt(shots, recipe="paper", source=data / "source" / source, **settings),
                **tiles,
            )

        return mean_scores(
            [
                remembered(
                    cache, (name, count, equal_area, *settings, draw), lambda draw=draw: one(draw)
                )
                for draw in range(draws)
            ]
        )

    names = ("AJI", "pixel F1", "object F1")
    rows = {count: run("tnbc", count) for count in TABLE_2}
    print_table(
        ["Table 2, tnbc (a lossy copy): shots", *(f"{name} (paper)" for name in names)],
        [
            [
                count,
                *(
                    f"{rows[count][name]:.3f} ({paper:.3f})"
                    for name, paper in zip(names, TABLE_2[count], strict=True)
                ),
            ]
            for count in TABLE_2
        ],
    )
    print_table(
        ["Table 3, AP50", "stands in for", "unadapted", "paper", "3 shots", "paper"],
        (
            [name, theirs, run(name, 0)["AP50"], before, run(name, 3)["AP50"], after]
            for name, (theirs, before, after) in TABLE_3.items()
        ),
    )
    print_table(
        ["Table 4, u2os_defocus for BBBC006", "AP50", "paper"],
        (
            [name, run("u2os_defocus", count, **settings)["AP50"], paper]
            for name, (paper, count, settings) in TABLE_4.items()
        ),
    )
    curves = {count: run("u2os_defocus", count) for count in (0, 1, 2, 3, 5, 10)}
    print_table(
        ["Figure 5, u2os_defocus: shots", "AP50", "AP75", "AP90"],
        [[count, row["AP50"], row["AP75"], row["AP90"]] for count, row in curves.items()],
    )
    if plot:
        figure = Figure((5.5, 3.6), layout="constrained")
        axes = figure.subplots()
        for count, row in curves.items():
            axes.plot(
                np.divide(THRESHOLDS, 100),
                [row[f"AP{t}"] for t in THRESHOLDS],
                label=f"{count} shots",
            )
        axes.set(xlabel="IoU threshold", ylabel="AP")
        axes.legend()
        figure.savefig(plot, dpi=110)


if __name__ == "__main__":
    typer.run(main)
