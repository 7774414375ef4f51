"""How synthetic cells look under each kind of microscope. Every look returns (C, Y, X)."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import ndimage

from .fields import blur, log_uniform, smooth_noise, spots, texture
from .layouts import Layout, make_layout


class Specimen:
    """A layout, with the cell parts that the looks share."""

    def __init__(self, rng: np.random.Generator, layout: Layout) -> None:
        self.rng, self.layout = rng, layout
        self.labels, self.shape = layout.labels, layout.labels.shape
        self.inside = (layout.labels > 0).astype(np.float32)

    def per_cell(self, spread: float) -> np.ndarray:
        """A log-normal factor for each cell, and 0 outside cells."""
        factors = np.exp(np.clip(self.rng.normal(0, spread, self.labels.max() + 1), -1.1, 1.1))
        return factors.astype(np.float32)[self.labels] * self.inside

    def noise(self, low: float, high: float) -> np.ndarray:
        return texture(self.rng, self.shape, log_uniform(self.rng, low, high))

    def spots(self, rate: float, low: float = 0.7, high: float = 2.2) -> np.ndarray:
        return spots(
            self.rng, self.shape, rate * log_uniform(self.rng, 0.15, 1), self.rng.uniform(low, high)
        )

    def maybe(self, chance: float, low: float, high: float) -> float:
        return self.rng.uniform(low, high) if self.rng.random() < chance else 0.0

    @cached_property
    def to_edge(self) -> np.ndarray:
        """Distance to the nearest outline, on either side of it."""
        flat = ndimage.minimum_filter(self.labels, 2) == ndimage.maximum_filter(self.labels, 2)
        flat &= ndimage.minimum_filter(self.labels, 2, origin=-1) == ndimage.maximum_filter(
            self.labels, 2, origin=-1
        )
        return ndimage.distance_transform_edt(flat).astype(np.float32) + 0.5

    def rim(self, width: float, offset: float = 0.0) -> np.ndarray:
        """A line along the outlines, ``offset`` pixels inside them."""
        return np.exp(
            -np.minimum(((self.to_edge * (2 * self.inside - 1) - offset) / width) ** 2, 30)
        )

    def body(self) -> np.ndarray:
        """Thickness: flat or domed, with a groove where cells touch."""
        u = self.rng.uniform
        groove = 1 - u(0.25, 1) * np.exp(-self.to_edge / log_uniform(self.rng, 0.8, 4))
        dome = (1 - (1 - self.layout.depth) ** 2 * 0.92) ** log_uniform(self.rng, 0.05, 1.0)
        return self.inside * groove * dome

    @cached_property
    def nucleus(self) -> np.ndarray:
        depth = self.layout.depth + 0.07 * smooth_noise(self.rng, self.shape, 14)
        core = np.clip((depth - self.rng.uniform(0.35, 0.65)) * 14, 0, 1)
        return core * np.clip(self.to_edge - 1.5, 0, 1) * self.inside


def nuclei(s: Specimen) -> np.ndarray:
    """A fluorescent fill with chromatin, nucleoli, haze and debris."""
    u = s.rng.uniform
    stacked = s.maybe(0.4, 0.2, 0.8)
    light = (s.body() * (1 - stacked) + s.layout.cover * stacked) * s.per_cell(u(0.08, 0.5))
    light *= np.exp(u(0, 0.35) * s.noise(1.5, 7)) * (1 + s.maybe(0.35, 0.3, 1.5) * s.spots(0.02))
    light *= np.clip(1 - s.maybe(0.4, 0.3, 1) * s.spots(0.005, 1.5, 3), 0.1, 1)
    light *= 1 + s.maybe(0.25, 0.3, 2) * s.rim(u(1, 2.5), 1.5)
    haze = s.maybe(0.6, 0.05, 0.7) * blur(light, u(3, 9)) * np.exp(0.3 * s.noise(3, 15))
    haze += s.maybe(0.4, 0.03, 0.25) * np.exp(0.5 * s.noise(8, 50))
    return (light + haze + s.maybe(0.3, 0.3, 2) * s.spots(0.001))[None]


def membranes(s: Specimen) -> np.ndarray:
    """Uneven, broken outlines, perhaps with a nuclear channel."""
    u = s.rng.uniform
    lines = s.rim(log_uniform(s.rng, 0.8, 3.2)) * np.exp(u(0.1, 0.6) * s.noise(4, 25))
    lines *= 0.4 + 0.6 * blur(s.per_cell(u(0, 0.6)), 1.5)
    fill = s.maybe(0.75, 0.03, 0.45) * s.per_cell(u(0.1, 0.5)) * np.exp(u(0, 0.5) * s.noise(2, 9))
    light = (
        lines
        + fill * (1 - s.maybe(0.4, 0.4, 1) * s.nucleus)
        + s.maybe(0.4, 0.2, 1) * s.spots(0.006)
    )
    return _with_nuclei(s, light, 0.3)


def cytoplasm(s: Specimen) -> np.ndarray:
    """A whole-cell stain around a darker or brighter nucleus."""
    u = s.rng.uniform
    light = s.body() * s.per_cell(u(0.1, 0.5)) * np.exp(u(0.05, 0.45) * s.noise(1.5, 8))
    light *= (
        1
        + u(-0.9, 1.0) * s.nucleus
        + s.maybe(0.3, 0.2, 1) * s.rim(1.5, 1)
        + s.maybe(0.3, 0.5, 2) * s.spots(0.02)
    )
    return _with_nuclei(s, light + s.maybe(0.5, 0.05, 0.4) * blur(light, 6), 0.45)


def _with_nuclei(s: Specimen, light: np.ndarray, chance: float) -> np.ndarray:
    if s.rng.random() > chance:
        return light[None]
    return np.stack([light, s.nucleus * s.per_cell(0.3) * np.exp(0.2 * s.noise(2, 5))])


def _optical_path(s: Specimen, grain: float) -> np.ndarray:
    u = s.rng.uniform
    busy = s.per_cell(0.5) * (1 - s.maybe(0.5, 0.4, 0.9) * s.nucleus)
    detail = grain * busy * (s.noise(1.2, 4) + s.maybe(0.6, 1, 4) * s.spots(0.02, 0.6, 1.5))
    path = s.body() * s.per_cell(u(0.05, 0.45)) * (1 + s.maybe(0.4, -0.5, 0.6) * s.nucleus)
    return (
        path
        + detail
        + s.maybe(0.4, 0.2, 1) * s.spots(0.001)
        + s.maybe(0.3, 0, 0.04) * s.noise(2, 10)
    )


def phase(s: Specimen) -> np.ndarray:
    """Dark bodies in bright halos."""
    u = s.rng.uniform
    path = _optical_path(s, s.maybe(0.65, 0.02, 0.25))
    light = u(0.3, 1.1) * blur(path, u(1.5, 7)) - path
    light += s.maybe(0.4, 0.1, 0.6) * s.rim(u(1, 2.5), -1) * np.exp(0.5 * s.noise(8, 25))
    return (light + s.maybe(0.2, 0.5, 1.5) * (s.per_cell(0.7) > 2) * s.body())[None]


def dic(s: Specimen) -> np.ndarray:
    """A relief, lit from one side."""
    path = blur(_optical_path(s, s.rng.uniform(0.02, 0.3)), s.rng.uniform(0.4, 1.0))
    dy, dx = np.gradient(path)
    angle = s.rng.uniform(0, 2 * np.pi)
    return (np.sin(angle) * dy + np.cos(angle) * dx + s.maybe(0.5, -0.12, 0.12) * path)[None]


def brightfield(s: Specimen) -> np.ndarray:
    """Nearly clear cells with the rings of slight defocus."""
    u = s.rng.uniform
    path, sigma = _optical_path(s, s.maybe(0.7, 0.01, 0.2)), u(0.6, 2)
    rings = (blur(path, sigma) - blur(path, sigma * 1.8)) * s.rng.choice([-3, 3])
    wall = s.maybe(0.6, 0.2, 1) * s.rim(u(0.8, 2.2), u(0, 1.5)) * blur(s.per_cell(u(0.1, 0.5)), 1.5)
    return (rings - wall + u(-0.4, 0.15) * path)[None]


def histology(s: Specimen) -> np.ndarray:
    """Stained nuclei in fibrous stroma with clear gaps, as RGB."""
    u = s.rng.uniform
    dense = s.per_cell(u(0.15, 0.5))
    hollow = s.maybe(0.7, 0.2, 0.8) * np.clip(1.6 - dense, 0, 1)
    chromatin = 1 - hollow * (1 - s.rim(u(1, 2.5), 1)) + s.maybe(0.7, 0.3, 1) * s.spots(0.012)
    stain = dense * chromatin * np.exp(u(0.08, 0.35) * s.noise(1.8, 5)) * u(0.5, 1.4)
    fibres = smooth_noise(s.rng, s.shape, u(2.5, 8), log_uniform(s.rng, 1, 8))
    tissue = np.clip((s.noise(8, 45) + 0.5 * fibres + u(0, 2)) * u(0.6, 3), 0, 1)
    stroma = tissue * np.exp(u(0.1, 0.4) * fibres + 0.2 * s.noise(2, 6) + 0.3 * s.noise(15, 50))
    stroma += s.maybe(0.5, 0.2, 0.8) * blur(s.inside, 6)
    stroma *= 1 - s.maybe(0.4, 0.3, 0.9) * s.rim(u(1.5, 4), -3)
    stain += u(0.03, 0.3) * stroma * (1 - s.inside)
    counter = u(0.2, 0.9) * stroma * (1 - u(0.2, 0.8) * s.inside) + s.maybe(
        0.3, 0.5, 1.5
    ) * s.spots(0.0006, 2, 5)
    first = np.array(
        [0.65, 0.85, 0.35] if s.rng.random() < 0.85 else [0.35, 0.6, 0.85]
    ) + s.rng.normal(0, 0.07, 3)
    second = np.array([0.12, 0.85, 0.35]) + s.rng.normal(0, 0.09, 3)
    return np.exp(-first[:, None, None] * stain - second[:, None, None] * counter)


def organelles(s: Specimen) -> np.ndarray:
    """Textured bodies among other, unlabelled compartments, as in electron microscopy."""
    u = s.rng.uniform
    other = Specimen(s.rng, make_layout(s.rng, s.shape, "tissue", u(20, 80)))
    clutter = u(0.1, 0.8) * other.rim(u(0.6, 1.6)) + u(0, 0.2) * other.per_cell(0.5)
    clutter += u(0.03, 0.15) * s.noise(1.2, 4) + s.maybe(0.7, 0.2, 0.8) * s.spots(
        0.02, 0.6, 1.5
    ) * other.per_cell(0.7)
    y, x = np.indices(s.shape)
    turn = s.per_cell(0.5) * 9
    stripes = np.sin((y * np.sin(turn) + x * np.cos(turn)) * u(0.9, 2.2) + 1.5 * s.noise(5, 12))
    fill = (
        u(0.25, 0.8) * s.per_cell(0.15)
        + s.maybe(0.6, 0.05, 0.3) * stripes
        + u(0.03, 0.2) * s.noise(1.2, 4)
    )
    return -(
        np.where(s.labels > 0, fill, clutter) + s.maybe(0.8, 0.15, 0.6) * s.rim(u(0.7, 1.6), 0.5)
    )[None]
