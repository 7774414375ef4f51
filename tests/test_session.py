import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from driver import loop
from hypothesis import given
from hypothesis import strategies as st
from phantoms import centres, iou

from napari_celltranspose import FileError, Image, InputError, Model
from napari_celltranspose.cli.main import adapt
from napari_celltranspose.session import proposals
from napari_celltranspose.session.drafts import Draft
from napari_celltranspose.session.files import Autosave, read_session, write_session
from napari_celltranspose.session.state import Session
from napari_celltranspose.session.strokes import line_mask, loop_mask

TRUTH = np.zeros((60, 120), np.int32)
TRUTH[10:30, 10:30], TRUTH[10:30, 30:50], TRUTH[35:55, 50:75] = 1, 2, 3
IMAGE = Image(TRUTH * 50.0)


def proposed(start=0, stop=60):
    """A draft over some columns, with the true cells as unchecked proposals."""
    draft = proposals.draft_at(
        None,
        proposals.Place(IMAGE, "a", IMAGE.locate((0, 0))),
        (slice(0, 1), slice(0, 60), slice(start, stop)),
        20.0,
    )
    return draft.edited(TRUTH[:, start:stop], draft.checked)


def line(draft, *points):
    return line_mask(np.array(points), draft.box)


def test_only_what_the_user_checked_is_learned():
    shot = proposed().kept((15, 15)).deleted((15, 40)).to_shot()
    assert np.array_equal(shot.labels > 0, TRUTH[:, :60] == 1)
    assert np.array_equal(shot.known, np.isin(TRUTH[:, :60], [1, 2]))
    assert proposed().confirmed().to_shot().cell_count == 3


def test_split_merge_and_redraw():
    draft = proposed()
    split = draft.split(line(draft, (20, 5), (21, 30)), 9)
    assert len({split.labels[12, 15], split.labels[28, 15], split.labels[12, 40]}) == 3
    assert np.array_equal(split.labels > 0, draft.labels > 0)
    merged = split.merged(line(draft, (12, 15), (28, 15)))
    assert np.array_equal(merged.labels == merged.labels[12, 15], draft.labels == 1)
    disc = loop_mask(loop((20, 20), 7), draft.box)
    redrawn = merged.redrawn(disc, 12)
    assert np.array_equal(redrawn.to_shot().known, disc)
    assert set(np.unique(redrawn.labels)) == {0, 2, 3, 12}
    with pytest.raises(InputError, match="right across"):
        draft.split(line(draft, (20, 5), (20, 15)), 9)


def test_overlapping_shots_agree():
    session = Session()
    session.add(proposed().deleted((15, 40)).confirmed())
    session.add(proposed(35, 120))
    first, second = session.drafts
    assert np.array_equal(first.labels[:, 35:], second.labels[:, :25])
    assert (
        second.labels[40, 55 - 35] == second.labels[40, 70 - 35] > 0
    )  # one cell across the border
    assert second.to_shot().cell_count == 0  # its far part is not checked
    session.edit(lambda draft: draft.deleted((40, 70 - 35)))
    assert not session.drafts[0].labels[40, 55]


@given(
    st.lists(
        st.tuples(st.sampled_from(["kept", "deleted"]), st.integers(0, 59), st.integers(0, 59)),
        max_size=8,
    )
)
def test_undo_and_redo_retrace_every_step(edits):
    session, states = Session(), []
    session.listeners.append(lambda: states.append(session.drafts))
    session.add(proposed())
    for name, y, x in edits:
        session.edit(lambda draft, name=name, y=y, x=x: getattr(draft, name)((y, x)))
    session.remove()
    history = [(), *states]
    for state in history[-2::-1]:
        session.undo()
        assert session.drafts == state
    for state in history[1:]:
        session.redo()
        assert session.drafts == state


def example_session():
    session = Session()
    session.add(proposed().confirmed())
    session.add(proposed(60, 120).kept((40, 5)))
    session.adapt_settings = session.adapt_settings.changed(steps=2)
    session.segment_settings = session.segment_settings.changed(flow_threshold=0.7)
    return session


@pytest.mark.parametrize("released", [None, 1, 2])
def test_a_session_reopens_whole_and_adapts_without_its_images(tmp_path, released):
    session, path = example_session(), Path(__file__).parent / f"data/version{released}.ctsession"
    if not released:
        write_session(path := tmp_path / "a.ctsession", session)
    opened = read_session(path)
    for a, b in zip(session.drafts, opened.drafts, strict=True):
        assert (a.region, a.image_key, a.shot.cell_size) == (
            b.region,
            b.image_key,
            b.shot.cell_size,
        )
        assert np.array_equal(a.labels > 0, b.labels > 0)
        assert np.array_equal(a.checked, b.checked)
        assert np.array_equal(a.shot.pixels.values, b.shot.pixels.values)
    adapt(path, tmp_path / "m.safetensors")
    assert Model.load(tmp_path / "m.safetensors").settings.flow_threshold == 0.7


def test_a_damaged_session_is_named(tmp_path):
    write_session(path := tmp_path / "a.ctsession", example_session())
    with pytest.raises(FileError, match="session, not a model"):
        Model.load(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(FileError, match="a.ctsession is damaged"):
        read_session(path)


def test_a_killed_process_loses_no_shot():
    code = "from test_session import *; import os; s = Session(); s.listeners.append(Autosave(s).update); s.add(proposed()); s.edit(Draft.confirmed); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent).returncode != 0
    (draft,) = read_session(Autosave(Session()).latest).drafts
    assert isinstance(draft, Draft)
    assert draft.shot.complete


def test_a_dragged_box_or_loop_finds_the_cell(base, cells):
    image, point = Image(cells[0]), centres(cells[1])[0]
    place, truth = proposals.Place(image, "a", image.locate(point)), cells[1] == cells[1][point]
    for stroke in (np.array([np.subtract(point, 17), np.add(point, 17)]), loop(point, 15)):
        best = proposals.outlines_in(base, place, stroke)[0]
        assert iou(best.within((slice(0, 200), slice(0, 232))), truth) > 0.75


def test_suggestions_go_where_the_model_is_unsure(model, cells):
    pixels = np.tile(cells[0], (2, 2)).astype(float)
    pixels[260:380, 300:440] += np.kron(
        np.random.default_rng(0).normal(0, 70, (20, 20)), np.ones((6, 7))
    )
    place = proposals.Place(Image(pixels), "a", Image(pixels).locate((0, 0)))
    first = proposals.suggest(model, place, [])
    assert first.box[0].start < 320 < first.box[0].stop
    assert first.box[1].start < 370 < first.box[1].stop
    assert not first.checked.any()
    assert proposals.suggest(model, place, [first]).region != first.region
