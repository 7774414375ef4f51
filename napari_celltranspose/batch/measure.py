"""Per-cell measurements."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from skimage.measure import regionprops

from ..core.images import Image
from ..core.progress import Cancel, Monitor, Progress
from ..core.regions import Region
from ..core.shots import label_image
from .store import LabelStore


def measure(
    image: Any,
    labels: Any,
    axes: str | None = None,
    *,
    spacing: Sequence[float] | None = None,
    channels: int | Sequence[int] | None = None,
    progress: Progress | None = None,
    cancel: Cancel | None = None,
) -> dict[str, np.ndarray]:
    """A table with one row for each cell in each frame, as a dict of columns. Works by block.

    Lengths are in the unit of the spacing, which column names give where it is known.
    """
    image = Image.of(image, axes, spacing, channels)
    store, monitor = LabelStore(label_image(image, labels).data, image), Monitor(progress, cancel)
    parts = []
    for t, region, numbered, ids in store.groups():
        monitor.report(t / image.frames)
        parts.append(np.array(list(_rows(image, t, region, numbered, ids)), np.float64))
    names = _columns(image)
    rows = np.concatenate([np.empty((0, len(names))), *parts])
    rows = rows[np.lexsort((rows[:, 0], rows[:, 1]))]
    kinds = {"label": np.int64, "t": np.int64, "touches_border": bool}
    return {
        name: column.astype(kinds.get(name, np.float64))
        for name, column in zip(names, rows.T, strict=True)
        if name != "t" or "T" in image.axes
    }


def _columns(image: Image) -> list[str]:
    unit = (image.unit or "").replace("µ", "u") if image.spacing else "px"
    length, area, volume = (f"_{unit}{power}" if unit else "" for power in ("", "2", "3"))
    if image.shape[0] > 1:
        shape = [
            f"z{length}",
            f"y{length}",
            f"x{length}",
            f"volume{volume}",
            f"major_axis{length}",
            f"minor_axis{length}",
        ]
    else:
        shape = [
            f"y{length}",
            f"x{length}",
            f"area{area}",
            f"major_axis{length}",
            f"minor_axis{length}",
            "eccentricity",
            f"perimeter{length}",
        ]
    light = [
        f"{statistic}_{name}"
        for statistic in ("mean", "min", "max")
        for name in image.channel_labels
    ]
    return ["label", "t", *shape, "pixels", "touches_border", *light]


def _rows(
    image: Image, t: int, region: Region, numbered: np.ndarray, ids: np.ndarray
) -> Iterator[list[float]]:
    first = 0 if image.shape[0] > 1 else 1
    steps = np.array(image.spacing or (1.0, 1.0, 1.0))[first:]
    corner, shape = np.array([span.start for span in region])[first:], image.shape[first:]
    pixels = image.read(t, region)
    if first:
        numbered, pixels = numbered[0], pixels[:, 0]
    for cell in regionprops(numbered):
        where = np.array(cell.image.nonzero()).T + [span.start for span in cell.slice] + corner
        centre = where.mean(axis=0)
        spread = (where - centre) * steps
        # The axes of the ellipse or ellipsoid with the same second moments.
        axes = np.sqrt(
            np.linalg.eigvalsh(spread.T @ spread / len(where)).clip(0) * (16 if first else 20)
        )
        row = [ids[cell.label], t, *(centre * steps), len(where) * steps.prod(), axes[-1], axes[0]]
        if first:
            row += [
                math.sqrt(1 - (axes[0] / axes[1]) ** 2) if axes[1] else 0.0,
                cell.perimeter * steps[0] if math.isclose(*steps, rel_tol=1e-3) else math.nan,
            ]
        values = pixels[(slice(None), *cell.slice)][:, cell.image].astype(np.float64)
        finite = np.isfinite(values)
        values[~finite] = np.nan
        mean = np.divide(
            values.sum(1, where=finite),
            finite.sum(1),
            out=np.full(len(values), np.nan),
            where=finite.any(1),
        )
        border = (where.min(axis=0) == 0).any() or (where.max(axis=0) + 1 == shape).any()
        yield [
            *row,
            len(where),
            border,
            *mean,
            *np.fmin.reduce(values, 1),
            *np.fmax.reduce(values, 1),
        ]
