"""Cells that are grown along paths: long filaments, and bodies with branching processes."""

from __future__ import annotations

import numpy as np

from ...flows.compiling import kernel
from .fields import log_uniform

_MOST_FORKS = 2


class Canvas:
    """The cells grown so far, as the arrays of a ``Layout``."""

    def __init__(self, rng: np.random.Generator, shape: tuple[int, int]) -> None:
        self.rng = rng
        self.labels = np.zeros(shape, np.int32)
        self.depth = np.zeros(shape, np.float32)

    def free_place(self) -> np.ndarray | None:
        for place in self.rng.uniform(0, self.labels.shape, (8, 2)):
            if not self.labels[int(place[0]), int(place[1])]:
                return place
        return None

    def path(self, start: np.ndarray, angle: float, length: float, winding: float) -> np.ndarray:
        """(N, 2) points a pixel apart, which turn by about ``winding`` radians at each."""
        count = max(2, round(length))
        turns = self.rng.normal(0, winding, count) + self.rng.normal(0, winding / 5)
        angles = angle + np.cumsum(turns)
        return start + np.cumsum(np.stack([np.sin(angles), np.cos(angles)], axis=1), axis=0)

    def paint(self, label: int, path: np.ndarray, radii: np.ndarray, thickest: float) -> int:
        """Add discs along a path until it meets another cell. Returns how many were added."""
        return _paint(self.labels, self.depth, label, path, radii, thickest)


def grow_filaments(canvas: Canvas, size: float, density: float) -> None:
    """Tubes of one width, from short rods to threads many times as long."""
    rng = canvas.rng
    radius = size * log_uniform(rng, 0.07, 0.22)
    winding = log_uniform(rng, 0.005, 0.09)
    long_share = rng.uniform(0.1, 0.7)
    tip = 1.0 if rng.random() < 0.6 else rng.uniform(0.3, 0.7)  # worms narrow towards their ends
    count = max(1, round(density * canvas.labels.size / (4 * radius * size)))
    is_long = rng.random(count) < long_share
    lengths = size * np.where(is_long, rng.uniform(1.5, 6, count), rng.uniform(0.4, 1.3, count))
    for label, length in enumerate(np.sort(lengths)[::-1], start=1):
        if (start := canvas.free_place()) is None:
            return
        path = canvas.path(start, rng.uniform(0, 2 * np.pi), length, winding)
        middle = np.sqrt(np.abs(np.sin(np.linspace(0, np.pi, len(path)))))
        radii = radius * rng.uniform(0.9, 1.1) * (tip + (1 - tip) * middle)
        canvas.paint(label, path, radii, radius)


def grow_branched(canvas: Canvas, size: float, density: float) -> None:
    """Bodies with processes that narrow and fork, like glia, neurons and fibroblasts."""
    rng = canvas.rng
    typical_body = size * log_uniform(rng, 0.13, 0.33)
    typical_reach = size * log_uniform(rng, 0.5, 1.8)
    usual_arms = rng.uniform(1.5, 5.5)
    winding = log_uniform(rng, 0.02, 0.12)
    thinnest = rng.uniform(1.1, 2.4)
    taper = log_uniform(rng, 0.6, 4)  # body radii, over which a process narrows
    forking = rng.uniform(0, 0.7)

    def grow(label: int, path: np.ndarray, radius: float, body: float, forks: int) -> None:
        radii = thinnest + (radius - thinnest) * np.exp(-np.arange(len(path)) / (taper * body))
        is_whole = canvas.paint(label, path, radii, body) == len(path)
        if is_whole and forks < _MOST_FORKS and rng.random() < forking:
            heading = np.arctan2(*(path[-1] - path[-2]))
            for turn in (-rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.8)):
                length = len(path) * rng.uniform(0.4, 0.9)
                twig = canvas.path(path[-1], heading + turn, length, winding)
                grow(label, twig, radii[-1], body, forks + 1)

    count = max(1, round(density * canvas.labels.size / (9 * typical_body * typical_reach)))
    bodies = []
    for label in range(1, count + 1):  # all bodies first, so that processes stop at them
        if (centre := canvas.free_place()) is None:
            break
        body = typical_body * np.exp(rng.normal(0, 0.2))
        angle = rng.uniform(0, 2 * np.pi)
        path = canvas.path(centre, angle, body * rng.uniform(0, 1.2), winding)
        if canvas.paint(label, path, np.full(len(path), body), body) == len(path):
            bodies.append((label, path[len(path) // 2], body, angle))
    for label, centre, body, angle in bodies:
        arms = max(0, round(rng.normal(usual_arms, 1)))
        for arm in range(arms):
            heading = angle + 2 * np.pi * (arm + rng.normal(0, 0.15)) / arms
            path = canvas.path(centre, heading, typical_reach * rng.uniform(0.5, 1.5), winding)
            grow(label, path, body * rng.uniform(0.6, 1), body, 0)


@kernel(fastmath=True)
def _paint(
    labels: np.ndarray,
    depth: np.ndarray,
    label: int,
    path: np.ndarray,
    radii: np.ndarray,
    thickest: float,
) -> int:
    height, width = labels.shape
    for index in range(len(path)):
        y, x = path[index]
        radius = radii[index]
        rows = range(max(0, int(y - radius)), min(height, int(y + radius) + 2))
        cols = range(max(0, int(x - radius)), min(width, int(x + radius) + 2))
        for row in rows:
            for col in cols:
                is_core = (row - y) ** 2 + (col - x) ** 2 < (0.85 * radius) ** 2
                if is_core and labels[row, col] != 0 and labels[row, col] != label:
                    return index
        for row in rows:
            for col in cols:
                inward = radius - np.hypot(row - y, col - x)
                if inward > 0 and (labels[row, col] == 0 or labels[row, col] == label):
                    labels[row, col] = label
                    depth[row, col] = max(depth[row, col], min(1.0, inward / thickest))
    return len(path)
