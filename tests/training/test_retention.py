"""A burst is taken back by halves, for as long as it loses too many cells."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from stub import StubNetwork

from napari_celltranspose.core.progress import SILENT
from napari_celltranspose.segmentation.plan import Plan
from napari_celltranspose.segmentation.tiles import Predictor
from napari_celltranspose.training.retention import keep_cells


@pytest.mark.parametrize(
    ("change", "allowed", "is_checked", "kept"),
    [(0.05, 0.05, False, 1), (1.0, 0.05, False, 0.25), (1.0, 1.0, False, 1), (1.0, 0.05, True, 1)],
    ids=["harmless", "loses all", "the user deleted many", "the user checked these"],
)
def test_how_much_is_kept(shot, change, allowed, is_checked, kept):
    teacher, network = StubNetwork(), StubNetwork()
    with torch.no_grad():
        network.level.weight += change
    window = replace(shot, known=np.full(shot.known.shape, is_checked))
    keep_cells(network, Predictor(teacher), [window], Plan.of_plane(30, 30), allowed, SILENT)
    assert (network.level.weight - teacher.level.weight).item() == pytest.approx(change * kept)
