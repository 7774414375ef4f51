"""The decorator for every numba kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile on first use, without the GIL, and cache the result where there is a place for it."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither the installation nor the home folder can be written to
            return njit(nogil=True, **options)(function)

    return decorate
