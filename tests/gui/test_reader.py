"""Microscope files in napari and in the panel."""

import numpy as np
import pytest
import tifffile
from phantoms import ap50, centres, iou, nuclei
from scipy import ndimage

from napari_celltranspose import Calibration
from napari_celltranspose.gui.reader import get_reader
from napari_celltranspose.gui.scene_chooser import SceneChooser

IMAGE, LABELS = nuclei((200, 232), seed=1)
BLOBS = 128 + 800 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=IMAGE.shape), 8)
STAINS = np.stack([BLOBS.astype(np.uint8), IMAGE])
ABOUT = {
    "PhysicalSizeX": 0.5,
    "Channel": {"Name": ["<b>GFP", "DAPI"], "Color": [0x00FF00FF, 0x000080FF]},
}


def open_file(ui, path, plugin="napari-celltranspose"):
    layers = ui.viewer.open(path, plugin=plugin)
    ui.settle()
    return layers


def test_a_hyperstack_opens_calibrated_with_a_named_layer_for_each_channel(ui, tmp_path):
    stack = np.broadcast_to(STAINS[:, :40, :50], (2, 3, 2, 40, 50))
    about = ABOUT | {"axes": "TZCYX", "PhysicalSizeZ": 2, "TimeIncrement": 30}
    tifffile.imwrite(tmp_path / "a.ome.tif", stack, metadata=about)
    layers = open_file(ui, tmp_path / "a.ome.tif")
    assert [layer.name for layer in layers] == ["<b>GFP (a)", "DAPI (a)"]
    assert [layer.colormap.colors[-1].tolist() for layer in layers] == [[0, 1, 0, 1], [0, 0, 1, 1]]
    for channel, layer in enumerate(layers):
        assert np.array_equal(layer.data, stack[:, :, channel])
        assert (layer.scale.tolist(), layer.axis_labels) == ([30, 2, 0.5, 0.5], tuple("TZYX"))
        assert list(map(str, layer.units)) == ["second", *["micrometer"] * 3]
    image = ui.context.source.image
    assert ui.context.image.path == tmp_path / "a.ome.tif"
    assert (image.axes, image.channel_labels) == ("TZCYX", ["<b>GFP", "DAPI"])
    assert image.calibration == Calibration(2, 0.5, 0.5, "µm", 30)
    assert ui.panel.image_step.image.count() == 1


def test_limits_from_the_layers_contrast(ui):
    ui.show(IMAGE, contrast_limits=(10, 120))
    ui.panel.advanced.use_contrast.click()
    assert ui.context.objects.limits == ((10, 120),)
    ui.panel.advanced.use_contrast.click()
    assert ui.context.objects.limits is None


def write_positions(path):
    with tifffile.TiffWriter(path) as file:
        for index, plane in enumerate((IMAGE, IMAGE[::-1, :200])):
            file.write(plane, metadata={"Name": f"Pos{index}"})


def test_the_other_scenes_are_offered(ui, tmp_path):
    write_positions(tmp_path / "a.ome.tif")
    open_file(ui, tmp_path / "a.ome.tif")
    (chooser,) = ui.window.findChildren(SceneChooser)
    ui.click(centres(LABELS)[0])
    ui.segment()
    ui.press(chooser.next)
    assert ui.context.source.name == "a Pos1"
    assert not ui.labels().any()
    point = centres(flipped := LABELS[::-1, :200])[0]
    ui.click(point)
    assert iou(ui.cell(point), flipped == flipped[point]) > 0.8
    ui.press(chooser.previous)
    assert ap50(LABELS, ui.labels()) == 1
    assert [image.name for image in ui.context.project.images] == [
        "a.ome.tif Pos0",
        "a.ome.tif Pos1",
    ]
    ui.viewer.layers.clear()
    ui.settle()
    assert "Scenes" not in ui.viewer.window.dock_widgets


def test_naparis_own_reader_cannot_pass_off_one_scene_as_the_file(ui, tmp_path):
    write_positions(tmp_path / "a.ome.tif")
    open_file(ui, tmp_path / "a.ome.tif", "napari")
    assert "holds 2 images" in ui.panel.hint.text()


def test_an_unknown_z_step_stays_unknown(ui, tmp_path):
    about = {"axes": "ZYX", "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", STAINS, imagej=True, resolution=(4, 4), metadata=about)
    open_file(ui, tmp_path / "a.tif")
    assert ui.panel.image_step.spacing.text() == "?, 0.25, 0.25"
    assert ui.context.source.image.steps == (4, 1, 1)


@pytest.mark.parametrize(
    ("name", "pixels", "options", "kinds"),
    [
        (
            "a.tif",
            np.stack([IMAGE] * 3),
            {"photometric": "rgb", "planarconfig": "separate"},
            ["image"],
        ),
        ("a.tif", np.dstack([IMAGE] * 4), {"photometric": "rgb"}, ["image"] * 4),
        ("a.tif", np.stack([IMAGE] * 5), {}, ["image"]),
        ("a_labels.tif", LABELS, {}, ["labels"]),
    ],
)
def test_colour_alpha_unknown_axes_and_labels(ui, tmp_path, name, pixels, options, kinds):
    tifffile.imwrite(tmp_path / name, pixels, **options)
    layers = open_file(ui, tmp_path / name)
    assert [layer.as_layer_data_tuple()[2] for layer in layers] == kinds
    assert sum(layer.data.size for layer in layers) == pixels.size


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_large_file_stays_lazy(ui, tmp_path, monkeypatch, compression):
    for module in ("scenes", "formats.tiff"):
        monkeypatch.setattr(f"napari_celltranspose.io.{module}.LAZY_BYTES", 10)
    tifffile.imwrite(
        tmp_path / "a.ome.tif", STAINS, metadata={"axes": "CYX"}, compression=compression
    )
    layers = open_file(ui, tmp_path / "a.ome.tif")
    assert not isinstance(layers[1].data, np.ndarray)
    assert np.array_equal(ui.context.source.image.read()[:, 0], STAINS)


def test_stacks_of_files_and_plain_folders_are_read_as_napari_does(tmp_path):
    paths = [str(tmp_path / name) for name in ("a.tif", "b.tif")]
    for path in paths:
        tifffile.imwrite(path, IMAGE)
    for given in (paths, str(tmp_path)):
        assert get_reader(given)(given)[0][0].shape == (2, *IMAGE.shape)


def test_a_layer_whose_pixels_were_replaced_is_no_longer_its_file(ui, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", IMAGE)
    (layer,) = open_file(ui, tmp_path / "a.tif")
    layer.data = IMAGE[::-1].copy()
    ui.settle()
    ui.segment()
    assert ap50(LABELS[::-1], ui.labels()) == 1
