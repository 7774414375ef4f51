"""Opening microscope vendors' files in napari."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any


def get_reader(path: str | list[str]) -> Callable[[str], list[tuple[Any, ...]]] | None:
    return _read if isinstance(path, str) else None


def _read(path: str) -> list[tuple[Any, ...]]:
    from ..io.reading import read_image

    image = read_image(path)
    steps = dict(zip("ZYX", image.spacing or (1, 1, 1), strict=True))
    scale = [steps.get(axis, 1) for axis in image.axes if axis != "S"]
    return [(image.data, {"name": Path(path).stem, "scale": scale, "rgb": "S" in image.axes})]
