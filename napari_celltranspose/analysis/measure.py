"""Per-cell measurements."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from skimage.measure import regionprops

from ..core.calibration import Calibration, Spacing
from ..core.channels import Channels
from ..core.images import Image
from ..core.label_store import Group, LabelStore
from ..core.progress import Cancel, Monitor, Progress
from ..core.regions import Region
from ..core.shots import label_image


def measure(
    image: Any,
    labels: Any,
    axes: str | None = None,
    *,
    spacing: Spacing | None = None,
    channels: Channels = None,
    progress: Progress | None = None,
    cancel: Cancel | None = None,
) -> dict[str, np.ndarray]:
    """A table with one row for each cell in each frame. It works by block, so any size will do.

    Parameters
    ----------
    image : array or Image
    labels : array
        With the image's axes, without C and S. It may be lazy.
    axes, spacing, channels, progress, cancel : optional
        As for `Model.segment`.

    Returns
    -------
    dict of str to array
        Columns. Their names give the unit of lengths: ``_um``, ``_px``, or none for a spacing
        without a unit.

    Examples
    --------
    >>> table = measure(image, model.segment(image).labels)
    >>> table["area_px2"].mean()
    """
    image = Image.of(image, axes, spacing, channels)
    if image.spacing and not table_calibration(image).spacing:
        warnings.warn(
            "The z step of this volume is not known, so it is measured in pixels. Give its spacing (--spacing) to measure in µm.",
            stacklevel=2,
        )
    store = LabelStore(label_image(image, labels).data, image)
    return measure_groups(image, store.groups(), Monitor(progress, cancel))


def measure_groups(
    image: Image, groups: Iterable[Group], monitor: Monitor
) -> dict[str, np.ndarray]:
    """The table of the cells in some groups."""
    names = _columns(image)
    parts, cell_ids = [np.empty((0, len(names)))], []
    for t, region, numbered, ids in groups:
        monitor.report(t / image.frames)
        parts.append(np.array(list(_rows(image, t, region, numbered)), np.float64))
        cell_ids += ids[1:]
    rows = np.concatenate(parts)
    # Ids stay whole numbers throughout, as a float cannot hold every huge one.
    label = np.array(cell_ids, np.uint64 if max(cell_ids, default=0) >= 2**63 else np.int64)
    order = np.lexsort((label, rows[:, 0]))
    columns = dict(zip(names, rows[order].T, strict=True))
    columns["touches_border"] = columns["touches_border"].astype(bool)
    frame = columns.pop("t").astype(np.int64)
    times = {"t": frame} if "T" in image.axes else {}
    if times and (interval := image.calibration.frame_interval):
        times["time_s"] = frame * interval
    return {"label": label[order], **times, **columns}


def table_calibration(image: Image) -> Calibration:
    """The calibration that lengths are given in: none for a volume whose z step is unknown."""
    return (
        Calibration() if image.shape[0] > 1 and image.calibration.z is None else image.calibration
    )


def _columns(image: Image) -> list[str]:
    calibration = table_calibration(image)
    unit = "px" if calibration.spacing is None else "um" if calibration.unit else ""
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
    return ["t", *shape, "pixels", "touches_border", *light]


def _rows(image: Image, t: int, region: Region, numbered: np.ndarray) -> Iterator[list[float]]:
    first = 0 if image.shape[0] > 1 else 1
    steps = np.array([table_calibration(image).along(axis) or 1.0 for axis in "ZYX"[first:]])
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
        row = [t, *(centre * steps), len(where) * steps.prod(), axes[-1], axes[0]]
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
