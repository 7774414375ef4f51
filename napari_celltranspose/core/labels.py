"""Operations on label images, in two or three dimensions."""

from __future__ import annotations

import warnings

import numpy as np
from scipy import ndimage

from .errors import InputError


def as_labels(labels: np.ndarray) -> np.ndarray:
    """Check that an array holds cell ids, and give it a native integer type."""
    labels = np.asarray(labels)
    whole = labels.dtype.kind in "bui" or (
        labels.dtype.kind == "f" and np.isfinite(labels).all() and (labels % 1 == 0).all()
    )
    if not whole or (labels.size and labels.min() < 0):
        raise InputError("Labels must be whole numbers: 0 for background, 1 and up for cells.")
    return labels.astype(np.int64 if labels.size and labels.max() >= 2**31 else np.int32)


def split_pieces(labels: np.ndarray) -> np.ndarray:
    """Give each connected piece of each id an id of its own, from 1."""
    from skimage.measure import label

    return label(labels, background=0).astype(np.int32)


def separate_cells(labels: np.ndarray, warn: bool = True) -> np.ndarray:
    """Each connected piece as a cell, numbered from 1. Specks that share a cell's id are dropped."""
    pieces = split_pieces(labels)
    areas = np.bincount(pieces.ravel())
    ids = np.zeros(len(areas), labels.dtype)
    ids[pieces] = labels
    owner = np.unique(ids, return_inverse=True)[1]
    largest = np.zeros(len(areas))
    np.maximum.at(largest, owner, areas)
    kept = (ids > 0) & ((areas > 4) | (areas >= largest[owner] / 10))
    inner = kept.copy()  # the border may cut one cell in two
    inner[pieces[..., [0, -1], :]] = inner[pieces[..., [0, -1]]] = False
    if warn and np.count_nonzero(inner) > count_cells(ids[inner]):
        warnings.warn(
            "Separate cells share an id in these labels, so each connected piece counts as one cell.",
            stacklevel=4,
        )
    return (np.cumsum(kept) * kept).astype(np.int32)[pieces]


def count_cells(labels: np.ndarray) -> int:
    """The number of different non-zero ids."""
    return int(np.count_nonzero(np.unique(labels)))


def box_size(box: tuple[slice, ...]) -> float:
    """A cell's size: the square root of the area of its bounding box in y and x."""
    return float(np.sqrt((box[-2].stop - box[-2].start) * (box[-1].stop - box[-1].start)))


def cell_sizes(labels: np.ndarray, whole_only: bool = False) -> np.ndarray:
    """Each cell's size, optionally without the cells that the y or x border cuts."""
    height, width = labels.shape[-2:]
    return np.array(
        [
            box_size(box)
            for box in ndimage.find_objects(labels)
            if box is not None
            and not (
                whole_only
                and (
                    0 in (box[-2].start, box[-1].start)
                    or box[-2].stop == height
                    or box[-1].stop == width
                )
            )
        ]
    )
