"""A shot while it is being corrected, and the edits that correct it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..core.axes import normal_axis
from ..core.errors import InputError
from ..core.labels import count_cells, split_pieces
from ..core.regions import Region, intersect, relative, without
from ..core.shots import Shot, measured_size, patch_side


@dataclass(frozen=True, eq=False)
class Draft:
    """A patch with its place in an image. Edits return a new draft.

    ``shot.labels`` holds the model's proposals as well as the user's cells; ``shot.known`` is
    true only where the user has had their say. Ids are unique across a session.
    """

    shot: Shot
    image_name: str
    image_key: str
    t: int
    region: Region
    """Along z, y and x."""
    view: str = "YX"
    anchor: tuple[int, int] | None = None
    """A pixel of the clicked cell, within the patch. The shot's size follows that cell's outline."""

    @property
    def box(self) -> Region:
        """The patch's rows and columns in its plane."""
        return without(self.region, normal_axis(self.view))

    @property
    def labels(self) -> np.ndarray:
        return self.shot.labels

    @property
    def checked(self) -> np.ndarray:
        return self.shot.known

    @property
    def checked_count(self) -> int:
        return count_cells(self.labels[self.checked])

    def to_shot(self) -> Shot:
        """What may be learned: proposals that nobody checked are left out."""
        doubtful = np.isin(self.labels, np.setdiff1d(self.labels[~self.checked], [0]))
        return replace(
            self.shot,
            labels=split_pieces(np.where(doubtful, 0, self.labels)),
            known=self.checked & ~doubtful,
        )

    def shared_box(self, other: Draft) -> Region | None:
        """Where two drafts show the same pixels."""
        same_plane = (self.image_key, self.t, self.view) == (other.image_key, other.t, other.view)
        return (
            intersect(self.box, other.box)
            if same_plane and intersect(self.region, other.region)
            else None
        )

    def edited(self, labels: np.ndarray, checked: np.ndarray) -> Draft:
        size = self.shot.cell_size
        if self.anchor is not None:
            boxes = ndimage.find_objects(
                ((labels == labels[self.anchor]) & (labels > 0)).astype(np.int8)
            )
            size = measured_size(boxes[0], self.shot.steps) if boxes else None
        return replace(
            self,
            shot=replace(self.shot, labels=labels.astype(np.int32), known=checked, cell_size=size),
        )

    def following(self, other: Draft, changed: np.ndarray) -> Draft:
        """This draft with the ``changed`` pixels of an overlapping one copied in."""
        if (box := self.shared_box(other)) is None:
            return self
        here, there = relative(box, self.box), relative(box, other.box)
        take = np.zeros(self.labels.shape, bool)
        take[here] = changed[there]
        labels, checked = self.labels.copy(), self.checked.copy()
        labels[take], checked[take] = (
            other.labels[there][changed[there]],
            other.checked[there][changed[there]],
        )
        # A cell that runs out of the shared box is still one cell: its far part takes the new id.
        beyond = np.ones_like(take)
        beyond[here] = False
        for old in np.setdiff1d(self.labels[take], [0]):
            mask = self.labels == old
            new = np.bincount(labels[mask & ~beyond]).argmax()
            if new != old and (new or not self.checked[mask].any()):
                labels[mask & ~take & (beyond | ~self.checked)] = new
        return self.edited(labels, checked)

    def _cleared(self, mask: np.ndarray) -> np.ndarray:
        """The labels without the proposals that lie mostly under ``mask``."""
        ids, covered = np.unique(self.labels[mask & ~self.checked], return_counts=True)
        mostly = [
            i
            for i, n in zip(ids, covered, strict=True)
            if n > 0.4 * np.count_nonzero(self.labels == i)
        ]
        return np.where(np.isin(self.labels, mostly) & ~self.checked, 0, self.labels)

    def confirmed(self) -> Draft:
        """Everything in the patch, background too, is right as shown."""
        return self.edited(self.labels, np.ones_like(self.checked))

    def kept(self, point: tuple[int, int]) -> Draft:
        """The proposal under the point is right."""
        return self.edited(self.labels, self.checked | (self.labels == self.labels[point]))

    def deleted(self, point: tuple[int, int]) -> Draft:
        """There is no cell at the point: its outline, or a small disc, becomes background."""
        if self.labels[point]:
            mask = self.labels == self.labels[point]
        else:
            y, x = np.indices(self.labels.shape)
            radius = max(self.labels.shape) / patch_side(1) / 2
            mask = (np.hypot(y - point[0], x - point[1]) <= radius) & (self.labels == 0)
        return self.edited(np.where(mask, 0, self.labels), self.checked | mask)

    def added(self, mask: np.ndarray, label: int) -> Draft:
        """A new cell. It yields to checked cells and displaces proposals."""
        mask = mask & ~(self.checked & (self.labels > 0))
        if not mask.any():
            raise InputError("No further cell was found there. Draw around it with Redraw.")
        return self.edited(np.where(mask, label, self._cleared(mask)), self.checked | mask)

    def redrawn(self, mask: np.ndarray, label: int) -> Draft:
        """A drawn cell. It replaces the outlines that it mostly matches, and trims the others."""
        if not mask.any():
            raise InputError("Draw a loop around the cell, inside the patch.")
        ids, covered = np.unique(self.labels[mask], return_counts=True)
        same = [
            i
            for i, n in zip(ids, covered, strict=True)
            if i and n > 0.5 * min(mask.sum(), np.count_nonzero(self.labels == i))
        ]
        old = np.isin(self.labels, same)
        # What the old outline wrongly covered is background only if the whole patch is checked.
        checked = self.checked if self.shot.complete else self.checked & ~old
        return self.edited(np.where(mask, label, np.where(old, 0, self.labels)), checked | mask)

    def merged(self, line: np.ndarray) -> Draft:
        """The cells that the line touches are one."""
        ids = np.setdiff1d(self.labels[line], [0])
        if len(ids) < 2:
            raise InputError("To merge, drag from inside one cell into the other.")
        mask = np.isin(self.labels, ids)
        mask |= ndimage.binary_closing(mask, iterations=2) & (self.labels == 0)
        if split_pieces(mask).max() > 1:  # bridge a wider gap along the line itself
            hull = ndimage.find_objects((line & mask).astype(np.int8))[0]
            mask[hull] |= (ndimage.binary_dilation(line) & (self.labels == 0))[hull]
        return self.edited(np.where(mask, ids[0], self.labels), self.checked | mask)

    def split(self, line: np.ndarray, label: int) -> Draft:
        """Each cell that the line cuts through becomes its pieces, numbered from ``label``."""
        labels, checked, first = self.labels.copy(), self.checked.copy(), label
        for old in np.setdiff1d(self.labels[line], [0]):
            mask = self.labels == old
            pieces, _ = ndimage.label(mask & ~line)
            large = np.flatnonzero(np.bincount(pieces.ravel())[1:] >= 0.08 * mask.sum()) + 1
            if len(large) > 1:
                nearest = ndimage.distance_transform_edt(
                    ~np.isin(pieces, large), return_distances=False, return_indices=True
                )
                labels[mask] = label + np.searchsorted(large, pieces[tuple(nearest)][mask])
                checked |= mask
                label += len(large)
        if label == first:
            raise InputError("To split, drag a line right across the cell.")
        return self.edited(labels, checked)

    def painted(self, labels: np.ndarray) -> Draft:
        """Labels changed with a brush. The pixels, and the cells painted with or erased, count."""
        changed = labels != self.labels
        touched = np.union1d(labels[changed], self.labels[changed & (labels == 0)])
        return self.edited(labels, self.checked | changed | np.isin(labels, touched[touched > 0]))
