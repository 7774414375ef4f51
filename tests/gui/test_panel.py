"""Whole jobs in the panel, and what goes wrong in them."""

import builtins
import csv
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
import tifffile
from driver import CONTROL, SHIFT
from phantoms import centres
from qtpy.QtWidgets import QPushButton

from napari_celltranspose import CellTransposeError, Model
from napari_celltranspose.gui.jobs import Lane
from napari_celltranspose.project.models import import_model


def test_pick_adapt_segment_and_save(ui, cells, tmp_path):
    ui.show(np.tile(cells[0], (1, 2)))
    panel = ui.panel
    assert "correct a cell first" in panel.learn_step.adapt.toolTip()
    for shift in (0, 232):
        ui.click(np.add(centres(cells[1])[0], (0, shift)))
        ui.key("K")
    ui.adapt_in(6)
    ui.press(panel.learn_step.adapt)
    assert (ui.masks.state, ui.masks.count) == ("to check", 2 * cells[1].max())
    assert "Adapted to cells of about" in panel.learn_step.outcome.text()
    panel.learn_step.save_to(tmp_path / "m.safetensors")
    ui.settle()
    assert Model.load(tmp_path / "m.safetensors").digest == ui.context.objects.model.digest


def test_segment_a_folder_review_quit_come_back_and_export(ui, plate, tmp_path):
    ui.panel.study.add_images([plate])
    ui.settle()
    ui.press(ui.panel.segment_step.all)
    fixed = {}
    for name in "abc":
        assert ui.context.image.name == f"{name}.tif"
        ui.use("Delete")
        ui.click(centres(ui.labels())[0])
        fixed[name] = ui.labels()
        assert len(ui.table()["label"]) == fixed[name].max() - 1
        ui.key("K", SHIFT)
    gallery = ui.panel.results.gallery
    assert gallery.model.index(0).data() == f"a.tif\naccepted\n{fixed['a'].max() - 1} cells"
    ui.click_row(gallery.view, 0)
    ui.key("Period", widget=gallery.view)
    assert np.array_equal(ui.labels(), fixed["b"])
    ui.key("Z", CONTROL)
    assert (ui.context.image.name, ui.masks.state) == ("c.tif", "to check")

    ui.restart()
    assert "a.tif" in ui.panel.project_bar.restore.text()
    ui.press(ui.panel.project_bar.restore)
    assert np.array_equal(ui.labels(), fixed["c"])
    ui.panel.project_bar.save_as(tmp_path / "study")
    ui.panel.study.export_to(tmp_path / "out")
    ui.settle()
    table = list(csv.DictReader((tmp_path / "out/celltranspose_table.csv").open()))
    for name, labels in fixed.items():
        assert np.array_equal(tifffile.imread(tmp_path / f"out/{name}_labels.tif"), labels)
        pixels = sum(int(row["pixels"]) for row in table if row["image"] == f"{name}.tif")
        assert pixels == np.count_nonzero(labels)
    ui.choose(ui.panel.project_bar.menu, "New")
    assert not list(ui.viewer.layers)
    ui.choose(ui.panel.project_bar.menu, "study, ")
    assert np.array_equal(ui.labels(), fixed["c"])


def test_missing_images_are_asked_for(ui, plate, tmp_path):
    ui.panel.study.add_images([plate])
    ui.settle()
    ui.segment()
    labels = ui.labels()
    ui.restart()
    shutil.move(plate, tmp_path / "elsewhere")
    ui.press(ui.panel.project_bar.restore)
    assert "Cannot find 3 images" in ui.message
    assert "Find missing images" in ui.panel.hint.text()
    ui.panel.project_bar.find_missing(tmp_path / "elsewhere")
    ui.settle()
    assert np.array_equal(ui.labels(), labels)


def test_the_users_layer_is_hidden_under_another_images_masks_and_comes_back(segmented, plate):
    ui, labels = segmented, segmented.labels()
    ui.panel.study.add_images([plate])
    ui.settle()
    ui.key("Period")
    assert (ui.viewer.layers["cells"].visible, ui.context.image.name) == (False, "a.tif")
    ui.key("Comma")
    assert ui.viewer.layers["cells"].visible
    assert "a" not in ui.viewer.layers
    assert np.array_equal(ui.labels(), labels)


@pytest.mark.parametrize("mishap", ["cancel", "rename", "delete", "close"])
def test_mishaps_during_a_job_lose_nothing(ui, cells, mishap):
    layer = ui.show(cells[0])
    ui.click(centres(cells[1])[0])
    finishes = mishap in ("rename", "delete")
    ui.adapt_in(30 if finishes else 50_000)
    ui.press(ui.panel.learn_step.adapt, settle=False)
    ui.wait(lambda: (job := ui.context.jobs.running(Lane.LONG)) is None or job.fraction)
    if mishap == "cancel":
        ui.press(ui.panel.status.cancel)
    elif mishap == "rename":
        layer.name = "<i>other"
    elif mishap == "delete":
        ui.viewer.layers.clear()
    if mishap != "close":
        ui.settle()
    ui.restart()
    ui.press(ui.panel.project_bar.restore)
    assert len(ui.context.objects.record.models) == 1 + finishes
    assert len(ui.masks.shots()) == 1


def test_bad_input_is_explained_and_changes_nothing(segmented, tmp_path):
    ui, labels = segmented, segmented.labels()
    ui.viewer.scene.camera.zoom /= 2
    ui.click((-30, 50))
    assert "outside the image" in ui.message
    ui.panel.learn_step.choose(tmp_path / "<b>gone")
    ui.settle()
    assert "<b>gone" in ui.message
    ui.type(ui.panel.image_step.axes, "ZYX")
    assert "do not fit" in ui.message
    assert ui.panel.image_step.axes.text() == "YX"
    ui.layer.data = np.ones((7, 7), int)
    ui.settle()
    assert "do not fit masks" in ui.message
    assert np.array_equal(ui.labels(), labels)
    ui.key("D", SHIFT)
    assert "do not fit" not in ui.message


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_it_fits_a_small_screen(segmented, theme):
    ui = segmented
    ui.viewer.theme = theme
    ui.table()
    assert ui.window.height() <= 768
    assert ui.panel.width() < 400
    assert ui.panel.scroll.verticalScrollBar().maximum() == 0
    buttons = ui.panel.findChildren(QPushButton)
    assert all(button.toolTip() for button in buttons if not button.isEnabled())


def test_the_windows_dll_failure_names_its_fix(monkeypatch):
    real = builtins.__import__

    def failing(name, *args, **options):
        if name == "model":
            raise OSError("[WinError 1114] Error loading c10.dll")
        return real(name, *args, **options)

    monkeypatch.setattr(builtins, "__import__", failing)
    with pytest.raises(CellTransposeError, match="Qt is loaded first.*import torch"):
        import_model()


def test_the_images_are_listed_again_only_when_they_change(segmented, plate, monkeypatch):
    ui, catalogue = segmented, segmented.context.project.catalogue
    listed = Mock(wraps=catalogue.listed)
    monkeypatch.setattr(catalogue, "listed", listed)
    ui.masks.accept()
    ui.settle()
    assert listed.call_count == 0
    ui.context.project.add(plate)
    ui.settle()
    assert listed.call_count == 1
    assert "of 4" in ui.panel.review_step.heading.text()
