"""Devices that fail, and installations that cannot be written to."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import napari_celltranspose
from napari_celltranspose import Model
from napari_celltranspose.io import places
from napari_celltranspose.networks.device import training_layout
from napari_celltranspose.networks.registry import new_network


@pytest.mark.parametrize("device", ["meta", "xpu"])
def test_any_device_error_falls_back_to_the_cpu(model, shot, cells, monkeypatch, device):
    """A meta tensor fails once its values are needed, and a missing device at once."""
    monkeypatch.setenv("CELLTRANSPOSE_DEVICE", "cpu")
    labels = Model(model.network, model.info).segment(cells[0]).labels
    adapted = model.adapt([shot], steps=2)
    monkeypatch.setenv("CELLTRANSPOSE_DEVICE", device)
    with pytest.warns(UserWarning, match=f"{device} device failed.*segmenting goes on"):
        assert np.array_equal(Model(model.network, model.info).segment(cells[0]).labels, labels)
    with pytest.warns(UserWarning, match=f"{device} device failed") as warned:
        assert model.adapt([shot], steps=2).digest == adapted.digest
    assert any("adapting starts again on the CPU" in str(one.message) for one in warned)


@pytest.mark.parametrize("kind", ["compact", "cellpose"])
def test_batch_norm_never_learns_from_channels_last_input_on_mps(kind, monkeypatch):
    as_on_mps = training_layout(torch.device("mps"))
    monkeypatch.setattr("napari_celltranspose.networks.base.training_layout", lambda _: as_on_mps)
    network, layouts = new_network(kind).to(memory_format=as_on_mps), []
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.register_forward_pre_hook(lambda _, x: layouts.append(x[0].is_contiguous()))
    network(torch.rand(2, 1, 32, 32))
    assert set(layouts) == {True}


def test_a_read_only_install_with_no_home_runs(tmp_path):
    """Files stand where the folders would be, which stops root too."""
    package = tmp_path / "napari_celltranspose"
    source = Path(napari_celltranspose.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for path in (
        *(init.with_name("__pycache__") for init in package.rglob("__init__.py")),
        tmp_path / "home",
    ):
        path.touch()
    code = "from napari_celltranspose import *; import napari_celltranspose as n; print(n.__file__, Model.load().segment(synthesize(0, (99, 99), style='nuclei')[0][0], cell_size=30).labels.any())"
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("XDG", "NUMBA"))
    }
    environment = kept | {"HOME": str(tmp_path / "home")}
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True
    )
    assert printed.split() == [str(package / "__init__.py"), "True"]


def test_without_a_home_autosaves_go_to_a_temporary_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert places._writable_state_folder.__wrapped__().parent == tmp_path
