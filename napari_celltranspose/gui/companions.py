"""Other layers as further channels of the image that is worked on."""

from __future__ import annotations

from typing import Any

from ..project.records import Companion
from .context import Context
from .links import Link, Links, first_layers
from .scene_layers import is_staged
from .sources import layer_data


class Companions:
    def __init__(self, context: Context, links: Links) -> None:
        self._context = context
        self._links = links
        self._unticked: set[tuple[object, int]] = set()

    def alike(self) -> list[tuple[Any, Link]]:
        """The layers that could be such channels."""
        source = self._context.source
        if source is None or set(source.entry.axes) & set("CS"):
            return []
        shape = source.entry.shape
        links = (
            (layer, self._links.quietly(layer))
            for layer in first_layers(self._context.viewer)
            if not is_staged(layer) and layer_data(layer).shape == shape
        )
        return [
            (layer, known)
            for layer, known in links
            if known and known.entry != source.entry and known.entry.shape == shape
        ]

    def note(self) -> None:
        """Layers of the same shape are measured, unless they are other files' whole pictures."""
        source = self._context.source
        if source is None or is_staged(source.layer):
            return
        for layer, found in self.alike():
            # It may have been renamed, or have been given other pixels.
            earlier = [
                other
                for other in source.entry.record.companions
                if other.image == found.entry.id or other.title == layer.name
            ]
            is_channel = not found.has_file or layer.blending == "additive"
            if earlier or (is_channel and (source.entry, found.entry.id) not in self._unticked):
                used = any(other.used for other in earlier)
                self.set(Companion(image=found.entry.id, title=layer.name, used=used))

    def set(self, companion: Companion, measured: bool = True) -> None:
        source = self._context.need_source()
        entry, record = source.entry, source.entry.record
        others = [
            companion if other.image == companion.image or other.title == companion.title else other
            for other in record.companions
        ]
        kept = dict.fromkeys([*others, companion])
        if not measured:
            del kept[companion]
            self._unticked.add((entry, companion.image))
        title = record.title if is_staged(source.layer) else source.layer.name
        entry.catalogue.save(entry.id, record.changed(title=title, companions=tuple(kept)))
