"""A scene as napari layers, which remember that they are the channels of one image."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..core.geometry import arrange
from ..core.images import Image
from ..io.folders import stem
from ..io.scenes import Colour, Scene, sliceable
from .stamp import Stamp

if TYPE_CHECKING:
    from ..project.images import ProjectImage

SCENE, CHANNEL = "celltranspose scene", "celltranspose channel"
"""Metadata keys: the ``Opened`` that a layer is from, and which of its channels the layer shows."""
_COLOURS = "green", "magenta", "cyan", "yellow", "red", "blue"
_LABEL_ENDINGS = "_labels", "_masks"


@dataclass(frozen=True, eq=False)
class Opened:
    """One opening of a scene."""

    scene: Scene
    title: str
    given: list[Stamp]
    """The pixels that each layer was given."""
    entry: ProjectImage | None = None
    """The project's image, if the project opened it."""

    def is_shown_by(self, layer: Any) -> bool:
        """Whether a layer still has its pixels, which other plugins may replace."""
        return Stamp(layer.data) in self.given

    def __deepcopy__(self, memo: Any) -> Opened:
        return self  # napari copies the metadata of a duplicated layer


def is_staged(layer: Any) -> bool:
    """Whether the project opened a layer, and not the user."""
    return SCENE in layer.metadata and layer.metadata[SCENE].entry is not None


def scene_layers(
    scene: Scene, entry: ProjectImage | None = None
) -> list[tuple[Any, dict[str, Any], str]]:
    title = " ".join(filter(None, (stem(scene.source), scene.name)))
    if scene.axes is None:  # the panel shows its guess of the axes
        pixels = sliceable(scene.pixels())
        return [
            (
                pixels,
                {"name": title, "metadata": {SCENE: Opened(scene, title, [Stamp(pixels)])}},
                "image",
            )
        ]
    image = scene.image()
    axes = "".join(axis for axis in "TZYX" if axis in image.axes)
    data = arrange(sliceable(image.data), image.axes, "C" + axes + "S")
    is_rgb = image.sizes["C"] == 1 and len(image.picked) == 3
    channels = [data[c, ..., s] for c in range(image.sizes["C"]) for s in range(image.sizes["S"])]
    is_split = len(image.picked) > 1 and not is_rgb
    opened = Opened(scene, title, [], entry)

    def layer(pixels: Any, kind: str, metadata: dict[str, Any], **style: Any) -> tuple[Any, ...]:
        opened.given.append(Stamp(pixels))
        about = {"name": title, "metadata": {SCENE: opened, **metadata}}
        return pixels, about | _geometry(image, axes) | style, kind

    if is_rgb:
        return [layer(data[0, ..., :3], "image", {}, rgb=True)]
    is_labels = title.lower().endswith(_LABEL_ENDINGS) and data.dtype.kind in "ui"
    if is_labels and not is_split and entry is None:
        return [layer(channels[0], "labels", {})]
    if not is_split:
        return [layer(channels[0], "image", {}, rgb=False)]
    return [
        layer(
            channels[number],
            "image",
            {CHANNEL: number},
            name=f"{label} ({title})",
            rgb=False,
            colormap=_colormap(scene.channel_colours, number),
            blending="additive",
        )
        for number, label in zip(image.picked, image.channel_labels, strict=True)
    ]


def _geometry(image: Image, axes: str) -> dict[str, Any]:
    """An unknown z step is drawn as it is segmented, but has no unit."""
    calibration = image.calibration
    assumed = {"Z": calibration.steps[0] * (calibration.x or 1.0)}
    units = dict.fromkeys("ZYX", "um" if calibration.unit else "pixel") | {"T": "s"}
    return {
        "scale": [calibration.along(axis) or assumed.get(axis, 1.0) for axis in axes],
        "units": [units[axis] if calibration.along(axis) else "pixel" for axis in axes],
        "axis_labels": list(axes),
    }


def _colormap(colours: tuple[Colour | None, ...], number: int) -> str:
    """The file's own colours, if they tell the channels apart."""
    telling = all(colour and any(colour) for colour in colours) and len(set(colours)) == len(
        colours
    )
    if telling and number < len(colours) and (colour := colours[number]):
        return "#" + bytes(255 * value // max(colour) for value in colour).hex()
    return _COLOURS[number % len(_COLOURS)]
