"""Our speed beside Cellpose 3 and the Cellpose-SAM network: one run, same images, same threads.

Both use CUDA where there is one. Run it on an idle machine.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import numpy as np
import peers
import tifffile
import torch
import typer
from common import Domain, print_table, timed
from processes import OURS, mosaic, run
from torch.utils.flop_counter import FlopCounterMode

from napari_celltranspose import Model, scores
from napari_celltranspose.networks.cellpose import SIZE_PER_DIAMETER
from napari_celltranspose.networks.device import best_device, fast_dtype

CASES = [
    ((256, 256), 30),
    ((1024, 1024), 12),
    ((1024, 1024), 30),
    ((1024, 1024), 100),
    ((4096, 4096), 30),
    ((4096, 4096), 100),
    ((32, 160, 160), 30),
]


def in_float32():
    return patch.dict(os.environ, CELLTRANSPOSE_FLOAT32="1")


def segmenting(root, checkpoint, sam_tile):
    base, theirs = Model.load(), peers.cellpose3(checkpoint)
    with in_float32():
        plain = Model.load()
    peers.segment(theirs, mosaic(Domain(root / "nih3t3"), (256, 256), 30), 30)
    for shape, size in CASES:
        flat, diameter = len(shape) == 2, size / SIZE_PER_DIAMETER
        image = mosaic(Domain(root / ("nih3t3" if flat else "simulated_nuclei_3d")), shape, size)
        options = {"axes": "ZYX"[flat:], "spacing": (2, 1, 1), "cell_size": size}
        (ours, result), (float32, _) = (
            timed(lambda model=model: model.segment(image, **options), 3) for model in (base, plain)
        )
        other, masks = timed(lambda: peers.segment(theirs, image, diameter, None if flat else 2))
        sides = [] if flat else [2 * shape[0], *shape[1:]]
        tiles = (
            peers.sam_tiles(shape, diameter)
            if flat
            else sum(
                n * 30 / diameter * peers.sam_tiles(np.delete(sides, i), diameter)
                for i, n in enumerate(sides)
            )
        )
        yield [
            " x ".join(map(str, shape)),
            size,
            f"{result.labels.max()}, {masks.max()}",
            ours,
            f"{other:.1f}",
            f"{other / ours:.0f}x",
            f"{other / float32:.0f}x",
            f"{tiles * sam_tile / ours:.0f}x",
        ]


def adapting(root, checkpoint, name):
    base, domain = Model.load(), Domain(root / name)
    shots = domain.shots(0, 3)
    base.adapt(shots, steps=3)
    with tempfile.TemporaryDirectory() as folder:
        other, tuned = timed(lambda: peers.fine_tune(checkpoint, shots, folder))
    diameter = tuned.net.diam_labels.item()
    yield [
        "Cellpose 3 train_seg",
        other,
        "1x",
        np.mean(
            [
                scores(truth, peers.segment(tuned, image.data, diameter))["AP50"]
                for image, truth in domain.tests
            ]
        ),
    ]
    for recipe in ("default", "quick"):
        seconds, model = timed(lambda recipe=recipe: base.adapt(shots, recipe=recipe))
        yield [recipe, seconds, f"{other / seconds:.0f}x", domain.score(model)["AP50"]]
    with in_float32():
        seconds, model = timed(lambda: base.adapt(shots))
        yield ["default, float32", seconds, f"{other / seconds:.0f}x", domain.score(model)["AP50"]]


def commands(root, checkpoint):
    yield ["--help", min(run(*OURS, "--help")[0] for _ in range(3)), "", "", "", ""]
    for count, side in ((1, 512), (100, 256)):
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as out:
            for index in range(count):
                tifffile.imwrite(
                    f"{folder}/{index}.tif",
                    mosaic(Domain(root / "nih3t3"), (side, side), 30, index),
                )
            ours = run(*OURS, "segment", folder, "--out", out, "--cell-size", 30)
            other = run(
                sys.executable, peers.__file__, checkpoint, 30 / SIZE_PER_DIAMETER, folder, out
            )
        yield [
            f"segment {count} of {side} px",
            ours[0],
            f"{ours[1]:.2f}",
            f"{other[0]:.1f}",
            f"{other[1]:.2f}",
            f"{other[0] / ours[0]:.1f}x",
        ]


def throughput():
    model, tiles, device = Model.load(), torch.rand(4, 1, 512, 512), best_device()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model.network(tiles[:1])
    flops, matrix = (
        counter.get_total_flops(),
        torch.rand(2048, 2048, device=device).to(fast_dtype(device)),
    )
    network = 4 * flops / timed(lambda: model.predictor(tiles), 5)[0]
    limit = 2 * 2048**3 / timed(lambda: (matrix @ matrix)[0, 0].item(), 5)[0]
    return [
        str(matrix.dtype),
        round(flops / 512**2 / 1e3),
        round(network / 1e9),
        round(limit / 1e9),
    ]


def main(
    root: Path,
    checkpoint: Annotated[Path, typer.Argument(help="A Cellpose 3 checkpoint.")],
    cellpose4: Annotated[
        Path | None, typer.Option(help="A folder with cellpose 4 and segment-anything.")
    ] = None,
    parts: str = "segment,adapt,commands,flops",
    adapt_on: str = "stem_cells",
):
    print(f"{best_device()}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    if "segment" in parts:
        sam_tile = (
            float(
                subprocess.check_output([sys.executable, peers.__file__, "sam", cellpose4]).split()[
                    -1
                ]
            )
            if cellpose4
            else np.nan
        )
        print(f"Cellpose-SAM's network: {sam_tile:.2f} s a tile")
        print_table(
            [
                "image",
                "cell size",
                "cells: ours, its",
                "ours, s",
                "Cellpose 3, s",
                "ratio",
                "in float32",
                "Cellpose-SAM",
            ],
            segmenting(root, checkpoint, sam_tile),
        )
    if "adapt" in parts:
        print_table(
            [f"three shots of {adapt_on}", "seconds", "ratio", "AP50"],
            adapting(root, checkpoint, adapt_on),
        )
    if "commands" in parts:
        print_table(
            ["fresh process", "ours, s", "GB", "Cellpose 3, s", "GB", "ratio"],
            commands(root, checkpoint),
        )
    if "flops" in parts:
        with in_float32():
            plain = throughput()
        print_table(
            ["precision", "kFLOP a pixel", "network, GFLOP/s", "matrix product, GFLOP/s"],
            [throughput(), plain],
        )


if __name__ == "__main__":
    typer.run(main)
