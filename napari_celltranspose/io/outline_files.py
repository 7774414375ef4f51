"""Cell outlines as polygons, for ImageJ and QuPath."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi
from scipy import ndimage
from skimage.measure import find_contours, points_in_poly

from ..core.label_store import LabelStore
from .atomic import replacing


def rings(mask: np.ndarray) -> list[np.ndarray]:
    """The (x, y) corners of each loop along a mask's pixel edges, holes included."""
    loops = []
    for line in find_contours(np.pad(mask, 1), 0.5):
        # The contour joins the midpoints of pixel edges; where it turns, they share a corner.
        here, after = line[:-1], line[1:]
        turns = (here[:, 0] % 1) != (after[:, 0] % 1)
        corners = np.where(here % 1 != 0, here, after)[turns] - 0.5
        loops += _simple_loops(corners[:, ::-1].astype(np.int64))
    return loops


def _simple_loops(loop: np.ndarray) -> list[np.ndarray]:
    """Part a loop wherever it meets itself, as it does where a hole touches the outside."""
    loops: list[np.ndarray] = []
    path: dict[tuple[int, int], int] = {}  # each corner so far, and its place
    for x, y in loop.tolist():
        if (x, y) in path:
            corners = list(path)[path[x, y] :]
            loops.append(np.array(corners))
            for corner in corners[1:]:
                del path[corner]
        else:
            path[x, y] = len(path)
    return [np.array(list(path)), *loops]


def _outlines(store: LabelStore) -> Iterator[tuple[int, int, int, list[np.ndarray]]]:
    """Id, frame, plane and rings of each cell in each plane."""
    for t, region, numbered, ids in store.groups():
        for z, plane in enumerate(numbered, start=region[0].start):
            for number, box in enumerate(ndimage.find_objects(plane), start=1):
                if box is not None:
                    corner = (region[2].start + box[1].start, region[1].start + box[0].start)
                    yield (
                        int(ids[number]),
                        t,
                        z,
                        [ring + corner for ring in rings(plane[box] == number)],
                    )


def write_rois(path: Path, store: LabelStore, channels: int = 1) -> None:
    """An ImageJ ROI zip. A cell with holes, or with several pieces in a plane, is a composite."""
    frames, depth = store.view.frames, store.view.shape[0]
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for label, t, z, loops in _outlines(store):
            roi = _roi(loops)
            roi.name = f"{label:05d}" + f"-t{t + 1}" * (frames > 1) + f"-z{z + 1}" * (depth > 1)
            if frames * depth > 1:
                roi.t_position = t + 1
                roi.z_position = z + 1
                is_plain_stack = channels == 1 and 1 in (frames, depth)
                if is_plain_stack:
                    roi.position = t * depth + z + 1
            archive.writestr(zipfile.ZipInfo(f"{roi.name}.roi"), roi.tobytes())


def _roi(loops: list[np.ndarray]) -> ImagejRoi:
    points = np.concatenate(loops)
    if len(loops) == 1:
        roi = ImagejRoi.frompoints(points.astype(np.int32 if points.max() < 60_000 else np.float32))
        roi.roitype = ROI_TYPE.TRACED
    else:
        path: list[float] = []
        for loop in loops:  # java.awt's path codes: 0 moves, 1 draws, 4 closes
            path += [0, *loop[0], *np.insert(loop[1:], 0, 1, axis=1).ravel(), 4]
        roi = ImagejRoi(
            roitype=ROI_TYPE.RECT,
            shape_roi_size=len(path),
            multi_coordinates=np.array(path, np.float32),
        )
    roi.left, roi.top, roi.right, roi.bottom = (
        int(v) for v in (*points.min(axis=0), *points.max(axis=0))
    )
    return roi


def write_geojson(path: Path, store: LabelStore) -> None:
    """A feature collection of QuPath detections, in pixel coordinates."""
    with replacing(path) as partial, partial.open("w") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for index, (label, t, z, loops) in enumerate(_outlines(store)):
            polygons = _polygons(loops)
            geometry = (
                {"type": "Polygon", "coordinates": polygons[0]}
                if len(polygons) == 1
                else {"type": "MultiPolygon", "coordinates": polygons}
            )
            feature = {
                "type": "Feature",
                "geometry": geometry | {"plane": {"c": -1, "z": z, "t": t}},
                "properties": {"objectType": "detection", "name": str(label)},
            }
            file.write("," * (index > 0) + "\n" + json.dumps(feature))
        file.write("\n]}\n")


def _on_first_edge(loop: np.ndarray) -> np.ndarray:
    """A point of a loop that is no pixel's corner, so that no other loop passes through it."""
    return loop[:1] + np.sign(loop[1] - loop[0]) / 2


def _polygons(loops: list[np.ndarray]) -> list[list[list[list[int]]]]:
    """Closed rings, each hole listed after the smallest shell around it."""
    areas = [
        np.sum(loop[:, 0] * np.roll(loop[:, 1], -1) - loop[:, 1] * np.roll(loop[:, 0], -1))
        for loop in loops
    ]
    outward = np.sign(max(areas, key=abs))
    shells = {i: [loops[i]] for i in np.argsort(np.abs(areas)) if np.sign(areas[i]) == outward}
    for i, hole in enumerate(loops):
        if i not in shells:
            shells[
                next(s for s in shells if points_in_poly(_on_first_edge(hole), loops[s])[0])
            ].append(hole)
    return [[[*ring.tolist(), ring[0].tolist()] for ring in polygon] for polygon in shells.values()]
