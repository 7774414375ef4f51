"""Zarr arrays and OME-Zarr images."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ..core.errors import FileError
from ..core.images import Image
from ..core.regions import blocks
from .stored import UNITS, Stored, convert, unit_symbol

_SMALLEST_LEVEL = 2048


def read_zarr(path: Path) -> Stored:
    node = zarr.open(path, mode="r")
    attributes: dict[str, Any] = dict(node.attrs)
    if isinstance(node, zarr.Array):
        names = (
            attributes.get("axes")
            or attributes.get("_ARRAY_DIMENSIONS")
            or getattr(node.metadata, "dimension_names", None)
        )
        return Stored(node, _letters(names), attributes.get("spacing"), attributes.get("unit"))
    attributes = attributes.get("ome", attributes)
    if "multiscales" not in attributes:
        raise FileError(
            f"{path} is a zarr group, not an image. Give the path of one of its members: {', '.join(sorted(node)[:8])}."
        )
    multiscales = attributes["multiscales"][0]
    axes = [
        axis if isinstance(axis, dict) else {"name": axis}
        for axis in multiscales.get("axes", "tczyx")
    ]
    level = multiscales["datasets"][0]
    scale, shift = np.ones(len(axes)), np.zeros(len(axes))
    for step in [
        *level.get("coordinateTransformations", []),
        *multiscales.get("coordinateTransformations", []),
    ]:
        factor = np.array(step.get("scale", 1.0))
        scale, shift = scale * factor, shift * factor + step.get("translation", 0.0)
    by_name = {
        axis["name"].upper(): (float(size), unit_symbol(axis.get("unit")))
        for axis, size in zip(axes, scale, strict=True)
    }
    z, y, x = (convert(*by_name.get(axis, by_name["X"]), by_name["X"][1]) for axis in "ZYX")
    names = tuple(
        str(channel.get("label", "")) for channel in attributes.get("omero", {}).get("channels", [])
    )
    layout = {
        axis["name"].upper(): (axis, float(size), float(start))
        for axis, size, start in zip(axes, scale, shift, strict=True)
    }
    return Stored(
        node[level["path"]],
        _letters([axis["name"] for axis in axes]),
        (z, y, x),
        by_name["X"][1],
        names,
        layout,
    )


def _letters(names: Any) -> str | None:
    letters = "".join(str(name) for name in names or "").upper()
    return (
        letters
        if letters and set(letters) <= set("TZCYXS") and len(letters) == len(names)
        else None
    )


def create_labels(path: Path, image: Image, ome: dict[str, Any] | None = None) -> Any:
    """An empty label array for ``image``: plain zarr, or level 0 of an OME-Zarr if ``ome`` is given."""
    if ome is None:
        attributes: Any = {"axes": image.label_axes, "spacing": image.spacing, "unit": image.unit}
        return _create(path, image.label_axes, image.label_shape, attributes=attributes)
    zarr.open_group(path, mode="w", zarr_format=2)
    return _create(path / "0", image.label_axes, image.label_shape)


def _create(path: Path, axes: str, shape: tuple[int, ...], **options: Any) -> Any:
    deep = dict(zip(axes, shape, strict=True)).get("Z", 1) > 1
    sides = {"T": 1, "Z": 16, "Y": 256 if deep else 1024, "X": 256 if deep else 1024}
    chunks = tuple(min(n, sides[axis]) for axis, n in zip(axes, shape, strict=True))
    return zarr.create_array(
        path,
        shape=shape,
        chunks=chunks,
        dtype="uint32",
        fill_value=0,
        zarr_format=2,
        chunk_key_encoding={"name": "v2", "separator": "/"},
        **options,
    )


def finish_ome(path: Path, image: Image, ome: dict[str, Any]) -> None:
    """Add coarser levels and the OME-Zarr 0.4 metadata of a label image."""
    axes, levels = image.label_axes, [zarr.open_array(path / "0", mode="r")]
    shrink = [2 if axis in "YX" else 1 for axis in axes]
    while (
        max(n for n, axis in zip(levels[-1].shape, axes, strict=True) if axis in "YX")
        > _SMALLEST_LEVEL
    ):
        shape = tuple(math.ceil(n / k) for n, k in zip(levels[-1].shape, shrink, strict=True))
        level = _create(path / str(len(levels)), axes, shape)
        for box in blocks(shape, level.chunks):
            level[box] = levels[-1][
                tuple(slice(s.start * k, s.stop * k, k) for s, k in zip(box, shrink, strict=True))
            ]
        levels.append(level)
    unit = next((name for name, (symbol, _) in UNITS.items() if symbol == image.unit), None)
    steps = dict(zip("ZYX", image.spacing or (1.0, 1.0, 1.0), strict=True))
    described, scale, shift = [], [], []
    for axis in axes:
        given, step, start = ome.get(axis, ({}, 1.0, 0.0))
        kind, name = ("time", given.get("unit")) if axis == "T" else ("space", unit)
        described.append({"name": axis.lower(), "type": kind} | ({"unit": name} if name else {}))
        scale.append(steps.get(axis, step))
        shift.append(start)
    datasets = [
        {
            "path": str(i),
            "coordinateTransformations": [
                {"type": "scale", "scale": [s * k**i for s, k in zip(scale, shrink, strict=True)]},
                {"type": "translation", "translation": shift},
            ],
        }
        for i in range(len(levels))
    ]
    attributes: Any = {
        "multiscales": [
            {"version": "0.4", "name": "labels", "axes": described, "datasets": datasets}
        ],
        "image-label": {"version": "0.4"},
    }
    zarr.open_group(path, mode="r+").attrs.update(attributes)


def open_levels(path: Path) -> list[Any]:
    """The arrays of a label store, finest first."""
    node = zarr.open(path, mode="r")
    return (
        [node]
        if isinstance(node, zarr.Array)
        else [node[name] for name in sorted(node.array_keys(), key=int)]
    )
