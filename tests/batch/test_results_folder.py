"""Nothing in a results folder is lost: names, other runs, the user's files, the summary."""

import csv
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile

from napari_celltranspose import Cancelled, segment_files
from napari_celltranspose.batch import exports


@pytest.fixture
def write(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*names):
        for name in names:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            tifffile.imwrite(name, cells[0][: 60 + sum(name.encode()) % 100])

    return write


def summary(folder="out"):
    rows = csv.DictReader(Path(folder, "celltranspose_summary.csv").read_text().splitlines())
    return [row["name"] for row in rows]


def test_subfolders_are_searched_but_not_the_results(model, write):
    write("in/a.tif", "in/a_mask.tif", "in/day2/cell_mask.tif", "in/out/x.tif", "in/.trash/y.tif")
    Path("in/day2/loop").symlink_to(Path("in").resolve())
    for _ in range(2):
        reports = segment_files(model, "in", "in/out", exports=["overlay"])
        assert [report.source.name for report in reports] == ["a.tif", "cell_mask.tif"]


@pytest.mark.parametrize("second_run", ["study", "study/plate2"])
def test_a_second_plate_does_not_rename_the_first(model, write, second_run):
    write("study/plate1/A1.tif")
    segment_files(model, "study", "out")
    before = Path("out/A1_labels.tif").read_bytes()
    write("study/plate2/A1.tif")
    segment_files(model, second_run, "out", overwrite=True)
    assert all(report.skipped for report in segment_files(model, "study", "out"))
    assert summary() == ["A1", "plate2_A1_tif"]
    assert Path("out/A1_labels.tif").read_bytes() == before


def test_a_moved_input_keeps_its_name_and_an_absent_one_its_results(model, write):
    write("first/a.tif")
    segment_files(model, "first", "out")
    shutil.move("first", "moved")
    segment_files(model, "moved", "out", overwrite=True)
    assert summary() == ["a"]
    shutil.rmtree("moved")
    write("other/a.tif")
    segment_files(model, "other", "out", overwrite=True)
    assert summary() == ["a", "a_tif"]


@pytest.mark.parametrize("name", ["a_record.json", "a_labels.tif", "a_cells.csv"])
@pytest.mark.parametrize(
    ("source", "out"), [("data/a.tif", "data"), ("links/a.tif", "links"), ("links", "out")]
)
def test_a_users_file_is_never_replaced(model, write, source, out, name):
    write("data/a.tif")
    for folder in ("links", "out"):
        Path(folder).mkdir()
    Path("links/a.tif").symlink_to(Path("data/a.tif").resolve())
    Path(out, name).write_text('{"format": "record"}')
    (report,) = segment_files(model, source, out, exports=["table"], overwrite=True)
    assert f"{name} was not written by CellTranspose" in report.error
    assert Path(out, name).read_text() == '{"format": "record"}'


def test_an_output_folder_that_is_a_file_is_named(model, write):
    write("a.tif", "out")
    assert "Cannot write out" in segment_files(model, "a.tif", "out")[0].error


def test_a_file_named_like_the_summary_is_kept(model, write):
    write("a.tif")
    Path("celltranspose_summary.csv").write_text("my notes")
    with pytest.warns(UserWarning, match="summary.csv was not written by CellTranspose"):
        segment_files(model, "a.tif", ".")
    assert Path("celltranspose_summary.csv").read_text() == "my notes"


def test_the_summary_leaves_out_what_failed_or_was_cancelled(model, write, monkeypatch):
    write("a.tif", "b.tif", "c.tif")
    real = exports.write_labels_tiff

    def failing(path, *rest):
        if path.name.endswith("b_labels.tif"):
            raise OSError("the disk is full")
        if path.name.endswith("c_labels.tif"):
            raise Cancelled()
        real(path, *rest)

    monkeypatch.setattr(exports, "write_labels_tiff", failing)
    with pytest.raises(Cancelled):
        segment_files(model, ".", "out")
    assert not list(Path("out").glob("*[bc]_labels*"))
    assert summary() == ["a"]


@pytest.mark.parametrize("other", ["one/a.tif", "two/a.tif"])
def test_two_runs_at_once_leave_each_other_alone(model, write, other):
    write("one/a.tif", "two/a.tif", "b.tif")
    second = []

    def halfway(done):
        if 0 < done < 1 and not second:
            second.extend(segment_files(model, [other, "b.tif"], "out", overwrite=True))

    (first,) = segment_files(model, "one/a.tif", "out", progress=halfway)
    assert "Another run is writing" in second[0].error
    assert (first.error, second[1].error, summary()) == (None, None, ["a", "b"])
    assert np.array_equal(
        tifffile.imread(first.labels), model.segment(tifffile.imread("one/a.tif")).labels
    )
    assert not list(Path("out").glob(".*"))


def test_a_name_that_another_run_took_meanwhile_is_not_replaced(model, write):
    write("one/a.tif", "two/a.tif")
    second = []

    def at_the_start(_):
        if not second:
            second.extend(segment_files(model, "two/a.tif", "out"))

    (first,) = segment_files(model, "one/a.tif", "out", overwrite=True, progress=at_the_start)
    assert "Another run" in first.error
    assert tifffile.imread("out/a_labels.tif").shape == tifffile.imread("two/a.tif").shape
    assert not segment_files(model, "one/a.tif", "out")[0].error


def test_the_folder_is_not_listed_again_for_each_image(model, write, monkeypatch):
    listings, real = [], Path.glob
    monkeypatch.setattr(Path, "glob", lambda *args: listings.append(args) or real(*args))
    counts = []
    for count in (1, 8):
        write(*(f"in{count}/{index}.tif" for index in range(count)))
        segment_files(model, f"in{count}", f"out{count}")
        counts.append(len(listings) - sum(counts))
    assert counts[0] == counts[1]


def test_a_version_1_record_still_counts(model, write):
    write("a.tif", "b.tif", "out/a_labels.tif")
    record = json.loads((Path(__file__).parents[1] / "data/version1_record.json").read_text())
    record["job"]["input"]["path"] = str(Path("a.tif").resolve())
    Path("out/a_record.json").write_text(json.dumps(record))
    first, _ = segment_files(model, ["a.tif", "b.tif"], "out")
    assert "from another job" in first.error
    assert summary() == ["a", "b"]
    assert not segment_files(model, "a.tif", "out", overwrite=True)[0].error
    assert summary() == ["a", "b"]


def lines(path):
    return len(Path(path).read_text().splitlines()) - 1


def test_every_export_follows_a_corrected_label_file(model, write):
    write("a.tif")
    segment_files(model, "a.tif", "out", exports=["table", "rois"])
    labels = tifffile.imread("out/a_labels.tif")
    tifffile.imwrite("out/a_labels.tif", labels * (labels <= 2))
    (report,) = segment_files(model, "a.tif", "out", exports=["geojson"])
    assert (report.cells, report.skipped, lines("out/a_cells.csv")) == (2, False, 2)
    assert len(zipfile.ZipFile("out/a_rois.zip").namelist()) == 2
    assert len(json.loads(Path("out/a_cells.geojson").read_text())["features"]) == 2
    assert tifffile.imread("out/a_labels.tif").max() == 2
    assert segment_files(model, "a.tif", "out", exports=["table"])[0].skipped

    (again,) = segment_files(model, "a.tif", "out", overwrite=True)
    assert lines("out/a_cells.csv") == again.cells == labels.max()


def test_a_label_file_that_no_longer_fits_is_named_and_kept(model, write):
    write("a.tif")
    segment_files(model, "a.tif", "out")
    tifffile.imwrite("out/a_labels.tif", np.ones((5, 6), np.uint8))
    assert "a_labels.tif: The labels have shape" in segment_files(model, "a.tif", "out")[0].error
    assert tifffile.imread("out/a_labels.tif").shape == (5, 6)
