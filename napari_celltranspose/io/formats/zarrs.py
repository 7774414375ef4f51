"""Zarr arrays, and OME-Zarr images, wells, plates and the bioformats2raw layout."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import zarr

from ...core.calibration import Calibration
from ...core.errors import FileError
from ..scenes import Scene, hex_colour


def read_scenes(path: Path) -> list[Scene]:
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        return [_plain(path, node)]
    return [
        replace(
            _multiscale(path, node[member] if member else node), name=name, files=(path / member,)
        )
        for name, member in _members(path, node)
    ]


def _attributes(group: Any) -> dict[str, Any]:
    attributes = dict(group.attrs)
    return attributes.get("ome", attributes)  # where OME-Zarr 0.5 has them


def _members(path: Path, group: Any) -> Iterator[tuple[str, str]]:
    """The name, and the path within ``group``, of each image."""
    about = _attributes(group)
    if "multiscales" in about:
        yield "", ""
    elif "plate" in about:
        for well in (well["path"] for well in about["plate"]["wells"]):
            fields = list(_members(path / well, group[well]))
            for name, member in fields:
                field = f"_{name}" if len(fields) > 1 else ""
                yield well.replace("/", "") + field, f"{well}/{member}"
    elif "well" in about:
        for image in about["well"]["images"]:
            yield f"field{image['path']}", image["path"]
    elif "bioformats2raw.layout" in about:
        listed = _attributes(group["OME"]).get("series") if "OME" in group else None
        members = listed or list(takewhile(group.__contains__, map(str, count())))
        names = _series_names(path / "OME" / "METADATA.ome.xml")
        yield from ((names.get(index, ""), member) for index, member in enumerate(members))
    else:
        raise FileError(
            f"{path} is a zarr group, not an image. Give the path of one of its members: {', '.join(sorted(group)[:8])}."
        )


def _series_names(path: Path) -> dict[int, str]:
    images = ElementTree.parse(path).findall("{*}Image") if path.is_file() else []
    return dict(enumerate(image.get("Name", "") for image in images))


def _plain(path: Path, array: Any) -> Scene:
    about = dict(array.attrs)
    names = (
        about.get("axes")
        or about.get("_ARRAY_DIMENSIONS")
        or getattr(array.metadata, "dimension_names", None)
    )
    calibration = Calibration(frame_interval=about.get("frame_interval")).with_spacing(
        about.get("spacing"), about.get("unit")
    )
    return Scene(path, array.shape, _letters(names), lambda: array, calibration)


def _multiscale(path: Path, group: Any) -> Scene:
    about = _attributes(group)
    multiscales = about["multiscales"][0]
    axes = [
        axis if isinstance(axis, dict) else {"name": axis}
        for axis in multiscales.get("axes", "tczyx")
    ]
    level = multiscales["datasets"][0]
    array = group[level["path"]]
    scale, shift = np.ones(len(axes)), np.zeros(len(axes))
    for step in [
        *level.get("coordinateTransformations", []),
        *multiscales.get("coordinateTransformations", []),
    ]:
        factor = np.array(step.get("scale", 1.0))
        scale = scale * factor
        shift = shift * factor + step.get("translation", 0.0)
    letters = [axis["name"].upper() for axis in axes]
    steps = {
        letter: (size, axis.get("unit"))
        for letter, axis, size in zip(letters, axes, scale, strict=True)
    }
    calibration = Calibration.from_file(*(steps.get(axis, (None, None)) for axis in "ZYXT"))
    origin = {
        letter: float(start / size * (calibration.along(letter) or 1.0))
        for letter, size, start in zip(letters, scale, shift, strict=True)
        if size
    }
    channels = about.get("omero", {}).get("channels", [])
    return Scene(
        path,
        array.shape,
        _letters(letters),
        lambda: array,
        calibration,
        tuple(str(channel.get("label", "")) for channel in channels),
        tuple(hex_colour(channel.get("color")) for channel in channels),
        origin=origin,
    )


def _letters(names: Any) -> str | None:
    letters = "".join(str(name) for name in names or "").upper()
    known = letters and set(letters) <= set("TZCYXS") and len(letters) == len(names)
    return letters if known else None
