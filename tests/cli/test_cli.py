import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from phantoms import centres

from napari_celltranspose import Model, Project, Shot
from napari_celltranspose.cli.main import main
from napari_celltranspose.networks.registry import new_network


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, cells):
    """Run a command beside a folder ``data``; returns the exit code or message, and the output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    tifffile.imwrite("data/[b]a.tif", cells[0])
    tifffile.imwrite("data/[b]a_masks.tif", cells[1])

    def run(command):
        monkeypatch.setattr(sys, "argv", ["celltranspose", *command.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_adapt_segment_evaluate(run, base, cells, tmp_path):
    point = centres(cells[1])[0]
    (tmp_path / "clicks.json").write_text(
        json.dumps([[{"image": "[b]a.tif", "point": point}]]), "utf-8-sig"
    )
    assert run("adapt data --out m.safetensors --clicks clicks.json --steps 3")[0] == 0
    assert run("segment data --out out --model m.safetensors --table --rois")[0] == 0
    same = base.adapt([Shot.from_labels(*cells, point)], steps=3)
    assert np.array_equal(tifffile.imread("out/[b]a_labels.tif"), same.segment(cells[0]).labels)
    assert {"[b]a_cells.csv", "[b]a_rois.zip"} < {path.name for path in tmp_path.glob("out/*")}
    code, text = run("evaluate data --model m.safetensors --csv s.csv --plot s.png")
    assert code == 0
    assert "[b]a.tif" in text
    assert [
        row["AP50"] for row in csv.DictReader((tmp_path / "s.csv").read_text().splitlines())
    ] == ["1", "1"]
    assert (tmp_path / "s.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in run("adapt data --out m.safetensors")[0]


def test_channels_by_name_and_limits_by_hand(run, cells, expected):
    both, names = np.stack([0 * cells[0], cells[0]]), {"Name": ["GFP", "DAPI"]}
    tifffile.imwrite("data/[b]a.tif", both, ome=True, metadata={"axes": "CYX", "Channel": names})
    assert "The model uses channel DAPI." in run("adapt data --out m --steps 1")[1]
    assert "The model uses channel DAPI." in run("segment data --out o --model m")[1]
    assert run("segment data --out named --cell-size 30 --channels dapi")[0] == 0
    assert np.array_equal(tifffile.imread("named/[b]a_labels.tif"), expected)
    assert ": 0 cells" in run("segment data --out dark --cell-size 30 --limits 0,1e6")[1]


def test_the_papers_layout_and_recipe(run, cells, tmp_path):
    for name, array in zip(("data", "labels"), cells, strict=True):
        (tmp_path / "paper" / name).mkdir(parents=True)
        tifffile.imwrite(f"paper/{name}/a.tif", array)
    assert "needs real source images" in run("adapt paper --out m --recipe paper")[0]
    code, text = run("adapt paper --out m --recipe paper --source data --shots 2")
    assert (code, "Adapted to 2 shots" in text) == (0, True)
    assert Model.load("m").cell_size == pytest.approx(30, rel=0.15)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("segment data --out o --model nope", "no model file at nope"),
        ("segment data --out o --cell-size 1", "4 to 2000"),
        ("segment data --out o --spacing a", "numbers between commas"),
        ("segment data missing.tif --out o", "1 of 2 files failed"),
        ("adapt nowhere --out m", "no folder at nowhere"),
        ("adapt data --out m --clicks none.json", "none.json"),
        ("evaluate .", "no labelled images"),
    ],
)
def test_errors_are_one_plain_message(run, command, message):
    assert message in run(command)[0]


def test_train(run):
    assert run("train data --out new.safetensors --steps 2")[0] == 0
    assert Model.load("new.safetensors").digest != Model.load().digest


@pytest.mark.bundled
def test_train_further_with_a_worker(run, base):
    base.save("base.safetensors")
    command = "train data --out new.safetensors --steps 1 --batch 2 --workers 1"
    assert run(command + " --start base.safetensors")[0] == 0
    change = (Model.load("new.safetensors").network.head.weight - base.network.head.weight).abs()
    assert 0 < change.max() < 1e-3


@pytest.mark.bundled
def test_the_demo_without_a_display(run, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    code, text = run("demo" if sys.platform == "linux" else "demo --no-window")
    assert code == 0
    assert tifffile.imread("celltranspose-demo/sample_labels.tif").max() > 50
    assert "Learned from" in text


def test_a_project_is_segmented_adapted_from_and_exported(run, cells):
    with Project.open("study") as project:
        (image,) = project.add("data")
    assert run("segment study --out out --cell-size 30 --table")[0] == 0
    first, second = centres(cells[1])[:2]
    with Project.open("study") as project:
        project.objects().masks(image).confirm(first)
        project.objects().masks(image).delete(second)
        assert "already open" in run("export study --out out")[0]
    assert run("export study --out out --rois")[0] == 0
    assert tifffile.imread("out/[b]a_labels.tif")[second] == 0
    assert len(Path("out/[b]a_cells.csv").read_text().splitlines()) == cells[1].max()
    assert "only cells" in run("adapt study --out m.safetensors --objects nuclei")[0]
    assert "Adapted to 1 shots" in run("adapt study --out m.safetensors --steps 2")[1]
    assert "not a CellTranspose project" in run("export data --out out")[0]


@pytest.mark.parametrize("version", [1, 2])
def test_adapt_takes_a_released_session(run, version):
    session = Path(__file__).parents[1] / f"data/version{version}.ctsession"
    assert "Adapted to 2 shots" in run(f"adapt {session} --out m.safetensors")[1]
    assert Model.load("m.safetensors").settings.flow_threshold == 0.7


def test_export_writes_a_cellpose_checkpoint_only_from_one(run, base):
    network = new_network("cellpose").eval()
    Model(network).save("theirs.safetensors")
    assert run("export theirs.safetensors --out checkpoint")[0] == 0
    saved = Model.load("checkpoint").network.state_dict()
    assert all(value.equal(saved[name]) for name, value in network.state_dict().items())
    assert "already exists" in run("export theirs.safetensors --out checkpoint")[0]
    base.save("ours.safetensors")
    assert "began as a Cellpose checkpoint" in run("export ours.safetensors --out other")[0]


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli.main", {"torch", "numpy"}),
        ("gui.panel", {"torch"}),
        ("project.proposals", {"qtpy", "napari"}),
    ],
)
def test_heavy_imports_wait(module, unwanted):
    code = f"import sys, napari_celltranspose.{module}; print(*sys.modules)"
    assert not unwanted & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
