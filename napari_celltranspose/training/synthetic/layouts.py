"""Where synthetic cells lie and what shape they have."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...flows.compiling import kernel
from . import growth
from .fields import log_uniform, smooth_noise

SHAPES = (
    "round",
    "oval",
    "spread",
    "tissue",
    "rods",
    "spindles",
    "mixed",
    "angular",
    "filaments",
    "branched",
)
_GROWN = {"filaments": growth.grow_filaments, "branched": growth.grow_branched}
_MAX_CELLS = 100_000


@dataclass(frozen=True)
class Layout:
    """Cells on a canvas."""

    labels: np.ndarray
    depth: np.ndarray
    """1 at a cell's centre, falling to 0 at its free edge."""
    cover: np.ndarray
    """Thickness summed over all the cells that lie on each pixel."""
    size: float
    """Of a typical cell, in pixels."""


def make_layout(
    rng: np.random.Generator,
    shape: tuple[int, int],
    kind: str,
    size: float = 30.0,
    density: float | None = None,
) -> Layout:
    """Scatter, cluster or pack cells of one ``kind`` (see ``SHAPES``)."""
    if kind in _GROWN:
        canvas = growth.Canvas(rng, shape)
        _GROWN[kind](canvas, size, log_uniform(rng, 0.1, 1.2) if density is None else density)
        return Layout(canvas.labels, canvas.depth, np.sqrt(1 - (1 - canvas.depth) ** 2), size)
    u = rng.uniform
    is_angular = kind == "angular"
    is_mixed = kind == "mixed" or (is_angular and rng.random() < 0.5)
    if is_mixed or is_angular:
        kind = str(rng.choice(["round", "oval"] if is_angular else ["round", "oval", "spread"]))
    # aspect ratio, size spread, lumpiness, spikes, allowed overlap, bending
    aspect, spread, lumps, spikes, overlap, bend = {
        "round": (u(1, 1.2), u(0.03, 0.25), u(0, 0.03), 0.0, u(0, 0.15), u(0, 0.02)),
        "oval": (u(1.15, 2.2), u(0.08, 0.35), u(0.01, 0.08), 0.0, u(0.02, 0.35), u(0, 0.06)),
        "spread": (u(1.1, 2.2), u(0.1, 0.3), u(0.05, 0.15), u(0, 0.9), u(0.1, 0.45), u(0.03, 0.12)),
        "tissue": (log_uniform(rng, 1, 2.8), u(0.05, 0.3), u(0, 0.06), 0.0, u(0.1, 0.3), u(0, 0.1)),
        "rods": (log_uniform(rng, 2, 7), u(0.1, 0.35), 0.0, 0.0, u(0.01, 0.12), u(0, 0.07)),
        "spindles": (u(2, 5), u(0.1, 0.3), u(0.02, 0.1), u(0, 0.3), u(0.05, 0.3), u(0.03, 0.1)),
    }[kind]
    if rng.random() < 0.15:
        spread *= 1.6
    if rng.random() < 0.08:  # jigsaw cells, amoebae and filaments
        lumps, bend, aspect = 1.8 * lumps, 1.8 * bend, aspect * (1.7 if kind == "rods" else 1)
    colony = kind == "tissue" and density is None and rng.random() < 0.3
    if colony:
        density = u(0.3, 1.2)
    if density is None:
        density = 3.0 if kind == "tissue" or rng.random() < 0.3 else log_uniform(rng, 0.06, 1.2)
    count = min(_MAX_CELLS, max(1, round(density * shape[0] * shape[1] * aspect**0.5 / size**2)))
    grow = u(1.15, 1.9) if kind == "tissue" else 1.0
    length = np.exp(rng.normal(0, spread, count))
    if kind in ("round", "oval") and rng.random() < 0.25:  # buds, or a second, smaller kind
        length *= np.where(rng.random(count) < 0.3, u(0.35, 0.7, count), 1)
    if is_mixed:  # up to ten times apart; the large are placed first, or they would find no room
        length = np.sort(np.exp(u(np.log(u(0.22, 0.45)), np.log(u(1.2, 2.4)), count)))[::-1]
    ratio = np.maximum(
        1,
        aspect
        * (length if kind == "rods" else np.exp(rng.normal(0, 0.25, count) * min(1, aspect - 1))),
    )
    major = size / 2 * length * (aspect**0.25 if kind == "rods" else ratio**0.28) / grow**0.35
    minor = np.maximum(1.8, major / ratio)
    straight = (major - minor) * (1.0 if kind == "rods" else u(0, 0.6) * (kind == "oval"))
    cells = np.stack([major - straight, minor, straight], axis=1)

    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    radii = np.ones((count, 64))
    for order in range(2, 7):
        radii += (
            lumps
            * 2
            / order
            * rng.normal(size=(count, 1))
            * np.cos(order * angles + u(0, 7, (count, 1)))
        )
    for _ in range(4):
        radii += (
            spikes
            * rng.random((count, 1)) ** 2
            * np.exp((np.cos(angles - u(0, 7, (count, 1))) - 1) * u(15, 70, (count, 1)))
        )
    if is_angular:
        half_side = np.pi / rng.choice([3, 4, 4, 4, 5, 6])
        polygon = np.cos(half_side) / np.cos((angles + half_side) % (2 * half_side) - half_side)
        radii = 1.15 * (1 + 0.4 * (radii - 1)) * np.minimum(polygon, u(0.85, 1))
    grid = np.indices(shape, dtype=np.float32)
    for axis in grid:
        axis += (
            size
            * bend
            * (
                smooth_noise(rng, shape, size * 0.9)
                + u(0, 0.3) * smooth_noise(rng, shape, size / 4)
            )
        )
    cluster = u(0.95 if colony else 0.7, 1) if colony or kind == "rods" or rng.random() < 0.5 else 0
    disorder = u(0.05, 0.4) if rng.random() < (0.8 if kind == "rods" else 0.4) else 3.0
    labels, distance, cover = _place(
        grid,
        cells,
        np.clip(radii, 0.4, None),
        overlap,
        float(cluster),
        disorder,
        grow,
        rng.random((count, 12, 5)),
    )
    depth = np.where(labels > 0, 1 - distance / grow, 0).astype(np.float32)
    return Layout(labels, depth, cover, size)


@kernel(fastmath=True)
def _distance(
    dy: float, dx: float, sin: float, cos: float, cell: np.ndarray, radii: np.ndarray, limit: float
) -> float:
    """Distance from a cell's core, in units of its outline."""
    along, across = dx * cos + dy * sin, (dy * cos - dx * sin) / cell[1]
    along = np.sign(along) * max(abs(along) - cell[2], 0.0) / cell[0]
    radius = np.sqrt(along * along + across * across)
    if radius > limit:
        return 9.0
    turn = (np.arctan2(across, along) / (2 * np.pi) + 1) * 64
    low = int(turn)
    return radius / (radii[low % 64] * (low + 1 - turn) + radii[(low + 1) % 64] * (turn - low))


@kernel(fastmath=True)
def _place(
    grid: np.ndarray,
    cells: np.ndarray,
    radii: np.ndarray,
    overlap: float,
    cluster: float,
    disorder: float,
    grow: float,
    draws: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Throw each cell until it fits, often beside an earlier one; the nearest cell owns a pixel."""
    height, width = grid.shape[1:]
    labels = np.zeros((height, width), np.int32)
    nearest = np.full((height, width), grow, np.float32)
    cover = np.zeros((height, width), np.float32)
    poses = np.zeros((len(cells), 5))
    placed = 0
    for index in range(len(cells)):
        cell, outline = cells[index], radii[index]
        major, limit = cell[0] + cell[2], outline.max()
        reach = int((cell[0] * limit * grow + cell[2]) * 1.2) + 4
        for draw in draws[index]:
            y, x, angle = draw[0] * height, draw[1] * width, draw[2] * np.pi
            if placed > 0 and draw[3] < cluster:
                y, x, angle, other_major, other_minor = poses[int(draw[4] * placed)]
                bearing, gap = draw[0] * 2 * np.pi, 1.08 - overlap * draw[1]
                along = np.cos(bearing) * (major + other_major) * gap
                across = np.sin(bearing) * (cell[1] + other_minor) * gap
                y += along * np.sin(angle) + across * np.cos(angle)
                x += along * np.cos(angle) - across * np.sin(angle)
                angle += (draw[2] - 0.5) * 2 * disorder
            if not (-4 < y < height + 4 and -4 < x < width + 4):
                continue
            if nearest[min(max(int(y), 0), height - 1), min(max(int(x), 0), width - 1)] < 1:
                continue
            sin, cos = np.sin(angle), np.cos(angle)
            top, bottom = max(0, int(y) - reach), min(height, int(y) + reach)
            left, right = max(0, int(x) - reach), min(width, int(x) + reach)
            area = taken = 0
            for row in range(top, bottom, 2):
                for col in range(left, right, 2):
                    if (
                        _distance(
                            grid[0, row, col] - y,
                            grid[1, row, col] - x,
                            sin,
                            cos,
                            cell,
                            outline,
                            limit,
                        )
                        < 1
                    ):
                        area += 1
                        taken += nearest[row, col] < 1
            if area < 3 or taken > overlap * area:
                continue
            poses[placed] = y, x, angle, major, cell[1]
            placed += 1
            for row in range(top, bottom):
                for col in range(left, right):
                    d = _distance(
                        grid[0, row, col] - y,
                        grid[1, row, col] - x,
                        sin,
                        cos,
                        cell,
                        outline,
                        limit * grow,
                    )
                    if d < grow:
                        cover[row, col] += np.sqrt(1 - (d / grow) ** 2)
                    if d < nearest[row, col]:
                        nearest[row, col], labels[row, col] = d, placed
            break
    return labels, nearest, cover
