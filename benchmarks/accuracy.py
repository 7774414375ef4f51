"""AP50 against the number of shots, on any folder of domains."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from common import domains, print_table, remembered
from matplotlib.figure import Figure

from napari_celltranspose import Model, Shot
from napari_celltranspose.core.regions import whole
from napari_celltranspose.core.shots import typical_size

POOL_STEPS = 600


def training_shots(domain, draw, kind):
    if kind == "partial":  # the ten clicked cells, and nothing else
        return [
            Shot.from_labels(image, labels * (labels == labels[point]), point, complete=False)
            for image, labels, point in domain.clicks(draw)
        ]
    if kind == "pool":
        size = typical_size(domain.shots(draw, 10))
        return [
            Shot.of_region(
                image, 0, whole(image.shape), "YX", labels, np.ones(labels.shape, bool), size
            )
            for image, labels in domain.pool.values()
        ]
    return domain.shots(draw, int(kind))


def run(base, domain, draw, kind, settings):
    if kind == "0":  # unadapted, but given the size of three shots
        model, cells = base.with_settings(typical_size(domain.shots(draw, 3))), 0
    else:
        shots = training_shots(domain, draw, kind)
        model = base.adapt(shots, **({"steps": POOL_STEPS} if kind == "pool" else {}) | settings)
        cells = sum(shot.cell_count for shot in shots)
    return domain.score(model) | {"cells": cells}


def main(
    root: Path,
    shots: Annotated[str, typer.Option(help="Any of: numbers, partial, pool.")] = "0,3",
    ndim: int = 2,
    draws: int = 3,
    only: Annotated[list[str] | None, typer.Option(help="Domains to run.")] = None,
    model: Path | None = None,
    settings: Annotated[str, typer.Option(help="JSON arguments for adapt().")] = "{}",
    cache: Annotated[
        Path | None,
        typer.Option(help="Keep each run here; one folder for each model and settings."),
    ] = None,
    plot: Path | None = None,
):
    base, kinds, chosen = Model.load(model), shots.split(","), domains(root, ndim, only)
    runs = {
        kind: [
            [
                remembered(
                    cache,
                    (domain.name, kind, draw),
                    lambda: run(base, domain, draw, kind, json.loads(settings)),
                )
                for draw in range(1 if kind == "pool" else draws)
            ]
            for domain in chosen
        ]
        for kind in kinds
    }

    def values(kind, name="AP50"):
        """(domain, draw)."""
        return np.array([[one[name] for one in row] for row in runs[kind]])

    for name in ("AP50",) if ndim == 3 else ("AP50", "AJI", "object F1"):
        rows = [
            [domain.name, *(values(kind, name)[i].mean() for kind in kinds)]
            for i, domain in enumerate(chosen)
        ]
        rows.append(["mean", *(values(kind, name).mean() for kind in kinds)])
        rows.append(
            [
                "range over draws",
                *(
                    "{:.3f} to {:.3f}".format(*np.sort(values(kind, name).mean(0))[[0, -1]])
                    for kind in kinds
                ),
            ]
        )
        rows.append(["cells labelled", *(round(values(kind, "cells").mean()) for kind in kinds)])
        print_table([name, *kinds], rows)
    if plot:
        figure = Figure((6, 3.8), layout="constrained")
        axes, shown = figure.subplots(), [kind for kind in kinds if kind != "partial"]
        ticks = [f"{kind}\n{values(kind, 'cells').mean():.0f}" for kind in shown]
        axes.plot(ticks, [values(kind).mean(1) for kind in shown], color="0.8", linewidth=1)
        means = [values(kind).mean(0) for kind in shown]
        axes.fill_between(ticks, [m.min() for m in means], [m.max() for m in means], alpha=0.3)
        axes.plot(
            ticks,
            [m.mean() for m in means],
            "o-",
            label="mean, and range over draws; grey: domains",
        )
        axes.set(xlabel="shots, and cells labelled", ylabel="AP50", ylim=(0, 1))
        axes.legend(loc="lower right")
        figure.savefig(plot, dpi=110)


if __name__ == "__main__":
    typer.run(main)
