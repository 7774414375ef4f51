"""Writing one image's labels, and everything that is made from them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.images import Image
from ..core.label_store import LabelStore
from ..core.progress import Monitor
from ..io.atomic import scratch
from ..io.label_tiff import write_labels_tiff
from ..io.tables import Table, write_table
from .outputs import Outputs
from .records import contents_digest


@dataclass(frozen=True)
class Labelled:
    """An image with its labels."""

    image: Image
    store: LabelStore
    table: Callable[[], Table]


def image_facts(image: Image) -> dict[str, Any]:
    """What a record says of the image."""
    return {
        "axes": image.axes,
        "spacing": image.spacing,
        "unit": image.unit,
        "frame_interval_s": image.calibration.frame_interval,
    }


def publish(
    labelled: Labelled, largest_id: int, outputs: Outputs, facts: dict[str, Any], monitor: Monitor
) -> None:
    """Replace all of an image's results. The labels take their place last."""
    target = outputs.files["labels"]
    with scratch(target) as labels:
        if outputs.scene.source.is_dir():
            from ..io.label_zarr import write_labels_zarr

            write_labels_zarr(labels, labelled.store, outputs.scene.origin)
        else:
            write_labels_tiff(labels, labelled.store.view, largest_id)
        facts = facts | {"labels_digest": contents_digest(labels)}
        outputs.claim(outputs.written().values(), facts)
        write_exports(labelled, outputs, outputs.files.keys() - {"labels"}, monitor)
        labels.rename(target)


def write_exports(
    labelled: Labelled, outputs: Outputs, kinds: Iterable[str], monitor: Monitor
) -> None:
    for kind, _ in monitor.each(sorted(kinds)):
        _write(kind, outputs.files[kind], labelled)


def _write(kind: str, path: Path, labelled: Labelled) -> None:
    from ..io.outline_files import write_geojson, write_rois
    from ..io.overlay import write_overlay

    if kind == "table":
        write_table(path, labelled.table())
    elif kind == "rois":
        write_rois(path, labelled.store, labelled.image.sizes["C"])
    elif kind == "geojson":
        write_geojson(path, labelled.store)
    else:
        write_overlay(path, labelled.image, labelled.store)
