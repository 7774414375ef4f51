"""The queue of likely mistakes, on masks that are spoilt in known ways."""

import numpy as np
import pytest
from phantoms import ap50, centres, nuclei
from scipy import ndimage


@pytest.fixture
def spoilt(masks):
    """The right labels, after loading some with one mistake of each kind."""
    right = masks.labels[:]
    labels, points = right.copy(), centres(right)
    missed, split, merged = points[:3]
    other = min(points[3:], key=lambda point: np.hypot(*np.subtract(point, merged)))
    labels[right == right[missed]] = 0
    labels[: split[0]][right[: split[0]] == right[split]] = 100
    labels[right == right[other]] = right[merged]
    false = np.unravel_index(
        ndimage.distance_transform_edt(np.pad(right == 0, 1)).argmax(), (202, 234)
    )
    labels[false[0] - 4 : false[0] + 3, false[1] - 4 : false[1] + 3] = 101
    masks.load(labels)
    return right


def test_each_kind_comes_first_and_one_answer_mends_it(project, masks, spoilt):
    doubts = masks.objects.doubts()[:4]
    assert {doubt.kind for doubt in doubts} == {"missed", "doubtful", "merged", "split"}
    for doubt in doubts:
        assert doubt.is_open
        doubt.answer(doubt.kind != "doubtful")
        assert not doubt.is_open
    assert ap50(spoilt, masks.labels[:]) == 1
    assert masks.objects.doubts()[0].score < doubts[-1].score
    assert project.undo() == "Answer"
    assert doubts[-1].is_open


def test_the_other_answer_checks_the_masks_as_they_are(masks, spoilt):
    before = masks.labels[:]
    for doubt in masks.objects.doubts()[:4]:
        doubt.answer(doubt.kind == "doubtful")
        assert doubt.is_settled
    assert np.array_equal(masks.labels[:], before)


def test_all_images_are_searched_but_accepted_ones(project, plate):
    images, objects = project.add(plate), project.objects()
    objects.segment(cell_size=30)
    objects.masks(images[1]).accept()
    assert {doubt.masks.image.name for doubt in objects.doubts()} == {"a.tif", "c.tif"}


def test_a_missed_cell_of_a_volume_is_added_whole(project):
    image, labels = nuclei((16, 60, 90), 20, steps=(2, 1, 1))
    objects = project.objects()
    masks = objects.masks(*project.add(image, "ZYX", spacing=(2, 1, 1)))
    objects.configure(cell_size=20)
    masks.load(np.where(labels == 1, 0, labels))
    doubt = objects.doubts()[0]
    assert (doubt.kind, labels[doubt.point]) == ("missed", 1)
    doubt.answer(True)
    assert ap50(labels, masks.labels[:]) == 1
