"""The user's word outside confirmed patches: their cells, and places where they saw none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.regions import Region, around, extent, grown, intersect, offset, relative
from .checked import BACKGROUND, UNCHECKED, CheckedFrame, labels_of
from .records import ShotRecord

_SLIVER = 0.1  # of the area of the cell beside it


class Correction(NamedTuple):
    t: int
    box: Region
    area: int
    value: int
    """The cell's id, or ``BACKGROUND``."""

    @property
    def name(self) -> str:
        """It changes when the correction does."""
        ends = [(span.start, span.stop) for span in self.box]
        return ascii((self.t, ends, self.area, self.value == BACKGROUND))


def corrections_in(frame: CheckedFrame, shots: Sequence[ShotRecord]) -> list[Correction]:
    """``shots`` are those of the frame's image."""
    patches = [shot.region for shot in shots if shot.confirmed and shot.t == frame.t]
    unseen = _unseen(frame, shots)
    cells = [
        Correction(frame.t, cell.box, cell.area, label)
        for label, cell in frame.cells.items()
        if label not in unseen and all(intersect(cell.box, box) != cell.box for box in patches)
    ]
    gaps: list[Correction] = []
    slivers = defaultdict(list)  # what is left of a deleted mask around the cell in its place
    for gap, beside in _gaps(frame, patches):
        if beside and gap.area < _SLIVER * frame.cells[beside].area:
            slivers[beside].append(gap)
        else:
            gaps.append(gap)
    found = [*cells, *_joined(gaps), *map(_as_one, slivers.values())]
    return [one for one in found if not _is_a_line(one.box)]


def users_word(frame: CheckedFrame, region: Region, shots: Sequence[ShotRecord]) -> np.ndarray:
    """The checked values of a region, without the cells that the user saw only a part of."""
    values = frame.read(region)
    values[np.isin(values, _unseen(frame, shots))] = UNCHECKED
    return values


def _unseen(frame: CheckedFrame, shots: Sequence[ShotRecord]) -> list[int]:
    """The cells that confirming checked beyond its patch, and that were not edited since."""
    return [
        label
        for shot in shots
        if shot.t == frame.t
        for label, cell in frame.unedited(shot.adopted).items()
        if intersect(cell.box, shot.region) != cell.box
    ]


def _gaps(frame: CheckedFrame, patches: Sequence[Region]) -> Iterator[tuple[Correction, int]]:
    """Each chunk's connected pieces of checked background, and a cell beside each, or 0."""
    for chunk in frame.chunks.values():
        is_empty = chunk.values == BACKGROUND
        for shared in filter(None, (intersect(patch, chunk.box) for patch in patches)):
            is_empty[relative(shared, chunk.box)] = False
        if is_empty.any():
            pieces, _ = ndimage.label(is_empty)
            areas = np.bincount(pieces[is_empty])[1:].tolist()
            for box, area in zip(ndimage.find_objects(pieces), areas, strict=True):
                beside = int(labels_of(chunk.values[grown(box, 1, pieces.shape)]).max())
                yield Correction(frame.t, offset(box, chunk.box), area, BACKGROUND), beside


def _joined(gaps: Iterable[Correction]) -> list[Correction]:
    """Pieces whose boxes touch are one place, which a chunk's border may have cut."""
    joined: list[Correction] = []
    for gap in gaps:
        near = [other for other in joined if _touch(gap.box, other.box)]
        joined = [other for other in joined if other not in near]
        joined.append(_as_one([gap, *near]))
    return joined


def _as_one(parts: Sequence[Correction]) -> Correction:
    box = around(part.box for part in parts)
    return parts[0]._replace(box=box, area=sum(part.area for part in parts))


def _is_a_line(box: Region) -> bool:
    """Such a thing has no section to learn from."""
    return sum(length > 1 for length in extent(box)) < 2


def _touch(first: Region, second: Region) -> bool:
    return all(a.start <= b.stop and b.start <= a.stop for a, b in zip(first, second, strict=True))
