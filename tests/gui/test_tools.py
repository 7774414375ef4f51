"""The canvas and its tools, in a real window, with real mouse events."""

import threading

import dask.array as da
import numpy as np
import pytest
import tifffile
from driver import CONTROL, LEFT, NO_BUTTON, SHIFT, loop
from phantoms import ap50, centres, iou, nuclei
from qtpy.QtCore import QEvent

from napari_celltranspose.gui.jobs import Lane
from napari_celltranspose.gui.shown import read_arrays
from napari_celltranspose.gui.trail import Trail
from napari_celltranspose.project.proposals import Click


def test_a_pick_outlines_its_patch_and_checks_only_its_cell(ui, cells):
    ui.show(np.tile(cells[0], (2, 2)))
    y, x = centres(cells[1])[0]
    ui.drag([(y - 17, x - 17), (y, x), (y + 17, x + 17)], shift=True)
    (shot,) = ui.context.objects.shots
    assert (shot.cell_count, shot.complete, ui.masks.state) == (1, False, "not segmented")
    assert np.array_equal(ui.marked_as_own(), ui.cell((y, x)))
    ui.key("G")
    ui.key("K")
    (shot,) = ui.context.objects.shots
    assert shot.complete
    assert shot.cell_count >= 9
    assert not ui.labels()[300:].any()


def test_every_gesture_with_undo(segmented, cells):
    ui = segmented
    (y, x), other = centres(cells[1])[:2]
    start, whole = ui.labels(), ui.cell((y, x))
    ui.key("S", SHIFT)
    ui.drag([(y, x - 20), (y, x), (y, x + 20)])
    assert 0.3 < ui.cell((y - 5, x)).sum() / whole.sum() < 0.7
    ui.key("M", SHIFT)
    ui.drag([(y - 6, x), (y + 6, x)])
    assert np.array_equal(ui.cell((y, x)), whole)
    ui.key("R", SHIFT)
    ui.drag(loop((y, x), 9))
    assert ui.cell((y, x)).sum() == pytest.approx(250, rel=0.15)
    ui.key("D", SHIFT)
    ui.click(other)
    assert not ui.cell(other).any()
    ui.key("W")
    ui.click(other)
    assert iou(ui.cell(other), cells[1] == cells[1][other]) > 0.8
    ui.key("Z", CONTROL)
    ui.key("B", SHIFT)
    ui.drag([other, np.add(other, 5)])
    painted = ui.cell(other)
    assert 20 < painted.sum() < 100
    assert ui.masks.table()["corrected"].sum() == 2
    canvas = ui.panel.canvas
    assert np.array_equal(canvas.marks.layer.data, read_arrays(canvas.shown).outlines[0, 0])
    assert canvas.marks.layer.data[y, x] == 0
    for _ in range(5):
        ui.key("Z", CONTROL)
    assert np.array_equal(ui.labels(), start)
    assert not ui.marked_as_own().any()
    for _ in range(5):
        ui.key("Z", CONTROL | SHIFT)
    assert np.array_equal(ui.cell(other), painted)
    ui.key("E", SHIFT)
    ui.click((5, 5))
    assert [shot.confirmed for shot in ui.masks.shots()] == [True]


def test_a_line_follows_a_drag_until_the_release(segmented):
    ui = segmented
    ui.use("Split")
    ui.mouse(QEvent.Type.MouseButtonPress, ui.screen((3, 3)), LEFT, LEFT)
    ui.mouse(QEvent.Type.MouseMove, ui.screen((3, 60)), NO_BUTTON, LEFT)
    ui.pause(0.05)
    assert ui.canvas.findChild(Trail).isVisible()
    ui.mouse(QEvent.Type.MouseButtonRelease, ui.screen((3, 60)), LEFT, NO_BUTTON)
    ui.settle()
    assert not any(trail.isVisible() for trail in ui.canvas.findChildren(Trail))


def test_a_tools_key_pressed_twice_keeps_the_tool(segmented, cells):
    ui, point = segmented, centres(cells[1])[0]
    ui.key("D", SHIFT)
    ui.key("D", SHIFT)
    ui.click(point)
    assert not ui.cell(point).any()


def test_panning_with_add_in_hand_adds_nothing(segmented, cells):
    ui, point = segmented, centres(cells[1])[0]
    ui.masks.delete(point)
    ui.use("Add")
    ui.drag([point, np.add(point, 30)])
    assert not ui.cell(point).any()


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_3d_cells_section_is_drawn_while_the_rest_is_sought(ui, monkeypatch, is_cancelled):
    image, labels = nuclei((14, 60, 90), 20, steps=(2, 1, 1))
    ui.show(image, scale=(2, 1, 1))
    z, y, x = centres(labels)[0]
    ui.viewer.dims.set_point(0, 2 * z)
    go_on, seek = threading.Event(), Click.whole_cell
    monkeypatch.setattr(Click, "whole_cell", lambda *args: go_on.wait(60) and seek(*args))
    ui.use("Add")
    ui.drag([(y, x)], settle=False)
    ui.wait(lambda: ui.layer is not None)
    assert np.flatnonzero(ui.marked_as_own().any(axis=(1, 2))).tolist() == [z]
    assert not ui.labels().any()
    if is_cancelled:
        ui.context.jobs.cancel(Lane.CLICK)
    go_on.set()
    ui.settle()
    assert np.array_equal(ui.marked_as_own(), ui.labels() > 0)
    assert ui.masks.count == (0 if is_cancelled else 1)


def test_a_transformed_layer(ui, cells):
    layer = ui.show(cells[0], scale=(0.3, 0.3), translate=(40, -7), rotate=25, units="um")
    point = centres(cells[1])[3]
    ui.click(point)
    assert iou(ui.cell(point), cells[1] == cells[1][point]) > 0.8
    ui.segment()
    np.testing.assert_allclose(
        ui.layer.data_to_world((9, 20)), layer.data_to_world((9, 20)), atol=1e-6
    )
    assert ui.layer.units == layer.units
    assert ui.table()["area_um2"].sum() == pytest.approx(0.09 * np.count_nonzero(ui.labels()))


def test_rows_and_cells_highlight_each_other(segmented, cells):
    ui, point = segmented, centres(cells[1])[4]
    table, view = ui.table(), ui.panel.results.table.view
    view.sortByColumn(
        list(table).index("pixels"), view.horizontalHeader().sortIndicatorOrder().DescendingOrder
    )
    ui.click_row(view, 0)
    assert ui.layer.selected_label == np.bincount(ui.labels().ravel())[1:].argmax() + 1
    assert len(ui.panel.squares.lines.layer.data) == 4
    ui.viewer.reset_view()
    ui.key("I", SHIFT)
    ui.click(point)
    assert view.model().cell(view.currentIndex().row()).label == ui.labels()[point]


def test_a_hyperstack_from_naparis_own_reader(ui, tmp_path):
    image, labels = nuclei((16, 60, 90), 20, steps=(2, 1, 1))
    about = {"axes": "ZCYX", "spacing": 1, "unit": "um"}
    stack = np.stack([image[:, ::-1, ::-1] // 3, image], axis=1)
    tifffile.imwrite(tmp_path / "h.tif", stack, imagej=True, resolution=(2, 2), metadata=about)
    ui.viewer.open(tmp_path / "h.tif", plugin="napari")
    ui.settle()
    step = ui.panel.image_step
    assert (step.axes.text(), step.spacing.text()) == ("ZCYX", "1, 0.5, 0.5")
    ui.choose(step.channels, "c0")
    z, y, x = centres(labels)[0]
    ui.viewer.dims.set_point(0, z)
    ui.click((y, x))
    assert (ui.context.shot.region[0].start, ui.context.shot.channels) == (z, (1,))
    ui.segment()
    assert "3-D flows" in ui.message
    assert ap50(labels, ui.layer.data[:, 1]) == 1
    ui.panel.advanced.flows.click()
    assert ui.viewer.layers["flow vectors"].data[:, 1, 0].any()
    ui.key("D", SHIFT)
    ui.click((y, x))
    assert np.array_equal(ui.layer.data[:, 0], ui.masks.labels)
    assert ui.masks.count == labels.max() - 1


def test_a_volume_in_a_side_view_and_in_3d(ui):
    image, labels = nuclei((14, 60, 90), 20, steps=(2, 1, 1))
    ui.show(image, scale=(2, 1, 1))
    (z, y, x), other = centres(labels)[:2]
    ui.viewer.dims.order = (1, 0, 2)
    ui.viewer.dims.set_point(1, y)
    ui.viewer.reset_view()
    ui.click((z, x))
    assert ui.context.shot.view == "ZX"
    assert iou(ui.cell((z, y, x)), labels == labels[z, y, x]) > 0.7
    ui.segment()
    whole = ui.cell((z, y, x))
    ui.key("S", SHIFT)
    ui.drag([(z - 7, x), (z, x), (z + 6, x)])
    assert np.array_equal(ui.cell((z, y, x - 4)) ^ ui.cell((z, y, x + 4)), whole)

    ui.viewer.dims.order = (0, 1, 2)
    ui.viewer.dims.ndisplay = 3
    ui.viewer.reset_view()
    ui.key("M", SHIFT)
    ui.click((z, y, x - 5))
    ui.click((z, y, x + 5))
    assert np.array_equal(ui.cell((z, y, x)), whole)
    ui.key("D", SHIFT)
    ui.click(other)
    assert ui.masks.count == labels.max() - 1
    assert not ui.cell(other).any()
    ui.key("S", SHIFT)
    ui.click(other)
    assert "2-D view" in ui.message


def test_redrawing_in_a_volume_changes_a_section_or_adds_a_whole_cell(ui):
    image, labels = nuclei((14, 60, 90), 20, steps=(2, 1, 1))
    ui.show(image, scale=(2, 1, 1))
    ui.segment()
    z, y, x = centres(labels)[0]
    ui.viewer.dims.set_point(0, 2 * z)
    before = ui.cell((z, y, x))
    ui.key("R", SHIFT)
    ui.drag(loop((y, x), 6))
    assert np.flatnonzero((ui.cell((z, y, x)) != before).any(axis=(1, 2))).tolist() == [z]
    ui.masks.delete((z, y, x))
    ui.drag(loop((y, x), 10))
    assert iou(ui.cell((z, y, x)), before) > 0.8


def test_large_masks_are_shown_and_painted_where_the_view_is(ui, cells, monkeypatch):
    monkeypatch.setattr("napari_celltranspose.gui.window.WHOLE_PIXELS", 10_000)
    monkeypatch.setattr("napari_celltranspose.gui.window._WIDEST", 300)
    monkeypatch.setattr("napari_celltranspose.gui.canvas._READ_AT_ONCE", 200_000)
    ui.show(np.tile(cells[0], (4, 4)))
    ui.masks.load(
        np.tile(cells[1], (4, 4))
        + 100 * (np.indices((800, 928))[0] // 200) * (np.tile(cells[1], (4, 4)) > 0)
    )
    ui.settle()
    assert np.array_equal(ui.layer.data, ui.masks.labels[::4, ::4])
    ui.key("D", SHIFT)
    ui.click(centres(cells[1])[0])
    assert np.array_equal(ui.layer.data, ui.masks.labels[::4, ::4])
    ui.key("B", SHIFT)
    assert "Zoom in" in ui.message
    ui.viewer.scene.camera.center, ui.viewer.scene.camera.zoom = (200, 696), 4
    ui.pause(0.2)
    ui.key("B", SHIFT)
    ui.key("M")
    ui.drag([(200, 696), (200, 700)])
    assert ui.masks.labels[200, 698] == ui.layer.selected_label > 320
    top, left = ui.layer.translate.astype(int)
    height, width = ui.layer.data.shape
    assert np.array_equal(ui.layer.data, ui.masks.labels[top : top + height, left : left + width])


def test_only_the_needed_region_of_a_lazy_pyramid_is_read(ui, cells):
    reads = []

    def tile(block_id=None):
        reads.append(block_id)
        return cells[0]

    chunks = (200,) * 100, (232,) * 100
    data = da.map_blocks(tile, chunks=chunks, dtype=np.uint8, meta=cells[0][:0, :0])
    ui.show([data, np.zeros((1000, 1160), np.uint8)], multiscale=True, contrast_limits=(0, 255))
    y, x = np.add(centres(cells[1])[0], (10_000, 11_600))
    ui.viewer.scene.camera.center, ui.viewer.scene.camera.zoom = (y, x), 2
    ui.click((y, x))
    assert ui.context.shot.cell_size == pytest.approx(30, abs=4)
    ui.viewer.scene.camera.zoom = 2
    ui.press(ui.panel.segment_step.view)
    assert ui.masks.count > 40
    assert len(set(reads)) < 500
