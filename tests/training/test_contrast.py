"""When the contrastive losses are used, and how much they weigh."""

import numpy as np
import tifffile
import torch

from napari_celltranspose.core.settings import RECIPES
from napari_celltranspose.training.augment import Augmentation, make_batch
from napari_celltranspose.training.contrast import SourceBranch
from napari_celltranspose.training.losses import segmentation_loss
from napari_celltranspose.training.sources import synthetic_example


def test_the_contrastive_terms_do_not_swamp_the_segmentation_loss(base):
    settings, network = RECIPES["paper"], base.network
    examples = [synthetic_example((7, i), network, side=128) for i in range(4)]
    batch = make_batch(np.random.default_rng(0), examples, Augmentation(), network)
    with torch.no_grad():
        outputs = network(batch.images).requires_grad_()
    plain = segmentation_loss(outputs, *batch[1:], nu=settings.mask_weight)
    contrast = SourceBranch(network, None, settings, 112, 0).loss(outputs, batch)
    pulls = [torch.autograd.grad(loss, outputs)[0].norm() for loss in (contrast, plain)]
    assert 0.05 < pulls[0] / pulls[1] < 3


def test_a_source_turns_the_contrastive_phase_on(base, shot, cells, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", cells[0])
    tifffile.imwrite(tmp_path / "a_masks.tif", cells[1])
    plain = base.adapt([shot], steps=4).digest
    assert base.adapt([shot], steps=4, source=tmp_path, gamma_mask=0, gamma_flow=0).digest == plain
    assert base.adapt([shot], steps=4, source=tmp_path).digest != plain
