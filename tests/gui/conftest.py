import pytest
import tifffile
from phantoms import nuclei
from stub import base, expected, model  # noqa: F401


@pytest.fixture
def ui(qtbot, caplog, request, monkeypatch):
    """Only tests that are marked ``live`` learn as they correct."""
    import napari
    from driver import Driver

    if not request.node.get_closest_marker("live"):
        monkeypatch.setattr("napari_celltranspose.gui.live.Live.is_on", False)
    driver = Driver(napari.Viewer())
    yield driver
    driver.context.close()
    driver.viewer.close()
    assert "Unexpected error" not in [record.message for record in caplog.get_records("call")]


@pytest.fixture
def segmented(ui, cells):
    ui.show(cells[0])
    ui.segment()
    return ui


@pytest.fixture
def plate(tmp_path):
    (folder := tmp_path / "plate").mkdir()
    for seed, name in enumerate("abc"):
        tifffile.imwrite(folder / f"{name}.tif", nuclei((130, 170 + 45 * seed), seed=seed)[0])
    return folder
