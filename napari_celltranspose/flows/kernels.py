"""Compiled loops that turn flows into masks.

Arrays are (Z, Y, X), with Z = 1 for a plane; flows are (2 or 3, Z, Y, X), ending in y and x.
``pace`` is the length of a step along each axis, in voxels. No kernel holds the GIL or starts
a thread.
"""

from __future__ import annotations

import numpy as np

from .compiling import kernel

Triple = tuple[float, float, float]
_NONE, _SEVERAL = -1, -2


@kernel(fastmath=True, inline="always")
def _advance(flows: np.ndarray, z: float, y: float, x: float, pace: Triple) -> Triple:
    """One Euler step through the linearly interpolated flows."""
    count, depth, height, width = flows.shape
    z0, y0, x0 = int(z), int(y), int(x)
    y1, x1 = min(y0 + 1, height - 1), min(x0 + 1, width - 1)
    fz, fy, fx = z - z0, y - y0, x - x0
    dz = dy = dx = 0.0
    for k in range(2 if fz > 0 else 1):
        share = fz if k else 1 - fz
        for row, col, weight in (
            (y0, x0, (1 - fy) * (1 - fx)),
            (y0, x1, (1 - fy) * fx),
            (y1, x0, fy * (1 - fx)),
            (y1, x1, fy * fx),
        ):
            dy += share * weight * flows[count - 2, z0 + k, row, col]
            dx += share * weight * flows[count - 1, z0 + k, row, col]
            if count == 3:
                dz += share * weight * flows[0, z0 + k, row, col]
    return (
        min(max(z + dz * pace[0], 0.0), depth - 1.0),
        min(max(y + dy * pace[1], 0.0), height - 1.0),
        min(max(x + dx * pace[2], 0.0), width - 1.0),
    )


@kernel(fastmath=True)
def follow(flows: np.ndarray, inside: np.ndarray, pace: Triple) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell pixel comes to rest: sink numbers from 1, and each sink's position.

    A pixel that reaches the trail of an earlier one shares its sink, so most take two steps.
    """
    depth, height, width = inside.shape
    sink_of = np.zeros(inside.shape, np.int32)
    flat = sink_of.reshape(-1)
    trail = np.zeros(200 + 4 * (depth + height + width), np.int64)
    sinks = [(0.0, 0.0, 0.0)]
    for k in range(depth):
        for j in range(height):
            for i in range(width):
                if not inside[k, j, i] or sink_of[k, j, i] != 0:
                    continue
                z, y, x = mark = float(k), float(j), float(i)
                sink = length = 0
                for step in range(len(trail)):
                    z, y, x = _advance(flows, z, y, x, pace)
                    if step == 0:
                        continue
                    here = (int(z + 0.5) * height + int(y + 0.5)) * width + int(x + 0.5)
                    sink = flat[here]
                    if sink != 0:
                        break
                    trail[length] = here
                    length += 1
                    if step % 16 == 0:
                        if (
                            abs(z - mark[0]) / pace[0]
                            + abs(y - mark[1]) / pace[1]
                            + abs(x - mark[2]) / pace[2]
                            < 0.1
                        ):
                            break
                        mark = z, y, x
                if sink == 0:
                    sink = len(sinks)
                    sinks.append((z, y, x))
                sink_of[k, j, i] = sink
                for here in trail[:length]:
                    flat[here] = sink
    cells = inside.reshape(-1)
    for here in range(len(flat)):
        flat[here] *= cells[here]
    return sink_of, np.array(sinks)


@kernel(fastmath=True)
def refine(
    coarse: np.ndarray,
    flows: np.ndarray,
    inside: np.ndarray,
    strides: tuple[int, int, int],
    pace: Triple,
) -> np.ndarray:
    """Full-resolution labels from those of every ``strides``-th voxel, with smooth outlines."""
    labels = np.zeros(inside.shape, np.int32)
    count, (depth, height, width) = len(flows), coarse.shape
    shrink = 1 / strides[0], 1 / strides[1], 1 / strides[2]
    for k in range(inside.shape[0]):
        for j in range(inside.shape[1]):
            for i in range(inside.shape[2]):
                if inside[k, j, i]:
                    z = k * shrink[0] + (flows[0, k, j, i] * 1.5 * pace[0] if count == 3 else 0.0)
                    y = j * shrink[1] + flows[count - 2, k, j, i] * 1.5 * pace[1]
                    x = i * shrink[2] + flows[count - 1, k, j, i] * 1.5 * pace[2]
                    labels[k, j, i] = coarse[
                        min(max(int(z + 0.5), 0), depth - 1),
                        min(max(int(y + 0.5), 0), height - 1),
                        min(max(int(x + 0.5), 0), width - 1),
                    ]
    return labels


@kernel(inline="always")
def _root(parent: np.ndarray, run: int) -> int:
    while parent[run] != run:
        parent[run] = parent[parent[run]]
        run = parent[run]
    return run


@kernel()
def _runs(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat start of each run of equal values, and each row's first run."""
    width, count = rows.shape[1], len(rows)
    for row in rows:
        for i in range(1, width):
            count += row[i] != row[i - 1]
    starts, firsts = np.empty(count + 1, np.int64), np.empty(len(rows) + 1, np.int64)
    count = 0
    for r, row in enumerate(rows):
        firsts[r] = count
        for i in range(width):
            if i == 0 or row[i] != row[i - 1]:
                starts[count] = r * width + i
                count += 1
    starts[count], firsts[len(rows)] = rows.size, count
    return starts, firsts


@kernel()
def _contacts(starts: np.ndarray, firsts: np.ndarray, height: int, width: int) -> np.ndarray:
    """The pairs of runs that share a face."""
    pairs, count = np.empty((5 * len(starts), 2), np.int64), 0
    for r in range(len(firsts) - 1):
        for run in range(firsts[r] + 1, firsts[r + 1]):
            pairs[count, 0], pairs[count, 1] = run, run - 1
            count += 1
        for back in (1 if r % height else 0, height if r >= height else 0):
            a, b = firsts[r], firsts[r - back]
            while back and a < firsts[r + 1]:
                pairs[count, 0], pairs[count, 1] = a, b
                count += 1
                lead = starts[a + 1] - starts[b + 1] - back * width
                a, b = a + (lead <= 0), b + (lead >= 0)
    return pairs[:count]


@kernel()
def tidy(labels: np.ndarray, smallest: float, hole: float) -> None:
    """In place: keep each id's largest piece if it has ``smallest`` voxels, and number from 1.

    A gap or stray piece that lies inside one cell, and is under ``hole`` times its size, joins it.
    """
    height, width = labels.shape[1:]
    flat = labels.reshape(-1)
    starts, firsts = _runs(labels.reshape(-1, width))
    runs, pairs = len(starts) - 1, _contacts(starts, firsts, height, width)
    piece, size = np.arange(runs), np.zeros(runs, np.int64)
    value = np.zeros(runs, np.int64)
    for run in range(runs):
        value[run] = flat[starts[run]]
    for i in range(len(pairs)):
        if value[pairs[i, 0]] == value[pairs[i, 1]]:
            piece[_root(piece, pairs[i, 0])] = _root(piece, pairs[i, 1])
    host = np.full(runs, _NONE)  # the one cell piece that a piece touches
    for run in range(runs):
        piece[run] = _root(piece, run)
        size[piece[run]] += starts[run + 1] - starts[run]
        row = starts[run] // width % height
        if (
            row == 0
            or row == height - 1
            or starts[run] % width == 0
            or starts[run + 1] % width == 0
        ):
            host[piece[run]] = _SEVERAL
    for i in range(len(pairs)):
        for side in range(2):
            a, b = piece[pairs[i, side]], piece[pairs[i, 1 - side]]
            if a != b and value[b] and host[a] != b:
                host[a] = b if host[a] == _NONE else _SEVERAL
    largest = np.full(value.max() + 1, _NONE)
    for run in range(runs):
        best = largest[value[run]]
        if value[run] and size[run] >= max(smallest, 1) and (best < 0 or size[run] > size[best]):
            largest[value[run]] = run
    number, count = np.zeros(runs, np.int32), 0
    for run in range(runs):
        cell = piece[run]
        if (
            largest[value[cell]] != cell
            and host[cell] >= 0
            and size[cell] <= hole * size[host[cell]]
        ):
            cell = host[cell]
        if largest[value[cell]] == cell and not number[cell]:
            count += 1
            number[cell] = count
        if number[cell] != value[run]:
            for here in range(starts[run], starts[run + 1]):
                flat[here] = number[cell]
