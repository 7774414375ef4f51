"""The panel, in a real window, with real workers."""

import builtins

import dask.array as da
import numpy as np
import pytest
import tifffile
from driver import loop
from phantoms import ap50, centres, iou, nuclei, two_kinds
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QPushButton

from napari_celltranspose import CellTransposeError, Model
from napari_celltranspose.gui.context import ModelEntry, import_model
from napari_celltranspose.gui.panel import Panel


def show(ui, image, **options):
    layer = ui.viewer.add_image(image, name="cells", **options)
    ui.settle()
    ui.viewer.reset_view()
    return layer


def cell_at(ui, point):
    """The active shot's cell under a point of the image, as a mask of the patch."""
    draft = ui.session.draft
    label = draft.labels[point[0] - draft.box[0].start, point[1] - draft.box[1].start]
    return (draft.labels == label) & (label > 0)


def test_click_correct_adapt_segment_save(ui, tmp_path):
    image, wanted = two_kinds(0)
    show(ui, image)
    panel = ui.panel
    assert "Pick a cell first" in panel.adapt_step.adapt.toolTip()
    for point in centres(wanted)[:2]:
        ui.click(point)
        draft = ui.session.draft
        assert iou(cell_at(ui, point), wanted[draft.box] == wanted[point]) > 0.8
        ui.key("D")
        for label in np.unique(draft.labels)[1:]:
            where = np.argwhere(draft.labels == label)
            if (wanted[draft.box][draft.labels == label] > 0).mean() < 0.5:
                ui.click(where[len(where) // 2] + [span.start for span in draft.box])
        ui.key("K")
    assert [draft.shot.complete for draft in ui.session.drafts] == [True, True]

    panel.advanced.recipes["quick"].click()
    ui.press(panel.adapt_step.adapt)
    assert len(panel.adapt_step.plot.losses) == ui.session.adapt_settings.steps
    assert "before" in panel.adapt_step.outcome.text()
    ui.press(panel.segment_step.segment)
    masks = ui.viewer.layers["cells masks"].data
    assert ap50(wanted, masks) >= 0.85
    assert ui.viewer.layers["cells flows"].data.shape == (*image.shape, 3)
    assert ui.viewer.layers["cells probability"].data.max() > 0.9

    panel.adapt_step.save_to(tmp_path / "m.safetensors")
    ui.settle()
    assert np.array_equal(Model.load(tmp_path / "m.safetensors").segment(image).labels, masks)
    tifffile.imwrite(tmp_path / "a.tif", image)
    panel.batch.start([tmp_path / "a.tif"], tmp_path / "out")
    ui.settle()
    assert np.array_equal(tifffile.imread(tmp_path / "out/a_labels.tif"), masks)

    panel.adapt_step.models.setCurrentIndex(0)
    ui.settle()
    ui.press(panel.segment_step.segment)
    assert ap50(wanted, ui.viewer.layers["cells masks"].data) < 0.7


def test_every_gesture_with_undo(ui, cells):
    show(ui, cells[0])
    (y, x), other = centres(cells[1])[:2]
    ui.drag([(y - 17, x - 17), (y, x), (y + 17, x + 17)], shift=True)
    whole = cell_at(ui, (y, x))
    assert iou(whole, cells[1][ui.session.draft.box] == cells[1][y, x]) > 0.8
    ui.key("N")
    assert len(ui.session.drafts) == 1
    assert ui.session.draft.shot.cell_size == pytest.approx(35, abs=6)
    whole = cell_at(ui, (y, x))
    ui.use("Split")
    ui.drag([(y, x - 20), (y, x), (y, x + 20)])
    assert 0.3 < cell_at(ui, (y - 5, x)).sum() / whole.sum() < 0.7
    ui.use("Merge")
    ui.drag([(y - 6, x), (y + 6, x)])
    assert iou(cell_at(ui, (y, x)), whole) > 0.95
    ui.use("Redraw")
    ui.drag(loop((y, x), 9))
    assert cell_at(ui, (y, x)).sum() == pytest.approx(250, rel=0.15)
    assert ui.session.draft.shot.cell_size == pytest.approx(18, abs=1.5)
    ui.use("Delete")
    ui.click(other)
    assert not cell_at(ui, other).any()
    ui.use("Add")
    ui.click(other)
    assert iou(cell_at(ui, other), cells[1][ui.session.draft.box] == cells[1][other]) > 0.8
    ui.key("U", Qt.KeyboardModifier.ShiftModifier)
    assert not cell_at(ui, other).any()
    ui.key("J")
    ui.drag([other, np.add(other, 5)])
    assert cell_at(ui, other).sum() > 20
    assert ui.session.draft.checked[cell_at(ui, other)].all()
    ui.press(ui.panel.pick_step.undo)
    assert not cell_at(ui, other).any()
    ui.use("Empty")
    ui.click((5, 5))
    assert ui.session.draft.shot.complete
    ui.press(ui.panel.pick_step.suggest)
    assert ui.panel.pick_step.shots.count() == 3


def test_a_transformed_layer(ui, cells):
    layer = show(ui, cells[0], scale=(0.3, 0.3), translate=(40, -7), rotate=25, units="um")
    point = centres(cells[1])[3]
    ui.click(point)
    draft = ui.session.draft
    assert iou(cell_at(ui, point), cells[1][draft.box] == cells[1][point]) > 0.8
    np.testing.assert_allclose(
        ui.viewer.layers["Shot outlines"].data_to_world((2, 3)),
        layer.data_to_world((draft.box[0].start + 2, draft.box[1].start + 3)),
        atol=1e-6,
    )
    ui.press(ui.panel.segment_step.segment)
    masks = ui.viewer.layers["cells masks"]
    np.testing.assert_allclose(
        masks.data_to_world((9, 20)), layer.data_to_world((9, 20)), atol=1e-6
    )
    assert masks.units == layer.units
    ui.press(ui.panel.segment_step.measure)
    table = ui.panel.segment_step.table
    table.view.sortByColumn(3, Qt.SortOrder.DescendingOrder)
    table.go_to(0)
    assert masks.selected_label == np.bincount(masks.data.ravel())[1:].argmax() + 1
    assert masks.features["area_um2"].sum() == pytest.approx(0.09 * np.count_nonzero(masks.data))


def test_a_hyperstack_dropped_on_the_viewer(ui, tmp_path):
    image, labels = nuclei((16, 60, 90), 20, steps=(2, 1, 1))
    tifffile.imwrite(
        tmp_path / "h.tif",
        np.stack([image[:, ::-1], image], axis=1),
        imagej=True,
        resolution=(2, 2),
        metadata={"axes": "ZCYX", "spacing": 1, "unit": "um"},
    )
    ui.viewer.open(tmp_path / "h.tif", plugin="napari")
    ui.settle()
    step = ui.panel.image_step
    assert (step.axes.text(), step.spacing.text()) == ("ZCYX", "1, 0.5, 0.5")
    step.fill_menu()
    step.menu.actions()[0].trigger()
    z, y, x = centres(labels)[0]
    ui.viewer.dims.set_point(0, z)
    ui.click((y, x))
    assert (ui.session.draft.region[0].start, ui.session.draft.shot.channels) == (z, (1,))
    ui.press(ui.panel.segment_step.preview)
    assert ui.viewer.layers["h masks"].data.shape[:2] == (1, 2)
    ui.press(ui.panel.segment_step.segment)
    assert "3-D flows" in ui.message
    assert ap50(labels, ui.viewer.layers["h masks"].data[:, 0]) == 1
    ui.panel.advanced.vectors.click()
    assert ui.viewer.layers["h flow vectors"].data[:, 1, 0].any()


def test_a_side_view_shot_and_3d_rendering(ui):
    image, labels = nuclei((30, 60, 90), 20, steps=(2, 1, 1))
    show(ui, image, scale=(2, 1, 1))
    z, y, x = centres(labels)[0]
    ui.viewer.dims.order = (1, 0, 2)
    ui.viewer.dims.set_point(1, y)
    ui.viewer.reset_view()
    ui.click((z, x))
    assert ui.session.draft.view == "ZX"
    assert iou(cell_at(ui, (z, x)), labels[:, y][ui.session.draft.box] == labels[z, y, x]) > 0.7
    ui.viewer.dims.order, ui.viewer.dims.ndisplay = (0, 1, 2), 3
    ui.press(ui.panel.segment_step.segment)
    assert ap50(labels, ui.viewer.layers["cells masks"].data) == 1


def test_channels_in_separate_layers_and_outlines_from_a_layer(ui, base, cells):
    show(ui, cells[0])
    ui.viewer.add_image(cells[0] // 2, name="<b>second</b>")
    ui.viewer.add_labels(cells[1].copy())
    ui.settle()
    ui.viewer.layers.selection.active = ui.viewer.layers["<b>second</b>"]
    ui.settle()
    assert ui.context.source.layer.name == "<b>second</b>"
    ui.panel.image_step.image.setCurrentIndex(0)
    ui.panel.image_step.fill_menu()
    ui.panel.image_step.menu.actions()[0].trigger()
    ui.panel.pick_step.supplier.setCurrentIndex(1)
    ui.click(centres(cells[1])[0])
    assert ap50(cells[1][ui.session.draft.box], ui.session.shots()[0].labels) == 1
    ui.press(ui.panel.segment_step.segment)
    assert "Found" in ui.message
    same = base.segment(
        np.stack([cells[0], cells[0] // 2]), "CYX", cell_size=ui.session.draft.shot.cell_size
    )
    assert np.array_equal(ui.viewer.layers["cells masks"].data, same.labels)


def test_only_the_needed_region_of_a_lazy_pyramid_is_read(ui, cells):
    reads = []

    def tile(block_id=None):
        reads.append(block_id)
        return cells[0]

    data = da.map_blocks(
        tile, chunks=((200,) * 100, (232,) * 100), dtype=np.uint8, meta=cells[0][:0, :0]
    )
    show(ui, [data, np.zeros((1000, 1160), np.uint8)], multiscale=True, contrast_limits=(0, 255))
    y, x = np.add(centres(cells[1])[0], (10_000, 11_600))
    ui.viewer.scene.camera.center, ui.viewer.scene.camera.zoom = (y, x), 2
    ui.click((y, x))
    assert cell_at(ui, (y, x)).sum() == pytest.approx(700, rel=0.3)
    assert isinstance(ui.viewer.layers["Shot outlines"].data, np.ndarray)
    ui.press(ui.panel.segment_step.preview)
    assert ui.viewer.layers["cells masks"].data.max() > 40
    assert len(set(reads)) < 500


def test_a_large_layer_is_segmented_in_blocks(ui, cells, monkeypatch):
    monkeypatch.setattr("napari_celltranspose.segmentation.blocks.BLOCK_PIXELS", 1000)
    show(ui, da.from_array(cells[0], 64))
    ui.press(ui.panel.segment_step.segment)
    masks = ui.viewer.layers["cells masks"].data
    assert not isinstance(masks, np.ndarray)
    assert ap50(cells[1], masks) == 1


def test_thresholds_need_no_network_and_edited_masks_are_kept(ui, cells):
    show(ui, cells[0])
    ui.press(ui.panel.segment_step.segment)
    masks = ui.viewer.layers["cells masks"]
    area = np.count_nonzero(masks.data)
    ui.context.entry.loaded = None
    ui.panel.segment_step.form.editors["probability_threshold"].value = 0.95
    ui.settle()
    assert 0 < np.count_nonzero(masks.data) < area
    assert ui.context.entry.loaded is None
    masks.data[:5, :5] = 99
    ui.press(ui.panel.segment_step.segment)
    assert masks.data[0, 0] == 99
    assert ui.viewer.layers["cells masks [1]"].data[0, 0] == 0


@pytest.mark.parametrize("mishap", ["cancel", "rename", "delete", "close"])
def test_mishaps_during_a_job_lose_nothing(ui, cells, mishap):
    layer = show(ui, cells[0])
    ui.click(centres(cells[1])[0])
    ui.panel.advanced.adapting.editors["steps"].value = (
        12 if mishap in ("rename", "delete") else 5000
    )
    ui.press(ui.panel.adapt_step.adapt, settle=False)
    ui.wait(lambda: ui.panel.adapt_step.plot.losses)
    if mishap == "cancel":
        ui.press(ui.panel.cancel)
    elif mishap == "rename":
        layer.name = "<i>other"
    elif mishap == "delete":
        ui.viewer.layers.clear()
    else:
        ui.viewer.window.remove_dock_widget(ui.dock)
        assert ui.panel.pick_step.gestures.on_mouse not in ui.viewer.mouse_drag_callbacks
    ui.settle()
    assert len(ui.context.models) == 1 + (mishap in ("rename", "delete"))
    again = Panel(ui.viewer)
    again.restore.click()
    assert len(again.context.session.drafts) == len(ui.session.drafts) == 1
    again.close()


def test_bad_input_is_explained_and_changes_nothing(ui, cells, tmp_path):
    show(ui, cells[0])
    ui.viewer.scene.camera.zoom /= 2
    ui.click((-30, 50))
    assert "outside the image" in ui.message
    ui.panel.adapt_step.load(ModelEntry("gone", tmp_path / "<b>gone"))
    ui.settle()
    assert "<b>gone" in ui.message
    assert (ui.context.entry.title, ui.session.drafts) == ("Bundled model", ())
    ui.panel.image_step.axes.textEdited.emit("ZYX")
    assert "do not fit" in ui.panel.segment_step.segment.toolTip()


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_it_fits_a_small_screen(ui, theme):
    ui.viewer.theme = theme
    ui.settle()
    assert ui.window.height() <= 768
    assert ui.panel.width() < 400
    assert ui.panel.scroll.verticalScrollBar().maximum() == 0
    assert all(
        button.toolTip() for button in ui.panel.findChildren(QPushButton) if not button.isEnabled()
    )


def test_the_windows_dll_failure_names_its_fix(monkeypatch):
    real = builtins.__import__

    def failing(name, *args, **options):
        if name == "model":
            raise OSError("[WinError 1114] Error loading c10.dll")
        return real(name, *args, **options)

    monkeypatch.setattr(builtins, "__import__", failing)
    with pytest.raises(CellTransposeError, match="Qt is loaded first.*import torch"):
        import_model()


def test_a_result_is_shown_a_layer_at_a_time_and_a_late_cancel_cannot_split_it(ui, cells):
    show(ui, cells[0])
    ui.panel.segment_step.cell_size = 30
    ui.panel.segment_step.segment.click()
    jobs, counts = ui.context.jobs, []
    jobs.current.thread.join()
    while jobs.busy:
        jobs._poll()
        counts.append(len(ui.viewer.layers))
        jobs.cancel("long")
    assert counts[:3] == [2, 3, 4]
    assert ap50(cells[1], ui.panel.segment_step.results.masks.layer.data) > 0.9
