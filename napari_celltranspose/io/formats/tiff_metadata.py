"""Calibration and channels in the TIFFs that have no OME-XML: ImageJ's, LSM, SVS and plain ones."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import tifffile

from ...core.calibration import Calibration
from ..scenes import Scene

_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "µm"}
_LARGEST_PLAIN_PIXEL = 20.0  # µm; past this, a plain TIFF's resolution is meant for a printer
_PLAIN_NAME = re.compile(r"[^:/._\n]+")


def described(scene: Scene, file: tifffile.TiffFile, series: Any) -> Scene:
    if file.is_lsm:
        return _lsm(scene, file.lsm_metadata)
    if file.is_svs and (found := re.search(r"MPP = ([\d.]+)", file.pages.first.description)):
        size = found[1], "µm"
        return replace(scene, calibration=Calibration.from_file((None, None), size, size))
    about = file.imagej_metadata or (file.shaped_metadata or [{}])[0]
    labels = about.get("Labels", ())
    # ImageJ labels planes with whatever they came from. Only plain words are taken for stains.
    names = tuple(labels) if all(_PLAIN_NAME.fullmatch(label) for label in labels) else ()
    tables = about.get("LUTs", ())
    return replace(
        scene,
        calibration=_calibration(file, series.keyframe, about),
        channel_names=names * ("C" in series.axes),
        channel_colours=tuple(tuple(table[:, -1].tolist()) for table in tables if table.ndim == 2),
    )


def named_by_position(scenes: list[Scene], file: tifffile.TiffFile) -> list[Scene]:
    """Micro-Manager's scenes with the labels of its stage positions. Others stay as they are."""
    if not file.is_micromanager:
        return scenes
    summary = (file.micromanager_metadata or {}).get("Summary", {})
    positions = summary.get("StagePositions") or summary.get("InitialPositionList") or []
    labels = [position.get("label") or position.get("Label", "") for position in positions]
    if len(labels) != len(scenes):
        return scenes
    return [replace(scene, name=label) for scene, label in zip(scenes, labels, strict=True)]


def _lsm(scene: Scene, about: dict[str, Any]) -> Scene:
    z, y, x = ((about.get(f"VoxelSize{axis}"), "m") for axis in "ZYX")
    channels = about.get("ChannelColors") or {}
    return replace(
        scene,
        calibration=Calibration.from_file(z, y, x, (about.get("TimeIntervall"), "s")),
        channel_names=tuple(channels.get("ColorNames", ())),
        channel_colours=tuple(tuple(colour[:3]) for colour in channels.get("Colors", ())),
    )


def _calibration(file: tifffile.TiffFile, page: Any, about: dict[str, Any]) -> Calibration:
    x, y = (1 / value if value > 0 else None for value in page.resolution)
    interval = about.get("finterval"), about.get("tunit", "s")
    if "unit" in about or "spacing" in about or (file.is_imagej and page.resolutionunit == 1):
        unit = about.get("unit")
        z_unit = about.get("zunit", unit)
        height, width = (y, about.get("yunit", unit)), (x, unit)
        found = Calibration.from_file((about.get("spacing"), z_unit), height, width, interval)
        if "spacing" in about or not file.is_imagej or about.get("frames") == about.get("images"):
            return found
        # ImageJ leaves out a z step of 1, whether that was measured or never set.
        return replace(found, likely_z=Calibration.from_file((1, z_unit), height, width).z)
    unit = _RESOLUTION_UNITS.get(page.resolutionunit)
    found = Calibration.from_file((None, None), (y, unit), (x, unit), interval)
    if found.pixel_size is None or found.pixel_size > _LARGEST_PLAIN_PIXEL:
        return Calibration(frame_interval=found.frame_interval)
    return found
