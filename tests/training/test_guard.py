"""The guard takes back most of the change only where the base model was already right."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from stub import StubNetwork

from napari_celltranspose.segmentation.plan import Plan
from napari_celltranspose.training.guard import stay_near

CHANGES = {
    "right": lambda shot: [shot],
    "wrong": lambda shot: [replace(shot, labels=shot.labels * (shot.labels % 2))],
    "a counter-example missed": lambda shot: [*[shot] * 9, replace(shot, labels=0 * shot.labels)],
    "partly labelled": lambda shot: [replace(shot, known=shot.labels > 0)],
}


@pytest.mark.parametrize(("case", "kept"), list(zip(CHANGES, [0.35, 1, 1, 1], strict=True)))
def test_how_much_is_kept(shot, case, kept):
    base, network, shots = StubNetwork(), StubNetwork(), CHANGES[case](shot)
    with torch.no_grad():
        network.level.weight += 0.2
    plan = Plan.of_plane(30, 30)
    stay_near(network, base, shots, plan)
    assert np.isclose((network.level.weight - base.level.weight).item(), 0.2 * kept)
