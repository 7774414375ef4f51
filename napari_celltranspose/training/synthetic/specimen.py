"""The parts that synthetic images are drawn from: cell bodies, rims, textures and debris."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from .fields import log_uniform, smooth_noise, spots, texture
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

    def body(self, roundest: float = 1.0) -> np.ndarray:
        """Thickness: flat or domed, with a groove where cells touch."""
        u = self.rng.uniform
        groove = 1 - u(0.25, 1) * np.exp(-self.to_edge / log_uniform(self.rng, 0.8, 4))
        dome = (1 - (1 - self.layout.depth) ** 2 * 0.92) ** log_uniform(self.rng, 0.05, roundest)
        return self.inside * groove * dome

    @cached_property
    def nucleus(self) -> np.ndarray:
        depth = self.layout.depth + 0.07 * smooth_noise(self.rng, self.shape, 14)
        core = np.clip((depth - self.rng.uniform(0.35, 0.65)) * 14, 0, 1)
        return core * np.clip(self.to_edge - 1.5, 0, 1) * self.inside

    def other(self, kind: str, size: float, density: float | None = None) -> Specimen:
        """More objects in the same field, which stay unlabelled."""
        return Specimen(self.rng, make_layout(self.rng, self.shape, kind, size, density))

    def around(self, reach: float) -> Specimen:
        """The objects, each widened by about ``reach`` pixels or until it meets the next."""
        distance, nearest = ndimage.distance_transform_edt(self.labels == 0, return_indices=True)
        is_near = distance < reach * np.exp(0.35 * smooth_noise(self.rng, self.shape, 25))
        return Specimen(self.rng, replace(self.layout, labels=self.labels[*nearest] * is_near))

    def strands(self) -> np.ndarray:
        """Long, winding threads of uneven width, from 0 to 1."""
        field = smooth_noise(self.rng, self.shape, self.rng.uniform(25, 90))
        distance = np.abs(field) / (np.hypot(*np.gradient(field)) + 1e-4)
        width = log_uniform(self.rng, 0.6, 2.5) * np.exp(0.45 * self.noise(10, 30))
        broken = np.clip(self.noise(25, 70) + self.rng.uniform(0, 1.5), 0, 1)
        return broken / (1 + (distance / width) ** 4)

    def walls(self) -> np.ndarray:
        """Straight bands between the cells, like a scratch or the side of a channel."""
        y, x = np.indices(self.shape, np.float32)
        angle, period = self.rng.uniform(0, np.pi), self.rng.uniform(50, 250)
        across = (y * np.sin(angle) + x * np.cos(angle) + self.rng.uniform(0, period)) % period
        half = log_uniform(self.rng, 1, 20)
        return np.clip(half - np.abs(across - period / 2), 0, 1) * (1 - self.inside)
