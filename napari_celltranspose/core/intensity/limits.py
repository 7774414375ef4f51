"""Choosing the intensities that map to 0 and 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .debris import Span, without_debris
from .noise import ROUNDING, Content, content_of, pixel_noise
from .padding import find_padding, padding_mask

GivenLimits = Sequence[float] | Sequence[Sequence[float]] | None
"""A user's (low, high) for all channels, or one such pair for each."""

_SAMPLE = 70_000
_SAMPLE_PLANES = 12
_LEAST_SPAN = 12  # standard deviations of the noise
_NOISE_SPAN = 5.5  # standard deviations; percentiles 1 and 99 of noise alone are 4.65 apart
_SMOOTHED_SPAN = 6  # noise that spans more neighbour-to-neighbour deviations has been smoothed
_FEWEST_LEVELS = 24  # or the blocks and steps of faint JPEG noise are stretched into edges
_GRAIN_LAG = 8  # pixels


class Limits(NamedTuple):
    """How one channel of one frame is normalised."""

    low: float
    high: float
    padding: tuple[float, ...] = ()
    """The values that mean "nothing was imaged here"."""
    grainy: bool = False
    """Whether it may be nothing but processed noise."""

    @property
    def live(self) -> bool:
        """False for a channel that is constant, or certainly only noise."""
        return self.high > self.low


def check_limits(limits: GivenLimits) -> tuple[tuple[float, float], ...]:
    try:
        pairs = tuple((float(low), float(high)) for low, high in np.atleast_2d(np.array(limits)))
    except (TypeError, ValueError):
        pairs = ()
    if not pairs or not all(-np.inf < low < high < np.inf for low, high in pairs):
        raise InputError(
            f"Limits must be two numbers (low, high) with low under high, or one such pair for each channel, not {limits!r}."
        )
    return pairs


def measure_limits(
    planes: np.ndarray, given: Sequence[tuple[float, float]] | None = None
) -> list[Limits]:
    """The limits of each channel of (C, N, Y, X) planes, unless they are ``given``."""
    if given is None:
        return [_measured(channel) for channel in planes]
    if len(given) not in (1, len(planes)):
        raise InputError(
            f"There are {len(given)} pairs of limits for {len(planes)} channel(s). Give one pair, or one for each channel used."
        )
    pairs = list(given) * (len(planes) // len(given))
    return [
        Limits(low, high, find_padding(*_thinned(channel))[0])
        for channel, (low, high) in zip(planes, pairs, strict=True)
    ]


def _thinned(planes: np.ndarray) -> tuple[np.ndarray, int]:
    """An even sample in which whatever is not finite is NaN, and its step within a plane."""
    planes = planes[:: _plane_step(len(planes))]
    step = max(1 if planes.size < _SAMPLE / 2 else 2, round((planes.size / _SAMPLE) ** 0.5))
    sample = planes[:, ::step, ::step].astype(np.float64)
    if planes.dtype.kind == "f":
        sample[np.isinf(sample)] = np.nan
    return sample, step


def _measured(planes: np.ndarray) -> Limits:
    """Percentiles 1 and 99 without padding and debris, widened where they would only span noise."""
    sample, step = _thinned(planes)
    padding, padded = find_padding(sample, step)
    ignored = padding_mask(planes, padding)
    if padded is not None:
        sample[padded] = np.nan
    if np.isnan(sample).all():
        return Limits(0.0, 0.0)
    low, high = _percentiles(sample)
    content = _content(planes, low, high, ignored)
    if content is Content.WHITE_NOISE:
        return Limits(low, low)
    noise = _noise(planes, ignored, 1)
    is_smoothed = planes.dtype.kind in "ui" and noise < (high - low) / _SMOOTHED_SPAN
    fewest_levels = _FEWEST_LEVELS if is_smoothed and content is not Content.STRUCTURE else 0
    if content is Content.GRAIN:
        return Limits(low, max(high, low + fewest_levels), padding, grainy=True)
    grain = _noise(planes, ignored, _GRAIN_LAG) if content is Content.SPARSE else noise
    if high - low <= _NOISE_SPAN * grain:
        noise = grain

    def span_of(left_out: np.ndarray) -> Span:
        low, high = _percentiles(sample[~left_out])
        if high - low > _LEAST_SPAN * noise:
            return low, high
        return _widened(planes, _spread(left_out, planes.shape, step), low, high)

    low, high = without_debris(sample, span_of, grain)
    least = max(_LEAST_SPAN * noise, fewest_levels)
    return Limits(low, max(high, low + least), padding)


def _spread(mask: np.ndarray, shape: tuple[int, ...], step: int) -> np.ndarray | None:
    """A mask of the sample as one of the planes; None if it is empty."""
    if not mask.any():
        return None
    nearest = np.arange(shape[0]) // _plane_step(shape[0])
    return mask[nearest].repeat(step, 1).repeat(step, 2)[:, : shape[1], : shape[2]]


def _plane_step(count: int) -> int:
    return max(1, count // _SAMPLE_PLANES)


def _percentiles(sample: np.ndarray) -> tuple[float, float]:
    values = np.sort(sample, axis=None)  # NaN comes last
    last = np.searchsorted(values, np.nan) - 1
    return float(values[round(0.01 * last)]), float(values[round(0.99 * last)])


def _content(planes: np.ndarray, low: float, high: float, ignored: np.ndarray | None) -> Content:
    if high > low:
        return content_of(planes, low, high, ignored)
    # Nearly constant. Steps of a few grey levels are what JPEG leaves of faint noise.
    kept = planes if ignored is None else planes[~ignored]
    is_faint = planes.dtype.kind in "ui" and 1 < int(kept.max()) - int(kept.min()) <= 2 * ROUNDING
    return content_of(planes, low, low + 1, ignored) if is_faint else Content.SPARSE


def _noise(planes: np.ndarray, ignored: np.ndarray | None, lag: int) -> float:
    every = max(1, 3 * planes.size // _SAMPLE)
    rows = planes.reshape(-1, planes.shape[-1])[::every].astype(np.float64)
    if ignored is not None:
        rows[ignored.reshape(-1, planes.shape[-1])[::every]] = np.nan
    return pixel_noise(rows, lag)


def _widened(
    planes: np.ndarray, ignored: np.ndarray | None, low: float, high: float
) -> tuple[float, float]:
    """Limits that reach a sparse field's few objects. Eroding by 3 px drops hot pixels."""
    if ignored is not None:
        planes = np.where(ignored, (low + high) / 2, planes)
    margin = (high - low) / 2
    bright = _blocks(planes, np.minimum)
    bright = bright[bright > high + margin]
    dark = _blocks(planes, np.maximum)
    dark = dark[dark < low - margin]
    return (
        float(np.percentile(dark, 10)) if dark.size >= 3 else low,
        float(np.percentile(bright, 90)) if bright.size >= 3 else high,
    )


def _blocks(planes: np.ndarray, reduce: np.ufunc) -> np.ndarray:
    """The finite values of ``reduce`` over 3 x 3 blocks."""
    height, width = (n // 3 * 3 for n in planes.shape[-2:])
    rows = planes[:, :height, :width]
    rows = reduce(reduce(rows[:, 0::3], rows[:, 1::3]), rows[:, 2::3])
    blocks = reduce(reduce(rows[..., 0::3], rows[..., 1::3]), rows[..., 2::3])
    return blocks[np.isfinite(blocks)].astype(np.float64)
