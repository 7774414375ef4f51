"""What a reader returns."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..core.images import Spacing


class Stored(NamedTuple):
    data: Any
    axes: str | None = None
    spacing: Spacing | None = None
    unit: str | None = None
    channel_names: tuple[str, ...] = ()
    ome: dict[str, Any] | None = None
    """For an OME-Zarr: each axis letter's description, scale and translation."""


# OME-Zarr's name, our symbol, and the length in micrometres.
UNITS = {
    "nanometer": ("nm", 1e-3),
    "micrometer": ("µm", 1.0),
    "millimeter": ("mm", 1e3),
    "centimeter": ("cm", 1e4),
    "meter": ("m", 1e6),
}


def unit_symbol(name: str | None) -> str | None:
    """One spelling for each length unit; None for pixels."""
    if name in ("um", "micron", "microns", "μm", "\\u00B5m"):
        return "µm"
    if not name or name.lower() in ("pixel", "pixels", "dimensionless"):
        return None
    return UNITS[name][0] if name in UNITS else name


def convert(length: float, unit: str | None, wanted: str | None) -> float:
    sizes: dict[str | None, float] = dict(UNITS.values())
    return length * sizes[unit] / sizes[wanted] if unit in sizes and wanted in sizes else length
