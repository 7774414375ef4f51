"""Zeiss CZI, through Zeiss's own library, which also stitches a scene's tiles."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import dask.array as da
import numpy as np
from pylibCZIrw import czi

from ...core.calibration import Calibration
from ..scenes import Scene, hex_colour, split_scenes

_CHUNK = 2048
_AXES = {
    "B": "block",
    "V": "view",
    "I": "illumination",
    "R": "rotation",
    "H": "phase",
    "T": "T",
    "C": "C",
    "Z": "Z",
}
_DIMENSIONS = "Metadata/Information/Image/Dimensions"


def read_scenes(path: Path) -> list[Scene]:
    with czi.open_czi(str(path)) as file:
        metadata = ElementTree.fromstring(file.raw_metadata)
        spans = {axis: range(*ends) for axis, ends in file.total_bounding_box.items()}
        boxes = file.scenes_bounding_rectangle_no_pyramid or {
            None: file.total_bounding_rectangle_no_pyramid
        }
        kinds = set(file.pixel_types.values())
    planes = {axis: spans[axis] for axis in _AXES if len(spans.get(axis, ())) > 1}
    first = {axis: spans[axis].start for axis in _AXES if axis in spans}
    colour = any(kind.startswith("Bgr") for kind in kinds)
    dtype = np.result_type(*map(_dtype, kinds))
    names = {
        int(element.get("Index", -1)): element.get("Name", "")
        for element in metadata.iterfind(f"{_DIMENSIONS}/S/Scenes/Scene")
    }
    channels = metadata.findall(f"{_DIMENSIONS}/Channels/Channel")
    described = Scene(
        path,
        (),
        None,
        list,
        _calibration(metadata),
        tuple(channel.get("Name", "") for channel in channels),
        tuple(hex_colour(channel.findtext("Color")) for channel in channels),
    )
    axes = [*(_AXES[axis] for axis in planes), "Y", "X", *"S" * colour]
    scenes = []
    for index, box in boxes.items():
        shape = (*map(len, planes.values()), box.h, box.w, *[3] * colour)
        chunks = (*[1] * len(planes), _CHUNK, _CHUNK, *[3] * colour)
        read = partial(_read_chunk, path, index, box, first, list(planes))
        load = partial(_lazy, read, shape, chunks, dtype)
        scene = replace(described, shape=shape, load=load, name=names.get(index, ""))
        scenes += split_scenes(scene, axes)
    return scenes


def _lazy(read: Any, shape: tuple[int, ...], chunks: tuple[int, ...], dtype: np.dtype) -> Any:
    chunks = da.core.normalize_chunks(chunks, shape)
    return da.map_blocks(read, chunks=chunks, dtype=dtype, meta=np.empty(0, dtype))


def _read_chunk(
    path: Path,
    scene: int | None,
    box: Any,
    first: dict[str, int],
    axes: list[str],
    block_info: Any = None,
) -> np.ndarray:
    chunk = block_info[None]
    starts = [start for start, _ in chunk["array-location"]]
    plane = first | {axis: first[axis] + starts[i] for i, axis in enumerate(axes)}
    top, left = starts[len(axes) : len(axes) + 2]
    height, width, *samples = chunk["chunk-shape"][len(axes) :]
    with czi.open_czi(str(path)) as file:
        stored = file.read((box.x + left, box.y + top, width, height), plane, scene)
    pixels = stored[..., ::-1] if samples else stored[..., 0]  # colours are stored as BGR
    return np.broadcast_to(pixels, chunk["chunk-shape"]).astype(chunk["dtype"])


def _dtype(kind: str) -> type:
    if kind.endswith("Float"):
        return np.float32
    return np.uint8 if kind in ("Gray8", "Bgr24") else np.uint16


def _calibration(metadata: ElementTree.Element) -> Calibration:
    z, y, x = (
        (metadata.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value"), "m")
        for axis in "ZYX"
    )
    interval = metadata.findtext(f"{_DIMENSIONS}/T/Positions/Interval/Increment")
    return Calibration.from_file(z, y, x, (interval, "s"))
