"""What the base model learns from: synthetic images, their flaws, and crops shown again."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from napari_celltranspose import Cancelled, synthesize
from napari_celltranspose.core.labels import cell_sizes, split_pieces
from napari_celltranspose.core.progress import Monitor
from napari_celltranspose.flows.diffusion import labels_to_flows
from napari_celltranspose.networks.registry import new_network
from napari_celltranspose.training import pretrain
from napari_celltranspose.training.augment import Batch
from napari_celltranspose.training.replay import KEPT_STEPS, Replay, mirrored
from napari_celltranspose.training.sources import synthetic_example
from napari_celltranspose.training.synthetic import flaws

SEEDS = st.integers(0, 2**31)
NETWORK = new_network("compact")


@given(SEEDS)
def test_a_synthetic_example_is_finite_and_its_cells_are_whole(seed):
    example = synthetic_example((seed,), NETWORK, side=96)
    labels, weights = example.marks.numpy()
    assert example.image.isfinite().all()
    assert split_pieces(labels.astype(np.int32)).max() == np.count_nonzero(np.unique(labels))
    assert weights.min() >= 1


def labels_of(cells):
    return [synthesize(seed, (200, 200), cells=cells, density=0.6)[1] for seed in range(6)]


def test_mixed_cells_are_far_apart_in_size():
    spans = [np.ptp(np.log2(cell_sizes(labels))) for labels in labels_of("mixed")]
    assert np.median(spans) > 2


@pytest.mark.parametrize("cells", ["filaments", "branched"])
def test_grown_cells_fill_little_of_their_boxes(cells):
    shares = [
        np.min(np.bincount(labels.ravel())[1:] / cell_sizes(labels) ** 2)
        for labels in labels_of(cells)
    ]
    assert np.median(shares) < 0.25


@given(SEEDS, st.sampled_from([flaws.debris, flaws.padded]))
def test_what_a_flaw_hides_is_not_labelled(seed, flaw):
    labels = np.arange(1, 26, dtype=np.int32).reshape(5, 5).repeat(24, 0).repeat(24, 1)
    image = np.linspace(0.4, 0.6, labels.size).reshape(1, *labels.shape)
    flawed, kept = flaw(np.random.default_rng(seed), image, labels)
    assert ((kept == labels) | (kept == 0)).all()
    for label in np.unique(kept)[1:]:
        assert np.abs(flawed - image)[0][kept == label].min() < 0.2


def batch_of(labels):
    parts = labels[None], labels_to_flows(labels), labels > 0, labels % 2
    return Batch(*(torch.from_numpy(part.astype(np.float32))[None] for part in parts))


@given(st.booleans(), st.booleans(), st.booleans())
def test_mirrored_crops_have_the_flows_of_their_mirrored_cells(rows, columns, diagonal):
    labels = np.zeros((32, 32), np.int32)
    labels[2:9, 3:18] = 1
    labels[14:29, 20:25] = 2
    crops = mirrored(batch_of(labels), rows, columns, diagonal)
    turned = crops.images[0, 0].numpy().astype(np.int32)
    assert np.array_equal(turned, labels) == (not (rows or columns or diagonal))
    away_from_centres = batch_of(turned).flows.norm(dim=1) > 0.5
    for got, wanted in zip(crops, batch_of(turned), strict=True):
        assert ((got - wanted) * away_from_centres).abs().max() < 1e-4


def test_only_recent_crops_are_shown_again():
    replay, rng = Replay(), np.random.default_rng(0)
    for step in range(KEPT_STEPS + 10):
        replay.add(step, batch_of(np.full((4, 4), step + 1, np.int32)))
        shown = replay.draw(rng, step, 4).images - 1
        assert max(0, step - KEPT_STEPS + 1) <= shown.min() <= shown.max() <= step


@pytest.mark.parametrize("reuse", [1, 2])
def test_training_resumes_exactly(tmp_path, monkeypatch, reuse):
    monkeypatch.setattr(pretrain, "_SAVE_EVERY", -1)
    monkeypatch.setenv("CELLTRANSPOSE_DEVICE", "cpu")
    first, second, done = new_network("compact"), new_network("compact"), [0]
    second.load_state_dict(first.state_dict())

    def train(network, name, **options):
        return pretrain.pretrain(network, [], 3, tmp_path / name, batch=4, reuse=reuse, **options)

    whole = train(first, "whole")
    with pytest.raises(Cancelled):
        train(second, "cut", monitor=Monitor(done.append, lambda: done[-1] > 0))
    resumed = train(new_network("compact"), "cut")
    assert all(map(torch.equal, whole.state_dict().values(), resumed.state_dict().values()))
