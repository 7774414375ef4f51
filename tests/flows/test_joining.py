"""Pieces of one long cell are joined, and cells that touch are not."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from phantoms import ap50, balls

from napari_celltranspose.core.settings import SegmentSettings
from napari_celltranspose.core.shapes import Shapes
from napari_celltranspose.flows.diffusion import labels_to_flows
from napari_celltranspose.flows.masks import flows_to_masks

KEEP_ALL, JOINING = SegmentSettings(flow_threshold=0), Shapes(joining=0.5)


def test_rods_whose_flows_stall_along_them_stay_whole_and_apart():
    labels = np.zeros((40, 200), np.int32)
    labels[10:19, 10:190], labels[19:28, 10:190] = 1, 2
    flows = labels_to_flows(labels)
    flows[0] = np.sign(flows[0].round(3))
    flows[1] = 0.3 * np.sin(np.arange(200) / 6) * (labels > 0)
    inside = (labels > 0).astype(np.float32)
    assert flows_to_masks(flows, inside, 30, KEEP_ALL).max() > 6
    assert ap50(labels, flows_to_masks(flows, inside, 30, KEEP_ALL, shapes=JOINING)) == 1


@given(st.integers(0, 99), st.sampled_from([(70, 80), (30, 34, 38)]))
def test_round_cells_that_touch_are_never_joined(seed, shape):
    labels = balls(shape, 16, seed, pitch=0.85)
    fields = labels_to_flows(labels), (labels > 0).astype(np.float32)
    apart = flows_to_masks(*fields, 16, KEEP_ALL)
    assert np.array_equal(flows_to_masks(*fields, 16, KEEP_ALL, shapes=JOINING), apart)
