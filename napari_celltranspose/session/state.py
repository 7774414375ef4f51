"""The shots of a session, with undo."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.settings import AdaptSettings, SegmentSettings
from ..core.shots import Shot
from .drafts import Draft

FIRST_ID = 2
"""Cell ids start here; the panel shows checked background with id 1."""


class _Snapshot(NamedTuple):
    drafts: tuple[Draft, ...] = ()
    active: int | None = None


class Session:
    """Drafts never change in place, so a job that holds some is safe from later edits."""

    def __init__(self) -> None:
        self._now = _Snapshot()
        self._undo: deque[_Snapshot] = deque(maxlen=200)
        self._redo: list[_Snapshot] = []
        self.adapt_settings, self.segment_settings = AdaptSettings(), SegmentSettings()
        self.listeners: list[Callable[[], object]] = []

    @property
    def drafts(self) -> tuple[Draft, ...]:
        return self._now.drafts

    @property
    def active(self) -> int | None:
        return self._now.active

    @property
    def draft(self) -> Draft | None:
        return None if self.active is None else self.drafts[self.active]

    @property
    def next_id(self) -> int:
        return max([FIRST_ID - 1, *(int(draft.labels.max()) for draft in self.drafts)]) + 1

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def shots(self) -> list[Shot]:
        """The shots in which something has been checked."""
        return [shot for draft in self.drafts if (shot := draft.to_shot()).known.any()]

    def add(self, draft: Draft, instead_of: int | None = None) -> None:
        """Add a draft. What is checked in the drafts that it overlaps carries over, both ways."""
        others = [other for index, other in enumerate(self.drafts) if index != instead_of]
        draft = self._renumbered(draft, self.next_id - 1)
        own = draft.checked
        for other in others:
            draft = draft.following(other, other.checked)
        others = [other.following(draft, own) for other in others]
        index = len(others) if instead_of is None else instead_of
        self._commit(_Snapshot((*others[:index], draft, *others[index:]), index))

    def extend(self, drafts: Sequence[Draft]) -> None:
        """Add drafts from a file beside those that are here, as one step."""
        shift = self.next_id - FIRST_ID
        self._commit(
            _Snapshot(
                (*self.drafts, *(self._renumbered(draft, shift) for draft in drafts)),
                len(self.drafts) if drafts else self.active,
            )
        )

    @staticmethod
    def _renumbered(draft: Draft, shift: int) -> Draft:
        return draft.edited(np.where(draft.labels > 0, draft.labels + shift, 0), draft.checked)

    def edit(self, change: Callable[[Draft], Draft]) -> None:
        """Change the active draft, and the same pixels in those that overlap it."""
        if (old := self.draft) is None:
            raise InputError("There is no shot to edit. Click a cell first.")
        new = change(old)
        changed = (new.labels != old.labels) | (new.checked != old.checked)
        if changed.any():
            self._commit(
                _Snapshot(
                    tuple(
                        new if draft is old else draft.following(new, changed)
                        for draft in self.drafts
                    ),
                    self.active,
                )
            )

    def remove(self) -> None:
        rest = tuple(draft for draft in self.drafts if draft is not self.draft)
        self._commit(_Snapshot(rest, len(rest) - 1 if rest else None))

    def select(self, index: int) -> None:
        self._show(self._now._replace(active=index))

    def undo(self) -> None:
        if self._undo:
            self._redo.append(self._now)
            self._show(self._undo.pop())

    def redo(self) -> None:
        if self._redo:
            self._undo.append(self._now)
            self._show(self._redo.pop())

    def _commit(self, snapshot: _Snapshot) -> None:
        self._undo.append(self._now)
        self._redo.clear()
        self._show(snapshot)

    def _show(self, snapshot: _Snapshot) -> None:
        self._now = snapshot
        for listener in self.listeners:
            listener()
