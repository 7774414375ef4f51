"""Shots, adapting, outlining, and model files."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from phantoms import ap50, centres, iou, nuclei, two_kinds
from safetensors.numpy import load_file, save_file
from scipy import ndimage

from napari_celltranspose import (
    Cancelled,
    FileError,
    Image,
    InputError,
    Model,
    Shot,
    scores,
    synthesize,
)
from napari_celltranspose.core.ranking import Ranking
from napari_celltranspose.core.settings import SegmentSettings
from napari_celltranspose.io.places import BUNDLED_MODEL
from napari_celltranspose.training.partial import Guessing, complete_labels, guesses


def test_the_patch_has_the_papers_side_and_the_images_normalisation():
    image = np.add.outer(np.arange(400.0), np.arange(400.0))
    labels = np.zeros((400, 400), int)
    labels[100:118, 90:140] = 7
    shot = Shot.from_labels(image, labels, (101, 91), "YX")
    assert shot.cell_size == 30
    assert shot.labels.shape == (140, 140)
    assert np.array_equal(
        shot.pixels.values, Image(image).normalized().values[:, 0, 39:179, 45:185]
    )
    assert shot.pixels.values.max() < 0.6


def test_a_cell_larger_than_the_first_search_window():
    labels = np.zeros((900, 900), int)
    labels[50:850, 400:450] = 1
    assert Shot.from_labels(labels, labels, (60, 410)).cell_size == 200


@pytest.mark.parametrize(
    "recode", [lambda x: (x > 0) * 255, lambda x: x > 0, lambda x: np.where(x, x % 2 + 1, 0)]
)
def test_cells_that_share_an_id_are_told_apart(cells, shot, recode):
    with pytest.warns(UserWarning, match="connected piece"):
        assert np.array_equal(
            Shot.from_labels(cells[0], recode(cells[1]), centres(cells[1])[0]).labels, shot.labels
        )


def test_stray_pixels_and_huge_ids_do_not_change_a_shot(cells, shot):
    point, labels = centres(cells[1])[0], cells[1].astype(np.uint64) * 2**40
    y, x = min(
        np.argwhere(cells[1] == 0),
        key=lambda p: (
            abs(np.hypot(*(p - point)) - 24)
            + 99 * cells[1][p[0] - 1 : p[0] + 2, p[1] - 1 : p[1] + 2].any()
        ),
    )
    labels[y, x] = labels[point]
    again = Shot.from_labels(cells[0], labels, point)
    assert again.cell_size == shot.cell_size
    assert np.array_equal(again.labels, shot.labels)


@pytest.mark.parametrize(
    ("change", "point", "message"),
    [
        (lambda x: x, (500, 3), "outside the image"),
        (lambda x: x, (-1, 3), "outside the image"),
        (lambda x: x, (3,), "one number for each"),
        (lambda x: x[:50], (3, 3), "labels have shape"),
        (lambda x: x + 0.5, (3, 3), "whole numbers"),
        (lambda x: -x - 1, (3, 3), "whole numbers"),
    ],
)
def test_bad_shots(cells, change, point, message):
    with pytest.raises(InputError, match=message):
        Shot.from_labels(cells[0], change(cells[1]), point, "YX")


def test_adapting_learns_which_cells_are_wanted(model):
    image, labels = two_kinds(0)
    reports = []
    adapted = model.adapt(
        [Shot.from_labels(image, labels, point) for point in centres(labels)[:3]],
        recipe="quick",
        progress=reports.append,
    )
    image, labels = two_kinds(1)
    assert ap50(labels, model.segment(image).labels) < 0.7
    assert ap50(labels, adapted.segment(image).labels) >= 0.9
    assert reports == sorted(reports)
    assert reports[-1] == 1


def test_adapting_is_seeded_and_leaves_the_base_alone(base, shot):
    before = Model(base.network).digest
    first, again, other = (base.adapt([shot], steps=4, seed=seed) for seed in (0, 0, 1))
    assert first.digest != other.digest
    assert first.digest == again.digest or torch.cuda.is_available()
    assert first.cell_size == shot.cell_size
    assert Model(base.network).digest == before


def test_one_cell_and_no_cell_both_train(base):
    image, labels = (np.pad(a, ((60, 300), (60, 60)), mode="edge") for a in nuclei((50, 50)))
    shots = [Shot.from_labels(image, labels, point) for point in (centres(labels)[0], (330, 80))]
    assert [shot.cell_count for shot in shots] == [1, 0]
    assert ap50(labels, base.adapt(shots, steps=10).segment(image).labels) == 1
    with pytest.raises(InputError, match="No shot holds a cell"):
        base.adapt(shots[1:])
    with pytest.raises(InputError, match="at least one shot"):
        base.adapt([])


def test_unlabelled_cells_are_not_learned_as_background(model, cells):
    image, labels = cells
    point = centres(labels)[0]
    shot = Shot.from_labels(image, labels * (labels == labels[point]), point, complete=False)
    plan = model.plan(Image(image))
    (fields,) = guesses([shot], model.predictor, plan)
    guess, weight = complete_labels(shot, fields, plan, None, Guessing())
    others = (Shot.from_labels(image, labels, point).labels > 0) & ~shot.known
    assert weight[others & (guess == 0)].sum() < 0.02 * others.sum()
    guess, weight = complete_labels(shot, fields, plan, None, Guessing(margin=0.1))
    is_far = ndimage.distance_transform_edt(~shot.known) > 4
    assert not weight[
        is_far & (guess > 0) & ~ndimage.binary_erosion(guess > 0, border_value=1)
    ].any()
    assert weight[is_far & (guess > 0)].any()
    assert ap50(labels, model.adapt([shot], steps=30).segment(image).labels) == 1


def test_a_model_file_brings_its_own_ranking_of_outlines(base, cells, shot, tmp_path):
    image, labels = cells
    point = centres(labels)[0]
    backwards = Ranking(**{name: -weight for name, weight in base.info.ranking})
    Model(base.network, replace(base.info, ranking=backwards)).save(tmp_path / "m")
    model, cell = Model.load(tmp_path / "m"), labels == labels[point]
    assert iou(model.outline(image, point), cell) < iou(base.outline(image, point), cell)
    assert model.adapt([shot], steps=1).info.ranking == backwards


def test_the_deepest_kernels_learn_only_when_asked(base, shot):
    before = base.network.context.first.conv.weight
    frozen = base.adapt([shot], steps=2)
    assert torch.equal(frozen.network.context.first.conv.weight, before)
    assert not torch.equal(frozen.network.head.weight, base.network.head.weight)
    thawed = frozen.adapt([shot], steps=2, frozen_width=0, crop=70)
    assert not torch.equal(thawed.network.context.first.conv.weight, before)


def test_cancelling(model, shot, cells):
    steps = []
    with pytest.raises(Cancelled):
        model.adapt(
            [shot], on_step=lambda step, *_: steps.append(step), cancel=lambda: len(steps) == 2
        )
    assert steps == [0, 1]
    with pytest.raises(Cancelled):
        model.segment(cells[0], cancel=lambda: True)


@pytest.mark.parametrize("size", [12, 30, 110])
def test_one_click_outlines_a_cell_of_unknown_size(base, size):
    image, labels = nuclei((5 * size, 6 * size), size)
    y, x = centres(labels)[0]
    assert iou(base.outline(image, (y + size // 5, x), "YX"), labels == labels[y, x]) > 0.8


def test_a_model_remembers_its_channels(base, cells, tmp_path):
    image, labels = cells
    stack = np.stack([image[::-1], image[:, ::-1], image])
    shot = Shot.from_labels(stack, labels, centres(labels)[0], "CYX", channels=[2])
    adapted = base.adapt([shot], steps=2).with_settings(flow_threshold=0.6)
    adapted.save(tmp_path / "é 細胞.safetensors")
    loaded = Model.load(tmp_path / "é 細胞.safetensors")
    assert (loaded.info, loaded.digest) == (adapted.info, adapted.digest)
    assert np.array_equal(loaded.segment(stack, "CYX").labels, adapted.segment(image).labels)
    with pytest.raises(InputError, match=r"adapted on 1 channel.*gives 2"):
        loaded.segment(stack[:2], "CYX")


def test_the_bundled_model_is_under_15_mb_and_has_the_default_settings():
    assert BUNDLED_MODEL.stat().st_size < 15e6
    assert Model.load().settings == SegmentSettings()


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_model_opens_whole_and_checks_masks_as_it_did(tmp_path, version):
    """The samples have the headers and array shapes of real files, without 10 MB of weights."""
    data = Path(__file__).parent / "data"
    sample = json.loads((data / "version1-model.json").read_text())
    if version == 2:
        sample["header"] = json.loads((data / "version2-model-header.json").read_text())
    rng = np.random.default_rng(0)
    arrays = {
        name: np.asarray(rng.random(shape), dtype)
        for name, (dtype, shape) in sample["arrays"].items()
    }
    save_file(arrays, tmp_path / "m.safetensors", {"celltranspose": json.dumps(sample["header"])})
    model = Model.load(tmp_path / "m.safetensors")
    assert (model.cell_size, model.info.channels, model.info.channel_count) == (21.5, (2, 0), 2)
    assert vars(model.settings) == {"confidence_weight": 0} | sample["header"]["settings"]
    state = model.network.state_dict()
    assert all(np.array_equal(state[name], array) for name, array in arrays.items())


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
        lambda data: data[:-500] + bytes([data[-500] ^ 1]) + data[-499:],
        lambda data: data.replace(b"30.0", b"80.0", 1),
        lambda data: data.replace(b"sha256", b"sha257", 1),
    ],
)
def test_a_model_that_does_not_match_its_checksum_is_refused(model, tmp_path, damage):
    model.save(path := tmp_path / "m.safetensors")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(FileError, match="m.safetensors is damaged.*checksum"):
        Model.load(path)


def test_so_is_one_from_before_checksums_that_ends_in_zeros(tmp_path):
    header = (Path(__file__).parent / "data/version2-model-header.json").read_text()
    save_file(
        load_file(BUNDLED_MODEL), path := tmp_path / "m.safetensors", {"celltranspose": header}
    )
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    with pytest.raises(FileError, match="damaged"):
        Model.load(path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_bad_model_files_are_named_and_never_run(tmp_path):
    (tmp_path / "cut.safetensors").write_bytes(BUNDLED_MODEL.read_bytes()[:100_000])
    (tmp_path / "empty").touch()
    (tmp_path / "pickle").write_bytes(pickle.dumps(Trap(tmp_path / "sprung"), protocol=2))
    save_file({"a": np.zeros(1)}, tmp_path / "other.safetensors")
    save_file(
        {},
        tmp_path / "new.safetensors",
        {"celltranspose": json.dumps({"format": "model", "version": 99})},
    )
    for name in (
        "cut.safetensors",
        "empty",
        "pickle",
        "other.safetensors",
        "new.safetensors",
        "cyto3",
    ):
        with pytest.raises(FileError, match=name):
            Model.load(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_a_failed_save_keeps_the_old_file(base, tmp_path, monkeypatch):
    path = tmp_path / "model.safetensors"
    path.write_bytes(b"old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(FileError, match="No space"):
        base.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@given(st.integers(0, 10_000))
def test_synthetic_images_are_seeded_and_score_perfectly_against_themselves(seed):
    (image, labels), again = synthesize(seed, (64, 80)), synthesize(seed, (64, 80))
    assert np.array_equal(image, again[0])
    assert np.isfinite(image).all()
    assert image.shape[1:] == labels.shape == (64, 80)
    assert set(scores(labels, again[1] * 1000).values()) == {1}


def test_scores_by_hand():
    truth, found = np.array([[1, 1, 1, 1, 0, 2, 2, 0, 0]]), np.array([[1, 1, 1, 0, 0, 0, 2, 0, 3]])
    result = scores(truth, found)
    assert (result["AP50"], result["AP70"], result["AP75"]) == (1 / 4, 1 / 4, 0)
    assert (result["object F1"], result["pixel F1"], result["AJI"]) == (2 / 5, 8 / 11, 4 / 7)
