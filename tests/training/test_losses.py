"""Each loss, value and gradient, against a direct transcription of its equation."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from napari_celltranspose.training.losses import (
    contrastive_flow_loss,
    contrastive_mask_loss,
    segmentation_loss,
)

seeds = st.integers(0, 10_000)


def randn(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def assert_same(fast, direct, inputs):
    torch.testing.assert_close(fast, direct)
    for a, b in zip(
        torch.autograd.grad(fast, inputs), torch.autograd.grad(direct, inputs), strict=True
    ):
        torch.testing.assert_close(a, b)


@given(seeds)
def test_equation_1(seed):
    torch.manual_seed(seed)
    z, g, m = randn(1, 3, 4, 5), randn(1, 2, 4, 5), (torch.rand(1, 4, 5) > 0.5).double()
    known = (torch.rand(1, 4, 5) > 0.2).double()
    terms = []
    for _, y, x in known.nonzero():
        p = 1 / (1 + torch.exp(-z[0, 2, y, x]))
        entropy = -(m[0, y, x] * p.log() + (1 - m[0, y, x]) * (1 - p).log())
        terms.append(
            (z[0, 0, y, x] - g[0, 0, y, x]) ** 2
            + (z[0, 1, y, x] - g[0, 1, y, x]) ** 2
            + 0.04 * entropy
        )
    assert_same(segmentation_loss(z, g, m, known, nu=0.04), sum(terms) / len(terms), [z])


@given(
    seeds, st.sampled_from([0.05, math.cos(0.05), 0.95, -0.9]), st.sampled_from([1, 3, 19, 25, 90])
)
def test_equations_2_and_3(seed, delta, count):
    torch.manual_seed(seed)
    target, truth, source = randn(7, 2), randn(7, 2).detach(), randn(count, 2)

    def s(u, v):
        return (u * v).sum(-1) / u.norm(dim=-1) / v.norm(dim=-1)

    terms = []
    for z, g in zip(target, truth, strict=True):
        positive = source[s(source, g).argmax()]
        allowed = source[s(source, positive) < delta]
        negatives = allowed[s(allowed, positive).argsort(descending=True)[:20]]
        pull = torch.exp(s(z, positive) / 0.1)
        terms.append(-torch.log(pull / (pull + torch.exp(s(negatives, z) / 0.1).sum())))
    assert_same(
        contrastive_flow_loss(target, truth, source, delta), sum(terms) / 7, [target, source]
    )


@given(seeds)
def test_equations_5_to_7(seed):
    torch.manual_seed(seed)
    target, source = (6 * randn(1, 6, 7) for _ in range(2))
    mt, ms = ((torch.rand(1, 6, 7) > 0.5).double() for _ in range(2))
    pairs = list(zip(target.ravel(), source.ravel(), (mt == ms).ravel(), strict=True))
    d = [(a - b) ** 2 / 2 for a, b, same in pairs if same]
    k = [torch.clamp(10 - abs(a - b), min=0) ** 2 / 2 for a, b, same in pairs if not same]
    fast = contrastive_mask_loss(target, mt, torch.ones_like(mt), source, ms, balance=0.7)
    direct = sum(d) / len(d) + 0.7 * sum(k) / len(k)
    assert_same(fast, direct, [target, source])


@pytest.mark.parametrize(("targets", "sources"), [(0, 5), (5, 0)])
def test_a_patch_without_cells_has_no_flow_loss(targets, sources):
    assert contrastive_flow_loss(randn(targets, 2), randn(targets, 2), randn(sources, 2), 0.05) == 0
