"""Segmenting an array of any size into an OME-Zarr."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any

from ..core.calibration import Spacing
from ..core.channels import Channels
from ..core.errors import FileError
from ..core.intensity import GivenLimits
from ..core.label_store import LabelStore
from ..core.progress import Cancel, Monitor, Progress
from ..io.atomic import replacing
from ..model import Model
from ..segmentation.pipeline import segment_into
from ..segmentation.workers import open_workers


def segment_to_zarr(
    model: Model,
    image: Any,
    path: str | PathLike[str],
    axes: str | None = None,
    *,
    spacing: Spacing | None = None,
    channels: Channels = None,
    limits: GivenLimits = None,
    cell_size: float | None = None,
    scheduler: str | None = None,
    block_pixels: int | None = None,
    progress: Progress | None = None,
    cancel: Cancel | None = None,
    **settings: Any,
) -> list[Any]:
    """Segment an array of any size, by blocks, into a new OME-Zarr.

    Parameters
    ----------
    model : Model
    image : array or Image
        In memory or lazy.
    path : path
        The folder to make.
    scheduler : str, optional
        The address of a dask.distributed cluster to segment on.
    block_pixels : int, optional
        The most pixels in a block, halo included.
    axes, spacing, channels, limits, cell_size, progress, cancel, **settings
        As for `Model.segment`.

    Returns
    -------
    list of zarr.Array
        The levels of the pyramid, finest first.
    """
    from ..io.label_zarr import create_labels, finish_ome, open_levels

    path = Path(path)
    image = model.view(image, axes, spacing, channels, limits)
    if path.exists():
        raise FileError(f"{path} already exists. Remove it, or choose another path.")
    monitor = Monitor(progress, cancel)
    plan = model.plan(image, cell_size, monitor.part(0, 0), **settings)
    with open_workers(model.predictor, scheduler, cancel) as workers, replacing(path) as partial:
        store = LabelStore(create_labels(partial, image, ome=True), image)
        segment_into(store, image, plan, workers, monitor, block_pixels)
        finish_ome(partial, image, {})
    return open_levels(path)
