"""The losses of CellTranspose. Equation numbers are the paper's.

Outputs are (N, 3, Y, X): flow y, flow x and the cell logit. ``weights`` is 0 where a pixel's
label is unknown.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean of each sample, or 0 where it has no weight."""
    return (values * weights).sum((-2, -1)) / weights.sum((-2, -1)).clamp(min=1e-6)


def segmentation_loss(
    outputs: Tensor, flows: Tensor, masks: Tensor, weights: Tensor, nu: float
) -> Tensor:
    """Equation 1, averaged over the batch's known pixels."""
    squared = (outputs[:, :2] - flows).square().sum(1)
    entropy = F.binary_cross_entropy_with_logits(outputs[:, 2], masks, reduction="none")
    return ((squared + nu * entropy) * weights).sum() / weights.sum().clamp(min=1e-6)


def contrastive_mask_loss(
    target: Tensor,
    target_masks: Tensor,
    weights: Tensor,
    source: Tensor,
    source_masks: Tensor,
    margin: float = 10.0,
    balance: float = 1.0,
) -> Tensor:
    """Equations 5 to 7 on (N, Y, X) logits, averaged over the N pairs of patches."""
    gap = (target - source).abs()
    same = (target_masks == source_masks).to(gap.dtype)
    pull = _mean(gap.square() / 2, weights * same)
    push = _mean((margin - gap).clamp(min=0).square() / 2, weights * (1 - same))
    return (pull + balance * push).mean()


def contrastive_flow_loss(
    target: Tensor,
    truth: Tensor,
    source: Tensor,
    delta: float,
    negatives: int = 20,
    temperature: float = 0.1,
) -> Tensor:
    """Equations 2 and 3 for one pair of patches, in O(N log N).

    ``target`` and ``truth`` are the (M, 2) predicted and true flows of the target's cell pixels,
    ``source`` the (S, 2) predicted flows of the source's. A negative has a cosine below
    ``delta`` with the positive. Directions in a plane sort by angle, so the positive and the
    hardest negatives on both sides of it come from binary searches.
    """
    if len(target) == 0 or len(source) == 0:
        return target.sum() * 0
    angles, order = torch.atan2(source[:, 0], source[:, 1]).detach().sort()
    count = len(angles)
    circle = torch.cat([angles - 2 * math.pi, angles, angles + 2 * math.pi])

    wanted = torch.atan2(truth[:, 0], truth[:, 1]).contiguous()
    above = torch.searchsorted(circle, wanted).clamp(1, 3 * count - 1)
    positive = (above - (wanted - circle[above - 1] < circle[above] - wanted).long()) % count

    # For each source pixel, its negatives are one arc of the circle, hardest at both ends.
    gap = math.acos(delta)
    first = torch.searchsorted(circle, angles + gap, right=True)
    last = torch.searchsorted(circle, angles + (2 * math.pi - gap)) - 1
    rank = torch.arange(negatives, device=angles.device)
    ahead, behind = first[:, None] + rank, last[:, None] - rank
    turn_ahead = circle[ahead.clamp(max=3 * count - 1)] - angles[:, None]
    turn_behind = angles[:, None] + 2 * math.pi - circle[behind.clamp(min=0)]
    # Merging the two sorted runs: the k-th ahead is taken if it beats the k-th last behind.
    taken = (turn_ahead <= turn_behind.flip(1)).sum(1, keepdim=True)
    hardest = torch.where(rank < taken, ahead, behind.flip(1))
    available = (last - first + 1)[:, None]
    hardest = torch.where(available <= negatives, ahead, hardest)

    partners = torch.cat([positive[:, None], hardest[positive] % count], dim=1)
    sines, cosines = F.normalize(source, dim=1)[order].T.contiguous()
    unit = F.normalize(target, dim=1) / temperature
    logits = sines[partners] * unit[:, :1] + cosines[partners] * unit[:, 1:]
    missing = F.pad(rank >= available[positive], (1, 0))
    return -logits.masked_fill(missing, -math.inf).log_softmax(1)[:, 0].mean()
