"""After any run of edits, undos, segmentings and reopenings, everything agrees."""

import csv
import json
import shutil
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from phantoms import nuclei

from napari_celltranspose import InputError, Project
from napari_celltranspose.core.progress import SILENT
from napari_celltranspose.core.regions import whole
from napari_celltranspose.project.tables import measured

unit = st.floats(0, 1, exclude_max=True)
places = st.tuples(unit, unit, unit)


class Study(RuleBasedStateMachine):
    """``states`` holds what the user had checked after each edit: -1 where nothing, else the label."""

    def __init__(self, shape):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.project = Project.open(self.folder / "study")
        self.shape = shape
        self.project.add(nuclei(shape, 20)[0], "ZYX"[-len(shape) :], name="a")
        self.project.objects().segment(cell_size=20)
        self.states, self.undone = [self.checked()], []
        self.table = None

    def teardown(self):
        self.project.close()
        shutil.rmtree(self.folder)

    @property
    def masks(self):
        return self.project.objects().masks("a")

    def checked(self):
        sheet = self.masks.sheet
        is_checked = sheet.frame(0).read(whole(sheet.shape)).reshape(self.shape) != 0
        return np.where(is_checked, self.masks.labels[:].astype(int), -1)

    def point(self, place):
        return tuple(int(share * n) for share, n in zip(place, self.shape, strict=False))

    def in_cell(self, share):
        pixels = np.argwhere(self.masks.labels[:])
        return tuple(pixels[int(share * len(pixels))]) if len(pixels) else self.point((0, 0, 0))

    def box(self, place, side):
        mask = np.zeros(self.shape, bool)
        mask[tuple(slice(i, i + side) for i in self.point(place))] = True
        return mask

    def edit(self, change):
        """Returns the labels before and after."""
        before, last = self.masks.labels[:], self.project.storage.db.to_undo
        with suppress(InputError):
            change(self.masks)
        if self.project.storage.db.to_undo != last:
            self.states.append(self.checked())
            self.undone.clear()
        return before, self.masks.labels[:]

    @rule(share=unit)
    def delete(self, share):
        point = self.in_cell(share)
        before, after = self.edit(lambda masks: masks.delete(point))
        assert np.array_equal(after, before * (before != before[point]))
        assert not before[point] or (self.checked()[before == before[point]] == 0).all()

    @rule(place=places, side=st.integers(1, 40))
    def draw(self, place, side):
        pixels = self.box(place, side)
        before, after = self.edit(lambda masks: masks.draw(pixels))
        assert np.array_equal(self.checked() == after[pixels][0], pixels)
        for label in np.unique(before[(after != before) & ~pixels]):  # gone whole, or untouched
            assert label
            assert not ((after == label) & ~pixels).any()

    @rule(place=places, side=st.integers(1, 40), label=st.integers(0, 60))
    def paint(self, place, side, label):
        wanted = np.where(self.box(place, side), label, self.masks.labels[:])
        before, after = self.edit(lambda masks: masks.paint(wanted))
        assert np.array_equal(after, wanted)
        assert (self.checked()[before != after] >= 0).all()

    @rule(share=unit)
    def split(self, share):
        reach = np.eye(len(self.shape))[-1] * 30
        line = [self.in_cell(share) - reach, self.in_cell(share) + reach]
        before, after = self.edit(lambda masks: masks.split(line))
        assert np.array_equal(before > 0, after > 0)

    @rule(first=unit, second=unit)
    def merge(self, first, second):
        points = self.in_cell(first), self.in_cell(second)
        before, after = self.edit(lambda masks: masks.merge(*points))
        joined = np.where(before == before[points[1]], before[points[0]], before)
        assert np.array_equal(after[before > 0], joined[before > 0])

    @rule(share=unit)
    def confirm(self, share):
        before, after = self.edit(lambda masks: masks.confirm(self.in_cell(share)))
        assert np.array_equal(before, after)

    @rule(place=places)
    def add(self, place):
        self.edit(lambda masks: masks.add(self.point(place)))

    @rule(factor=st.integers(1, 3))
    def load(self, factor):
        labels = nuclei(self.shape, 16, seed=factor)[1] * factor
        assert np.array_equal(self.edit(lambda masks: masks.load(labels))[1], labels)

    @rule(name=st.sampled_from(["accept", "unlock"]))
    def lock(self, name):
        assert np.array_equal(*self.edit(lambda masks: getattr(masks, name)()))

    @rule(size=st.sampled_from([16, 20]), threshold=st.sampled_from([0.02, 0.5, 0.99]))
    def segment(self, size, threshold):
        before, is_locked = self.masks.labels[:], self.masks.record.is_locked
        self.project.objects().segment(cell_size=size, probability_threshold=threshold)
        assert not is_locked or np.array_equal(self.masks.labels, before)

    @rule(place=places)
    def segment_a_region(self, place):
        masks = self.masks
        region = masks.geometry.square(masks.geometry.locate(self.point(place)), 40)
        masks.objects.segment_region(masks, 0, region, SILENT)

    @rule(count=st.integers(1, 3))
    def undo(self, count):
        for _ in range(count):
            assert (self.project.undo() is not None) == (len(self.states) > 1)
            if len(self.states) > 1:
                self.undone.append(self.states.pop())

    @rule(count=st.integers(1, 3))
    def redo(self, count):
        for _ in range(count):
            assert (self.project.redo() is not None) == bool(self.undone)
            if self.undone:
                self.states.append(self.undone.pop())

    @rule()
    def reopen(self):
        before = self.masks.labels[:]
        self.project.close()
        self.project = Project.open(self.folder / "study")
        assert np.array_equal(self.masks.labels, before)

    @rule(exports=st.sampled_from([["table"], ["table", "rois", "geojson"]]))
    def export(self, exports):
        out, labels = self.folder / "out", self.masks.labels[:]
        self.project.export(out, exports)
        assert np.array_equal(tifffile.imread(out / "a_labels.tif"), labels)
        areas = dict(zip(*np.unique(labels[labels > 0], return_counts=True), strict=True))
        for name in ("a_cells.csv", "celltranspose_table.csv"):
            rows = csv.DictReader((out / name).read_text().splitlines())
            assert {int(row["label"]): int(row["pixels"]) for row in rows} == areas
        if (out / "a_rois.zip").exists():
            names = zipfile.ZipFile(out / "a_rois.zip").namelist()
            assert {int(name[:-4].split("-")[0]) for name in names} == set(areas)
            features = json.loads((out / "a_cells.geojson").read_text())["features"]
            assert {int(feature["properties"]["name"]) for feature in features} == set(areas)

    @invariant()
    def checked_pixels_are_intact_and_no_other_shares_their_ids(self):
        state, labels = self.states[-1], self.masks.labels[:]
        assert np.array_equal(labels[state >= 0], state[state >= 0])
        assert not np.isin(labels[state < 0], state[state > 0]).any()

    @invariant()
    def the_table_describes_the_masks(self):
        masks, labels = self.masks, self.masks.labels[:]
        ids, areas = np.unique(labels[labels > 0], return_counts=True)
        self.table = measured(masks.image, masks.sheet, SILENT, self.table)
        table = self.table.table
        assert (table["label"].tolist(), table["pixels"].tolist()) == (ids.tolist(), areas.tolist())
        assert np.array_equal(table["corrected"], np.isin(ids, self.states[-1]))
        assert masks.count == len(ids)


@pytest.mark.parametrize("shape", [(56, 290), (22, 30, 80)], ids=["plane", "volume"])
def test_any_run(shape):
    options = settings(max_examples=12, stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Study(shape), settings=options)
