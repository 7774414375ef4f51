"""What the user would best do next."""

from __future__ import annotations

from typing import NamedTuple

from .masks import Masks

_ENOUGH_SHOTS = 3


class Advice(NamedTuple):
    text: str
    action: str | None = None
    """One of "confirm", "adapt", "segment" and "accept"."""


def next_step(masks: Masks) -> Advice:
    objects = masks.objects
    shots, model = objects.shot_store.records(), objects.recipe().record
    if shots and model.learned != objects.shots_digest():
        if any(not shot.confirmed for shot in masks.shots()):
            return Advice("Correct the masks in the orange square, then confirm it.", "confirm")
        if len(shots) < _ENOUGH_SHOTS and not model.learned:
            count = f"{len(shots)} of {_ENOUGH_SHOTS} shots"
            return Advice(f"Click another typical cell ({count}), or adapt now.")
        return Advice("Press Adapt.", "adapt")
    if masks.record.accepted:
        return Advice("These masks are accepted. Go on to the next image, or export.")
    if masks.is_outdated:
        return Advice("These masks are from other settings. Press Segment.", "segment")
    if masks.is_segmented:
        return Advice("Correct what is wrong, then accept. Or pick a cell, and adapt.", "accept")
    if model.file is not None:
        return Advice("Press Segment.", "segment")
    return Advice("Click a typical cell.")
