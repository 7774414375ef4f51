"""Reading outlines as labels: ImageJ ROIs and QuPath GeoJSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import roifile
from roifile import ROI_TYPE
from skimage.measure import grid_points_in_poly

from ..core.errors import InputError
from ..core.images import Image
from .scenes import reading

_POLYGONS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_OUR_NAME = re.compile(r"(\d+)(-t\d+)?(-z\d+)?")
_NUDGE = 1e-4  # decides pixel centres that lie exactly on an edge, one way for all cells


class _Outline(NamedTuple):
    rings: list[np.ndarray]
    """(x, y) corners, where pixel (0, 0) spans 0 to 1. A ring inside another is a hole."""
    t: int
    z: int
    cell: str | None = None
    """Shared by the sections of one cell of a volume, in the files that we write."""


def read_outlines(path: Path, image: Image) -> np.ndarray:
    """(T, Z, Y, X) labels. Where outlines overlap, the later one wins."""
    with reading(path):
        read = _features if path.suffix.lower() == ".geojson" else _rois
        outlines = list(read(path, image))
    labels = np.zeros((image.frames, *image.shape), np.int32)
    ids: dict[object, int] = {}
    for index, outline in enumerate(outlines):
        if not (0 <= outline.t < image.frames and 0 <= outline.z < image.shape[0]):
            raise InputError(
                "An outline names no plane of this image. Draw the outlines on this stack, with their positions kept."
            )
        if not np.isfinite(np.concatenate(outline.rings)).all():
            raise InputError(
                f"Outline {index + 1} has a corner that is not a number. Export it again."
            )
        is_section = image.shape[0] > 1 and outline.cell is not None
        label = ids.setdefault(outline.cell if is_section else index, len(ids) + 1)
        _fill(labels[outline.t, outline.z], outline.rings, label)
    if outlines and not labels.any():
        raise InputError("Its outlines lie outside the image. They must be given in pixels.")
    return labels


def _fill(plane: np.ndarray, rings: list[np.ndarray], label: int) -> None:
    corners = np.concatenate(rings)[:, ::-1]
    start = np.clip(np.floor(corners.min(axis=0)), 0, plane.shape).astype(int)
    stop = np.clip(np.ceil(corners.max(axis=0)), 0, plane.shape).astype(int)
    box = plane[start[0] : stop[0], start[1] : stop[1]]
    inside = np.zeros(box.shape, bool)
    for ring in rings:
        inside ^= grid_points_in_poly(box.shape, ring[:, ::-1] - start - 0.5 + (_NUDGE, _NUDGE / 3))
    box[inside] = label


def _rois(path: Path, image: Image) -> Iterator[_Outline]:
    rois = roifile.roiread(path)
    depth = image.shape[0]
    for roi in rois if isinstance(rois, list) else [rois]:
        if image.frames * depth == 1:
            t = z = 0
        elif roi.t_position or roi.z_position:
            t, z = max(roi.t_position - 1, 0), max(roi.z_position - 1, 0)
        else:
            t, z = divmod((roi.position - 1) // image.sizes["C"], depth)
        ours = _OUR_NAME.fullmatch(roi.name)
        if rings := _roi_rings(roi):
            yield _Outline(rings, t, z, ours[1] if ours else None)


def _roi_rings(roi: roifile.ImagejRoi) -> list[np.ndarray]:
    """Nothing for lines and points, which enclose no cell."""
    if roi.composite or roi.roitype in _POLYGONS:
        return [np.asarray(ring, float) for ring in roi.coordinates(multi=True) if len(ring) > 2]
    if roi.roitype == ROI_TYPE.RECT:
        unit = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    elif roi.roitype == ROI_TYPE.OVAL:
        angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
        unit = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    else:
        return []
    size = roi.right - roi.left, roi.bottom - roi.top
    return [(unit + 1) / 2 * size + (roi.left, roi.top)]


def _features(path: Path, image: Image) -> Iterator[_Outline]:
    content = json.loads(path.read_bytes())
    features = content if isinstance(content, list) else content.get("features", [content])
    # Where QuPath has detections, its annotations are the regions that they were sought in.
    cells = [f for f in features if _property(f, "objectType") in ("detection", "cell")]
    for feature in cells or features:
        geometry = feature.get("geometry") or {}
        if geometry.get("type") not in ("Polygon", "MultiPolygon"):
            continue
        coordinates = geometry["coordinates"]
        polygons = [coordinates] if geometry["type"] == "Polygon" else coordinates
        rings = [np.array(ring, float)[:, :2] for polygon in polygons for ring in polygon]
        plane = geometry.get("plane", {}) if image.frames * image.shape[0] > 1 else {}
        name = str(_property(feature, "name"))
        if rings:
            yield _Outline(
                rings, plane.get("t", 0), plane.get("z", 0), name if name.isdigit() else None
            )


def _property(feature: dict[str, Any], name: str) -> Any:
    return (feature.get("properties") or {}).get(name)
