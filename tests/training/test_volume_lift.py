"""3-D masks are matched in size to the sections that the user labelled."""

import numpy as np
import pytest
from phantoms import balls, centres
from scipy import ndimage
from stub import StubNetwork

from napari_celltranspose import Shot
from napari_celltranspose.core.progress import SILENT
from napari_celltranspose.segmentation.plan import Plan
from napari_celltranspose.segmentation.tiles import Predictor
from napari_celltranspose.training.volumes import volume_lift


@pytest.mark.parametrize("view", ["YX", "ZX"])
@pytest.mark.parametrize(("level", "sign"), [(0.6, -1), (0.12, 1)], ids=["tight", "generous"])
def test_masks_follow_how_tightly_the_user_outlines(view, level, sign):
    image = ndimage.gaussian_filter((balls((44, 44, 44), 26) > 0).astype(np.float32), 4)
    labels = (image > level).astype(np.int32)
    shot = Shot.from_labels(image, labels, centres(labels)[0], "ZYX", view=view, limits=(0, 1))
    assert np.array_equal(
        shot.surroundings.cut(shot.surroundings.pixels.values[0]), shot.pixels.values[0]
    )
    plan = Plan.of_plane(shot.cell_size, 30)
    assert np.sign(volume_lift(Predictor(StubNetwork()), [shot], plan, SILENT)) == sign


def test_a_plane_has_no_surroundings_and_no_lift(shot):
    assert shot.surroundings is None
    assert volume_lift(Predictor(StubNetwork()), [shot], Plan.of_plane(30, 30), SILENT) == 0
