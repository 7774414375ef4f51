"""Making shots from different images alike: one scale, one order of channels, only useful ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.calibration import may_be_placeholder
from ..core.channels import name_key
from ..core.errors import InputError
from ..core.model_info import ModelInfo
from ..core.shapes import measured_shapes
from ..core.shots import Shot, typical_size
from ..segmentation.relevance import useful_channels
from ..segmentation.tiles import Predictor


def prepare(
    shots: Sequence[Shot], predictor: Predictor, base: ModelInfo, by_complete: bool = False
) -> tuple[list[Shot], ModelInfo]:
    """The shots as they are learned, and what the adapted model remembers of them.

    With ``by_complete``, only complete shots say which channels and scales to use; with none, ``base`` does.
    """
    if not shots or not all(isinstance(shot, Shot) for shot in shots):
        raise InputError(
            "Adapting needs at least one shot. Click a cell, or make one with Shot.from_labels()."
        )
    shots, pixel_size = _at_one_scale(shots)
    if (size := typical_size(shots)) is None:
        size, pixel_size = base.cell_size, base.pixel_size
    if size is None:
        raise InputError("No shot holds a cell, so the cell size is unknown. Add a shot on a cell.")
    shots = _in_one_order(shots)
    measured = [shot for shot in shots if shot.labels.any() and (shot.complete or not by_complete)]
    shapes = measured_shapes(measured, size) if measured else base.shapes
    seen = [shot for shot in shots if any(shot.pixels.live)] or shots[:1]
    if len(counts := sorted({len(shot.pixels.live) for shot in seen})) > 1:
        raise InputError(
            f"The shots have different numbers of channels, {counts}. Pick the same channels in every image."
        )
    kept = list(range(counts[0]))
    if all(shot.channels is None for shot in seen):  # a user's own pick stands
        judges = (
            [shot for shot in seen if shot.complete and shot.cell_size] if by_complete else seen
        )
        if any(shot.labels.any() for shot in judges):
            kept = useful_channels(predictor, judges, size / shapes.zoom)
        elif by_complete:
            kept = list(base.channels_in(seen[0].channel_names, counts[0]) or kept)
        if len(kept) < counts[0]:
            shots = [_only(shot, kept) if shot in seen else shot for shot in shots]
            seen = [_only(shot, kept) for shot in seen]
    named = next((shot for shot in seen if shot.channel_names), None)
    picks = {shot.channels for shot in seen}
    limits = {shot.limits for shot in seen}
    return shots, replace(
        base,
        cell_size=size,
        pixel_size=pixel_size,
        size_from_shots=True,
        shapes=shapes,
        channels=named.channels if named else picks.pop() if len(picks) == 1 else None,
        channel_count=len(kept),
        channel_names=named.channel_names if named else (),
        limits=limits.pop() if len(limits) == 1 else None,
    )


def _at_one_scale(shots: Sequence[Shot]) -> tuple[list[Shot], float | None]:
    """Count every shot's lengths in the pixels of one of them, whose size is returned too."""
    known = sorted(shot.pixel_size for shot in shots if shot.pixel_size)
    real = [size for size in known if not may_be_placeholder(size)]
    if not real:
        return list(shots), known[0] if len(known) == len(shots) else None
    common = real[len(real) // 2]
    unsure = [shot for shot in shots if shot.pixel_size not in real]
    scaled = [shot if shot in unsure else _scaled(shot, common) for shot in shots]
    sure_size = typical_size([shot for shot in scaled if shot not in unsure])
    for index, shot in enumerate(scaled):
        # A pixel of 1 µm is real if it makes the shot's cell more like the others.
        if shot in unsure and shot.pixel_size and shot.cell_size and sure_size:
            ratio = shot.cell_size / sure_size
            if abs(np.log(ratio * shot.pixel_size / common)) < abs(np.log(ratio)):
                scaled[index] = _scaled(shot, common)
    return scaled, common


def _scaled(shot: Shot, pixel_size: float) -> Shot:
    ratio = (shot.pixel_size or pixel_size) / pixel_size
    around = shot.surroundings
    if around is not None:
        z, y, x = (step * ratio for step in around.steps)
        around = around._replace(steps=(z, y, x))
    return replace(
        shot,
        surroundings=around,
        cell_size=shot.cell_size and shot.cell_size * ratio,
        steps=(shot.steps[0] * ratio, shot.steps[1] * ratio),
        z_step=shot.z_step and shot.z_step * ratio,
        pixel_size=pixel_size,
    )


def _in_one_order(shots: list[Shot]) -> list[Shot]:
    """Put named channels in the order of the first shot that has the same names."""
    first: dict[frozenset[str], Shot] = {}
    ordered = []
    for shot in shots:
        if keys := _keys(shot):
            like = first.setdefault(frozenset(keys), shot)
            shot = _only(shot, [keys.index(key) for key in _keys(like)])
            shot = replace(shot, channels=like.channels, channel_names=like.channel_names)
        ordered.append(shot)
    unpicked = [keys for keys, shot in first.items() if shot.channels is None and len(keys) > 1]
    if len(unpicked) > 1:
        described = " and ".join(str(shot.channel_names) for shot in first.values())
        raise InputError(
            f"The shots have different channels, {described}. Pick the channels that hold the same stains, in the same order, in every image."
        )
    return ordered


def _keys(shot: Shot) -> list[str]:
    names = shot.channel_names
    return [name_key(names[number]) for number in shot.channel_numbers] if names else []


def _only(shot: Shot, kept: list[int]) -> Shot:
    limits = shot.limits
    if limits and len(limits) > 1:
        limits = tuple(limits[index] for index in kept)
    around = shot.surroundings
    if around is not None:
        around = around._replace(pixels=around.pixels.only(kept))
    pixels = shot.pixels.only(kept)
    return replace(shot, pixels=pixels, channels=tuple(kept), limits=limits, surroundings=around)
