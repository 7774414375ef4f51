"""Files as microscopes and people write them."""

import struct
from pathlib import Path
from types import SimpleNamespace

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image as Picture
from pylibCZIrw import czi

from napari_celltranspose import Calibration, FileError, Image, InputError, read_image
from napari_celltranspose.io.folders import find_images
from napari_celltranspose.io.formats.tiff_metadata import described
from napari_celltranspose.io.label_tiff import write_labels_tiff
from napari_celltranspose.io.pairs import find_pairs, read_pair
from napari_celltranspose.io.scenes import Scene

STACK = np.random.default_rng(0).integers(0, 4000, (2, 3, 2, 40, 50), dtype=np.uint16)


def palette(path, image):
    picture = Picture.fromarray(255 - image, "P")
    picture.putpalette([255 - v for v in range(256) for _ in range(3)])
    picture.save(path)


WRITERS = {
    "a b.TIF": tifffile.imwrite,
    "細胞.tiff": lambda path, image: tifffile.imwrite(
        path, image.astype(np.uint16) * 256, byteorder=">"
    ),
    "lzw.ome.tif": lambda path, image: tifffile.imwrite(path, image, compression="lzw"),
    "float.tif": lambda path, image: tifffile.imwrite(path, image / np.float32(256)),
    "planar.tif": lambda path, image: tifffile.imwrite(
        path, np.stack([image] * 3), photometric="rgb", planarconfig="separate"
    ),
    "rgba.png": lambda path, image: Picture.fromarray(image).convert("RGBA").save(path),
    "alpha.png": lambda path, image: Picture.fromarray(image).convert("LA").save(path),
    "deep.png": lambda path, image: Picture.fromarray(image.astype(np.uint16) * 256).save(path),
    "palette.png": palette,
    "misnamed.jpg": lambda path, image: Picture.fromarray(image).save(path, "PNG"),
    "plain.zarr": lambda path, image: zarr.create_array(path, data=image),
}


@pytest.mark.parametrize("name", WRITERS)
def test_same_labels_from_any_file(model, cells, expected, tmp_path, name):
    WRITERS[name](tmp_path / name, cells[0])
    assert np.array_equal(model.segment(read_image(tmp_path / name)).labels, expected)


def write_imagej(path, **options):
    tifffile.imwrite(
        path,
        STACK,
        imagej=True,
        resolution=(4, 4),
        metadata={"axes": "TZCYX", "spacing": 1.5, "unit": "micron"},
        **options,
    )


def write_ome(path, **options):
    sizes = {
        "PhysicalSizeX": 0.25,
        "PhysicalSizeY": 0.25,
        "PhysicalSizeZ": 1500,
        "PhysicalSizeZUnit": "nm",
    }
    tifffile.imwrite(
        path,
        STACK,
        ome=True,
        metadata={"axes": "TZCYX", "Channel": {"Name": ["DAPI", "GFP"]}, **sizes},
        **options,
    )


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("write", [write_imagej, write_ome])
@pytest.mark.parametrize("lazy", [False, True])
def test_axes_and_spacing_come_from_the_file(tmp_path, monkeypatch, write, compression, lazy):
    if lazy:
        for module in ("scenes", "formats.tiff"):
            monkeypatch.setattr(f"napari_celltranspose.io.{module}.LAZY_BYTES", 10)
    write(tmp_path / "a.tif", compression=compression)
    image = read_image(tmp_path / "a.tif")
    assert (image.axes, image.spacing, image.unit) == ("TZCYX", (1.5, 0.25, 0.25), "µm")
    assert np.array_equal(image.read(1), STACK[1].swapaxes(0, 1))
    assert isinstance(image.data, np.ndarray) != lazy


def test_a_stack_without_metadata_asks_for_axes(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 30, 30), np.uint8))
    with pytest.raises(InputError, match="a.tif.*--axes"):
        read_image(tmp_path / "a.tif")
    assert read_image(tmp_path / "a.tif", "TYX").frames == 5


def write_pages(path, **options):
    tifffile.imwrite(path, STACK.reshape(-1, 40, 50), metadata=None, **options)


@pytest.mark.parametrize("kept", [0.001, 0.3, 0.55, 0.9])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("write", [write_imagej, write_ome, write_pages])
def test_a_truncated_tiff_is_an_error_that_names_it(tmp_path, write, compression, kept):
    path = tmp_path / "cut.tif"
    write(path, compression=compression)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(FileError, match="cut.tif"):
        read_image(path)


def test_a_header_that_claims_terabytes(tmp_path):
    path = tmp_path / "huge.tif"
    tifffile.imwrite(path, np.zeros((16, 16), np.uint8), metadata=None)
    with tifffile.TiffFile(path) as file:
        places = [file.pages[0].tags[name].valueoffset for name in ("ImageWidth", "ImageLength")]
    data = bytearray(path.read_bytes())
    for place in places:
        data[place : place + 4] = struct.pack("<I", 2_000_000)
    path.write_bytes(data)
    with pytest.raises(FileError, match="huge.tif claims.*limit"):
        read_image(path)


@pytest.mark.parametrize(
    "name", ["missing.tif", "text.png", "text.czi", "text.nd2", "text.lif", "text.doc"]
)
def test_unreadable_files_are_named(tmp_path, name):
    if name.startswith("text"):
        (tmp_path / name).write_text("not an image")
    with pytest.raises(FileError, match=name):
        read_image(tmp_path / name)


@pytest.mark.parametrize("largest", [9, 70_000])
@pytest.mark.parametrize(
    ("axes", "shape"),
    [
        ("YX", (5, 6)),
        ("TZYX", (2, 3, 5, 4)),
        ("ZTYX", (3, 2, 5, 6)),
        ("YXZ", (5, 6, 3)),
        ("TZYX", (1, 3, 5, 6)),
        ("YX", (4100, 4200)),
    ],
)
def test_written_labels_keep_ids_axes_and_calibration(tmp_path, axes, shape, largest):
    labels = np.zeros(shape, np.int32)
    labels.flat[-2:] = 1, largest
    write_labels_tiff(tmp_path / "a.tif", Image(labels, axes, (2, 0.5, 0.25), unit="µm"), largest)
    back = read_image(tmp_path / "a.tif")
    assert np.array_equal(back.data, labels)
    assert (back.axes, back.spacing[1:], back.unit) == (axes, (0.5, 0.25), "µm")
    assert "Z" not in axes or back.spacing[0] == 2


def test_folders(tmp_path, cells):
    for name in ("a.TIF", "._a.TIF", "b.tif", "b_labels.tif", "notes.txt", "a_seg.npy"):
        tifffile.imwrite(tmp_path / name, cells[0])
    picture = Picture.fromarray(cells[1].astype(np.uint8), "P")
    picture.putpalette(list(np.random.default_rng(0).integers(0, 256, 768, dtype=np.uint8)))
    picture.save(tmp_path / "a_masks.png")
    assert [path.name for path in find_images([tmp_path])] == ["a.TIF", "b.tif"]
    pair, other = find_pairs(tmp_path)
    assert np.array_equal(read_pair(*pair)[1], cells[1])
    (tmp_path / "b_record.json").touch()  # so the labels are the model's own
    with pytest.warns(UserWarning, match=f"lack of masks: {other[0].name}"):
        assert find_pairs(tmp_path) == [pair]


def test_a_czi_keeps_its_axes_spacing_and_channel_names(tmp_path):
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for t, z, c in np.ndindex(STACK.shape[:3]):
            file.write(STACK[t, z, c], plane={"T": t, "Z": z, "C": c})
        file.write_metadata(
            channel_names={0: "DAPI", 1: "GFP"}, scale_x=2e-7, scale_y=2e-7, scale_z=8e-7
        )
    image = read_image(tmp_path / "a.czi")
    assert (image.axes, image.channel_names) == ("TCZYX", ("DAPI", "GFP"))
    assert image.spacing == pytest.approx((0.8, 0.2, 0.2))
    assert np.array_equal(np.asarray(image.data), STACK.swapaxes(1, 2))


@pytest.mark.parametrize("shape", [(40, 50), (40, 50, 3)])
def test_a_single_czi_plane_is_a_plane(tmp_path, shape):
    pixels = np.random.default_rng(0).integers(0, 255, shape, dtype=np.uint8)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(pixels)
        file.write_metadata()
    image = read_image(tmp_path / "a.czi")
    assert image.label_shape == (40, 50)
    assert np.array_equal(image.data, pixels[..., ::-1] if len(shape) == 3 else pixels)  # from BGR


def test_a_large_czi_is_read_by_region(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_celltranspose.io.scenes.LAZY_BYTES", 10)
    monkeypatch.setattr("napari_celltranspose.io.formats.czi._CHUNK", 16)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for z, left in np.ndindex(3, 2):
            tile = STACK[0, z, 0, :, 25 * left : 25 * left + 25].copy()
            file.write(tile, location=(25 * left - 7, 3), plane={"Z": z})
        file.write_metadata()
    image = read_image(tmp_path / "a.czi")
    assert not isinstance(image.data, np.ndarray)
    assert np.array_equal(image.read(0, np.s_[1:3, 10:35, 20:])[0], STACK[0, 1:, 0, 10:35, 20:])


def test_a_colour_png_keeps_16_bits(tmp_path):
    pixels = np.moveaxis(STACK[0, :, 0], 0, -1).copy()
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    assert np.array_equal(read_image(tmp_path / "a.png").data, pixels)


@pytest.mark.parametrize(
    ("fourth", "count"),
    [
        (STACK[1, 0, 0], 4),
        (STACK[1, 0, 0] * (STACK[1, 0, 0] > 3950), 4),
        (65535, 3),
        (np.tri(40, 50) * 65535, 3),
    ],
)
def test_a_fourth_channel_is_dropped_only_if_it_is_really_alpha(tmp_path, fourth, count):
    pixels = np.dstack([*STACK[0, :, 0], np.broadcast_to(fourth, (40, 50)).astype(np.uint16)])
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb")
    assert np.array_equal(
        read_image(tmp_path / "a.tif").read()[:, 0], np.moveaxis(pixels, -1, 0)[:count]
    )


def test_lsm_calibration_and_channels():
    about = {"VoxelSizeX": 6.9e-7, "VoxelSizeY": 6.9e-7, "VoxelSizeZ": 1e-19, "TimeIntervall": 2.0}
    about["ChannelColors"] = {"ColorNames": ["DAPI"], "Colors": [[0, 0, 255, 0]]}
    file = SimpleNamespace(is_lsm=True, lsm_metadata=about)
    scene = described(Scene(Path("a.lsm"), (4, 4), "YX", list), file, None)
    assert scene.calibration == Calibration(None, 0.69, 0.69, "µm", 2.0)
    assert (scene.channel_names, scene.channel_colours) == (("DAPI",), ((0, 0, 255),))
