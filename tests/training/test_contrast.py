"""The weights of equation 8 mean what the paper says."""

import numpy as np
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
