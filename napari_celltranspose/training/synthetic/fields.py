"""Random fields that synthetic images are made of."""

from __future__ import annotations

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional as F


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def blur(field: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur over the last two axes."""
    return ndimage.gaussian_filter(field.astype(np.float32), sigma, truncate=3, axes=(-2, -1))


def smooth_noise(
    rng: np.random.Generator, shape: tuple[int, ...], grain: float, stretch: float = 1.0
) -> np.ndarray:
    """Noise of about unit variance whose features are ``grain`` pixels wide."""
    cells = (int(shape[0] / grain) + 3, int(shape[1] / grain / stretch) + 3)
    coarse = torch.from_numpy(rng.standard_normal((1, 1, *cells), dtype=np.float32))
    return F.interpolate(coarse, size=tuple(shape), mode="bicubic")[0, 0].numpy() * 1.15


def texture(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> np.ndarray:
    """Two octaves of noise, sometimes sharpened into speckles or folded into ridges."""
    field = 0.8 * smooth_noise(rng, shape, grain) + rng.uniform(0.2, 0.7) * smooth_noise(
        rng, shape, grain * 2.7
    )
    look = rng.random()
    if look < 0.2:
        return np.tanh(2.5 * field)
    return 1.2 - 1.6 * np.abs(field) if look < 0.35 else field


def spots(
    rng: np.random.Generator, shape: tuple[int, ...], rate: float, sigma: float
) -> np.ndarray:
    """Blurred points of height about 1, ``rate`` to a pixel."""
    points = np.zeros(shape, np.float32)
    count = rng.poisson(rate * points.size)
    points.flat[rng.integers(points.size, size=count)] = rng.uniform(0.4, 1.6, count)
    return np.minimum(blur(points, sigma) * (2 * np.pi * sigma**2), rng.uniform(0.5, 1.6))
