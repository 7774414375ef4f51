"""The way from flows to masks changes only where the shots plainly ask for it."""

import pytest
from stub import StubNetwork

from napari_celltranspose.core.progress import SILENT
from napari_celltranspose.core.shapes import USUAL
from napari_celltranspose.segmentation.plan import Plan
from napari_celltranspose.segmentation.tiles import Predictor
from napari_celltranspose.training.tuning import tuned_shapes


class Hesitant(StubNetwork):
    """Its flows point the right way, but are too short to pass the usual check."""

    def forward(self, x):
        outputs = super().forward(x)
        outputs[:, :2] *= 0.12
        return outputs


@pytest.mark.parametrize(("network", "is_usual"), [(StubNetwork, True), (Hesitant, False)])
def test_the_flow_check_is_loosened_only_if_it_drops_true_cells(shot, network, is_usual):
    shapes = tuned_shapes(Predictor(network()), [shot], Plan.of_plane(30, 30), SILENT)
    assert (shapes == USUAL) == is_usual
    assert (shapes.slack > 1) != is_usual
    assert (shapes.joining, shapes.lift) == (0, 0)
