from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import ap50, balls
from scipy import ndimage

from napari_celltranspose import scores, synthesize
from napari_celltranspose.core.labels import split_pieces
from napari_celltranspose.core.settings import SegmentSettings
from napari_celltranspose.flows.diffusion import flow_errors, labels_to_flows
from napari_celltranspose.flows.kernels import tidy
from napari_celltranspose.flows.masks import flows_to_masks

seeds = st.integers(0, 10_000)


def round_trip(labels, size=30, **settings):
    return flows_to_masks(
        labels_to_flows(labels), (labels > 0).astype(np.float32), size, SegmentSettings(**settings)
    )


@given(seeds)
def test_flows_lead_back_to_their_labels(seed):
    _, labels = synthesize(seed, (128, 128))
    flows = labels_to_flows(labels)
    assert not flows[:, labels == 0].any()
    assert np.linalg.norm(flows, axis=0).max() <= 1.001
    assert flow_errors(labels, flows).max() < 1e-9
    assert ap50(labels, round_trip(labels, min_size=0.1)) >= 0.85


@pytest.mark.parametrize(
    ("shape", "size"),
    [((90, 100), 8), ((150, 170), 30), ((400, 500), 130), ((40, 50, 60), 16), ((60, 70, 130), 50)],
)
def test_any_size_in_two_and_three_dimensions(shape, size):
    labels = balls(shape, size, pitch=1.0)
    assert scores(labels, round_trip(labels, size))["AP85"] == 1


def test_huge_long_and_ring_shaped_cells_stay_whole():
    labels = np.zeros((420, 700), np.int32)
    y, x = np.indices(labels.shape)
    labels[np.hypot(y - 170, x - 170) < 160] = 1
    labels[380:392, 20:680] = 2
    labels[(np.hypot(y - 170, x - 520) < 60) & (np.hypot(y - 170, x - 520) > 44)] = 3
    assert scores(labels, round_trip(labels))["AP90"] == 1


def test_masks_with_wrong_flows_are_dropped():
    labels = balls((100, 100))
    flows = labels_to_flows(labels)
    flows[:, labels == 1] *= 0.1
    found = flows_to_masks(flows, (labels > 0).astype(np.float32))
    assert ap50(labels * (labels != 1), found) == 1


def test_more_than_65535_cells_keep_their_ids():
    one = np.pad(np.ones((5, 5), np.int32), (0, 1))
    found = flows_to_masks(
        np.tile(labels_to_flows(one), (1, 260, 260)),
        np.tile(one, (260, 260)),
        5,
        SegmentSettings(flow_threshold=0),
    )
    assert found.max() == len(np.unique(found)) - 1 == 260**2


@given(seeds, st.integers(1, 4))
def test_tidy_keeps_each_largest_piece(seed, depth):
    before = np.random.default_rng(seed).integers(0, 4, (depth, 7, 9), dtype=np.int32)
    after = before.copy()
    tidy(after, 1.0, 0.0)
    assert np.array_equal(np.unique(after[after > 0]), np.arange(1, after.max() + 1))
    for label in range(1, after.max() + 1):
        (old,) = np.unique(before[after == label])
        assert ndimage.label(after == label)[1] == 1
        assert (after == label).sum() == np.bincount(ndimage.label(before == old)[0].ravel())[
            1:
        ].max()


@given(seeds)
def test_every_object_is_connected_whatever_the_flows(seed):
    rng = np.random.default_rng(seed)
    flows = ndimage.gaussian_filter(rng.normal(0, 8, (2, 60, 70)), (0, 3, 3)).astype(np.float32)
    found = flows_to_masks(flows, rng.random((60, 70)) + 0.3, 12, SegmentSettings(flow_threshold=0))
    assert split_pieces(found).max() == found.max() > 0


def test_kernels_agree_across_threads():
    labels = balls((200, 200))
    with ThreadPoolExecutor(4) as pool:
        assert all(
            np.array_equal(found, round_trip(labels))
            for found in pool.map(round_trip, [labels] * 8)
        )


@pytest.mark.parametrize(("weight", "kept"), [(0, [True, True]), (1, [True, False])])
def test_a_barely_probable_mask_is_dropped_though_its_flows_fit(weight, kept):
    labels = np.zeros((40, 80), np.int32)
    labels[8:32, 8:32], labels[8:32, 48:72] = 1, 2
    probability = np.float32([0, 0.95, 0.55])[labels]
    settings = SegmentSettings(confidence_weight=weight)
    found = flows_to_masks(labels_to_flows(labels), probability, 24, settings)
    assert (found[20, [20, 60]] > 0).tolist() == kept
