"""Labels to flows: the gradient of heat that spreads from each cell's centre.

The kernels see flat arrays and strides, so the same code serves planes and volumes. They
hold no lock and start no threads, which makes them safe in any worker thread.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from .compiling import kernel

_MAX_EXTENT = 192  # px; longer cells diffuse on a coarser grid, which bounds the cost per pixel


def labels_to_flows(labels: np.ndarray) -> np.ndarray:
    """Unit vectors towards each cell's centre, shaped (ndim, *labels.shape)."""
    flows = np.zeros((labels.ndim, *labels.shape), np.float32)
    for _, box, mask, vectors in _each_cell(labels):
        np.copyto(flows[(slice(None), *box)], vectors, where=mask)
    return flows


def flow_errors(labels: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """For each id, the mean squared distance between ``flows`` and its mask's own flows."""
    errors = np.zeros(int(labels.max(initial=0)) + 1)
    for label, box, mask, vectors in _each_cell(labels):
        vectors -= flows[(slice(None), *box)]
        vectors *= mask
        errors[label] = np.square(vectors, out=vectors).sum() / np.count_nonzero(mask)
    return errors


def _each_cell(
    labels: np.ndarray,
) -> Iterator[tuple[int, tuple[slice, ...], np.ndarray, np.ndarray]]:
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        if box is not None:
            mask = labels[box] == label
            yield label, box, mask, _cell_flows(mask)


def _cell_flows(mask: np.ndarray) -> np.ndarray:
    step = -(-max(mask.shape) // _MAX_EXTENT)
    if step > 1:
        coarse = ndimage.maximum_filter(mask, step)[(slice(None, None, step),) * mask.ndim]
        index = np.ix_(
            *(
                np.minimum((np.arange(n) + step // 2) // step, m - 1)
                for n, m in zip(mask.shape, coarse.shape, strict=True)
            )
        )
        return _cell_flows(coarse)[(slice(None), *index)]
    inner = (slice(1, -1),) * mask.ndim
    padded = np.zeros([n + 2 for n in mask.shape], np.bool_)
    padded[inner] = mask
    vectors = _diffuse(padded.ravel(), np.array(padded.strides), sum(mask.shape))
    return vectors.reshape(mask.ndim, *padded.shape)[(slice(None), *inner)]


@kernel()
def _centre(pixels: np.ndarray, strides: np.ndarray) -> int:
    """The cell's pixel nearest to its centroid."""
    distance = np.zeros(len(pixels))
    rest = pixels.copy()
    for stride in strides:
        total = 0.0
        for i in range(len(pixels)):
            total += rest[i] // stride
        for i in range(len(pixels)):
            distance[i] += (rest[i] // stride - total / len(pixels)) ** 2
            rest[i] %= stride
    return pixels[np.argmin(distance)]


@kernel(fastmath=True)
def _spread(heat: np.ndarray, out: np.ndarray, stride: int) -> None:
    """Sum each pixel with its two neighbours along one axis."""
    before, here, after, target = heat, heat[stride:], heat[2 * stride :], out[stride:]
    for i in range(len(after)):
        target[i] = before[i] + here[i] + after[i]


@kernel(fastmath=True)
def _diffuse(mask: np.ndarray, strides: np.ndarray, steps: int) -> np.ndarray:
    """Flows of one cell, whose flat ``mask`` has an empty margin of one pixel."""
    pixels = np.flatnonzero(mask)
    vectors = np.zeros((len(strides), len(mask)), np.float32)
    if len(pixels) == 0:
        return vectors
    centre = _centre(pixels, strides)
    keep = np.zeros(len(mask))
    for pixel in pixels:
        keep[pixel] = 3.0 ** -len(strides)
    heat, spare = np.zeros(len(mask)), np.zeros(len(mask))
    warm = 0
    while True:  # a winding cell takes more than one round to warm up to its ends
        for _ in range(steps):
            heat[centre] += 1.0
            for stride in strides:
                spare[:stride] = 0.0
                spare[-stride:] = 0.0
                _spread(heat, spare, stride)
                heat, spare = spare, heat
            for i in range(len(heat)):
                heat[i] *= keep[i]
        before, warm = warm, int(np.count_nonzero(heat))
        if warm == len(pixels) or warm == before:
            break
    for pixel in pixels:
        if heat[pixel] < 1e-290:
            continue
        norm = 1e-20
        for axis in range(len(strides)):
            slope = (heat[pixel + strides[axis]] - heat[pixel - strides[axis]]) / heat[pixel]
            vectors[axis, pixel] = slope
            norm += slope * slope
        for axis in range(len(strides)):
            vectors[axis, pixel] /= np.sqrt(norm)
    return vectors
