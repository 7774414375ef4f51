"""Picking an image's channels by number or name, and telling alpha from a channel."""

from __future__ import annotations

import re
from collections.abc import Sequence
from numbers import Integral

import numpy as np

from .errors import InputError

Channels = int | str | Sequence[int | str] | None

_NUMBERED = re.compile(r"(channel|ch|c|default)?[\s\d:_#-]*", re.IGNORECASE)
_WAVELENGTH = re.compile(r"\d{3}")
_MOSTLY_OPAQUE = 0.9


def name_key(name: str) -> str:
    """What must be equal for two channel names to match."""
    return name.strip().casefold()


def are_telling(names: Sequence[str]) -> bool:
    """Whether names say what each channel is, unlike "Channel 1" or "Default"."""
    numbered = all(_NUMBERED.fullmatch(name) and not _WAVELENGTH.search(name) for name in names)
    return not numbered and all(names) and len(set(map(name_key, names))) == len(names)


def pick_channels(
    channels: int | str | Sequence[int | str], names: Sequence[str], count: int
) -> tuple[int, ...]:
    """The numbers of the given channels, among ``count`` that may have ``names``."""
    wanted = np.atleast_1d(np.asarray(channels, object)).tolist()
    keys = [name_key(name) for name in names]
    picked = []
    for channel in wanted:
        is_number = isinstance(channel, Integral) and not isinstance(channel, bool)
        if is_number and 0 <= channel < count:
            picked.append(int(channel))
        elif keys.count(key := name_key(str(channel))) == 1:
            picked.append(keys.index(key))
    if not picked or len(picked) < len(wanted):
        named = f" and named {', '.join(names)}" if any(names) else ", without names"
        raise InputError(
            f"Cannot use channels {wanted}: the image has {count}, numbered from 0{named}. Check the axes and channels."
        )
    return tuple(picked)


def is_opacity(values: np.ndarray) -> bool:
    """Whether a picture's last sample is really alpha: opaque wherever it is not clear.

    Writers mark any second or fourth sample as alpha, also when it holds a stain.
    """
    opaque = np.count_nonzero(values == values.max())
    return bool(opaque >= _MOSTLY_OPAQUE * np.count_nonzero(values))
