"""Leica LIF. The tiles of a mosaic are scenes of their own."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import liffile
import numpy as np
from PIL import ImageColor

from ...core.calibration import Calibration, Length
from ..scenes import SPECTRAL, Scene, split_scenes

_AXES = {"M": "tile", "λ": SPECTRAL, "Λ": SPECTRAL, "A": "rotation", "L": "loop"}
_DIMENSION_IDS = {"Z": "3", "Y": "2", "X": "1", "T": "4"}
_DESCRIPTION = "Data/Image/ImageDescription"


def read_scenes(path: Path) -> list[Scene]:
    scenes = []
    with liffile.LifFile(path) as file:
        for index, image in enumerate(file.images):
            if image.is_flim or not {"Y", "X"} <= set(image.dims):
                continue  # photon lists and line scans are not pictures
            channels = image.xml_element.findall(f"{_DESCRIPTION}/Channels/ChannelDescription")
            tables = [channel.get("LUTName", "").lower() for channel in channels]
            scene = Scene(
                path,
                image.shape,
                None,
                partial(_pixels, path, index),
                Calibration.from_file(*(_step(image, axis) for axis in "ZYXT")),
                _dyes(image),
                tuple(
                    ImageColor.getrgb(t)[:3] if t in ImageColor.colormap else None for t in tables
                ),
                name=image.path,
            )
            scenes += split_scenes(scene, [_AXES.get(axis, axis) for axis in image.dims])
    return scenes


def _pixels(path: Path, index: int) -> np.ndarray:
    with liffile.LifFile(path) as file:
        # Copy on write, since the library turns BGR into RGB in place.
        return file.images[index].asarray(mode="c", out="memmap")


def _step(image: Any, axis: str) -> Length:
    found = image.xml_element.find(
        f"{_DESCRIPTION}/Dimensions/DimensionDescription[@DimID='{_DIMENSION_IDS[axis]}']"
    )
    if found is None or (count := int(found.get("NumberOfElements"))) < 2:
        return None, None
    return float(found.get("Length")) / (count - 1), found.get("Unit")


def _dyes(image: Any) -> tuple[str, ...]:
    """Each channel's dye, where the microscope was told."""
    names = [
        entry.findtext("Value", "").removeprefix("Leica/")
        for entry in image.xml_element.iterfind(f"{_DESCRIPTION}//ChannelProperty[Key='DyeName']")
    ]
    return tuple(names)
