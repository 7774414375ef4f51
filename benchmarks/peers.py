"""Cellpose 3 and the Cellpose-SAM network, run as their users would. Also a script, for cold starts."""

import math
import sys
import time
from pathlib import Path
from unittest.mock import MagicMock


def cellpose3(checkpoint):
    import torch
    from cellpose import models

    return models.CellposeModel(gpu=torch.cuda.is_available(), pretrained_model=str(checkpoint))


def segment(model, image, diameter, z_step=None):
    volume = {} if z_step is None else {"do_3D": True, "anisotropy": z_step, "z_axis": 0}
    return model.eval(image, channels=[0, 0], diameter=diameter, **volume)[0]


def fine_tune(checkpoint, shots, folder):
    """``train_seg`` for 100 epochs on the shots' patches, otherwise with its defaults."""
    from cellpose import train

    model = cellpose3(checkpoint)
    images = [shot.pixels.values.mean(axis=0) for shot in shots]
    train.train_seg(
        model.net,
        images,
        [shot.labels for shot in shots],
        channels=[0, 0],
        n_epochs=100,
        min_train_masks=0,
        save_path=folder,
    )
    return model


def sam_tiles(shape, diameter):
    """The 256 px tiles, overlapping by a tenth, that Cellpose-SAM runs for a plane."""
    sides = [n * 30 / diameter for n in shape]
    return math.prod(1 if side <= 256 else math.ceil(1.2 * side / 256) for side in sides)


def _sam_tile_seconds(folder):
    """One tile through the network with random weights, in its default bfloat16."""
    sys.path.insert(0, folder)
    for name in (
        "torchvision",
        "torchvision.ops",
        "torchvision.ops.boxes",
        "torchvision.transforms",
        "torchvision.transforms.functional",
    ):
        sys.modules[name] = MagicMock()  # imported by segment_anything, unused by the network
    import torch
    from cellpose.vit import CPSAM

    network, tile = CPSAM().eval().bfloat16(), torch.rand(1, 3, 256, 256).bfloat16()
    with torch.inference_mode():
        network(tile)
        start = time.perf_counter()
        network(tile)
    return time.perf_counter() - start


if __name__ == "__main__":
    if sys.argv[1] == "sam":
        print(_sam_tile_seconds(sys.argv[2]))
    else:
        import tifffile

        checkpoint, diameter, folder, out = sys.argv[1:]
        loaded = cellpose3(checkpoint)
        for path in sorted(Path(folder).glob("*.tif")):
            tifffile.imwrite(
                Path(out) / path.name,
                segment(loaded, tifffile.imread(path), float(diameter)),
                compression="zlib",
            )
