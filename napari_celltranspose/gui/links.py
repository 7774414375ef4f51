"""Which of the project's images an image layer shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer

from ..core.calibration import Calibration
from ..core.errors import InputError
from ..core.images import Image
from ..core.stacked import Stacked
from ..project import adding
from ..project.images import ProjectImage
from ..project.project import Project
from .describe import describe
from .layers import ROLE
from .scene_layers import CHANNEL, SCENE
from .sources import layer_data


@dataclass(frozen=True)
class Link:
    entry: ProjectImage
    has_file: bool
    arranged: tuple[str, str] | None
    """The image's axes and the layer's, where the layer was cut or turned out of the image."""
    calibration: Calibration
    """What the layer says."""

    def layer_axes(self, layer: Any) -> str | None:
        """None if the layer was arranged by axes that the image no longer has."""
        axes = self.entry.axes
        if self.arranged is not None:
            return self.arranged[1] if self.arranged[0] == axes else None
        return axes[: layer.ndim] if not layer.rgb or axes.endswith("S") else None


def image_layers(viewer: Any) -> list[Any]:
    return [
        one for one in viewer.layers if isinstance(one, ImageLayer) and ROLE not in one.metadata
    ]


def siblings(viewer: Any, layer: Any) -> list[Any]:
    """The layers of the channels that were opened with this one, itself included."""
    if CHANNEL not in layer.metadata:
        return [layer]
    found: dict[int, Any] = {}
    for other in image_layers(viewer):
        # A duplicated layer has the same metadata, and comes later.
        if CHANNEL in other.metadata and other.metadata[SCENE] is layer.metadata[SCENE]:
            found.setdefault(other.metadata[CHANNEL], other)
    return [found[number] for number in sorted(found)] if layer in found.values() else [layer]


def title_of(viewer: Any, layer: Any) -> str:
    return layer.metadata[SCENE].title if len(siblings(viewer, layer)) > 1 else layer.name


def link(project: Project, viewer: Any, layer: Any, listed: bool = True) -> Link:
    """Add a layer's image to the project: its file, if it shows just that, or else its pixels."""
    axes, calibration, names, scene = describe(layer)
    members, opened = siblings(viewer, layer), layer.metadata.get(SCENE)
    if opened is not None and all(opened.is_shown_by(member) for member in members):
        scene = opened.scene
        arranged = None if scene.axes is None else (scene.axes, axes[: layer.ndim])
        entry = opened.entry
        if entry is None or entry.project_id != project.catalogue.project_id:
            record = adding.scene_record(scene, scene.axes or axes).changed(given=())
            (entry,) = project.catalogue.add([record], listed)
        return Link(project.catalogue.find(entry), True, arranged, calibration)
    image = Image(layer_data(layer), axes, calibration, channel_names=names)
    if scene is not None and scene.image(axes).fingerprint == image.fingerprint:
        record = adding.scene_record(scene, axes).changed(given=())
        return Link(project.catalogue.add([record], listed)[0], True, None, calibration)
    arranged = None
    if len(members) > 1:
        names = tuple(names[member.metadata[CHANNEL]] for member in members) if names else ()
        image = Image(_stack(members), "C" + axes, calibration, channel_names=names)
        arranged = image.axes, axes
    entry = adding.add_array(project.catalogue, image, title_of(viewer, layer), listed)
    return Link(entry, False, arranged, calibration)


def _stack(layers: list[Any]) -> Any:
    arrays = [layer_data(layer) for layer in layers]
    if len({array.shape for array in arrays}) > 1:
        raise InputError("The channels of this image no longer have one shape. Open it again.")
    return np.stack(arrays) if all(isinstance(a, np.ndarray) for a in arrays) else Stacked(arrays)
