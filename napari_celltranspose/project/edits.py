"""The edits. Each takes a sheet and returns the next one, and needs no model and no file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.axes import normal_axis
from ..core.errors import InputError
from ..core.geometry import Location
from ..core.regions import (
    Region,
    around,
    extent,
    grown,
    intersect,
    offset,
    relative,
    tight_box,
    without,
)
from .checked import BACKGROUND, SAME_CELL, UNCHECKED, as_checked
from .sheet import Patch, Sheet
from .strokes import line_mask, stroke_box

_SMALLEST_PIECE = 0.08  # of a cell's section
_WIDEST_SEAM = 2  # pixels from either side


class Shape(NamedTuple):
    """Some pixels of one frame."""

    t: int
    region: Region
    mask: np.ndarray

    @classmethod
    def tight(cls, t: int, region: Region, mask: np.ndarray) -> Shape:
        """The same pixels in their bounding box. There must be one."""
        box = tight_box(mask)
        return cls(t, offset(box, region), mask[box])

    @classmethod
    def in_section(cls, at: Location, view: str, box: Region, mask: np.ndarray) -> Shape:
        """From a mask over the (rows, columns) ``box`` of the section through ``at``."""
        return cls(at.t, section(at, view, box), np.expand_dims(mask, normal_axis(view)))


def section(at: Location, view: str, box: Region) -> Region:
    normal = normal_axis(view)
    return (*box[:normal], slice(at[1 + normal], at[1 + normal] + 1), *box[normal:])


def kept(sheet: Sheet, t: int, ids: Iterable[int]) -> Sheet:
    """These cells are right as they are."""
    return _applied(sheet, t, _adopting(sheet, t, ids))


def deleted(sheet: Sheet, t: int, ids: Iterable[int]) -> Sheet:
    """Where these cells are, there is no cell."""
    cells = sheet.read_cells(t, ids)
    return _applied(sheet, t, [Patch(t, box, labels > 0, BACKGROUND) for box, labels in cells])


def cleared(sheet: Sheet, shape: Shape) -> Sheet:
    """What is empty within a shape is background."""
    is_empty = shape.mask & (sheet.read(shape.t, shape.region) == 0)
    return _applied(sheet, shape.t, [Patch(shape.t, shape.region, is_empty, BACKGROUND)])


def confirmed(sheet: Sheet, t: int, region: Region) -> Sheet:
    """A region is right as it is shown. So is all of each cell that reaches into it."""
    labels = sheet.read(t, region)
    background = Patch(t, region, labels == 0, BACKGROUND)
    return _applied(sheet, t, [*_adopting(sheet, t, _ids(labels)), background])


def released(
    sheet: Sheet,
    t: int,
    region: Region,
    adopted: Iterable[tuple[int, int]],
    others: Sequence[Region],
) -> Sheet:
    """The reverse of ``confirmed``, outside ``others``. Deleted masks stay away.

    ``adopted`` are the ids and areas of the cells that it checked. Those edited since stay too.
    """
    frame = sheet.frame(t)
    patches = []
    for label, cell in frame.unedited(adopted).items():
        if not any(intersect(cell.box, box) for box in others):
            patches.append(Patch(t, cell.box, frame.read(cell.box) == label, UNCHECKED))
    is_free = frame.read(region) == BACKGROUND
    if sheet.found is not None:
        found = sheet.found.read(t, region)
        ids = _ids(found)
        is_deleted = np.asarray(ndimage.mean(is_free, found, ids)) > SAME_CELL
        is_free &= ~np.isin(found, np.compress(is_deleted, ids))
    for shared in filter(None, (intersect(region, box) for box in others)):
        is_free[relative(shared, region)] = False
    return sheet.patched([*patches, Patch(t, region, is_free, UNCHECKED)])


def added(sheet: Sheet, shape: Shape, label: int) -> Sheet:
    """A new cell. It yields to the user's cells, and displaces found ones."""
    t, region, mask = shape
    is_free = mask & np.isin(sheet.frame(t).read(region), [UNCHECKED, BACKGROUND])
    if not is_free.any():
        raise InputError("No further cell was found there. Draw around it.")
    return _applied(sheet, t, [Patch(t, region, is_free, label)], displaces=True)


def drawn(
    sheet: Sheet, shape: Shape, label: int, confirmed: Sequence[Region] = ()
) -> tuple[Sheet, int]:
    """One cell, exactly. It replaces the cells that it mostly matches, and takes the best one's id.

    What they wrongly covered is background only within ``confirmed`` regions: it may be a cell.
    """
    t, region, mask = shape
    under = sheet.read(t, region)[mask]
    shared = dict(zip(*(a.tolist() for a in np.unique(under, return_counts=True)), strict=True))
    patches, same = [], []
    for box, labels in sheet.read_cells(t, shared):
        ids, areas = np.unique(labels[labels > 0], return_counts=True)
        least = SAME_CELL * np.minimum(areas, len(under))
        matched = ids[[shared[i] for i in ids.tolist()] > least].tolist()
        patches += _unchecking(t, box, np.isin(labels, matched), confirmed)
        same += matched
    label = max(same, key=shared.__getitem__, default=label)
    patches.append(Patch(t, region, mask, label))
    return _applied(sheet, t, patches, displaces=True), label


def redrawn_section(sheet: Sheet, shape: Shape, view: str) -> Sheet | None:
    """A new outline for one section of the volume's cell that it mostly matches, if there is one."""
    t, region, mask = shape
    under = sheet.read(t, region)[mask]
    if not under.any():
        return None
    ids, counts = np.unique(under[under > 0], return_counts=True)
    label, normal = int(ids[counts.argmax()]), normal_axis(view)
    box = list(around([region, sheet.boxes(t, [label])[label]]))
    box[normal] = region[normal]
    labels = sheet.read(t, tuple(box))
    if counts.max() <= SAME_CELL * min(len(under), int((labels == label).sum())):
        return None
    labels[labels == label] = 0
    labels[relative(region, tuple(box))][mask] = label
    return painted(sheet, t, tuple(box), labels)


def painted(sheet: Sheet, t: int, region: Region, labels: np.ndarray) -> Sheet:
    """A region has these labels. The changed pixels, and all of each changed cell, are checked."""
    old = sheet.read(t, region)
    changed = labels != old
    touched = _ids(old[changed]) + _ids(labels[changed])
    values = as_checked(labels)
    return _applied(sheet, t, [*_adopting(sheet, t, touched), Patch(t, region, changed, values)])


def merged(sheet: Sheet, t: int, ids: Sequence[int]) -> Sheet:
    """These cells are one, with the first one's id. A thin seam between them is filled."""
    if len(set(ids) - {0}) < 2 or 0 in ids:
        raise InputError("Merging needs two different cells, with a point inside each.")
    patches = []
    for box, labels in sheet.read_cells(t, ids):
        region = grown(box, _WIDEST_SEAM, sheet.shape)
        mask = np.zeros(extent(region), bool)
        mask[relative(box, region)] = labels > 0
        if ndimage.label(mask)[1] > 1:
            wide = [axis for axis, length in enumerate(mask.shape) if length > 1]
            closed = ndimage.binary_closing(mask, iterations=_WIDEST_SEAM, axes=wide)
            joined = mask | (closed & (sheet.read(t, region) == 0))
            mask = joined if ndimage.label(joined)[1] == 1 else mask
        patches.append(Patch(t, region, mask, ids[0]))
    return _applied(sheet, t, patches)


def split(sheet: Sheet, at: Location, view: str, stroke: np.ndarray, label: int) -> Sheet:
    """Each cell that a line cuts through in a section parts there, through all its depth.

    The largest piece keeps the cell's id, and the others are numbered from ``label``.
    """
    t, normal = at.t, normal_axis(view)
    patches = []
    for old, box in sheet.boxes(t, crossed(sheet, at, view, stroke)).items():
        mask = sheet.read(t, box) == old
        cut = mask.take(at[1 + normal] - box[normal].start, normal)
        sides = _sides(cut, line_mask(stroke, without(box, normal)))
        if count := int(sides.max()):
            ids = np.array([old, *range(label, label + count)], np.uint32)
            patches.append(Patch(t, box, mask, np.expand_dims(ids[sides], normal)))
            label += count
    if not patches:
        raise InputError("To split, draw a line right across the cell.")
    return _applied(sheet, t, patches)


def crossed(sheet: Sheet, at: Location, view: str, stroke: np.ndarray) -> list[int]:
    """The cells that a line touches in the section through ``at``."""
    normal = normal_axis(view)
    reach = stroke_box(stroke, sheet.shape, view)
    if reach is None:
        return []
    labels = sheet.read(at.t, section(at, view, reach)).squeeze(normal)
    return _ids(labels[line_mask(stroke, reach)])


def _sides(mask: np.ndarray, line: np.ndarray) -> np.ndarray:
    """For each pixel of a plane, the nearest piece that a line leaves of a mask, largest first."""
    pieces, _ = ndimage.label(mask & ~line)
    areas = np.bincount(pieces.ravel())[1:]
    large = [n + 1 for n in np.argsort(-areas) if areas[n] >= _SMALLEST_PIECE * mask.sum()]
    rank = np.zeros(len(areas) + 1, np.intp)
    rank[large] = range(len(large))
    nearest = ndimage.distance_transform_edt(
        ~np.isin(pieces, large), return_distances=False, return_indices=True
    )
    return rank[pieces[tuple(nearest)]]


def _ids(labels: np.ndarray) -> list[int]:
    return np.unique(labels[labels > 0]).tolist()


def _adopting(sheet: Sheet, t: int, ids: Iterable[int]) -> list[Patch]:
    """Patches that make found cells the user's own."""
    cells = sheet.read_cells(t, set(ids) - sheet.frame(t).cells.keys())
    return [Patch(t, box, labels > 0, labels) for box, labels in cells]


def _unchecking(t: int, box: Region, mask: np.ndarray, confirmed: Sequence[Region]) -> list[Patch]:
    inside = filter(None, (intersect(box, region) for region in confirmed))
    background = [Patch(t, part, mask[relative(part, box)], BACKGROUND) for part in inside]
    return [Patch(t, box, mask, UNCHECKED), *background]


def _applied(sheet: Sheet, t: int, patches: list[Patch], displaces: bool = False) -> Sheet:
    """Apply patches so that no found cell comes back and, unless one ``displaces``, none goes."""
    new = sheet.patched(patches)
    before = sheet.frame(t).hidden
    while True:
        after = new.frame(t).hidden
        back = new.read_cells(t, before - after)
        mends = [Patch(t, box, labels > 0, BACKGROUND) for box, labels in back]
        if not displaces:
            for box, labels in sheet.read_cells(t, after - before - sheet.frame(t).cells.keys()):
                rest = (labels > 0) & (new.frame(t).read(box) == UNCHECKED)
                mends.append(Patch(t, box, rest, labels))
        if not any(patch.where.any() for patch in mends):
            return new
        new = new.patched(mends)
