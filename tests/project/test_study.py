"""Many images: adding, segmenting, shots, tables, exports, and taking results in."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from phantoms import centres, nuclei

from napari_celltranspose import (
    Cancelled,
    FileError,
    InputError,
    Shot,
    measure,
    read_image,
    segment_files,
)
from napari_celltranspose.project.review import least_sure_first


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def study(project, plate):
    project.add(plate)
    project.objects().segment(cell_size=30)
    return project.objects()


def test_images_have_different_names_and_are_added_once(project, plate):
    shutil.copytree(plate, plate / "day 2")
    (plate / "broken.tif").write_text("not an image")
    with pytest.warns(UserWarning, match="broken.tif cannot be read"):
        images = project.add(plate)
    assert [image.name for image in images][2:4] == ["plate/c.tif", "day 2/a.tif"]
    assert project.add([plate / "a.tif"]) == images[:1]
    assert project.images == images
    with pytest.raises(FileError, match="broken.tif"):
        project.add(plate / "broken.tif")


def test_ambiguous_axes_are_asked_for(project, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 20, 20), np.uint8))
    with pytest.raises(InputError, match="a.tif.*ambiguous"):
        project.add(tmp_path / "a.tif")
    assert project.add(tmp_path / "a.tif", axes="ZYX")[0].axes == "ZYX"


def test_a_cancelled_run_goes_on_and_a_bad_image_stops_no_other(project, plate):
    images, cells = project.add(plate), project.objects()
    with pytest.raises(Cancelled):
        cells.segment(cell_size=30, cancel=lambda: cells.masks(images[0]).count > 0)
    first = cells.masks(images[0]).summary
    (plate / "b.tif").unlink()
    with pytest.raises(FileError, match="b.tif"):
        cells.segment()
    assert [cells.masks(image).state for image in images] == [
        "to check",
        "not segmented",
        "to check",
    ]
    assert cells.masks(images[0]).summary == first


def test_an_edit_during_segmenting_is_kept(masks, cells):
    point = centres(cells[1])[0]

    def meanwhile(done):
        if done > 0.5 and masks.labels[point]:
            masks.delete(point)

    masks.objects.segment(cell_size=25, progress=meanwhile)
    assert (masks.labels[point], masks.count) == (0, cells[1].max() - 1)


def test_the_least_sure_come_first(project, study, cells):
    smeared = cells[0].copy()
    smeared[60:140] = np.maximum(smeared[60:140], 75)
    (doubtful,) = project.add(smeared)
    study.segment()
    study.masks("a.tif").accept()
    order = least_sure_first(study)
    assert (order[0], order[-1].name) == (doubtful, "a.tif")


def test_a_confirmed_patch_is_the_shot_of_those_labels_and_follows_them(masks, cells):
    point, neighbour = centres(cells[1])[:2]
    masks.load(cells[1])
    masks.confirm(point)
    (shot,), same = masks.objects.shots, Shot.from_labels(*cells, point)
    assert np.array_equal(shot.pixels.values, same.pixels.values)
    assert np.array_equal(shot.labels, same.labels)
    assert (shot.cell_size, shot.complete) == (same.cell_size, True)
    masks.delete(neighbour)
    assert masks.objects.shots[0].cell_count == same.cell_count - 1


def test_shots_follow_the_channels(project, cells):
    (image,) = project.add(np.stack([255 - cells[0], cells[0]]), "CYX")
    objects = project.objects(channels=0)
    objects.masks(image).load(cells[1])
    objects.masks(image).confirm(centres(cells[1])[0])
    objects.channels = 1
    same = Shot.from_labels(*cells, centres(cells[1])[0])
    assert np.array_equal(objects.shots[0].pixels.values, same.pixels.values)
    assert objects.adapt(steps=1).channels == (1,)


def test_each_model_has_its_own_settings_and_adapting_starts_from_the_base(masks, cells):
    objects = masks.objects
    with pytest.raises(InputError, match="nothing to learn"):
        objects.adapt()
    masks.confirm(centres(cells[1])[0])
    assert objects.adapt(steps=3).digest == objects.adapt(steps=3).digest
    objects.configure(flow_threshold=0.9)
    objects.change(model=0)
    assert (objects.model.settings.flow_threshold, objects.model.cell_size) == (0.4, 30)


def test_the_table_names_images_and_measures_every_channel(project, study, cells):
    (image,) = project.add(np.stack([cells[0] // 2, cells[0]]), "CYX", name="=two")
    masks = study.masks(image)
    study.segment(image)
    label = masks.draw(cells[1] == 3)
    table = study.table()
    own = table["image"] == "=two"
    for name, column in measure(image.open(), masks.labels).items():
        assert np.array_equal(table[name][own], column)
    assert table["label"][table["corrected"]].tolist() == [label]
    assert np.isnan(table["area_um2"][own]).all()
    assert ((table["confidence"] > 0.5) & (table["confidence"] <= 1)).all()


def test_exports_are_a_batchs_and_follow_the_masks(project, study, plate, tmp_path):
    kinds, out = ["table", "rois", "geojson", "overlay"], tmp_path / "out"
    segment_files(study.model, plate, tmp_path / "batch", exports=kinds)
    project.export(out, kinds)
    batch = {path.name: path.read_bytes() for path in (tmp_path / "batch").iterdir()}
    assert {path.name for path in out.iterdir()} == {*batch, "celltranspose_table.csv"}
    for name in ("a_labels.tif", "a_rois.zip", "a_cells.geojson", "a_overlay.png"):
        assert (out / name).read_bytes() == batch[name]
    assert read_image(out / "a_labels.tif").spacing == (None, 0.5, 0.5)

    masks = study.masks("a.tif")
    masks.delete(centres(masks.labels[:])[0])
    project.remove(project.images[2])
    project.export(out)
    assert len(rows(out / "a_cells.csv")) == masks.count
    assert len(rows(out / "celltranspose_table.csv")) == len(study.table()["label"])
    assert not list(out.glob("c_*"))
    assert project.undo() == "Remove image"
    assert len(project.export(out)) == 3


def test_each_kind_of_object_has_its_own_masks_and_folder(project, study, tmp_path):
    nuclei = project.objects("../nuclei")
    nuclei.masks("a.tif").draw(np.ones((4, 4), bool), corner=(2, 3))
    project.export(tmp_path / "out")
    assert tifffile.imread(tmp_path / "out/___nuclei/a_labels.tif").sum() == 16
    assert tifffile.imread(tmp_path / "out/a_labels.tif").max() == study.masks("a.tif").count


def test_a_label_file_that_was_corrected_elsewhere_is_not_exported_over(project, study, tmp_path):
    path = project.export(tmp_path / "out")[0]
    corrected = np.minimum(tifffile.imread(path), 2)
    tifffile.imwrite(path, corrected)
    with pytest.raises(FileError, match="a_labels.tif was changed since"):
        project.export(tmp_path / "out")
    study.masks("a.tif").load(path)
    project.export(tmp_path / "out", ["table"])
    assert np.array_equal(tifffile.imread(path), corrected)
    assert len(rows(tmp_path / "out/a_cells.csv")) == 2


def test_a_batchs_folder_is_taken_in_and_its_corrections_are_kept(project, model, plate, tmp_path):
    out, cells = tmp_path / "out", project.objects()
    segment_files(model, plate, out, spacing=(0.1, 0.1))
    corrected = np.minimum(tifffile.imread(out / "b_labels.tif"), 2)
    tifffile.imwrite(out / "b_labels.tif", corrected)
    images = cells.load(out)
    assert (images[0].name, images[0].calibration.x) == ("a.tif", 0.1)
    assert np.array_equal(cells.masks("a.tif").labels, tifffile.imread(out / "a_labels.tif"))
    project.export(out, ["table"])
    cells.segment(cell_size=30, probability_threshold=0.98)
    assert not np.array_equal(cells.masks("a.tif").labels, tifffile.imread(out / "a_labels.tif"))
    assert np.array_equal(cells.masks("b.tif").labels, corrected)


def test_a_batchs_spacing_reaches_images_that_were_added_before(project, model, plate, tmp_path):
    segment_files(model, plate, tmp_path / "out", spacing=(0.1, 0.1))
    project.add(plate)
    assert {image.calibration.x for image in project.objects().load(tmp_path / "out")} == {0.1}


def test_a_renamed_image_is_exported_once(project, study, plate, tmp_path):
    project.export(tmp_path / "out", ["table"])
    project.relink(project.images[0], (plate / "a.tif").rename(plate / "z.tif"))
    project.export(tmp_path / "out", ["table"])
    assert not list(tmp_path.glob("out/a_*"))
    assert len(rows(tmp_path / "out/celltranspose_table.csv")) == len(study.table()["label"])


def test_a_kind_keeps_its_place_in_the_results(project, cells, tmp_path):
    first, second = project.objects("cells"), project.objects("nuclei")
    images = [project.add(pixels)[0] for pixels in (cells[0], cells[0][::-1])]
    second.segment(cell_size=30)
    written = project.export(tmp_path / "out")
    assert [path.name for path in written] == ["image_labels.tif", "image (2)_labels.tif"]
    first.masks(images[0]).draw(cells[1] == 1)
    for name in ("cells", "renamed"):
        project.rename(first, name)
        assert project.export(tmp_path / "out") == [
            tmp_path / "out/cells/image_labels.tif",
            *written,
        ]
    assert project.objects("third").load(tmp_path / "out") == images[::-1]


def test_a_released_batch_is_taken_in_after_its_images_moved(project, plate, tmp_path):
    (out := tmp_path / "out").mkdir()
    labels = nuclei((130, 170))[1]
    tifffile.imwrite(out / "a_labels.tif", labels)
    shutil.copy(Path(__file__).parents[1] / "data/version1_record.json", out / "a_record.json")
    with pytest.raises(FileError, match="Add that image to the project first"):
        project.objects().load(out)
    project.add(plate)
    (image,) = project.objects().load(out)
    project.objects().segment(cell_size=30)
    assert np.array_equal(project.objects().masks(image).labels, labels)


def test_a_labelled_folder_is_taken_in(project, plate):
    labels = nuclei((130, 170))[1]
    for name in "abc":
        tifffile.imwrite(plate / f"{name}_masks.tif", labels)
    assert len(project.objects().load(plate)) == 3
    assert np.array_equal(project.objects().masks("c.tif").labels, labels)


def test_events_follow_saved_changes(project, masks, cells):
    seen = []
    project.events.masks.connect(lambda *ids: seen.append((ids, masks.count)))
    masks.delete(centres(cells[1])[0])
    project.undo()
    ids, count = (masks.objects.id, masks.image.id), cells[1].max()
    assert seen == [(ids, count - 1), (ids, count)]
