import numpy as np
import pytest
import torch
from stub import StubNetwork

from napari_celltranspose import Model


class Lopsided(StubNetwork):
    """Its flows all lean down and to the right."""

    def forward(self, x):
        return super().forward(x) + torch.tensor([0.3, 0.2, 0]).view(3, 1, 1)


@pytest.mark.parametrize(("flips", "lean"), [(False, [0.3, 0.2]), (True, [0, 0])])
def test_flips_cancel_a_bias_and_keep_the_flows(cells, flips, lean):
    plain = Model(StubNetwork()).segment(cells[0], cell_size=30)
    found = Model(Lopsided()).segment(cells[0], cell_size=30, flips=flips)
    inside = plain.labels > 0
    difference = (found.flows - plain.flows)[:, inside]
    assert difference.mean(axis=1) == pytest.approx(lean, abs=0.02)
    assert np.abs(difference.T - lean).mean() < 0.1
