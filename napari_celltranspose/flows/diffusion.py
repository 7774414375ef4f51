"""Labels to flows: the gradient of heat that spreads from each cell's centre.

The kernels see flat arrays and strides, so the same code serves planes and volumes. They
hold no lock and start no threads, which makes them safe in any worker thread.
"""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from .compiling import kernel

_MAX_EXTENT = 192  # px; longer cells diffuse on a coarser grid, which bounds the cost per pixel


def labels_to_flows(labels: np.ndarray) -> np.ndarray:
    """Unit vectors towards each cell's centre, shaped (ndim, *labels.shape)."""
    flows = np.zeros((labels.ndim, *labels.shape), np.float32)
    _for_each_cell(labels, flows, compare=False)
    return flows


def flow_errors(labels: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """For each id, the mean squared distance between ``flows`` and its mask's own flows."""
    return _for_each_cell(labels, np.require(flows, np.float32, ["C", "W"]), compare=True)


def _for_each_cell(labels: np.ndarray, flows: np.ndarray, compare: bool) -> np.ndarray:
    """Write each cell's own flows into ``flows``, or return how far these are from them."""
    boxes = ndimage.find_objects(labels)
    volume = np.ascontiguousarray(labels, np.int32).reshape(-1, *labels.shape[-2:])
    ends = np.zeros((len(boxes) + 1, 3, 2), np.int64)
    ends[:, 0, 1] = labels.ndim == 2
    errors = np.zeros(len(ends))
    for label, box in enumerate(boxes, start=1):
        if box is None:
            continue
        if max(span.stop - span.start for span in box) <= _MAX_EXTENT:
            ends[label, -len(box) :] = [(span.start, span.stop) for span in box]
            continue
        mask, given = labels[box] == label, flows[(slice(None), *box)]
        if compare:
            errors[label] = np.square(_coarse_flows(mask) - given).sum(axis=0)[mask].mean()
        else:
            np.copyto(given, _coarse_flows(mask), where=mask)
    _cells(volume, ends, flows.reshape(len(flows), *volume.shape), compare, errors)
    return errors


def _coarse_flows(mask: np.ndarray) -> np.ndarray:
    """The flows of one long cell, from a coarser copy of it."""
    step = -(-max(mask.shape) // _MAX_EXTENT)
    coarse = ndimage.maximum_filter(mask, step)[(slice(None, None, step),) * mask.ndim]
    index = np.ix_(
        *(
            np.minimum((np.arange(n) + step // 2) // step, m - 1)
            for n, m in zip(mask.shape, coarse.shape, strict=True)
        )
    )
    return labels_to_flows(coarse.astype(np.int32))[(slice(None), *index)]


@kernel()
def _cells(
    labels: np.ndarray, ends: np.ndarray, flows: np.ndarray, compare: bool, errors: np.ndarray
) -> None:
    """``_for_each_cell`` on (Z, Y, X) labels, for the ids whose box in ``ends`` is not empty."""
    ndim = len(flows)
    margin = ndim - 2  # a plane needs none along z
    for label in range(1, len(ends)):
        z0, y0, x0 = ends[label, 0, 0], ends[label, 1, 0], ends[label, 2, 0]
        mask = (
            labels[z0 : ends[label, 0, 1], y0 : ends[label, 1, 1], x0 : ends[label, 2, 1]] == label
        )
        if mask.size == 0:
            continue
        depth, height, width = mask.shape
        padded = np.zeros((depth + 2 * margin, height + 2, width + 2), np.bool_)
        padded[margin : margin + depth, 1:-1, 1:-1] = mask
        strides = np.array([(height + 2) * (width + 2), width + 2, 1])
        vectors = _diffuse(padded.ravel(), strides[3 - ndim :], depth * margin + height + width)
        for k, j, i in np.ndindex(depth, height, width):
            if not mask[k, j, i]:
                continue
            at = (k + margin) * strides[0] + (j + 1) * strides[1] + i + 1
            for axis in range(ndim):
                if compare:
                    errors[label] += (vectors[axis, at] - flows[axis, z0 + k, y0 + j, x0 + i]) ** 2
                else:
                    flows[axis, z0 + k, y0 + j, x0 + i] = vectors[axis, at]
        errors[label] /= mask.sum()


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
