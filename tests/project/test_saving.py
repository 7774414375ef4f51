"""A project on the disk: reopening, kills, moves, second openers and older files."""

import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
from phantoms import centres
from safetensors.numpy import load_file

from napari_celltranspose import FileError, InputError, Model, Project
from napari_celltranspose.project import recent

DATA = Path(__file__).parents[1] / "data"


def test_everything_is_there_after_reopening(project, plate, tmp_path):
    images = project.add(plate, spacing=(0.25, 0.25))
    cells = project.objects("<b>nuclei", channels=0)
    cells.segment(cell_size=30)
    masks = cells.masks(images[1])
    first, second = centres(masks.labels[:])[:2]
    masks.confirm(first)
    digest = cells.adapt(steps=2).digest
    before = masks.labels[:]
    masks.delete(second)
    after = masks.labels[:]
    project.close()
    with pytest.raises(FileError, match="closed"):
        masks.delete(first)
    with Project.open(tmp_path / "study") as again:
        assert again.images == images
        assert again.images[0].calibration.x == 0.25
        (cells,) = again.kinds
        assert (cells.name, cells.channels, cells.model.digest) == ("<b>nuclei", (0,), digest)
        assert np.array_equal(cells.masks(images[1]).labels, after)
        assert again.undo() == "Delete"
        assert np.array_equal(cells.masks(images[1]).labels, before)
    assert len(list(tmp_path.glob("study/*/masks/*"))) == 3


def test_a_second_opener_is_refused(project):
    with pytest.raises(FileError, match="already open"):
        Project.open(project.folder)
    code = f"from napari_celltranspose import Project; Project.open({str(project.folder)!r})"
    assert (
        b"already open" in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr
    )


WORKER = """
import itertools, sys, numpy as np
from napari_celltranspose import Project
project = Project.open(sys.argv[1])
masks = project.objects().masks(project.images[0])
for step in itertools.count(int(masks.labels.max()) + 1):
    labels = np.full(masks.labels.shape, step)
    masks.paint(labels) if step % 2 else masks.load(labels)
    print(step, flush=True)
"""


def test_a_kill_while_saving_leaves_a_whole_step(tmp_path):
    """Each step rewrites nine chunks, and the process does nothing but save."""
    with Project.open(tmp_path) as project:
        project.add(np.zeros((600, 600), np.uint8))
    delays = random.Random(0)
    for _ in range(6):
        command = [sys.executable, "-c", WORKER, str(tmp_path)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
            done = [worker.stdout.readline() for _ in range(2)]
            time.sleep(delays.uniform(0, 0.3))
            worker.kill()
            last = int([*done, *worker.stdout][-1])
        with Project.open(tmp_path) as project:
            masks = project.objects().masks(project.images[0])
            (step,) = np.unique(masks.labels)
            assert step in (last, last + 1)
            assert masks.count == 1
            project.undo()
            assert np.unique(masks.labels).tolist() == [step - 1]
            project.redo()
    assert len(list(tmp_path.glob("*/masks/*"))) == step // 2


def test_a_failed_save_changes_nothing(masks, cells, expected, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("napari_celltranspose.project.shots.Shots.follow", full)
    with pytest.raises(OSError, match="No space"):
        masks.delete(centres(cells[1])[0])
    assert np.array_equal(masks.labels, expected)
    assert masks.count == expected.max()


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_images_that_moved_with_the_project_are_found(plate, cells, tmp_path, carry):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    shutil.move(plate, old)
    with Project.open(old / "study") as project:
        project.add(old)
        project.add(cells[0])
        assert len(project.add(old)) == 3  # and not the project's own files
    carry(old, new)
    with Project.open(new / "study") as project:
        assert all(image.path.is_relative_to(new) for image in project.images)
        assert np.array_equal(project.images[3].open().data, cells[0])


def test_missing_images_keep_their_masks_and_shots_and_are_found_again(project, plate, tmp_path):
    images = project.add(plate)
    cells = project.objects()
    cells.segment(cell_size=30)
    cells.masks(images[0]).confirm(centres(cells.masks(images[0]).labels[:])[0])
    (tmp_path / "far/decoy").mkdir(parents=True)
    shutil.copy(plate / "b.tif", tmp_path / "far/decoy/a.tif")
    shutil.move(plate, tmp_path / "far/moved")
    (tmp_path / "far/moved/c.tif").rename(tmp_path / "renamed.tif")
    with pytest.raises(FileError, match="a.tif is no longer at"):
        cells.table()
    assert cells.masks(images[0]).labels.any()
    assert cells.adapt(steps=1).cell_size == pytest.approx(30, abs=4)
    assert project.find_missing(tmp_path / "far") == [images[2]]
    assert images[0].path == tmp_path / "far/moved/a.tif"
    project.relink(images[2], tmp_path / "renamed.tif")
    assert set(cells.table()["image"]) == {"a.tif", "b.tif", "c.tif"}


def test_a_replaced_file_is_not_measured_under_old_masks(project, plate):
    project.add(plate)
    project.objects().segment(project.images[0], cell_size=30)
    project.close()
    shutil.copy(plate / "c.tif", plate / "a.tif")
    tifffile.imwrite(plate / "b.tif", np.zeros((9, 9), np.uint8))
    with Project.open(project.folder) as again:
        with pytest.raises(FileError, match="a.tif has changed"):
            again.objects().table()
        assert again.images[1].open().shape == (1, 9, 9)  # it had no masks


def test_a_lazy_array_gets_its_masks_back_when_it_is_added_again(project, cells, expected):
    project.add(da.from_array(cells[0]))
    project.objects().segment(cell_size=30)
    project.close()
    with Project.open(project.folder) as again:
        assert again.images[0].is_missing
        (image,) = again.add(da.from_array(cells[0]))
        assert len(again.objects().masks(image).table()["label"]) == expected.max()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: (f / "celltranspose-project.json").write_text("{"), "damaged"),
        (
            lambda f: (f / "celltranspose-project.json").write_text(json.dumps({"version": 9})),
            "newer",
        ),
        (
            lambda f: (f / "celltranspose-data/project.sqlite").write_text("x" * 999),
            "cannot be used",
        ),
        (lambda f: shutil.rmtree(f / "celltranspose-data"), "Copy the whole project"),
    ],
)
def test_a_damaged_project_is_named(project, damage, message):
    project.close()
    damage(project.folder)
    for _ in range(2):  # the first try leaves no lock
        with pytest.raises(FileError, match=message):
            Project.open(project.folder)


def test_an_unnamed_project_is_offered_back_until_it_is_named(cells, expected, tmp_path):
    Project.open().close()
    with Project.open() as project:
        project.add(cells[0], name="well 3")
        project.objects().segment(cell_size=30)
        assert recent.earlier_work() == []  # it is in use
    (earlier,) = recent.earlier_work()
    assert earlier.title.startswith(f"well 3, {time.strftime('%d %b %Y')}")
    with Project.open(earlier.path).save_as(tmp_path / "named") as named:
        assert np.array_equal(named.objects().masks("well 3").labels, expected)
        assert np.array_equal(named.images[0].open().data, cells[0])
    assert not list(earlier.path.parent.iterdir())


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_session_opens_whole(version):
    path = DATA / f"version{version}.ctsession"
    saved = load_file(path)
    with Project.open(path) as project:
        cells = project.objects()
        cells.load(path)  # a second time adds nothing
        assert (cells.settings.flow_threshold, cells.record.adapting.steps) == (0.7, 2)
        assert cells.record.adapting.gamma_mask == pytest.approx(25 * 0.001)
        assert len(cells.shots) == 2
        for index, (record, shot) in enumerate(
            zip(cells.shot_store.records(), cells.shots, strict=True)
        ):
            assert np.array_equal(shot.pixels.values, saved[f"{index}/pixels"])
            assert np.array_equal(shot.known, saved[f"{index}/checked"])
            assert np.array_equal(cells.masks(record.image).labels, saved[f"{index}/labels"])
        assert cells.adapt().cell_size == 20
        assert project.images == []


@pytest.mark.parametrize("name", ["shots.ctsession", "shots"])
def test_a_session_loads_whatever_its_name(project, tmp_path, name):
    (path := tmp_path / name).write_bytes((DATA / "version2.ctsession").read_bytes())
    project.objects().load(path)
    with Project.open(DATA / "version2.ctsession") as opened:
        assert len(project.objects().shots) == len(opened.objects().shots) > 0


def test_a_damaged_session_is_named(tmp_path):
    with pytest.raises(FileError, match="session, not a model"):
        Model.load(DATA / "version2.ctsession")
    (path := tmp_path / "a.ctsession").write_bytes((DATA / "version2.ctsession").read_bytes()[:-9])
    with pytest.raises(FileError, match="a.ctsession is damaged"):
        Project.open(path)


def test_other_axes_clear_the_models_masks_but_never_the_users(project, cells):
    (image,) = project.add(np.stack([cells[0]] * 2), "TYX")
    masks = project.objects().masks(image)
    masks.objects.segment(cell_size=30)
    project.describe([image], "CYX")
    assert (masks.labels.shape, masks.count, masks.state) == (cells[0].shape, 0, "not segmented")
    masks.draw(cells[1] == 1)
    with pytest.raises(InputError, match="has corrections"):
        project.describe([image], "ZYX")
    assert (image.axes, masks.count) == ("CYX", 1)
