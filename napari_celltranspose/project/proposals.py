"""What the model offers while the user corrects: outlines, and whole 3-D cells."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from ..core.axes import normal_axis
from ..core.errors import InputError
from ..core.geometry import Location, middle_of
from ..core.images import Image
from ..core.progress import Monitor
from ..core.regions import Region, extent, grown, relative
from ..core.shots import measured_size, view_steps
from ..model import Model
from ..segmentation.clicks import SIZES, Candidate, Lens, outline_candidates
from ..segmentation.frames import segment_pixels
from ..segmentation.plan import Plan
from .checked import BACKGROUND, UNCHECKED
from .edits import Shape, section
from .sheet import Sheet
from .strokes import is_loop, loop_mask, oval_mask, stroke_box

if TYPE_CHECKING:
    from .masks import Masks

_NEAR_SIZES = 0.6, 0.8, 1.0, 1.25, 1.6
_FITS_BOX = 0.45  # IoU of the boxes
_LEAST_FREE = 0.3
_REACH = 1.1  # cell sizes around a section, in which the rest of its cell is sought
_SAME_SECTION = 0.4  # IoU
_LENIENT = 0.3  # the probability threshold for a cell that was missed at the usual one


@dataclass(frozen=True)
class Click:
    """A pixel of an image as a model sees it, in the section that the user is looking at."""

    model: Model
    image: Image
    at: Location
    view: str
    typical_size: float | None
    sheet: Sheet
    is_size_sure: bool = True
    """If not, it is only the model's, and the image may have another magnification."""

    @classmethod
    def on(cls, masks: Masks, at: Location, view: str) -> Click:
        recipe = masks.objects.recipe()
        model, image = recipe.model(), masks.objects.seen(recipe, masks.image)
        sizes = [shot.cell_size for shot in masks.shots() if shot.confirmed and shot.cell_size]
        size = masks.record.cell_size if masks.is_segmented else None
        if sizes:
            size = float(np.median(sizes))
        if size is not None or model.cell_size is None:
            return cls(model, image, at, view, size, masks.sheet)
        size = model.info.sizes_in(image.calibration.pixel_size)[0]
        is_volume = image.shape[0] > 1  # one section could not tell a better size
        return cls(model, image, at, view, size, masks.sheet, is_size_sure=is_volume)

    def size_of(self, box: Region) -> float:
        return measured_size(box, view_steps(self.image, self.view))

    def outlines(self) -> list[Candidate]:
        """Of the clicked cell in its section, best first.

        A known size narrows the search. If that fails, an outline of another size must convince.
        """
        if (size := self.typical_size) is None:
            return self.outlines_at(SIZES)
        near = self.outlines_at([size * factor for factor in _NEAR_SIZES])
        if near and (self.is_size_sure or near[0].is_convincing):
            return near
        best = replace(self, typical_size=None).outlines_at(SIZES)[:1]
        return [outline for outline in best if outline.is_convincing] + near

    def free_outlines(self) -> Iterator[Candidate]:
        """Those that are not mostly the user's cells already. There is at least one.

        A convincing outline at the known size comes first. The other sizes are then tried only if
        the next one is asked for.
        """
        first = self.quick_outlines
        yield from first
        others = [outline for outline in self.outlines() if self._is_free(outline)]
        if not first and not others:
            raise InputError("No cell was found there. Draw around it.")
        yield from (outline for outline in others if not any(map(outline.is_like, first)))

    @cached_property
    def quick_outlines(self) -> list[Candidate]:
        """The one at the known size, if it is convincing and free."""
        found = self.outlines_at([self.typical_size])[:1] if self.typical_size else []
        return [outline for outline in found if outline.is_convincing and self._is_free(outline)]

    def outlines_at(self, sizes: Sequence[float]) -> list[Candidate]:
        known = self.model.info.channel_count is not None
        insists = known and self.typical_size is not None
        lens = Lens(self.model.predictor, self.model.info, insists)
        return outline_candidates(lens, self.image, self.at, self.view, sizes, known)

    def _is_free(self, outline: Candidate) -> bool:
        values = self.sheet.frame(self.at.t).read(section(self.at, self.view, outline.box))
        under = values.squeeze(normal_axis(self.view))[outline.mask]
        return bool(np.isin(under, [UNCHECKED, BACKGROUND]).mean() > _LEAST_FREE)

    def outlines_in(self, stroke: np.ndarray) -> list[Candidate]:
        """Of the cell that a loop or a dragged box surrounds. A loop is itself the first."""
        box = stroke_box(stroke, self.image.shape, self.view)
        if box is None or min(extent(box)) < 3:
            raise InputError("Drag a box or a loop around one cell, inside the image.")
        drawn = Candidate(box, loop_mask(stroke, box) if is_loop(stroke) else oval_mask(box))
        middle = middle_of(self.at.t, section(self.at, self.view, box))
        sized = replace(self, at=middle, typical_size=self.size_of(box), is_size_sure=True)
        found = sized.outlines()
        found = [cell for cell in found if _filled(box).iou(_filled(cell.box)) > _FITS_BOX]
        return [drawn, *found] if is_loop(stroke) else [*found, drawn]

    @property
    def has_depth(self) -> bool:
        """Whether a cell goes on beyond the clicked section."""
        return self.image.shape[0] > 1 and self.model.settings.volume != "planes"

    def flat_cell(self, outline: Candidate) -> Shape:
        return Shape.in_section(self.at, self.view, outline.box, outline.mask)

    def whole_cell(self, outline: Candidate, monitor: Monitor) -> Shape:
        """The cell of which an outline is one section. That section stays exactly as it is."""
        flat = self.flat_cell(outline)
        if not self.has_depth:
            return flat
        size = self.typical_size or self.size_of(outline.box)
        reach = [
            math.ceil(_REACH * max(size, self.size_of(outline.box)) / step)
            for step in self.image.steps
        ]
        window = grown(flat.region, reach, self.image.shape)
        pixels = self.image.normalized(self.at.t, window)._replace(grainy=False)
        pixels = pixels if outline.channel is None else pixels.only([outline.channel])
        wanted = np.zeros(extent(window), bool)
        wanted[relative(flat.region, window)] = flat.mask
        normal = normal_axis(self.view)
        plane = (slice(None),) * normal + (flat.region[normal].start - window[normal].start,)
        for plan, part in monitor.each(self._lenient_plans(size)):
            labels = segment_pixels(self.model.predictor, pixels, plan, part)[0]
            cell = _matching(labels, plane, wanted[plane])
            if cell is not None:
                return Shape.tight(
                    self.at.t, window, self._spare_others(cell, window, plane, wanted)
                )
        return flat

    def _spare_others(
        self, cell: np.ndarray, window: Region, plane: tuple, wanted: np.ndarray
    ) -> np.ndarray:
        """Give way to the cells above and below, which the user does not see."""
        present = self.sheet.read(self.at.t, window)
        cell = cell & np.isin(present, [0, *np.unique(present[wanted])])
        cell[plane] = wanted[plane]
        pieces, _ = ndimage.label(cell)
        return np.isin(pieces, pieces[wanted])

    def _lenient_plans(self, size: float) -> list[Plan]:
        """The user says that there is a cell, so no mask is dropped for doubt."""
        keep_all = self.model.settings.changed(flow_threshold=0.0)
        lenient = keep_all.changed(probability_threshold=_LENIENT)
        return [
            self.model.plan(self.image, size, **settings.model_dump())
            for settings in (keep_all, lenient, lenient.changed(volume="stitch"))
        ]


def _filled(box: Region) -> Candidate:
    return Candidate(box, np.ones(extent(box), bool))


def _matching(labels: np.ndarray, plane: tuple, wanted: np.ndarray) -> np.ndarray | None:
    """The cell whose section is most like the ``wanted`` one, if any is like it."""
    areas = np.bincount(labels[plane].ravel())
    shared = np.bincount(labels[plane][wanted], minlength=len(areas))
    iou = shared / (areas + wanted.sum() - shared)
    iou[0] = 0
    return labels == iou.argmax() if iou.max() >= _SAME_SECTION else None
