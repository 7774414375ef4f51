"""Cells of two sizes in one image, and thin cells."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import ap50, balls, iou, photograph, stars, two_sizes

from napari_celltranspose import Model, Shot, segment_to_zarr
from napari_celltranspose.core.shapes import Shapes


@pytest.fixture(scope="module")
def of_two_scales(base):
    shapes = Shapes(zoom=4.0, scales=2)
    return Model(base.network, replace(base.info, cell_size=60.0, shapes=shapes))


def test_both_sizes_are_found_whole_or_by_blocks(of_two_scales, tmp_path):
    labels = np.vstack([two_sizes(), np.where(two_sizes(1), two_sizes(1) + 500, 0)])
    result = of_two_scales.segment(photograph(labels))
    assert ap50(labels, result.labels) == 1
    assert np.array_equal(result.rethreshold().labels, result.labels)
    target = tmp_path / "a.zarr"
    (blocked,) = segment_to_zarr(of_two_scales, photograph(labels), target, block_pixels=1000)
    assert ap50(labels, blocked[:]) == 1


@pytest.mark.parametrize("volume", ["3d", "stitch"])
def test_both_sizes_are_found_in_a_volume(of_two_scales, volume):
    large, small = (
        balls((20, 80, 80), 60, steps=(4, 1, 1)),
        balls((20, 80, 24), 18, 0, (4, 1, 1), 2),
    )
    labels = np.dstack([large, np.where(small, small + 1, 0)])
    result = of_two_scales.segment(photograph(labels), "ZYX", spacing=(4, 1, 1), volume=volume)
    assert ap50(labels, result.labels) == 1


def test_a_model_file_keeps_its_shapes(of_two_scales, tmp_path):
    of_two_scales.save(tmp_path / "m.safetensors")
    assert Model.load(tmp_path / "m.safetensors").info == of_two_scales.info


def test_branched_cells_are_segmented_and_outlined_whole(base):
    model = base.adapt([Shot.from_labels(photograph(stars(2)), stars(2), (60, 60))], steps=45)
    labels = stars(2, seed=1)
    assert ap50(labels, model.segment(photograph(labels)).labels) == 1
    assert iou(model.outline(photograph(labels), (180, 180)), labels == 4) > 0.6
    halved = photograph(labels).reshape(120, 2, 120, 2).mean(axis=(1, 3))
    assert model.segment(halved).cell_size == pytest.approx(model.cell_size / 2, rel=0.2)
