"""Where blocks are segmented: local threads, or a dask.distributed cluster."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.pixels import Pixels
from ..core.progress import Cancel, Monitor
from ..model import Model
from ..segmentation.frames import segment_pixels
from ..segmentation.magnification import Doubt, size_doubt
from ..segmentation.plan import Plan


class Block(NamedTuple):
    labels: np.ndarray
    doubt: Doubt | None = None
    """Of the plan's cell size."""


def _segment_block(model: Model, pixels: Pixels, plan: Plan, monitor: Monitor) -> Block:
    labels, _, probability = segment_pixels(model.predictor, pixels, plan, monitor)
    return Block(labels, size_doubt(labels, probability, plan))


def _same(model: Model) -> Model:
    return model


@dataclass(frozen=True)
class Workers:
    """Takes pixels and returns a ``Block``. Only the caller touches files."""

    executor: Any
    model: Model
    slots: int
    """How many blocks to keep in flight."""
    cancel: Cancel | None = None
    sent_model: Any = None
    """On a cluster, a future of the model that each worker fetches once."""

    def submit(self, pixels: Pixels, plan: Plan, monitor: Monitor | None = None) -> Any:
        if self.sent_model is None:
            return self.executor.submit(
                _segment_block, self.model, pixels, plan, monitor or Monitor(cancel=self.cancel)
            )
        return self.executor.submit(
            _segment_block, self.sent_model, pixels, plan, Monitor(), pure=False
        )


@contextmanager
def open_workers(
    model: Model, scheduler: str | None = None, cancel: Cancel | None = None
) -> Iterator[Workers]:
    if scheduler is None:
        pool = ThreadPoolExecutor(1, "celltranspose")  # torch already uses every core
        try:
            yield Workers(pool, model, 2, cancel)
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "A scheduler needs dask.distributed. Install the 'cluster' extra of napari-celltranspose."
        ) from error
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach the dask scheduler at {scheduler} ({error}). Check that it is running."
        ) from error
    with client:
        # A task, unlike scattered data, is run again if the workers that hold its result die.
        sent = client.submit(_same, model, pure=False)
        yield Workers(client, model, max(2, len(client.nthreads()) + 1), sent_model=sent)
