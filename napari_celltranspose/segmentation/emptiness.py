"""Deciding whether a grainy frame holds cells, or only noise that has been processed.

A network can find "cells" in such noise. It finds as many in a scrambled copy, which has the same
spectrum and histogram but no shapes. Real cells, however crowded, do far better than their copy.
"""

from __future__ import annotations

import numpy as np
import torch
from scipy import fft

from ..flows.diffusion import flow_errors
from .plan import Plan
from .resize import rescale
from .sizing import Fit
from .tiles import Predictor

_SIDE = 256  # network pixels
_GOOD_ERROR = 0.08  # the flow error of a clear cell
_FEWEST_ASKED, _ASKED = 3, 9  # masks
_CLOSER = 2.0
_MANY = 12  # clear cells, which a closer look must find, as it gives noise a second chance
_BETTER = 2  # times the copy's clear cells
_CHANCE = 1.2  # standard deviations of their number


def are_cells(
    predictor: Predictor, slots: np.ndarray, labels: np.ndarray, flows: np.ndarray, plan: Plan
) -> bool:
    """Whether the (Z, Y, X) masks that were found in grainy slots are real."""
    if plan.mode != "3d":
        z = np.count_nonzero(labels, axis=(1, 2)).argmax()
        ids = np.flatnonzero(np.bincount(labels[z].ravel())[1:]) + 1
        asked = ids[:: max(1, len(ids) // _ASKED)]
        errors = flow_errors(np.where(np.isin(labels[z], asked), labels[z], 0), flows[:, z])
        if len(asked) >= _FEWEST_ASKED and np.median(errors[asked]) < _GOOD_ERROR:
            return True  # most are clear cells, which noise does not give
    if _beats_its_copy(predictor, slots, plan, 1.0, 0):
        return True
    # Cells far under the assumed size fit badly, and their true size is sought only if they stay.
    return (
        plan.provisional
        and bool(labels.any())
        and _beats_its_copy(predictor, slots, plan, _CLOSER, _MANY)
    )


def _beats_its_copy(
    predictor: Predictor, slots: np.ndarray, plan: Plan, zoom: float, fewest: int
) -> bool:
    """Judge (C, Z, Y, X) slots by the middle of their most varied plane."""
    factors = [zoom * factor for factor in plan.factors[1:]]
    spans = []
    for length, factor in zip(slots.shape[2:], factors, strict=True):
        side = min(length, round(_SIDE / factor))
        spans.append(slice((length - side) // 2, (length + side) // 2))
    planes = slots[:, :, spans[0], spans[1]]
    window = planes[:, planes.std(axis=(0, 2, 3)).argmax()]
    shape = [max(1, int(n * factor)) for n, factor in zip(window.shape[1:], factors, strict=True)]
    batch = rescale(torch.from_numpy(np.stack([window, _scrambled(window)])), factors, shape)
    nominal = predictor.network.nominal_size
    errors = [Fit.of(outputs, nominal).errors[1:] for outputs in predictor(batch)]
    own, copied = (np.exp(-np.square(error / _GOOD_ERROR)).sum() for error in errors)
    return bool(own > max(fewest, _BETTER * copied + _CHANCE * max(1, copied) ** 0.5))


def _scrambled(window: np.ndarray) -> np.ndarray:
    """(C, Y, X) with the same random phases added to every channel, and each one's values again."""
    phases = np.angle(fft.rfft2(np.random.default_rng(0).normal(size=window.shape[1:])))
    mixed = fft.irfft2(fft.rfft2(window) * np.exp(1j * phases), window.shape[1:])
    copy = np.empty((len(window), window[0].size), np.float32)
    order = mixed.reshape(copy.shape).argsort(axis=1)
    np.put_along_axis(copy, order, np.sort(window.reshape(copy.shape), axis=1), axis=1)
    return copy.reshape(window.shape)
