"""Learning as the user corrects, the queue of likely mistakes, and the panel's look."""

import numpy as np
import pytest
from driver import CONTROL, LEFT, NO_BUTTON, SHIFT
from napari.utils.key_bindings import coerce_keybinding
from napari.utils.shortcuts import default_shortcuts
from phantoms import centres, iou
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QPushButton

from napari_celltranspose.gui.jobs import Lane
from napari_celltranspose.gui.marks import colours_on
from napari_celltranspose.gui.widgets import Button


@pytest.fixture(autouse=True)
def short_bursts(monkeypatch):
    monkeypatch.setattr("napari_celltranspose.project.learning.STEPS", 2)


def model_number(ui):
    return ui.context.objects.recipe().record.number


@pytest.mark.live
def test_a_patch_or_a_correction_starts_one_burst_and_undo_takes_it_back(ui, cells, plate):
    ui.show(np.tile(cells[0], (1, 2)))
    point, zoom = centres(cells[1])[0], ui.viewer.scene.camera.zoom
    ui.click(point)
    ui.rest()
    assert ui.viewer.scene.camera.zoom > 2 * zoom
    assert model_number(ui) == 0
    ui.key("K")
    ui.rest()
    assert ui.viewer.scene.camera.zoom == zoom
    assert (model_number(ui), ui.masks.count) == (1, 2 * cells[1].max())
    assert "checked cells found" in ui.panel.learn_step.outcome.text()
    ui.use("Delete")
    ui.click(np.add(point, (0, 232)))
    ui.rest()
    ui.pause(0.3)
    assert (model_number(ui), ui.masks.is_outdated, ui.panel.live.is_idle) == (2, False, True)
    ui.key("Z", CONTROL)
    ui.rest()
    assert (model_number(ui), ui.labels().max() > 0) == (1, True)

    ui.panel.learn_step.models.setCurrentIndex(2)
    ui.rest()
    assert model_number(ui) == 2
    ui.panel.learn_step.switch.click()
    ui.click(point)
    ui.rest()
    assert model_number(ui) == 2
    ui.panel.learn_step.switch.click()
    ui.panel.study.add_images([plate])
    ui.rest()
    ui.key("Period")
    ui.rest()
    assert (model_number(ui), ui.masks.state) == (3, "to check")


@pytest.mark.live
def test_the_view_comes_first_and_a_huge_image_follows_only_there(segmented, cells, monkeypatch):
    ui, point = segmented, centres(cells[1])[0]
    titles, start = [], ui.context.jobs.start

    def noting(lane, title, *rest):
        titles.extend([title] * (lane is Lane.LIVE))
        return start(lane, title, *rest)

    monkeypatch.setattr(ui.context.jobs, "start", noting)
    ui.viewer.scene.camera.center, ui.viewer.scene.camera.zoom = point, 10
    ui.use("Delete")
    ui.click(point)
    ui.rest()
    assert titles == ["Learning", "Updating the view", "Updating the masks"]
    monkeypatch.setattr("napari_celltranspose.gui.live.LARGEST_IMAGE", 1000)
    ui.key("Z", CONTROL)
    ui.rest()
    ui.viewer.scene.camera.center = centres(cells[1])[-1]
    ui.rest()
    assert titles[3:] == ["Learning", "Updating the view", "Updating the view"]


@pytest.mark.live
def test_a_burst_that_fails_is_explained_once(segmented, cells, monkeypatch):
    ui, calls = segmented, []

    def failing(**_):
        calls.append(1)
        raise MemoryError

    monkeypatch.setattr(ui.context.objects, "learn", failing)
    ui.use("Delete")
    ui.click(centres(cells[1])[0])
    ui.rest()
    ui.pause(0.3)
    assert "not enough memory" in ui.message
    assert calls == [1]


@pytest.mark.parametrize("tool", ["Split", "Brush", "Merge"])
def test_the_masks_hold_still_under_a_gesture(segmented, cells, tool):
    ui, before = segmented, segmented.masks.sheet.found
    (y, x), other = centres(cells[1])[:2]
    ui.key(tool[0], SHIFT)
    ui.context.objects.configure(min_size=0.3)
    if tool == "Merge":
        ui.click((y, x))
    else:
        ui.mouse(QEvent.Type.MouseButtonPress, ui.screen((y, x - 20)), LEFT, LEFT)
    ui.panel.segment_step.start()
    ui.wait(lambda: ui.context.jobs.running(Lane.LONG).fraction > 0.99)
    ui.pause(0.2)
    assert ui.masks.sheet.found is before
    if tool == "Merge":
        ui.click(other)
    else:
        ui.mouse(QEvent.Type.MouseMove, ui.screen((y, x + 20)), NO_BUTTON, LEFT)
        ui.mouse(QEvent.Type.MouseButtonRelease, ui.screen((y, x + 20)), LEFT, NO_BUTTON)
    ui.settle()
    assert ui.masks.sheet.found is not before
    assert ui.labels().any()
    assert ui.context.project.undo() == tool.replace("Brush", "Paint")
    assert ui.context.project.undo() is None


def test_a_second_click_trims_or_grows_the_outline_in_the_same_step(segmented, cells):
    ui, (y, x) = segmented, centres(cells[1])[0]
    ui.masks.delete((y, x))
    ui.use("Add")
    ui.click((y, x))
    whole = ui.cell((y, x))
    ui.click((y, x + 6))
    trimmed = ui.cell((y, x))
    assert not trimmed[y, x + 6 :].any()
    assert 0.5 < iou(trimmed, whole) < 0.9
    ui.click((y, x + 9))
    assert iou(ui.cell((y, x)), whole) > 0.85
    ui.key("Z", CONTROL)
    assert not ui.cell((y, x)).any()


def test_a_click_on_the_next_cell_adds_it_and_grows_nothing(ui, cells):
    ui.show(cells[0])
    first, *others = centres(cells[1])
    ui.use("Add")
    ui.click(first)
    ui.click(min(others, key=lambda point: np.hypot(*np.subtract(point, first))))
    assert ui.masks.count == 2


def test_likely_mistakes_take_one_key_each(segmented, cells):
    ui, point = segmented, centres(cells[1])[0]
    right = ui.labels()
    ui.masks.load(np.where(right == right[point], 0, right))
    ui.settle()
    ui.key("U")
    assert "missed?" in ui.panel.hint.text()
    assert np.allclose(ui.viewer.scene.camera.center[1:], point, atol=4)
    ui.key("J")
    assert iou(ui.cell(point), right == right[point]) > 0.8
    second = ui.context.doubt.point
    ui.key("N")
    assert not ui.cell(second).any()
    third = ui.context.doubt
    ui.key("U")
    assert ui.context.doubt is not third
    assert not third.is_settled


def test_nothing_moves_and_no_key_is_one_of_naparis(ui, cells):
    def places():
        return [b.mapTo(ui.window, b.rect().center()) for b in ui.panel.findChildren(QPushButton)]

    ui.show(cells[0])
    before = places()
    ui.click(centres(cells[1])[0])
    ui.context.warn("A very long message. " * 40)
    ui.adapt_in(50_000)
    ui.press(ui.panel.learn_step.adapt, settle=False)
    ui.pause(0.1)
    assert places() == before
    ui.press(ui.panel.status.cancel)
    keys = [coerce_keybinding(key) for b in ui.panel.findChildren(Button) for key in b.keys]
    assert len(set(keys)) == len(keys)
    assert not set(keys) & {key for some in default_shortcuts.values() for key in some}


def test_outlines_are_dark_on_a_light_image_and_pale_on_a_green_one(ui, cells):
    def brightness():
        return np.mean(list(bytes.fromhex(colours_on(ui.viewer).own[1:])))

    layer = ui.show(cells[0])
    on_dark = brightness()
    layer.colormap = "green"
    on_green = brightness()
    layer.colormap = "gray_r"
    assert brightness() < 64 < on_dark < 200 < on_green


@pytest.mark.parametrize(("key", "axes"), [("cells", "YXS"), ("embryo", "ZYX")])
def test_the_samples_open_ready_to_use(ui, key, axes):
    ui.viewer.open_sample("napari-celltranspose", key)
    ui.settle()
    assert ui.masks.image.axes == axes
    assert ui.masks.geometry.spacing == ((1.75, 0.8, 0.8) if key == "embryo" else None)
