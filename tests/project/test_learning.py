"""What a burst is taught, and taking teaching back."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from phantoms import centres, nuclei, photograph, stars
from scipy import ndimage

from napari_celltranspose import Cancelled, InputError, Project
from napari_celltranspose.project import history, picking
from napari_celltranspose.project.agreement import Agreement
from napari_celltranspose.project.lessons import Sizes
from napari_celltranspose.training.burst import STEPS


@pytest.fixture(autouse=True)
def short_bursts(monkeypatch):
    monkeypatch.setattr("napari_celltranspose.project.learning.STEPS", 2)


def shots_of(objects):
    """Those of each correction."""
    lessons = [lesson for lesson in objects.book.lessons() if lesson.correction]
    return [objects.book.read(lesson, objects.recipe(), Sizes(30)) for lesson in lessons]


def test_a_deleted_mask_is_background_and_nothing_else_is_known(masks, cells):
    point = centres(cells[1])[0]
    area = np.count_nonzero(masks.labels[:] == masks.labels[point])
    masks.delete(point)
    ((shot,),) = shots_of(masks.objects)
    assert (shot.known.sum(), shot.labels.max()) == (area, 0)


def test_a_split_is_a_border(masks, cells):
    y, x = centres(cells[1])[0]
    masks.split([(y, x - 20), (y, x + 20)])
    (shot,), _ = shots_of(masks.objects)
    assert np.array_equal(shot.known, shot.labels > 0)
    assert (shot.labels[:-1] * shot.labels[1:] == 2).sum() > 15


def test_the_slivers_around_a_cell_that_was_drawn_anew_are_one_correction(masks, cells):
    point = centres(cells[1])[0]
    old = masks.labels[:] == masks.labels[point]
    masks.delete(point)
    notches = old & ~ndimage.binary_erosion(old) & (np.indices(old.shape).sum(axis=0) % 5 == 0)
    masks.draw(old & ~notches)
    assert ndimage.label(notches)[1] > 5
    assert len(masks.objects.book.lessons()) == 2


def test_a_line_of_one_pixel_is_no_lesson(masks):
    masks.draw(np.ones((1, 9), bool), (2, 2))
    assert masks.objects.learn().digest == masks.objects.origin().with_settings(30).digest
    assert not masks.objects.has_news


def test_a_model_that_is_chosen_during_a_burst_stays(project, masks, cells):
    objects, points = masks.objects, centres(cells[1])
    masks.delete(points[0])
    objects.learn()
    masks.delete(points[1])
    with pytest.raises(Cancelled):
        objects.learn(progress=lambda _: objects.choose(0))
    assert objects.record.model == 0
    assert len(list(project.storage.folder.glob("models/*"))) == 1


def test_a_3d_cell_teaches_three_views_but_one_only_seen_in_a_patch_does_not(project):
    image, labels = nuclei((20, 70, 90), 20, steps=(2, 1, 1))
    masks = project.objects().masks(*project.add(image, "ZYX", spacing=(2, 1, 1)))
    masks.objects.segment(cell_size=20)
    point = centres(labels)[0]
    masks.confirm(point)
    assert masks.sheet.checked_count > 1
    assert shots_of(masks.objects) == []
    assert masks.objects.shots[0].surroundings.pixels.values.shape[1] > 12
    masks.draw(labels == labels[point])
    (views,) = shots_of(masks.objects)
    assert [shot.steps for shot in views] == [(1, 1), (2, 1), (2, 1)]
    assert [shot.cell_count for shot in views] == [1, 1, 1]


def test_corrections_alone_do_not_settle_the_cell_size(project, cells):
    objects = project.objects()
    masks = objects.masks(*project.add(cells[0]))
    objects.segment()
    masks.delete(centres(cells[1])[0])
    assert objects.learn().cell_size is None
    masks.confirm(centres(cells[1])[1])
    assert objects.learn().cell_size == pytest.approx(30, abs=5)


def test_a_burst_looks_closer_at_thin_cells(project):
    labels = stars(2)
    masks = project.objects().masks(*project.add(photograph(labels)))
    masks.load(labels)
    masks.confirm((60, 60))
    assert masks.objects.learn().info.shapes.zoom > 3


@pytest.mark.bundled
def test_after_learning_a_click_on_background_adds_nothing(project, cells):
    image = photograph(np.pad(cells[1], (0, 200)))
    masks, point = project.objects().masks(*project.add(image)), centres(cells[1])[0]
    masks.objects.segment()
    masks.confirm(point)
    masks.objects.learn()
    for empty in ((300, 330), (100, 330), (300, 100)):
        with pytest.raises(InputError, match="No cell"):
            masks.add(empty)


def test_other_segmented_images_of_the_same_kind_steady_a_burst(project, masks, cells):
    objects, grey = masks.objects, cells[0][::-1]
    alike, colour = project.add(grey)[0], project.add(np.dstack([grey, grey // 2, 255 - grey]))[0]
    objects.segment([alike, colour])
    project.add(grey[:, ::-1])  # not segmented
    masks.delete(centres(cells[1])[0])
    frames = objects.book._frames(objects.book.lessons(), objects.recipe())
    assert frames == [(masks.image.id, 0), (alike.id, 0)]
    assert objects.learn().info.channel_count == 1


@pytest.mark.bundled
def test_one_wrong_deletion_without_a_patch_leaves_the_other_cells(project, cells, monkeypatch):
    monkeypatch.setattr("napari_celltranspose.project.learning.STEPS", STEPS)
    masks = project.objects().masks(*project.add(cells[0]))
    masks.objects.segment(cell_size=30)
    masks.delete(centres(cells[1])[0])
    masks.objects.learn()
    masks.objects.segment()
    assert masks.count >= cells[1].max() - 2


def test_accepting_teaches_nothing(masks):
    masks.accept()
    with pytest.raises(InputError, match="nothing to learn"):
        masks.objects.learn()


def test_each_burst_carries_on_and_undoing_goes_back(project, masks, cells):
    objects, points = masks.objects, centres(cells[1])
    base = objects.model.network.level.weight
    masks.delete(points[0])
    first = objects.learn()
    masks.delete(points[1])
    second = objects.learn()
    assert base < first.network.level.weight < second.network.level.weight
    project.undo()
    assert objects.has_news
    assert objects.learn().digest == first.digest
    project.undo()
    assert objects.learn().network.level.weight == base
    assert not objects.has_news


def test_a_burst_never_builds_on_a_model_that_had_a_changed_label(masks, cells, monkeypatch):
    objects, points = masks.objects, centres(cells[1])
    models = []
    for point in points[:3]:
        masks.add(point)
        models.append(objects.learn())
    starts = []
    monkeypatch.setattr(
        "napari_celltranspose.project.learning.burst",
        lambda start, *_: starts.append(start.network) or start.network,
    )
    masks.delete(points[1])
    objects.learn()
    assert starts[0].level.weight == models[0].network.level.weight


def test_removing_a_patch_takes_back_its_confirming_and_keeps_what_was_drawn(masks, cells):
    objects, (point, *_) = masks.objects, centres(cells[1])
    masks.draw(cells[1] == cells[1][point])
    masks.delete(min(centres(cells[1])[1:], key=lambda other: np.hypot(*np.subtract(other, point))))
    labels, before = masks.labels[:], objects.book.lessons()
    masks.confirm(point)
    assert objects.book.lessons() != before
    picking.remove_shot(masks, masks.shots()[0])
    assert objects.book.lessons() == before
    assert np.array_equal(masks.labels[:], labels)


def test_a_removed_image_stops_teaching(project, masks, cells):
    masks.delete(centres(cells[1])[0])
    masks.objects.learn()
    project.remove(masks.image)
    assert masks.objects.has_news
    masks.objects.learn()
    assert masks.objects.record.model == 0


def test_settings_stay_and_a_cancelled_burst_leaves_nothing(masks, cells):
    objects = masks.objects
    objects.configure(cell_size=27, flow_threshold=0.7)
    masks.confirm(centres(cells[1])[0])
    with pytest.raises(Cancelled):
        objects.learn(cancel=lambda: True)
    assert len(objects.record.models) == 1
    model = objects.learn()
    assert (model.cell_size, model.settings.flow_threshold) == (27, 0.7)


def test_adapting_also_learns_the_corrections_and_repeats_exactly(masks, cells):
    objects, points = masks.objects, centres(cells[1])
    masks.confirm(points[0])
    patch_only = objects.adapt(steps=2)
    masks.delete(next(p for p in points if not masks.sheet.frame(0).cells.get(masks.labels[p])))
    both = objects.adapt(steps=2)
    objects.learn()
    assert patch_only.digest != both.digest == objects.adapt(steps=2).digest


def test_old_bursts_are_thinned_and_the_rest_open_again(project, masks, cells, monkeypatch):
    monkeypatch.setattr(history, "RECENT_KEPT", 4)
    objects = masks.objects
    masks.delete(centres(cells[1])[0])
    digests = [objects.learn().digest for _ in range(12)]
    project.close()
    with Project.open(project.folder) as again:
        objects = again.objects()
        numbers = [model.number for model in objects.record.models]
        assert numbers == [0, 4, 6, 8, 9, 10, 11, 12]
        assert len(list(again.storage.folder.glob("models/*"))) == 7
        objects.choose(1)
        assert objects.model.digest == digests[3]
        assert not objects.has_news


def test_agreement_counts_what_the_model_finds_by_itself(masks, cells):
    (y, x), kept, deleted, *_ = centres(cells[1])
    masks.add(kept)
    masks.delete(deleted)
    masks.draw(np.ones((4, 4), bool), (y, x))
    now = Agreement.of(masks.sheet)
    assert now == (2, 1, 1)
    assert now.in_words(Agreement(2, 0, 1)).startswith(
        "Still improving: 1 of 2 checked cells found"
    )


@settings(max_examples=10)
@given(
    st.lists(st.tuples(st.sampled_from(["add", "delete", "confirm", "undo"]), st.integers(0, 9)))
)
def test_the_model_in_use_has_had_exactly_the_present_lessons(tmp_path_factory, cells, actions):
    with Project.open(tmp_path_factory.mktemp("study")) as project:
        objects = project.objects()
        masks = objects.masks(*project.add(cells[0]))
        objects.segment(cell_size=30)
        for name, index in actions[:6]:
            if name == "undo":
                project.undo()
            else:
                getattr(masks, name)(centres(cells[1])[index])
            if objects.has_news:
                objects.learn()
            had = history.lessons_of(objects, objects.recipe().record)
            assert had == {lesson.key for lesson in objects.book.lessons()}
