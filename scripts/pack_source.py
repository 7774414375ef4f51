"""Copy folders of training images in a smaller form, for a machine with a small upload limit.

Images are shrunk until their cells are at most 36 px, a little above what training uses.
"""

from pathlib import Path

import numpy as np
import tifffile
import typer
from skimage.transform import resize

from napari_celltranspose.core.labels import cell_sizes
from napari_celltranspose.io.pairs import find_pairs, read_pair


def main(source: Path, out: Path, cell_size: float = 36):
    for folder in sorted(path for path in source.iterdir() if path.is_dir()):
        (out / folder.name).mkdir(parents=True)
        for pair in find_pairs(folder):
            image, labels = read_pair(*pair)
            pixels = image.read()[:, 0]
            shape = np.rint(
                np.multiply(labels.shape, min(1, cell_size / np.median(cell_sizes(labels))))
            ).astype(int)
            pixels = (
                resize(pixels, (len(pixels), *shape), preserve_range=True)
                .round()
                .astype(pixels.dtype)
            )
            labels = resize(labels, shape, order=0, anti_aliasing=False)
            for path, array, axes in zip(pair, (pixels, labels), ("CYX", "YX"), strict=True):
                tifffile.imwrite(
                    out / folder.name / f"{path.stem}.tif",
                    array,
                    photometric="minisblack",
                    compression="lzma",  # Python decodes it without imagecodecs
                    predictor=array.dtype.kind == "u",
                    metadata={"axes": axes},
                )
    print(f"{sum(path.stat().st_size for path in out.rglob('*.tif')) / 2**20:.1f} MiB in {out}")


if __name__ == "__main__":
    typer.run(main)
