"""Normalised pixels, as networks and shots take them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .axes import normal_axis


class Pixels(NamedTuple):
    """Normalised channels, first axis, and which of them vary anywhere in their frame."""

    values: np.ndarray
    live: tuple[bool, ...]
    padding: np.ndarray | None = None
    """True where nothing was imaged, if there is such a place."""
    grainy: bool = False
    """Whether the frame may be nothing but processed noise."""

    def plane(self, view: str = "YX") -> Pixels:
        """Drop the axis of length one that ``view`` looks along."""
        axis = normal_axis(view)
        padding = None if self.padding is None else self.padding.squeeze(axis)
        return self._replace(values=self.values.squeeze(1 + axis), padding=padding)

    def only(self, channels: Sequence[int]) -> Pixels:
        """Some of the channels, in the given order."""
        live = tuple(self.live[channel] for channel in channels)
        return self._replace(values=self.values[list(channels)], live=live)
