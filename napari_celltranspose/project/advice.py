"""What the user would best do next."""

from __future__ import annotations

from typing import NamedTuple

from .masks import Masks


class Advice(NamedTuple):
    text: str
    action: str | None = None
    """One of "confirm", "adapt", "segment" and "accept"."""


def next_step(masks: Masks) -> Advice:
    objects = masks.objects
    model, is_live = objects.recipe().record, objects.record.is_live
    if any(not shot.confirmed for shot in masks.shots()):
        return Advice("Correct the masks in the orange square, then confirm it.", "confirm")
    if not is_live and objects.has_news and objects.shot_store.records():
        return Advice("Press Adapt, or click another typical cell first.", "adapt")
    if masks.record.accepted:
        return Advice("These masks are accepted. Go on to the next image, or export.")
    if is_live and model.number and not masks.record.is_locked:
        return Advice("Correct what is still wrong: the model learns. Then accept.", "accept")
    if masks.is_outdated:
        return Advice("These masks are from other settings. Press Segment.", "segment")
    if masks.is_segmented:
        return Advice("Correct what is wrong, or pick a typical cell. Then accept.", "accept")
    if model.file is not None:
        return Advice("Press Segment.", "segment")
    return Advice("Click a typical cell.")
