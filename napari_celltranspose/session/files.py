"""Session files and autosaves. A file holds the patches' pixels, so it needs no image."""

from __future__ import annotations

import time
import uuid
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FileError
from ..core.intensity import check_limits
from ..core.labels import as_labels
from ..core.pixels import Pixels
from ..core.regions import extent
from ..core.settings import AdaptSettings, SegmentSettings, check_cell_size
from ..core.shots import Shot
from ..io.places import state_folder
from ..io.tensors import read_tensors, write_tensors
from .drafts import Draft
from .state import Session

SUFFIX = ".ctsession"
_AUTOSAVES_KEPT = 50


def write_session(path: Path, session: Session) -> None:
    arrays: dict[str, np.ndarray] = {}
    entries = []
    for index, draft in enumerate(session.drafts):
        shot = draft.shot
        arrays |= {
            f"{index}/pixels": shot.pixels.values,
            f"{index}/labels": shot.labels,
            f"{index}/checked": shot.known,
        }
        entries.append(
            {
                "image_name": draft.image_name,
                "image_key": draft.image_key,
                "t": draft.t,
                "region": [[int(span.start), int(span.stop)] for span in draft.region],
                "view": draft.view,
                "anchor": draft.anchor,
                "live": shot.pixels.live,
                "cell_size": shot.cell_size,
                "channels": shot.channels,
                "steps": shot.steps,
                "z_step": shot.z_step,
                "pixel_size": shot.pixel_size,
                "channel_names": shot.channel_names,
                "limits": shot.limits,
            }
        )
    write_tensors(
        path,
        "session",
        arrays,
        {
            "shots": entries,
            "adapt": vars(session.adapt_settings),
            "segment": vars(session.segment_settings),
        },
    )


def read_session(path: Path) -> Session:
    arrays, header = read_tensors(path, "session")
    session = Session()
    try:
        session.extend(
            [
                _draft(
                    entry, *(arrays[f"{index}/{name}"] for name in ("pixels", "labels", "checked"))
                )
                for index, entry in enumerate(header["shots"])
            ]
        )
        session.adapt_settings, session.segment_settings = (
            AdaptSettings(**header["adapt"]),
            SegmentSettings(**header["segment"]),
        )
    except (LookupError, TypeError, ValueError) as error:
        raise FileError(f"The session {path} is damaged ({error}). Open another copy.") from error
    return session


def _draft(
    entry: dict[str, Any], pixels: np.ndarray, labels: np.ndarray, checked: np.ndarray
) -> Draft:
    size, channels, limits = entry["cell_size"], entry["channels"], entry.get("limits")
    shot = Shot(
        Pixels(pixels, tuple(entry["live"])),
        as_labels(labels),
        checked.astype(bool),
        size and check_cell_size(size),
        channels and tuple(channels),
        tuple(entry["steps"]),
        entry["z_step"],
        entry.get("pixel_size"),
        tuple(entry.get("channel_names", ())),
        limits and check_limits(limits),
    )
    draft = Draft(
        shot,
        str(entry["image_name"]),
        entry["image_key"],
        entry["t"],
        tuple(slice(*ends) for ends in entry["region"]),
        entry["view"],
        entry["anchor"] and tuple(entry["anchor"]),
    )
    if not (
        extent(draft.box) == labels.shape == checked.shape == pixels.shape[1:]
        and len(pixels) == len(entry["live"])
    ):
        raise ValueError("a shot's arrays do not fit together")
    return draft


class Autosave:
    """Keeps a file of its own equal to a session, so that a crash loses no shot."""

    def __init__(self, session: Session) -> None:
        self._session, self._saved = session, session.drafts
        folder = state_folder() / "autosave"
        earlier = sorted(folder.glob(f"[!.]*{SUFFIX}"), key=lambda path: path.stat().st_mtime_ns)
        for path in earlier[:-_AUTOSAVES_KEPT]:
            path.unlink(missing_ok=True)
        self.latest = earlier[-1] if earlier else None
        """The newest autosave from before this one."""
        self.path = folder / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:6]}{SUFFIX}"

    def update(self) -> None:
        if self._session.drafts is self._saved:
            return
        if self._session.drafts:
            write_session(self.path, self._session)
        else:
            self.discard()
        self._saved = self._session.drafts

    def discard(self) -> None:
        """The shots are safe elsewhere, until the next edit."""
        self.path.unlink(missing_ok=True)
