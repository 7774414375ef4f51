"""Writing labels as zarr arrays and OME-Zarr label images."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import zarr

from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.regions import blocks

_SMALLEST_LEVEL = 2048


def create_labels(path: Path, image: Image, ome: bool) -> Any:
    """An empty label array for ``image``: plain zarr, or level 0 of an OME-Zarr."""
    if ome:
        zarr.open_group(path, mode="w", zarr_format=2)
        return _create(path / "0", image.label_axes, image.label_shape)
    attributes = {
        "axes": image.label_axes,
        "spacing": image.spacing,
        "unit": image.unit,
        "frame_interval": image.calibration.frame_interval,
    }
    return _create(path, image.label_axes, image.label_shape, attributes=attributes)


def write_labels_zarr(path: Path, store: LabelStore, origin: dict[str, float] | None) -> None:
    """Copy labels into plain zarr or, given an ``origin``, into an OME-Zarr."""
    image = store.view
    LabelStore(create_labels(path, image, ome=origin is not None), image).copy_from(store)
    if origin is not None:
        finish_ome(path, image, origin)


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


def finish_ome(path: Path, image: Image, origin: dict[str, float]) -> None:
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
    described = [_describe_axis(axis, image) for axis in axes]
    scale = [image.calibration.along(axis) or 1.0 for axis in axes]
    shift = [origin.get(axis, 0.0) for axis in axes]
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


def _describe_axis(axis: str, image: Image) -> dict[str, str]:
    """An axis whose step is not known gets no unit."""
    described = {"name": axis.lower(), "type": "time" if axis == "T" else "space"}
    if image.calibration.along(axis) and axis == "T":
        described["unit"] = "second"
    elif image.calibration.along(axis) and image.unit:
        described["unit"] = "micrometer"
    return described


def open_levels(path: Path) -> list[Any]:
    """The arrays of a label store, finest first."""
    node = zarr.open(path, mode="r")
    return (
        [node]
        if isinstance(node, zarr.Array)
        else [node[name] for name in sorted(node.array_keys(), key=int)]
    )
