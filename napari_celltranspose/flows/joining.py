"""Joining the pieces into which a long or branched cell falls.

Along such a cell the flows are weak, so they stall at several sinks. Between two of these pieces the
flows run side by side, whereas between two cells they point away from each other.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def chained(pairs: np.ndarray, count: int) -> np.ndarray:
    """For each id from 0 to ``count``, a new one that it shares with those that it is paired with."""
    graph = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(count + 1, count + 1))
    return connected_components(graph, directed=False)[1].astype(np.int32)


def joined(labels: np.ndarray, flows: np.ndarray, least_parting: float) -> np.ndarray:
    """(Z, Y, X) labels in which touching masks are one unless their flows part by so much."""
    count = int(labels.max())
    codes, partings = [], []
    for axis, component in zip(range(3)[-len(flows) :], flows, strict=True):
        ids, along = np.moveaxis(labels, axis, 0), np.moveaxis(component, axis, 0)
        first, second = ids[:-1], ids[1:]
        at, *rest = border = np.nonzero((first != second) & (first > 0) & (second > 0))
        ends = np.sort([first[border], second[border]], axis=0).astype(np.int64)
        codes.append(ends[0] * (count + 1) + ends[1])
        # One pixel further on each side, since the network blurs a border.
        before, after = np.maximum(at - 1, 0), np.minimum(at + 2, len(ids) - 1)
        partings.append(along[(after, *rest)] - along[(before, *rest)])
    pairs, which, lengths = np.unique(np.hstack(codes), return_inverse=True, return_counts=True)
    parting = np.bincount(which, np.hstack(partings), len(pairs)) / lengths
    weak = pairs[parting < least_parting]
    return chained(np.stack(np.divmod(weak, count + 1), axis=1), count)[labels]
