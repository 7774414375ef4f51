"""Which of the project's images an image layer shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer

from ..core.errors import CellTransposeError, InputError
from ..core.images import Image
from ..core.stacked import Stacked
from ..project import adding
from ..project.images import ProjectImage
from ..project.project import Project
from .context import Context
from .describe import describe
from .layers import ROLE
from .scene_layers import CHANNEL, SCENE
from .sources import layer_data
from .stamp import Stamp


@dataclass(frozen=True)
class Link:
    entry: ProjectImage
    has_file: bool
    arranged: tuple[str, str] | None
    """The image's axes and the layer's, where the layer was cut or turned out of the image."""

    def layer_axes(self, layer: Any) -> str | None:
        """None if the layer was arranged by axes that the image no longer has."""
        axes = self.entry.axes
        if self.arranged is not None:
            return self.arranged[1] if self.arranged[0] == axes else None
        return axes[: layer.ndim] if not layer.rgb or axes.endswith("S") else None


class Links:
    """Each layer's link, for as long as the layer has the pixels that it was made for."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._links: dict[Any, tuple[Link, list[Stamp]]] = {}

    def clear(self) -> None:
        self._links.clear()

    def forget_closed(self) -> None:
        """A link keeps its layer's pixels in memory."""
        present = {layer.unique_id for layer in image_layers(self._context.viewer)}
        self._links = {key: found for key, found in self._links.items() if key in present}

    def known(self, layer: Any) -> Link | None:
        found, pixels = self._links.get(layer.unique_id, (None, None))
        return found if found and pixels == self._pixels(layer) else None

    def of(self, layer: Any, listed: bool = True) -> Link:
        if (found := self.known(layer)) is None:
            found = _link(self._context.project, self._context.viewer, layer, listed)
            self._links[layer.unique_id] = found, self._pixels(layer)
        return found

    def quietly(self, layer: Any, listed: bool = False) -> Link | None:
        try:
            return self.of(layer, listed)
        except CellTransposeError:
            return None

    def shows(self, layer: Any, entry: ProjectImage) -> bool:
        found = self.known(layer)
        return found is not None and found.entry == entry and bool(found.layer_axes(layer))

    def is_copy(self, entry: ProjectImage) -> bool:
        """Whether an image came from a layer that has no file."""
        return any(one.entry == entry and not one.has_file for one, _ in self._links.values())

    def _pixels(self, layer: Any) -> list[Stamp]:
        members = siblings(self._context.viewer, layer)
        return [Stamp(layer_data(one)) for one in members]


def first_layers(viewer: Any) -> list[Any]:
    """One layer for each image: the first, where each channel has its own."""
    return [layer for layer in image_layers(viewer) if siblings(viewer, layer)[0] == layer]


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


def _link(project: Project, viewer: Any, layer: Any, listed: bool) -> Link:
    """Add a layer's image to the project: its file, if it shows just that, or else its pixels."""
    axes, calibration, names, scene = describe(layer)
    members, opened = siblings(viewer, layer), layer.metadata.get(SCENE)
    if opened is not None and all(opened.is_shown_by(member) for member in members):
        scene = opened.scene
        arranged = None if scene.axes is None else (scene.axes, axes[: layer.ndim])
        entry = opened.entry
        if entry is None or entry.project_id != project.catalogue.project_id:
            record = adding.scene_record(scene, assumed_axes=scene.axes or axes)
            (entry,) = project.catalogue.add([record], listed)
        return Link(project.catalogue.find(entry), True, arranged)
    image = Image(layer_data(layer), axes, calibration, channel_names=names)
    if scene is not None and scene.image(axes).fingerprint == image.fingerprint:
        record = adding.scene_record(scene, assumed_axes=axes)
        return Link(project.catalogue.add([record], listed)[0], True, None)
    arranged = None
    if len(members) > 1:
        names = tuple(names[member.metadata[CHANNEL]] for member in members) if names else ()
        image = Image(_stack(members), "C" + axes, calibration, channel_names=names)
        arranged = image.axes, axes
    entry = adding.add_array(project.catalogue, image, title_of(viewer, layer), listed)
    return Link(entry, False, arranged)


def _stack(layers: list[Any]) -> Any:
    arrays = [layer_data(layer) for layer in layers]
    if len({array.shape for array in arrays}) > 1:
        raise InputError("The channels of this image no longer have one shape. Open it again.")
    return np.stack(arrays) if all(isinstance(a, np.ndarray) for a in arrays) else Stacked(arrays)
