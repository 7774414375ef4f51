"""Outlining a cell from one click, when its size is unknown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional as F

from ..core.axes import normal_axis
from ..core.geometry import Location
from ..core.images import Image
from ..core.labels import split_pieces
from ..core.model_info import ModelInfo
from ..core.ranking import Ranking
from ..core.regions import Region, extent, intersect, offset, relative, without
from ..core.shots import view_steps
from .resize import rescale
from .sizing import Fit
from .tiles import Predictor, unflip

SIZES = tuple(8 * 2 ** (i / 2) for i in range(11))
"""The cell sizes tried, 8 to 256 px."""
_SAME = 0.85
_CONVINCING_ERROR = 0.15
_CONVINCING_SIZE = 0.5  # the logarithm of an outline's size over the one that was assumed
_CONVINCING_DEPTH = 0.4  # of the click, over that of the outline's deepest pixel
_SURE_LOGIT = 1.5
_MOST_LIFT = 6.0
# With that, plain background gives a mask too. So such a mask must fit its flows and the size.
_MOST_LIFTED_ERROR = 0.8
_MOST_LIFTED_SIZE = 1.8
_SIDE = 112
_MOST_STAINS = 6  # more would make a click slow


@dataclass(frozen=True, eq=False)
class Candidate:
    """One possible outline: a mask over a (rows, columns) box of the clicked plane."""

    box: Region
    mask: np.ndarray
    traits: dict[str, float] = field(default_factory=dict)
    channel: int | None = None
    """The one of the image's picked channels that it was seen in; None for all."""

    def within(self, box: Region) -> np.ndarray:
        """The mask as seen through another box."""
        out = np.zeros(extent(box), bool)
        if (shared := intersect(self.box, box)) is not None:
            out[relative(shared, box)] = self.mask[relative(shared, self.box)]
        return out

    def iou(self, other: Candidate) -> float:
        shared = np.count_nonzero(other.within(self.box) & self.mask)
        return shared / (np.count_nonzero(self.mask) + np.count_nonzero(other.mask) - shared)

    def is_like(self, other: Candidate) -> bool:
        return self.iou(other) >= _SAME

    @property
    def is_convincing(self) -> bool:
        """Whether it fits its flows, the assumed size and the click so well that no other is needed."""
        traits = self.traits
        return (
            traits["flow_error"] < _CONVINCING_ERROR
            and abs(traits["size"]) < _CONVINCING_SIZE
            and traits["click_depth"] > _CONVINCING_DEPTH
            and not traits["cut"]
        )


class Lens(NamedTuple):
    """How the network looks at a clicked cell."""

    predictor: Predictor
    info: ModelInfo
    insists: bool = False
    """Whether the click counts as evidence of a cell, which helps once the size is known."""

    @property
    def cell_size(self) -> float:
        """In the network's pixels."""
        return self.predictor.network.nominal_size * self.info.shapes.thinness

    @property
    def side(self) -> int:
        """Of a crop, in the same."""
        return round(_SIDE * self.info.shapes.thinness)


def outline_candidates(
    lens: Lens,
    image: Image,
    at: Location,
    view: str = "YX",
    sizes: Sequence[float] = SIZES,
    channels_known: bool = True,
) -> list[Candidate]:
    """Different outlines of the cell at ``at``, best first.

    Until shots have said which stains show the cells, each is also tried alone.
    """
    found = outlines_by_size(lens, image, at, view, sizes)
    if (
        not channels_known
        and image.channels is None
        and 1 < image.sizes["C"] == len(image.picked) <= _MOST_STAINS
    ):
        for channel in range(len(image.picked)):
            alone = outlines_by_size(lens, image, at, view, sizes, channel)
            found += [replace(candidate, channel=channel) for candidate in alone]
    return _rank(found, lens.info.ranking)


def outlines_by_size(
    lens: Lens,
    image: Image,
    at: Location,
    view: str = "YX",
    sizes: Sequence[float] = SIZES,
    channel: int | None = None,
) -> list[Candidate]:
    """The network's outline under the click for each assumed cell size that gives one."""
    network, normal, side = lens.predictor.network, normal_axis(view), lens.side
    sizes = [size for size in sizes if size <= max(sizes[0], 1.2 * max(image.shape[1:]))]
    window = image.square(at, side * max(sizes) / lens.cell_size, view)
    pixels = image.normalized(at.t, window).plane(view)
    pixels = pixels if channel is None else pixels.only([channel])
    if not any(pixels.live):
        return []
    slots = torch.from_numpy(network.slots(pixels))[None]
    frame, centre = without(window, normal), without(at[1:], normal)
    crops, views = [], []
    for size in sizes:
        box = without(image.square(at, side * size / lens.cell_size, view), normal)
        factors = [lens.cell_size / size * step for step in view_steps(image, view)]
        shape = [
            min(side, max(1, int((span.stop - span.start) * factor)))
            for span, factor in zip(box, factors, strict=True)
        ]
        rows, cols = relative(box, frame)
        crop = rescale(slots[:, :, rows, cols], factors, shape)
        crops.append(F.pad(crop, (0, side - shape[1], 0, side - shape[0]), value=network.fill))
        views.append((box, factors, shape))
    batch = torch.cat(crops)
    straight, flipped = lens.predictor(torch.cat([batch, batch.flip(2, 3)])).clone().chunk(2)
    found = (
        _candidate(outputs[:, : shape[0], : shape[1]], box, factors, centre, lens)
        for outputs, (box, factors, shape) in zip(
            (straight + unflip(flipped, (2, 3))) / 2, views, strict=True
        )
    )
    return [candidate for candidate in found if candidate is not None]


def _candidate(
    outputs: torch.Tensor,
    box: Region,
    factors: Sequence[float],
    centre: Sequence[int],
    lens: Lens,
) -> Candidate | None:
    """The mask under the click at one scale, brought back to the image's pixels."""
    y, x = (
        min(int((c - span.start + 0.5) * f), n - 1)
        for c, span, f, n in zip(centre, box, factors, outputs.shape[1:], strict=True)
    )
    logit = float(outputs[2, y, x]) + lens.info.shapes.lift
    if lens.insists:
        outputs[2] += float(np.clip(_SURE_LOGIT - logit, 0, _MOST_LIFT))
    nominal = lens.predictor.network.nominal_size
    labels, errors, sizes, evidence = Fit.of(outputs, nominal, lens.info.shapes)
    near = labels[max(0, y - 2) : y + 3, max(0, x - 2) : x + 3]
    if not (label := labels[y, x] or near.max()):
        return None
    is_shapeless = errors[label] > _MOST_LIFTED_ERROR or sizes[label - 1] > _MOST_LIFTED_SIZE
    if lens.insists and logit < 0 and is_shapeless:
        return None
    mask, ratio = labels == label, np.log(sizes[label - 1])
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))
    traits = {
        "flow_error": errors[label],
        "size": ratio,
        "size_squared": ratio**2,
        "cut": mask[[0, -1]].any() or mask[:, [0, -1]].any(),
        "click_depth": depth[y + 1, x + 1] / depth.max(),
        "click_offset": np.hypot(*(np.argwhere(mask).mean(axis=0) - (y, x))) / mask.sum() ** 0.5,
        "thickness": np.log(depth.max() / nominal),
        "neighbours": evidence,
    }
    soft = torch.from_numpy(ndimage.gaussian_filter(mask.astype(np.float32), 0.6))[None, None]
    full = rescale(soft, [1 / f for f in factors], extent(box))[0, 0].numpy() > 0.5
    if not full.any():
        return None
    (tight,) = ndimage.find_objects(full.astype(np.int8))
    pieces = split_pieces(full[tight])
    full = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    return Candidate(
        offset(tight, box), full, {name: float(value) for name, value in traits.items()}
    )


def describe(found: Sequence[Candidate]) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's traits in the order of a ``Ranking``, and the IoU of every pair."""
    ious = np.array([[a.iou(b) for b in found] for a in found])
    own = np.array(
        [
            np.exp(-3 * c.traits["flow_error"] - 2 * c.traits["size_squared"] - c.traits["cut"])
            for c in found
        ]
    )
    shared = zip(np.log(ious**2 @ own + 0.01), np.log(np.square(ious).sum(axis=1)), strict=True)
    rows = [
        c.traits | {"support": support, "repeats": repeats}
        for c, (support, repeats) in zip(found, shared, strict=True)
    ]
    return np.array([[row[name] for name in Ranking.model_fields] for row in rows]), ious


def _rank(found: list[Candidate], ranking: Ranking) -> list[Candidate]:
    """Best first, without near copies."""
    if not found:
        return []
    traits, ious = describe(found)
    kept: list[int] = []
    for index in np.argsort(-traits @ list(ranking.model_dump().values())):
        if (ious[index, kept] < _SAME).all():
            kept.append(index)
    return [found[index] for index in kept]
