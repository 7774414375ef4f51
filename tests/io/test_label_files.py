"""Labels from other tools, and ours in other tools."""

import json
import shutil
import subprocess
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import roifile
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from phantoms import ap50
from PIL import Image as Picture
from shapely.geometry import shape as geometry
from skimage.measure import find_contours

from napari_celltranspose import Calibration, FileError, Image, InputError, Shot, measure
from napari_celltranspose.batch.labelled import shots_from_folder
from napari_celltranspose.core.label_store import LabelStore
from napari_celltranspose.core.labels import cell_pieces
from napari_celltranspose.io.label_files import read_labels
from napari_celltranspose.io.label_tiff import write_labels_tiff
from napari_celltranspose.io.outline_files import write_geojson, write_rois
from napari_celltranspose.io.pairs import find_pairs, read_pair

Y, X = np.indices((90, 100))
TOUCHING = np.where(np.hypot(Y - 45, X - 50) < 40, 1 + (Y + X > 95) + 2 * (Y > X), 0).astype("u2")
PARTED = (TOUCHING > 0) & (Y + X != 95) & (Y != X)
RINGS = [find_contours(label == TOUCHING, 0.5)[0][:, ::-1] + 0.5 for label in range(1, 5)]
COLOURS = np.uint8([(0, 0, 0), (200, 0, 0), (0, 200, 0), (0, 0, 200), (90, 90, 0)])[TOUCHING]
ON_WHITE = np.where(TOUCHING[..., None] > 0, COLOURS, np.uint8(255))


def feature(ring, kind):
    polygon = {"type": "Polygon", "coordinates": [np.asarray(ring).tolist()]}
    return {"type": "Feature", "geometry": polygon, "properties": {"objectType": kind}}


def png(pixels):
    return lambda path: path.write_bytes(imagecodecs.png_encode(pixels))


def geojson(content):
    return lambda path: path.write_text(json.dumps(content), "utf-8-sig")


REGION = feature([(0, 0), (99, 0), (99, 89), (0, 89)], "annotation")
FORMS = [
    ("a.tif", "a_cp_masks.png", png(TOUCHING * 1000)),
    ("a.tif", "A_mask.TIF", lambda path: tifffile.imwrite(path, TOUCHING.astype(">f4"))),
    ("a_img.tif", "a_masks.tif", lambda path: tifffile.imwrite(path, TOUCHING)),
    ("a.tif", "a_labels.tif", lambda path: tifffile.imwrite(path, COLOURS)),
    ("a.tif", "a_masks.png", png(ON_WHITE)),
    ("a.tif", "a_masks.png", png(np.dstack([ON_WHITE, (TOUCHING > 0) * np.uint8(255)]))),
    ("a.tif", "a_masks.png", lambda path: Picture.fromarray(PARTED).save(path)),
    ("a.tif", "a_masks.tif", lambda path: tifffile.imwrite(path, PARTED * np.uint8(255))),
    ("images/a.tif", "masks/a.png", png(TOUCHING)),
    (
        "a.tif",
        "a_RoiSet.zip",
        lambda path: roifile.roiwrite(
            path, [roifile.ImagejRoi.frompoints(ring, name=f"r{i}") for i, ring in enumerate(RINGS)]
        ),
    ),
    ("a.tif", "a.geojson", geojson([feature(ring, "annotation") for ring in RINGS])),
    ("a.tif", "a.geojson", geojson({"features": [*(feature(r, "cell") for r in RINGS), REGION]})),
]


@pytest.mark.filterwarnings("ignore:Separate cells share")
@pytest.mark.parametrize(("image", "name", "write"), FORMS)
def test_labels_of_other_tools_give_the_same_cells(tmp_path, image, name, write):
    for path in (tmp_path / image, tmp_path / name):
        path.parent.mkdir(exist_ok=True)
    tifffile.imwrite(tmp_path / image, TOUCHING)
    write(tmp_path / name)
    (pair,) = find_pairs(tmp_path)
    shot = Shot.from_labels(*read_pair(*pair), (45, 75), cell_size=60)
    assert ap50(TOUCHING, shot.labels) == 1
    assert (
        np.count_nonzero((shot.labels > 0) != (TOUCHING > 0))
        <= np.count_nonzero(TOUCHING) - PARTED.sum()
    )


def test_a_thin_slanting_process_stays_with_its_cell():
    labels = np.zeros((40, 40), int)
    labels[:10, :10] = labels[np.arange(30), np.arange(30)] = 1
    assert np.array_equal(cell_pieces(labels), labels)


def test_imagej_ovals_and_rectangles_are_cells_and_lines_are_not(tmp_path):
    box = {"left": 10, "top": 20, "right": 30, "bottom": 30}
    kinds = roifile.ROI_TYPE
    for kind, area in ((kinds.RECT, 200), (kinds.OVAL, 160), (kinds.LINE, 0)):
        roifile.ImagejRoi(roitype=kind, **box).tofile(tmp_path / f"{area}.roi")
        labels = read_labels(tmp_path / f"{area}.roi", Image(TOUCHING))
        assert labels.sum() == labels[20:30, 10:30].sum() == area


@given(st.integers(0, 10_000), st.sampled_from([1, 2]))
def test_our_outlines_are_valid_and_read_back_as_the_same_cells(tmp_path_factory, seed, depth):
    folder = tmp_path_factory.mktemp("outlines")
    labels = np.random.default_rng(seed).choice([0, 3, 7], (2, depth, 9, 11), p=[0.2, 0.7, 0.1])
    store = LabelStore(labels, image := Image(labels, "TZYX"))
    write_rois(folder / "a.zip", store)
    write_geojson(folder / "a.geojson", store)
    features = json.loads((folder / "a.geojson").read_text())["features"]
    assert all(geometry(one["geometry"]).is_valid for one in features)
    assert sum(geometry(one["geometry"]).area for one in features) == np.count_nonzero(labels)
    for name in ("a.zip", "a.geojson"):
        for true, back in zip(labels, read_labels(folder / name, image), strict=True):
            assert (
                len(np.unique(true * 1000 + back)) == len(np.unique(true)) == len(np.unique(back))
            )


def test_what_cannot_be_used_is_named(tmp_path, cells):
    for name in ("a.tif", "b.tif", "c.tif"):
        tifffile.imwrite(tmp_path / name, cells[0])
    (tmp_path / "b_seg.npy").write_bytes(b"never opened")
    with pytest.raises(FileError, match="b_seg.npy is a Cellpose pickle.*Save masks as PNG"):
        find_pairs(tmp_path)
    tifffile.imwrite(tmp_path / "a_masks.tif", cells[1])
    with (
        pytest.warns(UserWarning, match="lack of masks: b.tif, c.tif.*b_seg.npy"),
        pytest.warns(UserWarning, match=r"land on background.*\[0, 0\] in a.tif"),
    ):
        shots_from_folder(tmp_path, [("a.tif", (0, 0))], 1)
    geojson([feature(RINGS[0] + 5000, "cell")])(tmp_path / "far.geojson")
    with pytest.raises(InputError, match="far.geojson.*outside the image"):
        read_labels(tmp_path / "far.geojson", Image(cells[0]))


@pytest.mark.parametrize(
    ("value", "message"), [(-1, "negative"), (0.5, "fractions"), (np.nan, "not numbers")]
)
def test_measure_refuses_what_are_not_ids(value, message):
    with pytest.raises(InputError, match=f"whole numbers.*{message}"):
        measure(TOUCHING, np.where(TOUCHING == 2, value, TOUCHING.astype(int)))


@pytest.mark.parametrize(
    "ids", [(1, 2**31, 2**32 + 1, 2**32 + 2), (2**53 + 1, 2**53 + 2, 2**63, 2**64 - 1)]
)
def test_measure_takes_huge_ids(ids):
    table = measure(TOUCHING, np.array([0, *ids], np.uint64)[TOUCHING])
    assert table["label"].tolist() == list(ids)
    assert table["pixels"].tolist() == np.bincount(TOUCHING.ravel())[1:].tolist()


IMAGEJ = Path("/usr/share/java/ij.jar")
DESCRIBE = """
import ij.*;
public class Describe {
  public static void main(String[] paths) {
    for (String path : paths) {
      ImagePlus image = IJ.openImage(path);
      ij.measure.Calibration c = image.getCalibration();
      float last = image.getStack().getProcessor(image.getStackSize()).getf(image.getWidth() - 1, image.getHeight() - 1);
      System.out.println(image.getNFrames() + " " + image.getNSlices() + " " + image.getHeight() + " " + image.getWidth()
        + " " + c.pixelDepth + " " + c.pixelHeight + " " + c.pixelWidth + " " + c.frameInterval + " " + last + " " + c.getUnit().length());
    }
  }
}
"""


@pytest.mark.skipif(
    not (IMAGEJ.exists() and shutil.which("javac")), reason="needs Debian's imagej and a JDK"
)
def test_label_tiffs_open_in_imagej_with_their_calibration(tmp_path):
    shapes = [
        (1, 1, 5, 6),
        (2, 3, 5, 4),
        (1, 3, 5, 6),
        (3, 1, 5, 6),
        (2, 2, 1, 6),
        (1, 2, 4100, 4200),
    ]
    cases = [(shape, largest) for shape in shapes for largest in (9, 70_000)]
    for index, (shape, largest) in enumerate(cases):
        labels = np.zeros(shape, np.int32)
        labels.flat[-1] = largest
        image = Image(labels, "TZYX", Calibration(2, 0.5, 0.25, "µm", 30))
        write_labels_tiff(tmp_path / f"{index}.tif", image, largest)
    (tmp_path / "Describe.java").write_text(DESCRIBE)
    files = [f"{index}.tif" for index in range(len(cases))]
    command = ["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, "Describe.java", *files]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    for line, (shape, largest) in zip(lines, cases, strict=True):
        assert list(map(float, line.split())) == [*shape, 2, 0.5, 0.25, 30, largest, len("µm")]
