"""Operations on label images, in two or three dimensions."""

from __future__ import annotations

import warnings

import numpy as np
from scipy import ndimage

from .errors import InputError
from .regions import Region

_SMALLEST_BODY = 12  # pixels
_SMALL_TABLE = 2**20


def as_labels(labels: np.ndarray) -> np.ndarray:
    """Check that an array holds cell ids, and give it a native integer type."""
    labels = np.asarray(labels)
    whole = labels.dtype.kind in "bui" or (
        labels.dtype.kind == "f" and np.isfinite(labels).all() and (labels % 1 == 0).all()
    )
    if not whole or labels.min(initial=0) < 0:
        found = "negative values" if whole else "fractions, or values that are not numbers"
        raise InputError(
            f"Labels must be whole numbers: 0 for background, 1 and up for cells. These hold {found}."
        )
    largest = int(labels.max(initial=0))
    if largest >= 2**64:
        raise InputError(f"Labels must be under 2**64, but these reach {largest:.3g}.")
    return labels.astype(
        np.int32 if largest < 2**31 else np.int64 if largest < 2**63 else np.uint64
    )


def compact(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels numbered from 1 in the order of their ids, and the id of each number from 0."""
    if labels.max(initial=0) > max(labels.size, _SMALL_TABLE):  # too large for a table of ids
        ids = np.union1d(labels, np.zeros(1, labels.dtype))
        return np.searchsorted(ids, labels).astype(np.int32), ids
    present = np.zeros(int(labels.max(initial=0)) + 1, bool)
    present[labels] = present[0] = True
    return (np.cumsum(present, dtype=np.int32) - 1)[labels], np.flatnonzero(present)


def cell_boxes(labels: np.ndarray, place: Region) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ids in the labels of a ``place``, the (N, axes, 2) ends of their boxes, and their areas."""
    numbered, ids = compact(labels)
    ends = [[(span.start, span.stop) for span in box] for box in ndimage.find_objects(numbered)]
    corner = np.array([[span.start] for span in place], np.int32)
    boxes = np.array(ends, np.int32).reshape(-1, labels.ndim, 2) + corner
    return ids[1:], boxes, np.bincount(numbered[numbered > 0], minlength=1)[1:]


def split_pieces(labels: np.ndarray) -> np.ndarray:
    """Give each connected piece of each id an id of its own, from 1."""
    from skimage.measure import label

    return label(labels, background=0).astype(np.int32)


def cell_pieces(labels: np.ndarray) -> np.ndarray:
    """Like ``split_pieces``, but two bodies that touch only at corners are two pieces.

    That is how a binary mask looks where a slanting line, one pixel wide, parts its cells.
    """
    from skimage.measure import label

    pieces = split_pieces(labels)
    parts = label(labels, background=0, connectivity=1)
    if parts.max() == pieces.max():
        return pieces
    areas = np.bincount(parts.ravel())
    piece_of = np.zeros(len(areas), np.int32)
    piece_of[parts] = pieces
    largest = np.zeros(pieces.max() + 1)
    np.maximum.at(largest, piece_of, areas)
    is_body = (piece_of > 0) & (areas >= np.maximum(_SMALLEST_BODY, largest[piece_of] / 10))
    boxes, count = ndimage.find_objects(pieces), int(pieces.max())
    for piece in np.flatnonzero(np.bincount(piece_of[is_body], minlength=1) > 1):
        box = boxes[piece - 1]
        inside = pieces[box] == piece
        # What is left between the bodies goes to the nearest one.
        nearest = ndimage.distance_transform_edt(
            ~(inside & is_body[parts[box]]), return_distances=False, return_indices=True
        )
        body = np.unique(parts[box][tuple(nearest)][inside], return_inverse=True)[1]
        pieces[box][inside] = np.where(body == 0, piece, count + body)
        count += body.max()
    return pieces


def separate_cells(labels: np.ndarray, warn: bool = True) -> np.ndarray:
    """Each connected piece as a cell, numbered from 1. Specks that share a cell's id are dropped."""
    pieces = cell_pieces(labels)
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
    boxes = whole_boxes(labels).values() if whole_only else ndimage.find_objects(labels)
    return np.array([box_size(box) for box in boxes if box is not None])


def whole_boxes(labels: np.ndarray) -> dict[int, tuple[slice, ...]]:
    """The box of each cell that the y and x borders do not cut."""
    height, width = labels.shape[-2:]
    return {
        label: box
        for label, box in enumerate(ndimage.find_objects(labels), 1)
        if box is not None
        and 0 not in (box[-2].start, box[-1].start)
        and box[-2].stop < height
        and box[-1].stop < width
    }
