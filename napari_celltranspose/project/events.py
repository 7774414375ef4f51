"""What a project tells its views."""

from __future__ import annotations

from psygnal import Signal, SignalGroup

from .storage import Pair


class Events(SignalGroup):
    """Each is emitted once a change is saved, in the thread that made it."""

    images = Signal()
    """One was added, removed or described."""
    objects = Signal()
    """A kind of object, its settings, its models or its shots."""
    masks = Signal(int, int)
    """With the ids of the kind of object and of the image."""


def announce(events: Events, keys: set[str]) -> None:
    """Emit the events for the database keys that a transaction changed."""
    tables = {key.partition("/")[0] for key in keys}
    if tables & {"image", "hidden"}:
        events.images.emit()
    if tables & {"objects", "shot"}:
        events.objects.emit()
    for pair in {Pair.in_key(key) for key in keys if key.startswith("summary/")}:
        events.masks.emit(*pair)
