"""Where blocks are segmented: in the calling thread, in another, or on a dask.distributed cluster."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.pixels import Pixels
from ..core.progress import Cancel, Monitor
from .confidence import Rating, rate
from .frames import segment_pixels
from .magnification import Doubt, size_doubt
from .plan import Plan
from .tiles import Predictor


class Block(NamedTuple):
    """What was found in one window of a frame."""

    labels: np.ndarray
    rating: Rating | None = None
    """If the plan asks for one."""
    doubt: Doubt | None = None
    """Of the plan's cell size."""
    fields: tuple[np.ndarray, np.ndarray] | None = None
    """The flows and the probability, where it was segmented in the calling thread."""

    @classmethod
    def of(
        cls, labels: np.ndarray, flows: np.ndarray, probability: np.ndarray, plan: Plan
    ) -> Block:
        rating = rate(labels, flows, probability, plan) if plan.rated else None
        doubt = size_doubt(labels, probability, plan)
        return cls(labels, rating, doubt, (flows, probability))


def _segment_block(predictor: Predictor, pixels: Pixels, plan: Plan, monitor: Monitor) -> Block:
    return Block.of(*segment_pixels(predictor, pixels, plan, monitor), plan)


def _without_fields(predictor: Predictor, pixels: Pixels, plan: Plan, monitor: Monitor) -> Block:
    return _segment_block(predictor, pixels, plan, monitor)._replace(fields=None)


def _same(predictor: Predictor) -> Predictor:
    return predictor


@dataclass(frozen=True)
class Workers:
    """Takes pixels and returns the future of a ``Block``. Only the caller touches files."""

    predictor: Predictor
    executor: Any = None
    """None for the calling thread."""
    slots: int = 1
    """How many blocks to keep in flight."""
    cancel: Cancel | None = None
    sent: Any = None
    """On a cluster, a future of the predictor that each worker fetches once."""

    def submit(self, pixels: Pixels, plan: Plan, monitor: Monitor | None = None) -> Any:
        if self.sent is not None:
            return self.executor.submit(
                _without_fields, self.sent, pixels, plan, Monitor(), pure=False
            )
        monitor = monitor or Monitor(cancel=self.cancel)
        if self.executor is not None:
            return self.executor.submit(_without_fields, self.predictor, pixels, plan, monitor)
        done: Future[Block] = Future()
        done.set_result(_segment_block(self.predictor, pixels, plan, monitor))
        return done


@contextmanager
def open_workers(
    predictor: Predictor, scheduler: str | None = None, cancel: Cancel | None = None
) -> Iterator[Workers]:
    """Workers that segment one block while the caller reads the next."""
    if scheduler is None:
        pool = ThreadPoolExecutor(1, "celltranspose")  # torch already uses every core
        try:
            yield Workers(predictor, pool, 2, cancel)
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
        sent = client.submit(_same, predictor, pure=False)
        yield Workers(predictor, client, max(2, len(client.nthreads()) + 1), sent=sent)
