import numpy as np
import pytest
from phantoms import ap50, centres, nuclei, photograph

from napari_celltranspose import Shot
from napari_celltranspose.core.labels import count_cells, split_pieces
from napari_celltranspose.core.settings import SegmentSettings
from napari_celltranspose.flows.diffusion import labels_to_flows
from napari_celltranspose.segmentation.frames import frame_masks
from napari_celltranspose.segmentation.plan import Plan


@pytest.mark.parametrize(
    ("z_step", "size", "mode"), [(2, 24, "3d"), (0.5, 16, "3d"), (9, 30, "3d"), (12, 30, "stitch")]
)
def test_one_object_for_each_cell_whatever_the_z_step(base, z_step, size, mode):
    steps = (z_step, 1, 1)
    image, labels = nuclei(
        (round(3.4 * size / z_step), 3 * size, 4 * size + 3), size, steps=steps, pitch=1.45
    )
    result = base.segment(image, "ZYX", spacing=np.multiply(steps, 0.2), cell_size=size)
    assert result.plan.mode == mode
    assert ap50(labels, result.labels) == 1
    assert result.flows.shape == (3, *labels.shape)
    assert np.array_equal(result.rethreshold().labels, result.labels)


@pytest.mark.parametrize(("z_step", "volume"), [(7, "auto"), (7, "stitch"), (2, "stitch")])
def test_nuclei_that_lie_on_top_of_each_other(base, z_step, volume):
    z, y, x = np.indices((49 // z_step, 84, 84))
    site = 1 + y // 42 * 2 + x // 42

    def ball(depth, shift):
        return np.hypot(z * z_step - depth, np.hypot(y % 42 - 21 - shift, x % 42 - 21)) < 13

    labels = np.where(ball(32, 3), site + 4, site * ball(8, -3))
    result = base.segment(photograph(labels), "ZYX", spacing=(z_step, 1, 1), volume=volume)
    assert ap50(labels, result.labels) == 1


def test_stitching_drops_stray_sections_and_keeps_a_cell_with_a_doubtful_one():
    labels = np.zeros((12, 40, 80), np.int32)
    labels[1:11, 8:32, 8:32], labels[5, 8:32, 48:72] = 1, 2
    flows = np.stack([labels_to_flows(plane) for plane in labels], axis=1)
    flows[:, 7] *= 0.1
    plan = Plan.of(12, (2, 1, 1), 24, 30, SegmentSettings(volume="stitch"))
    assert np.array_equal(frame_masks(flows, np.float32(labels > 0), plan), labels == 1)


def test_a_stack_without_a_z_step_keeps_cells_of_few_planes(model):
    image, labels = nuclei((12, 90, 90), steps=(8, 1, 1))
    assert ap50(labels, model.segment(image, "ZYX").labels) == 1


def test_axis_order_does_not_matter(base):
    image, _ = nuclei((16, 50, 70), 20, steps=(2, 1, 1))
    options = {"spacing": (2, 1, 1), "cell_size": 20}
    straight, turned = (
        base.segment(image, "ZYX", **options),
        base.segment(image.transpose(1, 2, 0), "YXZ", **options),
    )
    assert straight.labels.any()
    assert np.array_equal(turned.labels, straight.labels.transpose(1, 2, 0))
    assert np.array_equal(turned.flows[2], straight.flows[0].transpose(1, 2, 0))
    assert np.array_equal(turned.rethreshold().labels, turned.labels)


@pytest.mark.parametrize(("mode", "copies"), [("auto", 2), ("stitch", 2), ("planes", 4)])
def test_empty_planes_and_no_id_used_twice(model, cells, mode, copies):
    image, blank = cells[0], np.zeros_like(cells[0])
    labels = model.segment(
        np.stack([blank, image, image, blank, image, image]), "ZYX", volume=mode
    ).labels
    assert not labels[[0, 3]].any()
    assert (
        count_cells(labels) == labels.max() == split_pieces(labels).max() == copies * cells[1].max()
    )


def test_time_points_share_ids_only_when_asked(model, cells):
    movie = np.stack([np.roll(cells[0], 2 * t, axis=1) for t in range(3)])
    apart = model.segment(movie, "TYX")
    assert count_cells(apart.labels) == 3 * cells[1].max()
    tracked = model.segment(movie, "TYX", track=True).labels
    for y, x in centres(cells[1]):
        assert tracked[0, y, x] == tracked[1, y, x + 2] == tracked[2, y, x + 4] > 0
    assert np.array_equal(apart.rethreshold(track=True).labels, tracked)


def test_a_hyperstack(base):
    image, labels = nuclei((16, 50, 70), 20, steps=(2, 1, 1))
    stack = np.stack([np.stack([image * 0, image], axis=1)] * 2)
    found = base.segment(stack, "TZCYX", spacing=(2, 1, 1), cell_size=20).labels
    assert found.shape == (2, *labels.shape)
    assert ap50(labels, found[0]) == ap50(labels, found[1]) == 1


def test_adapting_to_shots_in_all_three_views(base):
    image, labels = nuclei((32, 64, 64), 20, steps=(2, 1, 1))
    shots = [
        Shot.from_labels(image, labels, centres(labels)[0], "ZYX", spacing=(2, 1, 1), view=view)
        for view in ("YX", "ZX", "ZY")
    ]
    assert [shot.cell_size for shot in shots] == pytest.approx([20] * 3, rel=0.2)
    assert (
        ap50(labels, base.adapt(shots, steps=8).segment(image, "ZYX", spacing=(2, 1, 1)).labels)
        == 1
    )
