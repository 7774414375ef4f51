"""Time and memory as inputs grow, and whether blocks change the result."""

import tempfile
from pathlib import Path

import numpy as np
import tifffile
import typer
from common import Domain, domains, print_table, timed
from processes import OURS, mosaic, run

from napari_celltranspose import Model, scores, segment_files, segment_to_zarr
from napari_celltranspose.core.labels import count_cells

GROWTH = {
    "planes": ("red_cells", [(5060, 5060), (16_000, 16_000)]),
    "volumes": ("simulated_nuclei_3d", [(64, 512, 512), (128, 1152, 1152)]),
}


def growth(domain, shapes):
    for shape in shapes:
        with tempfile.TemporaryDirectory() as folder:
            flat = len(shape) == 2
            size = 38 if flat else 30
            tifffile.imwrite(
                f"{folder}/a.tif",
                mosaic(domain, shape, size),
                tile=(512, 512),
                metadata={"axes": "ZYX"[flat:]},
            )
            seconds, memory = run(
                *OURS,
                "segment",
                f"{folder}/a.tif",
                "--out",
                f"{folder}/out",
                "--cell-size",
                size,
                "--spacing",
                "2,1,1",
                "--table",
            )
            cells = len(Path(f"{folder}/out/a_cells.csv").read_text().splitlines()) - 1
        yield [
            " x ".join(map(str, shape)),
            cells,
            f"{seconds:.1f}",
            seconds / np.prod(shape) * 1e6,
            f"{memory:.2f}",
        ]


def agreement(root):
    for domain in domains(root):
        image, _ = max(domain.tests, key=lambda test: test[1].size)
        model = Model.load().adapt(domain.shots(0, 3), recipe="quick")
        whole = model.segment(image)
        pixels = whole.plan.footprint(image.shape) * (0.99 if domain.ndim == 2 else 0.7)
        with tempfile.TemporaryDirectory() as folder:
            blocked = segment_to_zarr(model, image, f"{folder}/a.zarr", block_pixels=int(pixels))[
                0
            ][:]
        yield [
            domain.name,
            int(whole.labels.max()),
            scores(whole.labels, blocked)["AP50"],
            count_cells(blocked) == blocked.max(),
        ]


def many_files(domain):
    """Tiny files, so that the batch's own bookkeeping is most of the time."""
    model, first = Model.load().with_settings(cell_size=30), None
    image = mosaic(domain, (64, 64), 30)
    model.segment(image)
    for count in (100, 500, 2000):
        with tempfile.TemporaryDirectory() as folder:
            for index in range(count):
                tifffile.imwrite(f"{folder}/{index}.tif", image)
            fresh, again = (
                timed(lambda: segment_files(model, folder, f"{folder}/out"))[0] / count
                for _ in range(2)
            )
        first = first or fresh
        yield [count, f"{fresh * 1e3:.1f}", f"{fresh / first:.2f}", f"{again * 1e3:.2f}"]


def main(root: Path, parts: str = "agreement,files,planes,volumes"):
    if "files" in parts:
        header = ["files", "ms a file", "against 100 files", "ms a file, resuming"]
        print_table(header, many_files(Domain(root / "nih3t3")))
    if "agreement" in parts:
        print_table(
            ["domain", "cells", "AP50 of blocks against whole", "ids unique"], agreement(root)
        )
    for part, (name, shapes) in GROWTH.items():
        if part in parts:
            print_table(
                ["segment --table", "cells", "seconds", "s a megapixel", "peak GB"],
                growth(Domain(root / name), shapes),
            )


if __name__ == "__main__":
    typer.run(main)
