"""Segmenting one image of a batch and writing its results."""

from __future__ import annotations

from contextlib import ExitStack

import numpy as np

from ..core.images import Image
from ..core.progress import Monitor
from ..io.atomic import replacing, scratch
from ..io.label_tiff import write_labels_tiff
from ..io.tables import write_csv
from ..model import Model
from .blocks import needs_blocks, segment_into
from .outputs import Outputs
from .store import LabelStore
from .workers import Workers


def process(
    model: Model, raw: Image, outputs: Outputs, kinds: list[str], workers: Workers, monitor: Monitor
) -> None:
    """Write the given ``kinds`` of output, the labels last."""
    image, scene, target = model.view(raw), outputs.scene, outputs.files["labels"]
    plan = model.plan(image, monitor=monitor.part(0, 0))
    with ExitStack() as stack:
        if scene.source.is_dir() or needs_blocks(image, plan):
            from ..io import label_zarr

            temporary = stack.enter_context(scratch(target))
            data = label_zarr.create_labels(temporary, image, ome=scene.origin is not None)
        else:
            data = np.zeros(image.label_shape, np.int32)
        store = LabelStore(data, image)
        filled = segment_into(store, image, plan, workers, monitor.part(0, 0.9))
        outputs.claim(
            kinds,
            {
                "cells": filled.cells,
                "cell_size_px": filled.plan.cell_size,
                "volume_mode": filled.plan.mode if image.shape[0] > 1 else None,
                "axes": image.axes,
                "spacing": image.spacing,
                "unit": image.unit,
                "frame_interval_s": image.calibration.frame_interval,
                "channels_used": image.channel_labels,
            },
        )
        for kind, _ in monitor.part(0.9, 1).each([kind for kind in kinds if kind != "labels"]):
            _export(kind, outputs, raw, store, monitor.part(0.9, 0.9))
        if "labels" in kinds and scene.source.is_dir():
            if scene.origin is not None:
                label_zarr.finish_ome(temporary, image, scene.origin)
            with replacing(target) as final:
                temporary.rename(final)
        elif "labels" in kinds:
            write_labels_tiff(target, store.view, filled.largest_id)


def _export(kind: str, outputs: Outputs, image: Image, store: LabelStore, monitor: Monitor) -> None:
    from .measure import measure
    from .outlines import write_geojson, write_rois
    from .overlay import write_overlay

    path, scene = outputs.files[kind], outputs.scene
    if kind == "table":
        table = measure(image.with_all_channels(), store.view.data, cancel=monitor.cancel)
        origin = {"image": scene.source.name} | ({"scene": scene.name} if scene.name else {})
        rows = ((*row, *origin.values()) for row in zip(*table.values(), strict=True))
        write_csv(path, [*table, *origin], rows)
    elif kind == "rois":
        write_rois(path, store, image.sizes["C"])
    elif kind == "geojson":
        write_geojson(path, store)
    else:
        write_overlay(path, image, store)
