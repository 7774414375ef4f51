"""From a file's calibration to tables and outputs."""

import csv

import numpy as np
import pytest
import tifffile
import zarr

from napari_celltranspose import Calibration, Image, measure, read_image, segment_files

BLOCK = np.pad(np.ones((6, 20, 20), np.uint16), ((2, 2), (10, 10), (10, 10)))


def imagej(resolution, **metadata):
    return {"imagej": True, "resolution": (resolution,) * 2, "metadata": {"axes": "ZYX"} | metadata}


def ome(**sizes):
    return {
        "ome": True,
        "metadata": {"axes": "ZYX"} | {f"PhysicalSize{k}": v for k, v in sizes.items()},
    }


def plain(resolution, unit):
    return {"resolution": (resolution,) * 2, "resolutionunit": unit, "metadata": {"axes": "ZYX"}}


@pytest.mark.parametrize(
    ("options", "spacing"),
    [
        (imagej(4, unit="micron", spacing=2), (2, 0.25, 0.25)),
        (imagej(4, unit="\\u00B5m", spacing=-2), (2, 0.25, 0.25)),
        (imagej(1 / 250, unit="nm", spacing=2, zunit="um"), (2, 0.25, 0.25)),
        (imagej(4000, unit="mm", spacing=0.002), (2, 0.25, 0.25)),
        (imagej(101_600, unit="inch"), (None, 0.25, 0.25)),
        (imagej(4, unit="um"), (None, 0.25, 0.25)),
        (imagej(72, unit="inch", spacing=1), None),
        (imagej(1, unit="cm"), None),
        (ome(X=2500, XUnit="Å", Y=250, YUnit="nm", Z=2), (2, 0.25, 0.25)),
        (ome(X=0.25, Y=0.25), (None, 0.25, 0.25)),
        (ome(X=0.25, Y=0.25, Z=1e-13), (None, 0.25, 0.25)),
        (ome(X=352.7778, Y=352.7778), None),
        (plain(40_000, "CENTIMETER"), (None, 0.25, 0.25)),
        (plain(300, "INCH"), None),
        (plain(1, "NONE"), None),
    ],
)
def test_lengths_are_microns_or_unknown(tmp_path, options, spacing):
    tifffile.imwrite(tmp_path / "a.tif", BLOCK, **options)
    image = read_image(tmp_path / "a.tif")
    assert (image.spacing, image.unit) == (spacing, spacing and "µm")


def test_an_unknown_z_step_is_used_for_segmenting_but_never_reported(model, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", BLOCK, **imagej(4, unit="um"))
    image = read_image(tmp_path / "a.tif")
    assert image.steps == (4, 1, 1)  # ImageJ does not write a step of 1
    with pytest.warns(UserWarning, match="z step.*not known"):
        table = measure(image, BLOCK)
    assert (table["volume_px3"], table["z_px"]) == (2400, 4.5)
    assert measure(image, BLOCK, spacing=(2, *image.spacing[1:]))["volume_um3"] == 300
    assert measure(BLOCK, BLOCK, "ZYX", spacing=(2, 0.25, 0.25))["volume"] == 300
    (report,) = segment_files(model, tmp_path / "a.tif", tmp_path / "out")
    assert read_image(report.labels).spacing == (None, 0.25, 0.25)


def movie_zarr(path, movie):
    group = zarr.open_group(path, mode="w")
    group.create_array("0", data=movie)
    units = {"t": "minute", "y": "nanometer", "x": "nanometer"}
    steps = [{"type": "scale", "scale": [1.5, 500, 500]}]
    axes = [{"name": name, "unit": unit} for name, unit in units.items()]
    group.attrs["multiscales"] = [
        {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": steps}]}
    ]


MOVIES = {
    "a.tif": lambda path, movie: tifffile.imwrite(
        path, movie, **imagej(2, axes="TYX", unit="um", finterval=1.5, tunit="min")
    ),
    "a.ome.tif": lambda path, movie: tifffile.imwrite(
        path,
        movie,
        metadata={
            "axes": "TYX",
            "PhysicalSizeX": 0.5,
            "TimeIncrement": 9e4,
            "TimeIncrementUnit": "ms",
        },
    ),
    "planes.ome.tif": lambda path, movie: tifffile.imwrite(
        path,
        movie,
        metadata={"axes": "TYX", "PhysicalSizeX": 0.5, "Plane": {"DeltaT": [5.0, 95.0]}},
    ),
    "a.ome.zarr": movie_zarr,
}


@pytest.mark.parametrize("name", MOVIES)
def test_the_frame_interval_reaches_the_table_and_the_labels(model, cells, tmp_path, name):
    MOVIES[name](tmp_path / name, np.stack([cells[0]] * 2))
    (report,) = segment_files(model, tmp_path / name, tmp_path / "out", exports=["table"])
    for path in (tmp_path / name, report.labels):
        assert read_image(path).calibration == Calibration(None, 0.5, 0.5, "µm", 90)
    (table,) = (tmp_path / "out").glob("*_cells.csv")
    rows = csv.DictReader(table.read_text().splitlines())
    assert {(row["t"], row["time_s"]) for row in rows} == {("0", "0"), ("1", "90")}


def test_an_arrays_unit_is_converted():
    assert Image(BLOCK, "ZYX", (2000, 250, 250), unit="nm").spacing == (2, 0.25, 0.25)
