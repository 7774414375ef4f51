"""``celltranspose train``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from .options import Overwrite, Seed, check_free


def train(
    folders: Annotated[
        list[Path],
        typer.Argument(
            help="Folders of labelled images, one for each set, or a folder of such folders."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    steps: Annotated[int, typer.Option(min=1, help="Gradient steps.")] = 26_000,
    batch: Annotated[int, typer.Option(min=1, max=1024, help="Crops in each step.")] = 10,
    reuse: Annotated[
        int, typer.Option(min=1, max=8, help="How often each crop is shown, to keep a GPU busy.")
    ] = 1,
    workers: Annotated[int, typer.Option(min=0, max=256, help="Processes that make crops.")] = 0,
    synthetic: Annotated[
        float, typer.Option(min=0, max=1, help="The share of synthetic crops.")
    ] = 0.6,
    network: Annotated[str, typer.Option(help="compact or cellpose.")] = "compact",
    start: Annotated[
        Path | None, typer.Option(help="A model to train further, in place of random weights.")
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a base model. Run it again to resume from <out>.resume."""
    check_free(out, overwrite)
    import torch

    from ..core.progress import Monitor
    from ..model import Model
    from ..networks.registry import new_network
    from ..training.pretrain import pretrain
    from ..training.sources import read_sets
    from .display import progress_bar, say

    torch.manual_seed(seed)
    fresh = Model.load(start).network if start else new_network(network)
    checkpoint = out.with_name(out.name + ".resume")
    with progress_bar("Reading") as progress:
        sets = read_sets(folders, fresh, Monitor(progress))
    with progress_bar("Training") as progress:
        Model(
            pretrain(
                fresh,
                sets,
                steps,
                checkpoint,
                batch=batch,
                reuse=reuse,
                workers=workers,
                synthetic=synthetic,
                seed=seed,
                monitor=Monitor(progress),
            )
        ).save(out)
    checkpoint.unlink(missing_ok=True)
    say(
        f"Trained for {steps} steps on {sum(map(len, sets))} images in {len(sets)} sets. Wrote {out}"
    )
