"""A network that needs no training: each bright patch is a cell. Tests of plumbing run on it.

A folder's conftest imports these fixtures to put it in place of the bundled model.
"""

import numpy as np
import pytest
import torch
from scipy import ndimage

from napari_celltranspose import Model
from napari_celltranspose.flows.diffusion import labels_to_flows
from napari_celltranspose.networks import registry
from napari_celltranspose.networks.base import FlowNetwork


class StubNetwork(FlowNetwork):
    kind = "stub"
    multiple = 8
    tile = 2048
    overlap = 64
    fill = 0.0

    def __init__(self):
        super().__init__()
        self.level = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.constant_(self.level.weight, 0.35)

    def slots(self, pixels):
        return pixels.values.max(axis=0, keepdims=True)

    def widen(self, x):
        return x

    def forward(self, x):
        logit = 20 * (x.float() - self.level.weight.float())
        planes = (ndimage.label(plane)[0] for plane in (logit[:, 0] > 0).cpu().numpy())
        flows = torch.from_numpy(np.stack([labels_to_flows(labels) for labels in planes]))
        return torch.cat([flows.to(logit.device), logit], dim=1)


@pytest.fixture(autouse=True)
def base(request, tmp_path_factory, monkeypatch):
    if request.node.get_closest_marker("bundled"):
        return Model.load()
    path = tmp_path_factory.getbasetemp() / "stub.safetensors"
    monkeypatch.setitem(registry._NETWORKS, "stub", StubNetwork)
    monkeypatch.setattr("napari_celltranspose.model.BUNDLED_MODEL", path)
    if not path.exists():
        Model(StubNetwork()).save(path)
    return Model.load()


@pytest.fixture
def model(base):
    return base.with_settings(cell_size=30)


@pytest.fixture
def expected(model, cells):
    return model.segment(cells[0], "YX").labels
