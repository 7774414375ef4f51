"""Folders, exports and measurements."""

import csv
import json
import subprocess
import sys
import time

import numpy as np
import pytest
import roifile
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from phantoms import nuclei
from skimage.measure import points_in_poly, regionprops_table

from napari_celltranspose import Image, measure, segment_files
from napari_celltranspose.core.label_store import LabelStore
from napari_celltranspose.core.regions import blocks
from napari_celltranspose.io.outline_files import write_geojson, write_rois

EXPORTS = ["table", "rois", "geojson", "overlay"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def filled(rings, shape):
    """The pixels whose centres lie inside an odd number of rings."""
    centres = np.indices(shape)[::-1].reshape(2, -1).T + 0.5
    return (sum(points_in_poly(centres, np.array(ring)).astype(int) for ring in rings) % 2).reshape(
        shape
    )


@given(st.integers(0, 10_000), st.sampled_from([1, 2]))
def test_outlines_read_back_to_the_same_pixels(tmp_path_factory, seed, depth):
    folder = tmp_path_factory.mktemp("rois")
    labels = np.random.default_rng(seed).choice(
        [0, 3, 70_000], (2, depth, 9, 11), p=[0.2, 0.7, 0.1]
    )
    store = LabelStore(labels, Image(labels, "TZYX"))
    store.blocks = blocks(labels.shape[1:], (1, 4, 5))
    write_rois(folder / "a.zip", store)
    back = np.zeros_like(labels)
    for roi in roifile.roiread(folder / "a.zip"):
        back[roi.t_position - 1, roi.z_position - 1] += int(roi.name.split("-")[0]) * filled(
            roi.coordinates(multi=True), (9, 11)
        )
    assert np.array_equal(back, labels)

    write_geojson(folder / "a.json", store)
    for feature in json.loads((folder / "a.json").read_text())["features"]:
        shape = feature["geometry"]
        for shell, *holes in (
            [shape["coordinates"]] if shape["type"] == "Polygon" else shape["coordinates"]
        ):
            back[shape["plane"]["t"], shape["plane"]["z"]] -= int(feature["properties"]["name"]) * (
                filled([shell], (9, 11)) > filled(holes or [[(0, 0)] * 3], (9, 11))
            )
    assert not back.any()


def test_measurements_match_regionprops_across_blocks():
    image, labels = nuclei((70, 2300), pitch=1.1)
    table = measure(
        Image(
            np.stack([image, 255 - image]),
            "CYX",
            (1, 0.5, 0.5),
            unit="µm",
            channel_names=["a", "b"],
        ),
        labels,
    )
    names = {
        "label": "label",
        "y_um": "centroid-0",
        "x_um": "centroid-1",
        "area_um2": "area",
        "perimeter_um": "perimeter",
        "major_axis_um": "axis_major_length",
        "eccentricity": "eccentricity",
        "mean_a": "intensity_mean",
        "max_a": "intensity_max",
    }
    truth = regionprops_table(
        labels, image, {name.split("-")[0] for name in names.values()}, spacing=(0.5, 0.5)
    )
    for ours, theirs in names.items():
        np.testing.assert_allclose(table[ours], truth[theirs], rtol=1e-6, err_msg=ours)
    np.testing.assert_allclose(table["mean_b"], 255 - table["mean_a"])
    edge = np.concatenate([labels[[0, -1]].ravel(), labels[:, [0, -1]].ravel()])
    assert np.array_equal(table["touches_border"], np.isin(table["label"], edge))


def test_measuring_a_volume_and_nothing():
    labels = np.zeros((6, 8, 9), int)
    assert len(measure(labels, labels, "ZYX")["label"]) == 0
    labels[1:3, 2:5, 3:7] = 5
    table = measure(Image(labels, "ZYX", (2000, 500, 500), unit="nm"), labels)
    assert [table[name].tolist() for name in ("label", "z_um", "volume_um3", "pixels")] == [
        [5],
        [3],
        [12],
        [24],
    ]


def test_a_batch_with_a_bad_file_and_shared_stems(model, cells, expected, tmp_path):
    for name in ("one/=a.tif", "one/b.tif", "two/b.tif", "two/B.tiff"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(tmp_path / name, cells[0])
    (tmp_path / "one/bad.tif").write_text("no")
    reports = segment_files(
        model, [tmp_path / "one", tmp_path / "two"], tmp_path / "out", exports=EXPORTS
    )
    assert [report.source.name for report in reports if report.error] == ["bad.tif"]
    labels = {report.labels for report in reports if not report.error}
    assert len({path.name.lower() for path in labels}) == 4
    assert all(np.array_equal(tifffile.imread(path), expected) for path in labels)
    rows = list(csv.DictReader((tmp_path / "out/=a_cells.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["image"]) == (expected.max(), "'=a.tif")
    assert (
        json.loads((tmp_path / "out/=a_record.json").read_text())["job"]["model_sha256"]
        == model.digest
    )
    summary = list(
        csv.DictReader((tmp_path / "out/celltranspose_summary.csv").read_text().splitlines())
    )
    assert [int(row["cells"]) for row in summary] == [expected.max()] * 4


def test_nothing_is_replaced_without_being_asked(model, cells, tmp_path):
    source, out = tmp_path / "a.tif", tmp_path / "out"
    tifffile.imwrite(source, cells[0])
    segment_files(model, source, out)
    (out / "a_labels.tif").write_bytes(b"corrected by the user")
    before = contents(out)
    with pytest.warns(UserWarning, match="a_labels.tif cannot be read"):
        assert segment_files(model, source, out)[0].skipped
    assert "--overwrite" in segment_files(model, source, out, flow_threshold=0.9)[0].error
    assert contents(out) == before
    assert not segment_files(model, source, out, overwrite=True)[0].error
    assert tifffile.imread(out / "a_labels.tif").any()

    tifffile.imwrite(source, cells[0][::-1])
    assert "another job" in segment_files(model, source, out)[0].error
    tifffile.imwrite(tmp_path / "a_labels.tif", cells[1])
    assert "hand labels" in segment_files(model, source, tmp_path, overwrite=True)[0].error
    assert (
        "one of the inputs"
        in segment_files(model, [source, out / "a_labels.tif"], out, overwrite=True)[0].error
    )


@pytest.mark.bundled
def test_a_killed_batch_resumes_to_the_same_files(base, tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(12):
        tifffile.imwrite(tmp_path / f"in/{index}.tif", nuclei((300, 300), seed=index)[0])
    options = ["--cell-size", "30", *(f"--{kind}" for kind in EXPORTS)]
    process = subprocess.Popen(
        [
            sys.executable,
            "-m",
            "napari_celltranspose",
            "segment",
            tmp_path / "in",
            "--out",
            tmp_path / "killed",
            *options,
        ]
    )
    while not list(tmp_path.glob("killed/[!.]*_labels.tif")) and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    process.wait()
    reports = segment_files(
        base, tmp_path / "in", tmp_path / "killed", cell_size=30, exports=EXPORTS
    )
    assert {report.skipped for report in reports} == {True, False}
    segment_files(base, tmp_path / "in", tmp_path / "whole", cell_size=30, exports=EXPORTS)
    assert contents(tmp_path / "killed") == contents(tmp_path / "whole")
