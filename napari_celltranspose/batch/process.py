"""One image of a batch: segmenting it, or keeping its exports true to the label file."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np

from ..core.errors import FileError
from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.progress import Monitor
from ..io.atomic import scratch
from ..io.label_files import open_labels
from ..io.scenes import Scene
from ..io.tables import Table
from ..model import Model
from ..segmentation.blocks import needs_blocks
from ..segmentation.pipeline import segment_into
from ..segmentation.workers import Workers
from .exports import Labelled, image_facts, publish, write_exports
from .outputs import Outputs
from .records import contents_digest


def process(model: Model, raw: Image, outputs: Outputs, workers: Workers, monitor: Monitor) -> None:
    """Segment an image, and write all its outputs."""
    image = model.view(raw)
    plan = model.plan(image, monitor=monitor.part(0, 0))
    with scratch(outputs.files["labels"]) as temporary:
        if needs_blocks(image, plan):
            from ..io.label_zarr import create_labels

            store = LabelStore(create_labels(temporary, image, ome=False), image)
        else:
            store = LabelStore(np.zeros(image.label_shape, np.int32), image)
        filled = segment_into(store, image, plan, workers, monitor.part(0, 0.9))
        facts = {
            "cells": filled.cells,
            "cell_size_px": filled.plan.cell_size,
            "volume_mode": filled.plan.mode if image.shape[0] > 1 else None,
            **image_facts(image),
            "channels_used": image.channel_labels,
            "corrected": False,
        }
        labelled = _labelled(outputs.scene, raw, store, monitor)
        publish(labelled, filled.largest_id, outputs, facts, monitor.part(0.9, 1))


def refresh_exports(read: Callable[[], Image], outputs: Outputs, monitor: Monitor) -> bool:
    """Make the exports that are missing, or all if the label file has changed. False if none is due."""
    record, path = outputs.record(), outputs.files["labels"]
    digest = contents_digest(path)
    has_changed = digest != record.get("labels_digest")
    due = {
        kind: file
        for kind, file in outputs.files.items()
        if kind != "labels" and (has_changed or not file.exists())
    }
    if not due and not has_changed:
        return False
    raw = read()
    try:
        store = LabelStore(open_labels(path, raw), raw)
        cells = sum(len(store.ids(t)) for t in range(raw.frames))
    except FileError as error:
        if due:
            raise
        warnings.warn(f"{error} It is left as it is.", stacklevel=2)
        return False
    if has_changed:
        record |= {"cells": cells, "labels_digest": digest, "corrected": True}
    outputs.claim(due.values(), record)
    write_exports(_labelled(outputs.scene, raw, store, monitor), outputs, due, monitor)
    return bool(due)


def _labelled(scene: Scene, image: Image, store: LabelStore, monitor: Monitor) -> Labelled:
    def table() -> Table:
        from ..analysis.measure import measure

        columns = measure(image.with_all_channels(), store.view.data, cancel=monitor.cancel)
        origin = {"image": scene.source.name} | ({"scene": scene.name} if scene.name else {})
        rows = len(columns["label"])
        return columns | {name: np.full(rows, text, object) for name, text in origin.items()}

    return Labelled(image, store, table)
