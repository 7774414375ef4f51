"""What real files add to a specimen: debris, other stains, coarse pixels, JPEG and padding.

Each flaw takes a (C, Y, X) image of about 0 to 1 and its labels, and returns both.
"""

from __future__ import annotations

import io

import numpy as np
import torch
from PIL import Image as Picture
from torch.nn import functional as F

from . import synthesize
from .fields import blur, log_uniform, smooth_noise, spots, texture

Pair = tuple[np.ndarray, np.ndarray]


def with_flaws(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> Pair:
    """Add a few flaws at random, in the order in which they arise."""
    chances = (
        (debris, 0.08),
        (unrelated_stain, 0.06),
        (coarse_pixels, 0.2),
        (coarse_planes, 0.06),
        (compressed, 0.06),
        (padded, 0.05),
    )
    for flaw, chance in chances:
        if rng.random() < chance:
            image, labels = flaw(rng, image, labels)
    return image.astype(np.float32), labels


def empty_field(rng: np.random.Generator, shape: tuple[int, int]) -> Pair:
    """Noise, perhaps with uneven light, dust and JPEG's blocks."""
    channels = rng.choice([1, 1, 3])
    grain = log_uniform(rng, 0.7, 4)
    noise = np.stack([smooth_noise(rng, shape, grain) for _ in range(channels)])
    noise += rng.choice([0, 3]) * smooth_noise(rng, shape, 200)
    noise += rng.choice([0, 0, 6, -6]) * spots(rng, shape, 0.0003, rng.uniform(0.6, 1.5))
    image = 0.3 + noise * log_uniform(rng, 0.004, 0.04)
    labels = np.zeros(shape, np.int32)
    return compressed(rng, image, labels) if rng.random() < 0.5 else (image, labels)


def debris(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> Pair:
    """A ragged clump or a fibre, brighter or darker than any cell. It hides those under it."""
    shape = labels.shape
    y, x = np.indices(shape) - rng.uniform(0, shape)[:, None, None]
    if rng.random() < 0.5:
        radius = rng.uniform(25, 60)
        ragged = texture(rng, shape, rng.uniform(4, 14)) + smooth_noise(rng, shape, 30)
        inward = radius * (1 + 0.25 * ragged) - np.hypot(y, x)
    else:
        angle = rng.uniform(0, np.pi)
        across = y * np.sin(angle) + x * np.cos(angle) + 10 * smooth_noise(rng, shape, 120)
        inward = rng.uniform(1, 6) - np.abs(across)
    cover = blur(inward > 0, log_uniform(rng, 0.5, 3))
    level = rng.uniform(1.2, 3) if rng.random() < 0.6 else rng.uniform(-0.6, -0.1)
    light = level * np.exp(rng.uniform(0, 0.3) * texture(rng, shape, rng.uniform(2, 8)))
    hidden = np.bincount(labels.ravel(), cover.ravel()) > 0.6 * np.bincount(labels.ravel())
    return image + cover * (light - image), np.where(hidden[labels] | (inward > 6), 0, labels)


def unrelated_stain(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> Pair:
    """One more channel, which shows something else: speckles, threads, or a far finer grain."""
    if len(image) == 3:
        return image, labels
    shape = labels.shape
    if rng.random() < 0.3:
        other = synthesize(int(rng.integers(2**32)), shape, size=rng.uniform(5, 9))[0][0]
    else:
        other = rng.uniform(0, 1) * spots(rng, shape, log_uniform(rng, 0.001, 0.03), 1.2)
        other += rng.uniform(0, 0.3) * texture(rng, shape, log_uniform(rng, 2, 40))
        other += log_uniform(rng, 0.01, 0.1) * rng.standard_normal(shape)
    return np.insert(image, rng.integers(len(image) + 1), other, axis=0), labels


def coarse_pixels(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> Pair:
    """Tiny cells, enlarged to the network's scale together with their noise."""
    step = log_uniform(rng, 1.4, 3.8)
    small = _resized(image, [round(n / step) for n in labels.shape])
    small = small + log_uniform(rng, 0.003, 0.07) * rng.standard_normal(small.shape)
    if rng.random() < 0.25:
        small, _ = compressed(rng, small, labels)
    return _resized(small, labels.shape), labels


def coarse_planes(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> Pair:
    """A side view of a stack with few planes, which fade with depth."""
    height, width = labels.shape
    planes = _resized(image, [round(height / rng.uniform(3, 9)), width], rng.random() < 0.6)
    fading = np.geomspace(1, rng.uniform(0.25, 1), planes.shape[1])[:, None]
    planes = planes * fading + log_uniform(rng, 0.01, 0.12) * rng.standard_normal(planes.shape)
    return _resized(planes, labels.shape), labels


def compressed(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> Pair:
    """Saved as an 8-bit JPEG."""
    quality = int(rng.uniform(20, 90))
    bytes_ = np.rint(image.clip(0, 1) * 255).astype(np.uint8)

    def reopened(pixels: np.ndarray) -> np.ndarray:
        file = io.BytesIO()
        Picture.fromarray(pixels).save(file, "JPEG", quality=quality)
        return np.asarray(Picture.open(file)) / 255

    if len(image) == 3:
        return np.moveaxis(reopened(np.moveaxis(bytes_, 0, -1)), -1, 0), labels
    return np.stack([reopened(channel) for channel in bytes_]), labels


def padded(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> Pair:
    """Blank beyond the edge of a mosaic or of a round field."""
    y, x = np.indices(labels.shape) - np.divide(labels.shape, 2)[:, None, None]
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    radius = rng.choice([rng.uniform(150, 400), 1e5])
    to_centre = radius - rng.uniform(10, 80)
    outside = np.hypot(y - to_centre * np.sin(angle), x - to_centre * np.cos(angle)) > radius
    blank = rng.choice([image.min() - rng.uniform(0, 1), image.max()])
    return np.where(outside, blank, image), np.where(outside, 0, labels)


def _resized(image: np.ndarray, shape: tuple | list, antialias: bool = True) -> np.ndarray:
    pixels = torch.from_numpy(np.ascontiguousarray(image, np.float32))[None]
    return F.interpolate(pixels, tuple(shape), mode="bilinear", antialias=antialias)[0].numpy()
