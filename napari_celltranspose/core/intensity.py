"""Intensity normalisation, shared by shots, training and segmentation."""

from __future__ import annotations

import numpy as np

_SAMPLE = 250_000


def measure_limits(planes: np.ndarray) -> np.ndarray:
    """The (C, 2) intensities that map to 0 and 1, for (C, N, Y, X) planes."""
    return np.array([_channel_limits(channel) for channel in planes], dtype=np.float64)


def _channel_limits(planes: np.ndarray) -> tuple[float, float]:
    """Percentiles 1 and 99, widened where these would only span the noise."""
    step = max(1, round((planes.size / _SAMPLE) ** 0.5))
    sample = planes[:, ::step, ::step].astype(np.float64)
    finite = sample[np.isfinite(sample)]
    if finite.size == 0:
        return 0.0, 0.0
    low, high = np.percentile(finite, [1, 99])
    noise = _noise(planes[:, :: step * step])
    span = high - low
    if span > 12 * noise:
        return low, high
    if _is_white_noise(planes):
        return low, low
    # A sparse field. Eroding by 3 px keeps small cells and drops hot pixels.
    bright = _blocks(planes, np.minimum)
    bright = bright[bright > high + span / 2]
    dark = _blocks(planes, np.maximum)
    dark = dark[dark < low - span / 2]
    if bright.size >= 3:
        high = np.percentile(bright, 90)
    if dark.size >= 3:
        low = np.percentile(dark, 10)
    return low, max(high, low + 12 * noise)


def _is_white_noise(planes: np.ndarray) -> bool:
    """Whether 8 x 8 averages vary no more than those of independent pixels would."""
    rows, cols = (n // 8 for n in planes.shape[-2:])
    if len(planes) * rows * cols < 100:
        return False
    tiles = planes[:, : rows * 8, : cols * 8].reshape(-1, rows, 8, cols, 8)
    with np.errstate(invalid="ignore"):
        means = tiles.mean(axis=(2, 4), dtype=np.float64)
        expected = tiles[:, :: max(1, rows // 32)].std(dtype=np.float64) / 8
        return bool(
            means.std() < 1.15 * expected and np.abs(means - means.mean()).max() < 6 * expected
        )


def _noise(rows: np.ndarray) -> float:
    """The standard deviation of pixel noise, from differences between neighbours."""
    with np.errstate(invalid="ignore"):
        steps = np.abs(np.diff(rows.astype(np.float64), axis=-1))
    steps = steps[np.isfinite(steps)]
    # For Gaussian noise, three quarters of these differences lie within 1.63 sigma.
    return float(np.percentile(steps, 75)) / 1.63 if steps.size else 0.0


def _blocks(planes: np.ndarray, reduce: np.ufunc) -> np.ndarray:
    """The finite values of ``reduce`` over 3 x 3 blocks."""
    height, width = (n // 3 * 3 for n in planes.shape[-2:])
    rows = planes[:, :height, :width]
    rows = reduce(reduce(rows[:, 0::3], rows[:, 1::3]), rows[:, 2::3])
    blocks = reduce(reduce(rows[..., 0::3], rows[..., 1::3]), rows[..., 2::3])
    return blocks[np.isfinite(blocks)].astype(np.float64)


def normalize(pixels: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Map channels-first pixels to about 0..1. A constant channel becomes zeros.

    Pixels that are not finite take the value of their nearest finite neighbour.
    """
    result = np.zeros(pixels.shape, np.float32)
    for out, channel, (low, high) in zip(result, pixels, limits, strict=True):
        if high <= low:
            continue
        exact = np.result_type(channel.dtype, np.float32).type
        out[...] = (channel.astype(exact) - exact(low)) / exact(high - low)
        if channel.dtype.kind == "f" and (bad := ~np.isfinite(out)).any():
            out[...] = 0 if bad.all() else _fill(out, bad)
    return result


def _fill(values: np.ndarray, bad: np.ndarray) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(bad, return_distances=False, return_indices=True)
    return values[tuple(nearest)]
