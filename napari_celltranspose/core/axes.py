"""Axis letters, as tifffile uses them: T, Z, C, Y, X, and S for RGB samples."""

from __future__ import annotations

from collections.abc import Sequence

from .errors import InputError

VIEWS = ("YX", "ZX", "ZY")
"""The sections of a volume, named by their rows and columns."""


def check_axes(axes: str | None, shape: Sequence[int]) -> str:
    """Validate ``axes`` against a shape. Without axes, accept only shapes that are plain."""
    shape = tuple(shape)
    if len(shape) < 2 or 0 in shape:
        raise InputError(f"An image needs rows and columns, but this one has shape {shape}.")
    if axes is None:
        axes = guess_axes(shape)
        if len(axes) != len(shape) or any(
            n > 1 for axis, n in zip(axes, shape, strict=True) if axis in "TZC"
        ):
            raise InputError(
                f"The axes of shape {shape} are ambiguous. Give them as letters from TZCYXS, for example axes={axes!r} (--axes on the command line)."
            )
    axes = str(axes).upper()
    if set(axes) - set("TZCYXS") or len(set(axes)) != len(axes) or not {"Y", "X"} <= set(axes):
        raise InputError(f"Axes {axes!r} must hold Y and X, and any of T, Z, C and S, once each.")
    if len(axes) != len(shape):
        raise InputError(f"Axes {axes!r} do not fit shape {shape}. Give one letter for each axis.")
    return axes


def guess_axes(shape: Sequence[int], rgb: bool | None = None) -> str:
    """A guess from position alone, to be shown to the user."""
    if rgb is None:
        rgb = len(shape) > 2 and shape[-1] in (1, 3, 4) and min(shape[-3:-1]) > 4
    leading = len(shape) - 2 - rgb
    return ("", "Z", "TZ", "TZC")[min(leading, 3)] + "YX" + "S" * rgb


def label_axes(axes: str) -> str:
    return axes.replace("C", "").replace("S", "")


def normal_axis(view: str) -> int:
    """The index, in ZYX, of the axis that a view looks along."""
    if view not in VIEWS:
        raise InputError(f"The view must be one of {', '.join(VIEWS)}, not {view!r}.")
    return VIEWS.index(view)
