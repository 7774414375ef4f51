"""Against cellpose 3 itself."""

import numpy as np
import pytest
import torch
from cellpose import dynamics, metrics, models
from cellpose.resnet_torch import CPnet
from phantoms import ap50, nuclei

from napari_celltranspose import FileError, InputError, Model, scores, synthesize
from napari_celltranspose.io.places import cellpose_models


@pytest.fixture(scope="module")
def theirs():
    torch.manual_seed(0)
    network = CPnet([2, 32, 64, 128, 256], 3, 3, mkldnn=False)
    network(torch.rand(2, 2, 32, 32))  # moves the batch norms off their defaults
    network.diam_labels.data[:] = 40.0
    return network.eval()


@pytest.fixture
def checkpoint(theirs, tmp_path):
    (tmp_path / "cellpose").mkdir()
    theirs.save_model(tmp_path / "cellpose/lab model 1.5")
    return tmp_path / "cellpose/lab model 1.5"


def assert_same_outputs(model, theirs):
    x = torch.rand(2, 2, 64, 80)
    with torch.no_grad():
        ours = model.network(x) * torch.tensor([5.0, 5.0, 1.0]).view(3, 1, 1)
        torch.testing.assert_close(ours, theirs.eval()(x)[0], atol=1e-4, rtol=0)


def test_a_checkpoint_opens_with_the_same_outputs(checkpoint, theirs):
    model = Model.load(checkpoint)
    assert_same_outputs(model, theirs)
    assert model.cell_size / model.network.nominal_size == pytest.approx(40 / 30)
    assert cellpose_models() == [checkpoint]


def test_it_adapts_saves_segments_and_goes_back_to_cellpose(checkpoint, shot, tmp_path):
    Model.load(checkpoint).adapt([shot], steps=2, batch=1, contrastive_share=0.5).save(
        tmp_path / "m.safetensors"
    )
    model = Model.load(tmp_path / "m.safetensors")
    assert model.segment(nuclei((9, 30, 34))[0], "ZYX", spacing=(3, 1, 1)).flows.shape == (
        3,
        9,
        30,
        34,
    )
    model.export_cellpose(tmp_path / "exported")
    opened = models.CellposeModel(pretrained_model=str(tmp_path / "exported"), mkldnn=False)
    assert_same_outputs(model, opened.net)
    assert 30 / opened.diam_labels == pytest.approx(model.network.nominal_size / shot.cell_size)


def test_a_version_1_nuclei_model_has_diameter_17(theirs, tmp_path):
    state = {name: value for name, value in theirs.state_dict().items() if "diam" not in name}
    torch.save(state, tmp_path / "nucleitorch_0", _use_new_zipfile_serialization=False)
    model = Model.load(tmp_path / "nucleitorch_0")
    assert (float(model.network.diam_mean), model.cell_size) == (17, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: {"W2": torch.zeros(1)}, "Cellpose-SAM"),
        (lambda s: {"encoder.block": torch.zeros(1)}, "transformer"),
        (lambda s: {k: v for k, v in s.items() if "proj" not in k}, "non-residual"),
        (
            lambda s: (
                s | {"upsample.up.res_up_0.conv.conv_1.conv.2.weight": torch.zeros(32, 64, 3, 3)}
            ),
            "concatenating",
        ),
        (lambda s: s | {"output.2.weight": torch.zeros(4, 32, 1, 1)}, "Omnipose"),
        (lambda s: {"fc.weight": torch.zeros(1)}, "not a Cellpose checkpoint"),
    ],
)
def test_other_variants_are_refused_by_name(theirs, tmp_path, change, message):
    torch.save(change(dict(theirs.state_dict())), tmp_path / "model")
    with pytest.raises(FileError, match=message):
        Model.load(tmp_path / "model")


def test_our_own_network_cannot_be_exported(base, tmp_path):
    with pytest.raises(InputError, match="began as a Cellpose checkpoint"):
        base.export_cellpose(tmp_path / "model")


def test_masks_from_the_same_flows_and_the_same_ap(model):
    image, truth = synthesize(3, (400, 400), style="nuclei", cells="oval", density=0.6)
    result = model.segment(image, "CYX", min_size=0.146)  # 15 px, as cellpose
    masks = dynamics.resize_and_compute_masks(5 * result.flows, result.probability - 0.5)
    assert ap50(masks, result.labels) >= 0.98
    ours = scores(truth, result.labels)
    theirs = metrics.average_precision(truth, result.labels, [0.5 + 1e-9, 0.75 + 1e-9, 0.9 + 1e-9])[
        0
    ]
    np.testing.assert_allclose([ours["AP50"], ours["AP75"], ours["AP90"]], theirs, rtol=1e-6)
