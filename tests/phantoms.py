"""Plain test images whose true labels are beyond doubt."""

from itertools import product

import numpy as np
from scipy import ndimage

from napari_celltranspose import scores


def balls(shape, size=30, seed=0, steps=None, pitch=1.35):
    """Labels of discs or balls on a jittered grid. ``steps`` are the voxel's sides."""
    rng, steps = np.random.default_rng(seed), np.array(steps or [1] * len(shape))
    labels = np.zeros(shape, np.int32)
    extents = np.array(shape) * steps
    ticks = [(np.arange(n := max(1, int(e / size / pitch))) + 0.5) * e / n for e in extents]
    for label, centre in enumerate(product(*ticks), start=1):
        centre = (centre + rng.uniform(-0.1, 0.1, len(shape)) * size) / steps
        radii = size / 2 * rng.uniform(0.85, 1.1, len(shape)) / steps
        box = tuple(
            slice(max(0, int(c - r)), min(n, int(c + r) + 2))
            for c, r, n in zip(centre, radii, shape, strict=True)
        )
        inside = (
            sum(((g - c) / r) ** 2 for g, c, r in zip(np.ogrid[box], centre, radii, strict=True))
            <= 1
        )
        labels[box][inside] = label
    return labels


def stars(across, seed=0):
    """Labels of cells with a small body and five thin arms, 120 px apart."""
    rng, labels = np.random.default_rng(seed), np.zeros((120 * across,) * 2, np.int32)
    y, x = np.indices((120, 120)) - 60
    for label, (row, column) in enumerate(np.ndindex(across, across), 1):
        turn = (np.arctan2(y, x) + rng.uniform(0, 7)) % (2 * np.pi / 5) - np.pi / 5
        radius = np.hypot(y, x)
        is_cell = (radius < 9) | ((radius < 50) & (np.abs(radius * np.sin(turn)) < 2.2))
        labels[120 * row : 120 * (row + 1), 120 * column : 120 * (column + 1)] = label * is_cell
    return labels


def two_sizes(seed=0):
    """Labels of discs of 60 px on the left, and of 14 px on the right."""
    large, small = balls((260, 260), 60, seed), balls((260, 100), 14, seed, pitch=1.8)
    return np.hstack([large, np.where(small, small + large.max(), 0)])


def photograph(labels, seed=0):
    rng = np.random.default_rng(seed)
    light = rng.uniform(110, 190, labels.max() + 1)[labels] * (labels > 0)
    blurred = ndimage.gaussian_filter(light, 1.0, axes=(-2, -1))
    return (blurred + rng.normal(25, 5, labels.shape)).clip(0, 255).astype(np.uint8)


def nuclei(shape, size=30, seed=0, steps=None, pitch=1.35):
    labels = balls(shape, size, seed, steps, pitch)
    return photograph(labels, seed), labels


def two_kinds(seed):
    """Bright and dim nuclei, of which only the dim are wanted: no base model can know that."""
    labels = balls((240, 240), seed=seed)
    rng = np.random.default_rng(seed)
    wanted = np.concatenate([[False], rng.random(labels.max()) < 0.5])
    light = np.where(wanted, 70.0, 200.0)[labels] * (labels > 0)
    image = ndimage.gaussian_filter(light, 1.0) + rng.normal(25, 4, labels.shape)
    return image.clip(0, 255).astype(np.uint8), labels * wanted[labels]


def centres(labels):
    """A point in each cell, nearest the image's middle first."""
    points = np.rint(ndimage.center_of_mass(labels > 0, labels, np.unique(labels)[1:])).astype(int)
    order = np.argsort(np.square(points - np.array(labels.shape) / 2).sum(axis=1))
    return [tuple(point) for point in points[order].tolist()]


def ap50(truth, found):
    return scores(np.asarray(truth), np.asarray(found))["AP50"]


def iou(first, second):
    return (first & second).sum() / (first | second).sum()
