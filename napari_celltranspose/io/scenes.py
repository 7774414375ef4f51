"""A scene: one image of a file, which may hold several positions, wells, tiles or series."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.calibration import Calibration, Spacing
from ..core.channels import Channels
from ..core.errors import CellTransposeError, FileError, InputError
from ..core.images import Image
from ..core.intensity import GivenLimits

LAZY_BYTES = 2**27
"""Larger images are read a region at a time."""

Colour = tuple[int, int, int]
SPECTRAL, UNKNOWN = "spectral", "unknown"
"""Names for a file's axes, beside our letters. Any other name is a kind of scene, such as "tile"."""


@dataclass(frozen=True)
class Scene:
    source: Path
    """The file or folder that it is named for."""
    shape: tuple[int, ...]
    axes: str | None
    """None if the file does not say."""
    load: Callable[[], Any]
    """Returns the pixels, as an array that may be lazy. Any thread may call it."""
    calibration: Calibration = field(default_factory=Calibration)
    channel_names: tuple[str, ...] = ()
    channel_colours: tuple[Colour | None, ...] = ()
    name: str = ""
    """Different for each scene of a source; empty if there is only one."""
    files: tuple[Path, ...] = ()
    """The files or folders that hold its pixels, where these are not just ``source``."""
    origin: dict[str, float] | None = None
    """For an OME-Zarr, its translation along each axis, in the calibration's units."""

    @property
    def title(self) -> str:
        return f"{self.source} (scene {self.name})" if self.name else str(self.source)

    def image(
        self,
        axes: str | None = None,
        spacing: Spacing | None = None,
        channels: Channels = None,
        limits: GivenLimits = None,
    ) -> Image:
        """Open the scene; a large one lazily. The arguments override the file's metadata."""
        try:
            return Image(
                self.pixels(),
                axes or self.axes,
                self.calibration.with_spacing(spacing),
                channels,
                channel_names=self.channel_names,
                limits=limits,
            )
        except InputError as error:
            raise InputError(f"{self.title}: {error}") from error

    def pixels(self) -> Any:
        with reading(self.source):
            data = self.load()
            is_small = math.prod(data.shape) * data.dtype.itemsize <= LAZY_BYTES
            return np.asarray(data) if is_small else data


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while decoding into an error that names the file."""
    if not path.exists():
        raise FileError(f"There is no file at {path}. Check the path.")
    try:
        yield
    except (CellTransposeError, MemoryError):
        raise
    except Exception as error:  # each decoder fails in its own way
        raise FileError(
            f"{path} cannot be read and may be damaged ({error}). Copy or export it again."
        ) from error


def split_scenes(scene: Scene, axes: Sequence[str]) -> list[Scene]:
    """One scene for each place along those of an array's ``axes`` that no image has.

    A spectral axis gives the channels or, if there are channels already, scenes.
    """
    names = list(axes)
    if SPECTRAL in names and "C" not in names:
        names[names.index(SPECTRAL)] = "C"
    outer = [i for i, name in enumerate(names) if name not in (*"TZCYXS", UNKNOWN)]
    inner = [i for i in range(len(names)) if i not in outer]
    scene = replace(scene, axes=None if UNKNOWN in names else "".join(names[i] for i in inner))
    if not outer:
        return [scene]
    whole = cache(scene.load)
    scenes = []
    for place in np.ndindex(*(scene.shape[i] for i in outer)):
        where = dict(zip(outer, place, strict=True))
        key = tuple(where.get(i, slice(None)) for i in range(len(names)))
        words = [scene.name, *(f"{names[i]}{where[i] + 1}" for i in outer if scene.shape[i] > 1)]
        scenes.append(
            replace(
                scene,
                shape=tuple(scene.shape[i] for i in inner),
                load=partial(_take, whole, key),
                name="_".join(filter(None, words)),
            )
        )
    return scenes


def _take(load: Callable[[], Any], key: tuple[int | slice, ...]) -> Any:
    return sliceable(load())[key]


def sliceable(data: Any) -> Any:
    """An array that can be sliced without reading it."""
    if isinstance(data, np.ndarray) or hasattr(data, "dask"):
        return data
    import dask.array as da

    return da.from_array(
        data, getattr(data, "chunks", "auto"), name=False, meta=np.empty(0, data.dtype)
    )


def hex_colour(text: str | None) -> Colour | None:
    """From text that ends in RRGGBB."""
    if not (found := re.search(r"[0-9a-fA-F]{6}$", text or "")):
        return None
    red, green, blue = bytes.fromhex(found[0])
    return red, green, blue
