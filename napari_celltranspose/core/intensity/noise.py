"""Telling a field of noise from a field of cells, however dim.

Raw noise is known for certain by how its local means shrink. JPEG, interpolation and denoising
give noise a grain, but they only blur it: its spectrum stays level at long periods, and bends
down as a small blur's does. Crowded cells can look the same, so such a field is only *grainy*
here, and ``segmentation.emptiness`` asks the network.
"""

from __future__ import annotations

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from .padding import grown
from .scaling import scaled

_SQUARE = 4  # pixels; spectra are taken of the means of such squares
_FEWEST_SQUARES = 16  # along each side
_GLANCE = 192  # pixels; the side of a central window that settles most images
_PLAINLY = 1.3  # times the limit for noise
_STANDS_OUT = 7.0  # standard deviations
_MOST_STANDING_OUT = 0.3
ROUNDING = 4.0  # grey levels; JPEG's steps between blocks reach this
_COARSE = 0.25  # of the span
_SMALLEST_FIELD = 224  # pixels a side
_SKEWNESS = 1.3  # the most that photon counts and clipping give to the means of noise
_LONG_PERIODS = 0.15  # the largest share of the variance that noise has past the longest period
_WHITE_GRAIN = 0.55  # pixels; what ``_grain`` gives for noise that was never blurred
_PERIODS = np.array([96, 56, 36, 26, 20, 16, 13])  # pixels; the edges of the spectrum's bands
_GRAINS = np.linspace(0.2, 3.6, 35)  # pixels; the sigmas of the blurs that noise may have had


class Content(Enum):
    WHITE_NOISE = auto()
    GRAIN = auto()
    """Probably noise that has been processed."""
    SPARSE = auto()
    """A few objects on a background of noise."""
    STRUCTURE = auto()


class _Look(NamedTuple):
    misfit: float
    """How unlike noise the background is. Noise stays under 1."""
    has_objects: bool
    is_blurred: bool = False


def content_of(planes: np.ndarray, low: float, high: float, ignored: np.ndarray | None) -> Content:
    """What (N, Y, X) planes hold, outside the ``ignored`` pixels. Most lie within low..high."""
    if min(planes.shape[1:]) < _SQUARE * _FEWEST_SQUARES:
        return Content.WHITE_NOISE if _is_white(planes, ignored) else Content.STRUCTURE
    middle = (
        slice(len(planes) // 2, len(planes) // 2 + 1),
        *(slice(max(0, (n - _GLANCE) // 2), (n + _GLANCE) // 2) for n in planes.shape[1:]),
    )
    glance = _look(planes[middle], low, high, None if ignored is None else ignored[middle])
    if glance.misfit > _PLAINLY:
        return Content.STRUCTURE
    look = _look(planes, low, high, ignored)
    if look.misfit > 1:
        return Content.STRUCTURE
    if look.has_objects:
        return Content.SPARSE
    if not look.is_blurred and _is_white(planes, ignored):
        return Content.WHITE_NOISE
    # The spectrum of a small crop says little, so it takes faintness to cast doubt on one.
    is_telling = planes[0].size >= _SMALLEST_FIELD**2 or _rounding(planes, low, high) > _COARSE
    return Content.GRAIN if is_telling else Content.STRUCTURE


def _rounding(planes: np.ndarray, low: float, high: float) -> float:
    """The steps that rounding and JPEG may leave, as a share of the span."""
    return ROUNDING / float(high - low) if planes.dtype.kind in "ui" else 0.0


def pixel_noise(rows: np.ndarray, lag: int) -> float:
    """The standard deviation of noise whose grain is under ``lag`` pixels."""
    with np.errstate(invalid="ignore"):
        steps = np.abs(rows[..., lag:] - rows[..., :-lag])
    steps = steps[np.isfinite(steps)]
    # For Gaussian noise, three quarters of these differences lie within 1.63 sigma.
    return float(np.percentile(steps, 75)) / 1.63 if steps.size else 0.0


def _is_white(planes: np.ndarray, ignored: np.ndarray | None) -> bool:
    """Whether 8 x 8 means vary no more than those of independent pixels would."""
    values = planes.astype(np.float64)
    if ignored is not None:
        values[ignored] = np.nan
    with np.errstate(invalid="ignore"):
        means = _halved(_halved(_halved(values)))
    means = means[np.isfinite(means)]
    if means.size < 100:
        return False
    expected = values.std(where=np.isfinite(values)) / 8
    return bool(means.std() < 1.15 * expected and np.abs(means - means.mean()).max() < 6 * expected)


def _look(planes: np.ndarray, low: float, high: float, ignored: np.ndarray | None) -> _Look:
    values = scaled(planes, low, high)
    rounding = _rounding(planes, low, high)
    reach = 0.5 + 2 * rounding
    values.clip(-reach, 1 + reach, out=values)  # takes the weight out of hot pixels
    if ignored is not None:
        values[ignored] = np.nan
    squares = _halved(_halved(values))
    known = np.isfinite(squares)
    if (known_before := known.sum()) < _FEWEST_SQUARES**2 / 2:
        return _Look(0.0, True)
    detail = _detail(squares, known)
    sigma = np.percentile(np.abs(detail[known]), 75) / 1.15
    objects = np.abs(detail) > max(_STANDS_OUT * sigma, rounding, 1e-6)
    if has_objects := bool(objects.any()):
        known &= ~grown(objects, 3)
        if known.sum() < (1 - _MOST_STANDING_OUT) * known_before:
            return _Look(np.inf, True)
        detail = _detail(squares, known)
    grain = _grain(values, 8)
    is_blurred = grain > _WHITE_GRAIN
    # Cells under fresh noise seem blurred over 8 pixels, but not over 2.
    widest = min(1.25 * grain, 1.7 * _grain(values, 2)) + 0.3
    if is_blurred and rounding > _COARSE:  # so few grey levels hide how much it was blurred
        widest = _GRAINS[-1]
    floor = 1e-6 + (0.02 * rounding**2 if is_blurred else 0)
    misfit = max(_misfit(detail, known, widest, floor), _skewness(detail[known], floor) / _SKEWNESS)
    return _Look(misfit, has_objects, is_blurred)


def _skewness(values: np.ndarray, floor: float) -> float:
    squared = values * values
    return float(abs(np.mean(squared * values)) / (np.mean(squared) + floor) ** 1.5)


def _grain(values: np.ndarray, far: int) -> float:
    """The sigma of the blur that would make white noise as smooth as this, from 1 pixel to ``far``."""
    rows = values[:, :: max(2, values.size // 2**15)]

    def measured(lag: int) -> float:
        bends = rows[..., 2 * lag :] + rows[..., : -2 * lag] - 2 * rows[..., lag:-lag]
        return float(np.nansum(bends * bends)) / bends.size

    def expected(lag: int) -> np.ndarray:
        correlation = np.exp(-np.square(lag / _GRAINS) / 4)
        return 6 - 8 * correlation + 2 * correlation**4

    ratio = measured(1) / max(measured(far), 1e-30)
    return float(np.interp(-ratio, -expected(1) / expected(far), _GRAINS))


def _halved(planes: np.ndarray) -> np.ndarray:
    """Means of 2 x 2 squares."""
    height, width = (n // 2 * 2 for n in planes.shape[1:])
    rows = planes[:, 0:height:2, :width] + planes[:, 1:height:2, :width]
    return (rows[..., 0::2] + rows[..., 1::2]) / 4


def _detail(squares: np.ndarray, known: np.ndarray) -> np.ndarray:
    """What is left without uneven light and a camera's stripes; 0 where nothing is known."""
    height, width = squares.shape[1:]
    rows, cols = _smooth_shapes(height), _smooth_shapes(width)
    detail = np.where(known, squares, 0)
    for _ in range(1 if known.all() else 6):
        for axis in (1, 2):
            count = np.maximum(known.sum(axis, keepdims=True), 1).astype(np.float32)
            detail = (detail - detail.sum(axis, keepdims=True) / count) * known
        detail = (detail - rows @ (rows.T @ detail @ cols) @ cols.T) * known
    return detail


@lru_cache(16)
def _smooth_shapes(length: int) -> np.ndarray:
    """Orthonormal polynomials, as columns, that follow uneven light but not a period of interest."""
    degree = min(12, 3 + length // 32)
    powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, length), degree)
    return np.linalg.qr(powers)[0].astype(np.float32)


def _misfit(detail: np.ndarray, known: np.ndarray, widest: float, floor: float) -> float:
    """How far the spectrum is from that of noise blurred by up to ``widest``, relative to chance.

    Power under ``floor`` counts for nothing.
    """
    taper, bands, counts, bend, is_long = _spectrum_bands(*detail.shape[1:])
    power = np.square(np.abs(fft.rfft2(detail * taper))).mean(axis=0) / taper.size
    levels = np.log(np.bincount(bands, power.ravel())[1:] / counts + floor)
    independent = counts * known.mean() * min(len(detail), 4) ** 0.5
    allowed = 0.12 + 4.5 / np.sqrt(independent)
    unblurred = levels + np.square(_GRAINS[widest >= _GRAINS])[:, None] * bend
    level = np.average(unblurred, axis=1, weights=allowed**-2)[:, None]
    in_bands = float(np.abs((unblurred - level) / allowed).max(axis=1).min())
    return max(in_bands, power[is_long].sum() / (power.sum() + floor * power.size) / _LONG_PERIODS)


@lru_cache(4)
def _spectrum_bands(height: int, width: int) -> tuple[np.ndarray, ...]:
    """A taper; each frequency's band, or 0; each band's count and squared angle; what is longer."""
    along_y, along_x = np.abs(fft.fftfreq(height))[:, None], fft.rfftfreq(width)
    frequency = np.hypot(along_y, along_x) / _SQUARE
    # Near the axes, and at the longest periods, ``_detail`` has taken power away.
    usable = (along_y * height > 1.5) & (along_x * width > 1.5)
    usable &= np.hypot(along_y * height, along_x * width) > 3.5
    usable &= (frequency >= 1 / _PERIODS[0]) & (frequency < 1 / _PERIODS[-1])
    bands = np.unique(np.digitize(frequency, 1 / _PERIODS) * usable, return_inverse=True)[1].ravel()
    counts = np.bincount(bands)[1:]
    bend = np.bincount(bands, np.square(2 * np.pi * frequency).ravel())[1:] / counts
    return np.outer(_taper(height), _taper(width)), bands, counts, bend, frequency < 1 / _PERIODS[0]


def _taper(length: int) -> np.ndarray:
    """Falls to 0 over the outer eighths."""
    edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(edge * 8 / length, 1)).astype(np.float32) ** 2
