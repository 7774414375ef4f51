"""Correcting masks, in planes, volumes and movies."""

import numpy as np
import pytest
from phantoms import centres, iou, nuclei

from napari_celltranspose import InputError, Model


def disc(shape, centre, radius):
    return np.hypot(*(np.indices(shape) - np.reshape(centre, (2, 1, 1)))) <= radius


def cell(masks, point):
    labels = np.asarray(masks.labels)
    return (labels == labels[point]) & (labels > 0)


def test_the_masks_are_those_of_the_model(masks, expected):
    assert np.array_equal(masks.labels, expected)
    assert (masks.count, masks.state) == (expected.max(), "to check")
    assert 0.5 < masks.confidence <= 1


@pytest.mark.parametrize(
    "key",
    [(5, 7), -1, np.s_[10:90:7, 3], np.s_[..., :9], np.s_[::-1], ([1, 50], [2, 60]), np.s_[5:5]],
)
def test_labels_read_like_an_array(masks, expected, key):
    assert np.array_equal(masks.labels[key], expected[key])
    assert masks.labels.max() == expected.max()
    assert (masks.labels == expected).all()


def test_delete_and_add(masks, cells):
    point = centres(cells[1])[0]
    before = cell(masks, point)
    masks.delete(point)
    assert not masks.labels[before].any()
    label = masks.add(point)
    assert masks.labels[point] == label
    assert iou(cell(masks, point), before) > 0.85
    with pytest.raises(InputError, match="No cell was found"):
        masks.add((0, 0))


def test_split_and_merge(masks, cells):
    y, x = centres(cells[1])[0]
    before = masks.labels[:]
    masks.split([(y, x - 19), (y + 1, x + 19)])
    assert masks.labels[y - 5, x] != masks.labels[y + 5, x]
    assert np.array_equal(masks.labels > 0, before > 0)
    masks.merge((y - 5, x), (y + 5, x))
    assert np.array_equal(cell(masks, (y, x)), before == before[y, x])
    assert masks.count == before.max()


def test_a_drawn_cell_is_exact_and_replaces_only_its_like(masks, cells):
    point = centres(cells[1])[0]
    before = masks.labels[:]
    pixels = disc(before.shape, point, 7)
    assert masks.draw(pixels) == before[point]
    assert np.array_equal(cell(masks, point), pixels)
    assert np.array_equal(masks.labels[~pixels], (before * (before != before[point]))[~pixels])
    masks.delete(point)
    assert not masks.labels[before == before[point]].any()  # the old outline does not come back


def test_painting_gives_exactly_those_labels(masks):
    labels = masks.labels[:]
    labels[40:90, 30:150] = 3
    labels[labels == 9] = 0
    labels[:3, :3] = 70_000
    masks.paint(labels)
    assert np.array_equal(masks.labels, labels)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.delete((500, 0)), "outside the image"),
        (lambda m: m.delete((1, 2, 3)), "one number for each"),
        (lambda m: m.merge((0, 0), (100, 116)), "two different cells"),
        (lambda m: m.split([(0, 0), (1, 1)]), "right across"),
        (lambda m: m.split([(0, 0)]), "two or more points"),
        (lambda m: m.draw(np.zeros((200, 232), bool)), "in 0"),
        (lambda m: m.draw(np.ones((5, 5), bool)), "does not fit"),
        (lambda m: m.draw(np.full((200, 232), 7)), "boolean"),
        (lambda m: m.load(np.zeros((5, 5), int)), "shape"),
        (lambda m: m.load(np.full((200, 232), 0.5)), "whole numbers"),
        (lambda m: m.load(np.full((200, 232), 2**40)), "Renumber"),
    ],
)
def test_a_bad_edit_is_explained_and_changes_nothing(project, masks, expected, edit, message):
    with pytest.raises(InputError, match=message):
        edit(masks)
    assert np.array_equal(masks.labels, expected)
    assert project.undo() is None


def test_no_threshold_or_model_changes_what_was_checked(project, masks, cells):
    gone, drawn, patch = (centres(cells[1])[index] for index in (-1, -2, 0))
    masks.delete(gone)
    masks.draw(disc(cells[1].shape, drawn, 9))
    masks.confirm(patch)
    before, (shot,) = masks.labels[:], masks.shots()
    masks.objects.model = Model.load().with_settings(cell_size=24, probability_threshold=0.98)
    masks.objects.segment()
    after = masks.labels[:]
    assert not np.array_equal(before, after)
    assert after[gone] == 0
    assert np.array_equal(after == after[drawn], before == before[drawn])
    assert np.array_equal(after[shot.region[1:]], before[shot.region[1:]])
    assert len(np.unique(after)) - 1 == masks.count


def test_thresholds_need_no_network(masks, monkeypatch):
    area = np.count_nonzero(masks.labels)
    monkeypatch.setattr("stub.StubNetwork.forward", None)
    masks.objects.segment(probability_threshold=0.98)
    assert 0 < np.count_nonzero(masks.labels) < area


def test_loaded_and_accepted_masks_are_left_alone_until_unlocked(project, masks, cells, expected):
    own = cells[1] * 1000 * (cells[1] < 5)
    masks.load(own)
    masks.objects.segment(flips=True)
    assert np.array_equal(masks.labels, own)
    masks.unlock()
    masks.objects.segment(flips=False)
    assert np.array_equal(masks.labels, expected)
    masks.accept()
    masks.objects.segment(probability_threshold=0.98)
    assert (masks.state, np.array_equal(masks.labels, expected)) == ("accepted", True)
    assert [project.undo(), project.undo()] == ["Accept", "Unlock"]
    assert np.array_equal(masks.labels, own)


@pytest.fixture
def volume(project):
    image, labels = nuclei((30, 60, 90), 20, steps=(2, 1, 1))
    (added,) = project.add(image, "ZYX", spacing=(2, 1, 1))
    project.objects().segment(cell_size=20)
    return project.objects().masks(added), labels


@pytest.mark.parametrize("view", ["YX", "ZX", "ZY"])
def test_one_click_adds_a_whole_cell_of_a_volume(volume, view):
    masks, truth = volume
    point = centres(truth)[0]
    masks.delete(point)
    assert not masks.labels[truth == truth[point]].mean() > 0.5
    masks.add(point, view)
    assert iou(cell(masks, point), truth == truth[point]) > 0.7


@pytest.mark.parametrize(
    ("along", "across", "view"),
    [((0, 0, 13), (0, 3, 0), None), ((0, 0, 13), (2, 0, 0), "ZX"), ((7, 0, 0), (0, 3, 0), "ZY")],
)
def test_a_line_in_any_section_splits_through_the_depth(volume, along, across, view):
    masks, truth = volume
    point = np.array(centres(truth)[0])
    whole = cell(masks, tuple(point))
    masks.split([point - along, point + along], view)
    first, second = cell(masks, tuple(point - across)), cell(masks, tuple(point + across))
    assert np.array_equal(first ^ second, whole)
    side = np.indices(whole.shape)[np.argmax(across)] - point[np.argmax(across)]
    assert side[first].max() <= 0 <= side[second].min()


def test_an_edit_of_a_movie_stays_in_its_frame(project, cells):
    (image,) = project.add(np.stack([cells[0].T] * 3, axis=1), "XTY")
    project.objects().segment(cell_size=30, track=True)
    masks = project.objects().masks(image)
    before = masks.labels[:]
    y, x = centres(cells[1])[0]
    masks.delete((x, 1, y))
    before[:, 1][before[:, 1] == before[x, 1, y]] = 0
    assert np.array_equal(masks.labels, before)
    assert np.bincount(masks.table()["t"]).tolist() == [20, 19, 20]


def test_a_large_image_is_segmented_by_blocks_and_edits_alike(project, cells, monkeypatch):
    monkeypatch.setattr("napari_celltranspose.segmentation.blocks.BLOCK_PIXELS", 100_000)
    (image,) = project.add(np.tile(cells[0], (3, 3)))
    project.objects().segment(cell_size=30)
    masks = project.objects().masks(image)
    table = masks.table()
    assert len(table["label"]) == masks.count == 9 * cells[1].max()
    assert table["confidence"].min() > 0.5
    masks.delete(np.add(centres(cells[1])[0], (400, 232)))
    assert len(masks.table()["label"]) == 9 * cells[1].max() - 1
