"""napari's writer for Labels layers: a TIFF that keeps their axes and calibration."""

from __future__ import annotations

from pathlib import Path
from typing import Any


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    from napari.layers import Labels

    from ..core.images import Image
    from ..io.label_tiff import write_labels_tiff
    from .describe import describe
    from .sources import layer_data

    geometry = {name: attributes[name] for name in ("scale", "units", "axis_labels", "metadata")}
    layer = Labels(data, **geometry, visible=False)
    axes, calibration, _, _ = describe(layer)
    pixels = layer_data(layer)[tuple(0 if axis in "CS" else slice(None) for axis in axes)]
    labels = Image(pixels, axes.replace("C", "").replace("S", ""), calibration)
    write_labels_tiff(Path(path), labels, int(pixels.max()))
    return [path]
