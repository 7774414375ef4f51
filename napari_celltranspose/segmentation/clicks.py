"""Outlining a cell from one click, when its size is unknown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional as F

from ..axes import normal_axis
from ..flows.diffusion import flow_errors
from ..flows.masks import flows_to_masks
from ..images import Image, Location
from ..labels import cell_sizes, split_pieces
from ..progress import SILENT, Monitor
from ..regions import Region, extent, intersect, offset, relative, without
from ..settings import SegmentSettings
from ..shots import view_steps
from .resize import rescale
from .sizing import size_evidence
from .tiles import Predictor, unflip

SIZES = tuple(8 * 2 ** (i / 2) for i in range(11))
"""The cell sizes tried, 8 to 256 px."""
_SIDE = 112
_LOOSE = SegmentSettings(probability_threshold=0.4, flow_threshold=0.0)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One possible outline: a mask over a (rows, columns) box of the clicked plane."""

    box: Region
    mask: np.ndarray
    score: float = 0.0
    features: tuple[float, ...] = ()

    def within(self, box: Region) -> np.ndarray:
        """The mask as seen through another box."""
        out = np.zeros(extent(box), bool)
        if (shared := intersect(self.box, box)) is not None:
            out[relative(shared, box)] = self.mask[relative(shared, self.box)]
        return out

    def iou(self, other: Candidate) -> float:
        shared = np.count_nonzero(other.within(self.box) & self.mask)
        return shared / (np.count_nonzero(self.mask) + np.count_nonzero(other.mask) - shared)


def outline_candidates(
    predictor: Predictor,
    image: Image,
    at: Location,
    view: str = "YX",
    sizes: Sequence[float] = SIZES,
    monitor: Monitor = SILENT,
) -> list[Candidate]:
    """Different outlines of the cell at ``at``, best first.

    The network looks at the click once for each size. An outline scores by how well its flows
    fit it, how near it is to the size assumed, and how many other sizes gave the same one.
    """
    network, normal = predictor.network, normal_axis(view)
    sizes = [size for size in sizes if size <= max(sizes[0], 1.2 * max(image.shape[1:]))]
    window = image.square(at, _SIDE * max(sizes) / network.nominal_size, view)
    pixels = image.normalized(at.t, window).plane(view)
    if not any(pixels.live):
        return []
    slots = torch.from_numpy(network.slots(pixels))[None]
    frame, centre = without(window, normal), without(at[1:], normal)
    crops, views = [], []
    for size in sizes:
        box = without(image.square(at, _SIDE * size / network.nominal_size, view), normal)
        factors = [network.nominal_size / size * step for step in view_steps(image, view)]
        shape = [
            min(_SIDE, max(1, int((span.stop - span.start) * factor)))
            for span, factor in zip(box, factors, strict=True)
        ]
        crop = rescale(slots[(..., *relative(box, frame))], factors, shape)
        crops.append(F.pad(crop, (0, _SIDE - shape[1], 0, _SIDE - shape[0]), value=network.fill))
        views.append((box, factors, shape))
    batch = torch.cat(crops)
    straight, flipped = (
        predictor(torch.cat([batch, batch.flip(2, 3)]), monitor=monitor).clone().chunk(2)
    )
    flipped = unflip(flipped, (2, 3))
    found = []
    for outputs, spread, (box, factors, shape) in zip(
        (straight + flipped) / 2, (straight - flipped), views, strict=True
    ):
        outputs = outputs[:, : shape[0], : shape[1]]
        if candidate := _candidate(
            outputs,
            spread[:, : shape[0], : shape[1]].numpy(),
            box,
            factors,
            centre,
            network.nominal_size,
        ):
            found.append(candidate)
    return _rank(found)


def _candidate(
    outputs: torch.Tensor,
    spread: np.ndarray,
    box: Region,
    factors: Sequence[float],
    centre: Sequence[int],
    nominal: float,
) -> Candidate | None:
    """The mask under the click at one scale, brought back to the image's pixels."""
    flows, probability = outputs[:2].numpy(), outputs[2].sigmoid().numpy()
    labels = flows_to_masks(flows, probability, nominal, _LOOSE)
    y, x = (
        min(int((c - span.start + 0.5) * f), n - 1)
        for c, span, f, n in zip(centre, box, factors, labels.shape, strict=True)
    )
    near = labels[max(0, y - 2) : y + 3, max(0, x - 2) : x + 3]
    if not (label := labels[y, x] or near.max()):
        return None
    mask, errors, ratios = (
        labels == label,
        flow_errors(labels, flows),
        np.log(cell_sizes(labels) / nominal),
    )
    cut = mask[[0, -1]].any() or mask[:, [0, -1]].any()
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))
    ratio = ratios[label - 1]
    off = np.hypot(*(np.argwhere(mask).mean(axis=0) - (y, x))) / mask.sum() ** 0.5
    features = (
        errors[label],
        float(probability[mask].mean()),
        ratio,
        float(cut),
        float(np.square(spread[:2, mask]).sum(0).mean()),
        depth[y + 1, x + 1] / depth.max(),
        float(np.log(factors[1])),
        size_evidence(labels, probability, errors, nominal),
        off,
        np.log(depth.max() / nominal),
    )
    error = errors[label]
    soft = torch.from_numpy(ndimage.gaussian_filter(mask.astype(np.float32), 0.6))[None, None]
    full = rescale(soft, [1 / f for f in factors], extent(box))[0, 0].numpy() > 0.5
    if not full.any():
        return None
    (tight,) = ndimage.find_objects(full.astype(np.int8))
    pieces = split_pieces(full[tight])
    full = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    score = np.exp(-3 * error - 2 * ratio**2 - cut) * features[1] ** 2
    return Candidate(offset(tight, box), full, float(score), features)


def _rank(found: list[Candidate]) -> list[Candidate]:
    agreement = np.array([[a.iou(b) for b in found] for a in found]).reshape(len(found), len(found))
    own = np.array([candidate.score for candidate in found])
    totals = own**0.5 * (agreement**2 @ own)
    kept: list[int] = []
    for index in np.argsort(-totals):
        if all(agreement[index, other] < SAME for other in kept):
            kept.append(index)
    return [found[index] for index in kept]


SAME = 0.85
