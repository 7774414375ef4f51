"""The canvas, the table, the forms and the files never disagree, whatever the user does."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from driver import CONTROL, SHIFT
from napari.layers.utils.stack_utils import stack_to_images
from phantoms import ap50, centres, nuclei
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QApplication
from stub import StubNetwork

from napari_celltranspose import Model, read_image
from napari_celltranspose.gui.panel import Panel

WHOLE, CELLS = nuclei((200, 232), 34, pitch=1.6)
DOTS, NUCLEI = nuclei((200, 232), 20, seed=3, pitch=2)


@pytest.fixture
def stained(tmp_path):
    """A calibrated file whose two channels show different objects."""
    about = {"axes": "CYX", "PhysicalSizeX": 0.5, "Channel": {"Name": ["<b>GFP", "DAPI"]}}
    tifffile.imwrite(tmp_path / "w.ome.tif", np.stack([WHOLE, DOTS]), metadata=about)
    return tmp_path / "w.ome.tif"


@pytest.fixture
def gate(monkeypatch):
    """Holds the network back while it is cleared."""
    gate, forward = threading.Event(), StubNetwork.forward
    monkeypatch.setattr(StubNetwork, "forward", lambda *args: gate.wait(60) and forward(*args))
    gate.set()
    yield gate
    gate.set()


def open_file(ui, path, plugin="napari-celltranspose"):
    layers = ui.viewer.open(path, plugin=plugin)
    ui.settle()
    return layers


def test_a_study_uses_the_channel_that_was_split_off_and_previewed(ui, stained):
    (layer,) = open_file(ui, stained, "napari")
    ui.viewer.layers.remove(layer)
    for part in stack_to_images(layer, 0):
        ui.viewer.add_layer(part)
    ui.settle()
    ui.segment()
    preview = ui.labels()
    assert ap50(NUCLEI, preview) == 1
    ui.panel.study.add_images([stained])
    ui.settle()
    ui.press(ui.panel.segment_step.all)
    assert np.array_equal(ui.context.objects.masks("w.ome.tif").labels, preview)


def test_typed_axes_and_spacing_go_for_the_study(ui, tmp_path):
    for name in "abc":
        tifffile.imwrite(tmp_path / f"{name}.tif", np.stack([DOTS] * 2), photometric="minisblack")
    ui.panel.study.add_images([tmp_path / "a.tif", tmp_path / "b.tif"])
    ui.settle()
    ui.type(ui.panel.image_step.axes, "tyx")
    ui.type(ui.panel.image_step.spacing, "0.2, 0.2")
    ui.panel.study.add_images([tmp_path / "c.tif"])
    ui.settle()
    ui.press(ui.panel.segment_step.all)
    table = ui.context.objects.table()
    assert len(table["t"]) == 3 * 2 * NUCLEI.max()
    assert table["area_um2"] == pytest.approx(table["pixels"] * 0.04)


def test_named_masks_survive_segmenting_another_channel(ui, stained):
    open_file(ui, stained)
    ui.choose(ui.panel.image_step.channels, "<b>GFP")
    ui.segment()
    ui.layer.name = "nuclei"
    for channel in ("<b>GFP", "DAPI"):
        ui.choose(ui.panel.image_step.channels, channel)
    ui.segment()
    assert ap50(CELLS, ui.labels()) == 1
    assert ap50(NUCLEI, ui.viewer.layers["nuclei"].data) == 1
    assert ap50(NUCLEI, ui.context.project.objects("nuclei").masks(ui.context.image).labels) == 1
    ui.panel.image_step.kind.setCurrentIndex(0)
    ui.settle()
    assert ap50(NUCLEI, ui.labels()) == 1
    assert [layer.name for layer in ui.viewer.layers if "nuclei" in layer.name] == ["nuclei"]


def test_erased_cells_stay_erased_whatever_happens_to_a_threshold(segmented, cells, tmp_path):
    ui, count = segmented, cells[1].max() - 3
    ui.table()
    for point in centres(cells[1])[:3]:
        ui.layer.fill(point, 0)
    editor = ui.panel.advanced.segmenting.editors["probability_threshold"]
    spot, none = QPointF(5, 5), Qt.KeyboardModifier.NoModifier
    wheel = QWheelEvent(
        spot,
        spot,
        QPoint(),
        QPoint(0, 120),
        Qt.MouseButton.NoButton,
        none,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(editor.native, wheel)
    ui.settle()
    assert editor.value == 0.5
    area, layers = np.count_nonzero(ui.labels()), len(ui.viewer.layers)
    editor.value = 0.97
    ui.settle()
    assert np.count_nonzero(ui.labels()) < area
    assert (len(ui.table()["label"]), len(ui.viewer.layers)) == (count, layers)
    ui.layer.fill(centres(cells[1])[3], 0)
    ui.context.act(lambda: ui.panel.results.table.save_to(tmp_path / "a.csv"))
    ui.settle()
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 1 + count - 1


def test_delete_takes_the_mask_inside_and_outside_a_shot(segmented, cells):
    ui, (picked, inside, *_, outside) = segmented, centres(cells[1])
    ui.click(picked)
    ui.key("K")
    count = ui.context.shot.cells
    ui.key("D", SHIFT)
    for point in (inside, outside):
        ui.click(point)
        assert not ui.cell(point).any()
    assert ui.context.shot.cells == count - 1


def test_the_table_is_of_the_image_on_screen(segmented):
    ui = segmented
    assert set(ui.table()["image"]) == {"cells"}
    ui.show(DOTS[:100], "other")
    assert not len(ui.table()["label"])
    ui.segment()
    assert set(ui.table()["image"]) == {"other"}


@pytest.mark.parametrize("how", ["assigned", "in place", "unannounced"])
def test_another_plugins_edit_counts(segmented, how):
    ui = segmented
    wanted = ui.labels() * (ui.labels() != 2)
    if how == "assigned":
        ui.layer.data = wanted.astype(np.int64)
    else:
        ui.layer.data[...] = wanted
    if how == "in place":
        ui.layer.refresh()
    ui.settle()
    ui.panel.advanced.cell_size.setValue(28)
    ui.settle()
    assert len(ui.table()["label"]) == wanted.max() - 1
    ui.key("Z", CONTROL)
    assert len(ui.table()["label"]) == wanted.max()


def test_coming_back_restores_the_model_masks_channels_spacing_and_shots(ui, stained):
    open_file(ui, stained)
    ui.click(centres(NUCLEI)[0])
    ui.key("K")
    ui.choose(ui.panel.image_step.channels, "<b>GFP")
    assert len(ui.panel.squares.lines.layer.data) == 4  # the shot stays on the canvas
    ui.type(ui.panel.image_step.spacing, "0.3, 0.3")
    ui.adapt_in(2)
    ui.press(ui.panel.learn_step.adapt)
    assert "uses channel DAPI" in ui.panel.learn_step.outcome.text()
    labels, digest = ui.labels(), ui.context.objects.model.digest
    ui.restart()
    ui.press(ui.panel.project_bar.restore)
    assert np.array_equal(ui.labels(), labels)
    assert (ui.context.objects.model.digest, ui.context.objects.channels) == (digest, ("DAPI",))
    assert ui.panel.image_step.spacing.text() == "0.3, 0.3"
    assert len(ui.panel.squares.lines.layer.data) == 4
    assert {"area_um2", "mean_DAPI", "mean_<b>GFP"} < set(ui.table())


def test_a_second_panel_leaves_the_firsts_project_alone(segmented):
    second = Panel(segmented.viewer)
    assert second.project_bar.restore.isHidden()
    second.close()
    segmented.restart()
    segmented.press(segmented.panel.project_bar.restore)
    assert segmented.masks.count


def test_a_job_goes_on_while_the_panel_floats_and_uses_the_last_threshold(ui, cells, model, gate):
    ui.show(cells[0])
    ui.panel.advanced.cell_size.setValue(30)
    ui.pause(0.4)
    ui.settle()
    gate.clear()
    ui.press(ui.panel.segment_step.segment, settle=False)
    for floating in (True, False):
        ui.dock.setFloating(floating)
        ui.pause(0.1)
    ui.panel.advanced.segmenting.editors["probability_threshold"].value = 0.95
    gate.set()
    ui.settle()
    assert np.array_equal(ui.labels(), model.segment(cells[0], probability_threshold=0.95).labels)


def test_a_click_uses_the_channel_that_an_opened_model_remembers(ui, model, tmp_path):
    info = replace(model.info, cell_size=20.0, channels=(2,), channel_count=1)
    Model(model.network, info).save(tmp_path / "m.safetensors")
    ui.show(np.dstack([WHOLE, WHOLE, DOTS]))
    ui.panel.learn_step.choose(tmp_path / "m.safetensors")
    ui.settle()
    ui.click(centres(NUCLEI)[0])
    assert ui.context.shot.cell_size == pytest.approx(20, abs=3)


def test_settings_belong_to_their_model_and_a_typed_size_is_saved(ui, model, tmp_path):
    model.with_settings(flow_threshold=0.9).save(tmp_path / "m.safetensors")
    ui.panel.learn_step.choose(tmp_path / "m.safetensors")
    ui.settle()
    editor = ui.panel.advanced.segmenting.editors["flow_threshold"]
    assert editor.value == 0.9
    ui.panel.learn_step.models.setCurrentIndex(0)
    assert editor.value == 0.4
    ui.panel.advanced.cell_size.setValue(44)
    ui.panel.learn_step.save_to(tmp_path / "saved.safetensors")
    ui.settle()
    assert Model.load(tmp_path / "saved.safetensors").cell_size == 44


def test_keys_work_after_a_click_on_the_list_and_are_given_back(ui, cells):
    ui.viewer.window.remove_dock_widget(ui.dock)
    ui.viewer.bind_key("D", lambda _: None)
    before = dict(ui.viewer.keymap)
    ui.open_panel()
    ui.show(cells[0])
    ui.click(centres(cells[1])[0])
    shots = ui.panel.patches.shots
    ui.click_row(shots, 0)
    ui.key("D", SHIFT, widget=shots)
    assert ui.panel.gestures.tool == "Delete"
    ui.viewer.window.remove_dock_widget(ui.dock)
    assert dict(ui.viewer.keymap) == before
    assert ui.panel.gestures.on_mouse not in ui.viewer.mouse_drag_callbacks


def test_yesterdays_masks_are_measured_exported_and_saved_calibrated(ui, stained, tmp_path):
    open_file(ui, stained)
    tifffile.imwrite(tmp_path / "w_labels.tif", NUCLEI * 7)
    open_file(ui, tmp_path / "w_labels.tif")
    ui.choose(ui.panel.study.add, "Masks from the layer w_labels")
    assert np.array_equal(ui.table()["label"], np.unique(NUCLEI * 7)[1:])
    ui.choose(ui.panel.study.export, "ImageJ ROIs")
    ui.panel.study.export_to(tmp_path / "out")
    ui.settle()
    assert (tmp_path / "out/w_rois.zip").exists()
    ui.layer.save(str(tmp_path / "saved.tif"), plugin="napari-celltranspose")
    for path in (tmp_path / "out/w_labels.tif", tmp_path / "saved.tif"):
        saved = read_image(path)
        assert np.array_equal(saved.data, NUCLEI * 7)
        assert (saved.spacing, saved.unit) == ((None, 0.5, 0.5), "µm")


def test_pixels_that_were_changed_in_place_are_the_ones_segmented(ui):
    layer = ui.show(WHOLE.copy())
    layer.data[...] = DOTS
    ui.segment()
    assert ap50(NUCLEI, ui.labels()) == 1


def test_the_brush_starts_a_new_cell_in_the_next_image(ui, plate):
    ui.panel.study.add_images([plate])
    ui.settle()
    ui.press(ui.panel.segment_step.all)
    ui.key("B", SHIFT)
    ui.key("Period")
    count = ui.masks.count
    ui.drag([(2, 2), (2, 5)])
    assert ui.masks.count == count + 1


def test_a_label_file_that_napari_opened_as_an_image_does_not_join_the_study(segmented, tmp_path):
    ui = segmented
    tifffile.imwrite(tmp_path / "a_labels.tif", NUCLEI.astype(np.uint16))
    ui.viewer.layers.remove(*open_file(ui, tmp_path / "a_labels.tif", "napari"))
    ui.settle()
    assert [image.name for image in ui.context.project.images] == ["cells"]


def test_segment_brings_a_closed_layer_back(segmented):
    ui = segmented
    ui.viewer.layers.remove(ui.layer)
    ui.settle()
    ui.segment()
    assert ui.labels().any()


def test_masks_never_lie_over_another_image(segmented):
    ui, labels = segmented, segmented.labels()
    other = ui.show(DOTS[:100], "other")
    ui.viewer.layers.selection.active = ui.viewer.layers["cells"]
    ui.settle()
    assert not other.visible
    assert np.array_equal(ui.labels(), labels)
    ui.viewer.layers.selection.active = other
    ui.settle()
    assert other.visible


def test_other_layers_are_measured_and_can_be_segmented_with(ui):
    ui.viewer.add_image(WHOLE, name="<b>marker")
    ui.show(DOTS, "nuclei")
    ui.segment()
    assert ap50(NUCLEI, ui.labels()) == 1
    assert ui.table()["mean_<b>marker"][0] == pytest.approx(WHOLE[ui.labels() == 1].mean())
    ui.choose(ui.panel.image_step.channels, "Segment with <b>marker")
    ui.segment()
    assert "in nuclei and <b>marker" in ui.message
    ui.restart()
    ui.press(ui.panel.project_bar.restore)
    assert {"mean_nuclei", "mean_<b>marker"} < set(ui.table())
    assert [image.name for image in ui.context.project.images] == ["nuclei"]
