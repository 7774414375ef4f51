"""The scales and the hole filling that shots ask for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import balls, centres, photograph, stars, two_sizes

from napari_celltranspose import Shot
from napari_celltranspose.core.shapes import SCALE_STEP, USUAL, measured_shapes
from napari_celltranspose.core.shots import typical_size


def shapes_of(labels, points):
    shots = [Shot.from_labels(photograph(labels), labels, point) for point in points]
    return measured_shapes(shots, typical_size(shots)), typical_size(shots)


@given(st.integers(8, 60), st.integers(0, 99))
def test_round_cells_of_one_size_need_nothing_special(size, seed):
    labels = balls((5 * size,) * 2, size, seed)
    assert shapes_of(labels, centres(labels)[:2])[0] == USUAL


def test_thin_arms_stay_a_few_pixels_wide():
    shapes, size = shapes_of(stars(2), [(60, 60)])
    assert shapes.scales == 1
    assert 4.4 * 30 * shapes.zoom / size > 4


@pytest.mark.parametrize("small_clicks", [0, 1, 2])
def test_each_of_two_sizes_gets_a_scale_whichever_was_clicked_most(small_clicks):
    labels = two_sizes()
    large = [point for point in centres(labels) if 200 < point[1] < 260][:1]
    small = [point for point in centres(labels) if point[1] > 260][:small_clicks]
    shapes, size = shapes_of(labels, large + small)
    assert shapes.scales == 2
    assert size / shapes.zoom == pytest.approx(14, rel=0.2)
    assert size / shapes.zoom * SCALE_STEP == pytest.approx(60, rel=0.2)


@pytest.mark.parametrize(("side", "stays_open"), [(1, False), (7, True)])
def test_holes_stay_open_but_slips_of_the_brush_do_not(side, stays_open):
    labels = balls((160, 160))
    points = centres(labels)
    for y, x in points:
        labels[y + 2 : y + 2 + side, x : x + side] = 0
    share = side**2 / np.median(np.bincount(labels.ravel())[1:])
    assert (shapes_of(labels, points[:1])[0].hole < share) == stays_open
