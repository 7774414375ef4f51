"""Agreement with cellpose 3, given the same checkpoint and real images."""

from pathlib import Path

import numpy as np
import torch
import typer
from cellpose import dynamics, metrics, models
from common import domains, print_table

from napari_celltranspose import Model, scores
from napari_celltranspose.core.settings import SegmentSettings
from napari_celltranspose.core.shots import typical_size
from napari_celltranspose.flows.masks import flows_to_masks
from napari_celltranspose.segmentation.resize import resize

AS_CELLPOSE = SegmentSettings(min_size=0.146, confidence_weight=0)  # its 15 px, for 30 px cells


def compare(ours, theirs, domain):
    """On the domain's first test image, rescaled for the network."""
    image, truth = domain.tests[0]
    scale = ours.network.nominal_size / typical_size(domain.shots(0, 3))
    shape = [round(n * scale) for n in truth.shape]
    x = resize(torch.from_numpy(ours.network.slots(image.normalized().plane()))[None], shape)
    x = ours.network.widen(x)[
        ..., : min(shape[0], 640) // 8 * 8, : min(shape[1], 640) // 8 * 8
    ].contiguous()
    with torch.no_grad():
        a, b = ours.network(x)[0] * torch.tensor([5.0, 5.0, 1.0]).view(3, 1, 1), theirs(x)[0][0]
    their_masks = dynamics.resize_and_compute_masks(b[:2].numpy(), b[2].numpy())
    our_masks = flows_to_masks(b[:2].numpy() / 5, b[2].sigmoid().numpy(), 30, AS_CELLPOSE)
    found = ours.segment(image, cell_size=ours.network.nominal_size / scale).labels
    truth = np.unique(truth, return_inverse=True)[1].reshape(truth.shape) + (truth.min() > 0)
    their_ap = metrics.average_precision(truth, found, [0.5 + 1e-9])[0][0]
    return [
        f"{(a - b).abs().max():.1e}",
        int(their_masks.max()),
        scores(their_masks, our_masks)["AP50"],
        f"{abs(scores(truth, found)['AP50'] - their_ap):.0e}",
    ]


def main(root: Path, checkpoint: Path):
    ours, theirs = (
        Model.load(checkpoint),
        models.CellposeModel(pretrained_model=str(checkpoint), mkldnn=False).net.eval(),
    )
    rows = [[domain.name, *compare(ours, theirs, domain)] for domain in domains(root, 2)]
    rows.append(["mean", "", "", np.mean([row[3] for row in rows]), ""])
    print_table(
        [
            "domain",
            "largest output difference",
            "its masks",
            "AP50 of our masks against them",
            "AP difference",
        ],
        rows,
    )


if __name__ == "__main__":
    typer.run(main)
