"""A project's shots. Each keeps its own pixels, and takes its labels from the masks."""

from __future__ import annotations

import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save
from scipy import ndimage

from ..core.axes import normal_axis
from ..core.images import Image
from ..core.labels import count_cells, separate_cells
from ..core.pixels import Pixels
from ..core.regions import Region, extent, without
from ..core.shots import Shot, measured_size
from .checked import UNCHECKED, labels_of
from .corrections import users_word
from .records import ShotRecord
from .sheet import Sheet
from .storage import Pair, Storage


class Square(NamedTuple):
    """Where a new shot goes."""

    t: int
    region: Region
    view: str
    cell_size: float | None
    anchor: tuple[int, int] | None = None

    def read(self, image: Image) -> Shot:
        """Its pixels, with nothing known."""
        shape = without(extent(self.region), normal_axis(self.view))
        labels, known = np.zeros(shape, np.int32), np.zeros(shape, bool)
        return Shot.of_region(image, self.t, self.region, self.view, labels, known, self.cell_size)


class Shots:
    """Those of one kind of object."""

    def __init__(self, storage: Storage, objects: int) -> None:
        self._storage = storage
        self._objects = objects

    def records(self, image: int | None = None) -> list[ShotRecord]:
        """In the order that they were made."""
        prefix = f"shot/{self._objects}/" + ("" if image is None else f"{image}/")
        saved = self._storage.all(prefix, ShotRecord).values()
        return sorted(saved, key=lambda record: record.number)

    def typical_size(self) -> float | None:
        sizes = [record.cell_size for record in self.records() if record.cell_size]
        return float(np.median(sizes)) if sizes else None

    def add(self, image: int, square: Square, shot: Shot, read_as: str | None) -> ShotRecord:
        """Keep the pixels of ``shot`` for a square."""
        record = ShotRecord(
            number=self._storage.new_number(),
            image=image,
            t=square.t,
            ends=tuple((int(span.start), int(span.stop)) for span in square.region),
            view=square.view,
            anchor=square.anchor,
            cell_size=square.cell_size,
            read_as=read_as,
            live=shot.pixels.live,
            channels=shot.channels,
            steps=shot.steps,
            z_step=shot.z_step,
            pixel_size=shot.pixel_size,
            channel_names=shot.channel_names,
            limits=shot.limits,
        )
        arrays = {"values": shot.pixels.values, "padding": shot.pixels.padding}
        kept = {name: np.ascontiguousarray(a) for name, a in arrays.items() if a is not None}
        self._storage.db.put(self._key("pixels", record), save(kept))
        self.save(record)
        return record

    def save(self, record: ShotRecord) -> None:
        self._storage.put(self._key("shot", record), record)

    def remove(self, record: ShotRecord) -> None:
        for table in ("shot", "pixels"):
            self._storage.db.put(self._key(table, record), None)

    def follow(self, image: int, sheet: Sheet) -> None:
        """Bring what the records of an image's shots say of their labels up to date."""
        for record in self.records(image):
            values = _checked_values(record, sheet)
            contents = f"{zlib.crc32(values.tobytes()):08x}"
            if contents == record.contents:
                continue
            labels = labels_of(values)
            changed = record.changed(
                cell_size=_anchor_size(record, labels),
                cells=count_cells(labels),
                confirmed=bool((values != UNCHECKED).all()),
                contents=contents,
            )
            self.save(changed)

    def pixels(self, record: ShotRecord) -> Pixels:
        arrays = load(self._storage.db.get(self._key("pixels", record)) or b"")
        return Pixels(arrays["values"], record.live, arrays.get("padding"))

    def shot(self, record: ShotRecord, image: Image | None = None) -> Shot:
        """What may be learned. Given an ``image``, its pixels stand in for the kept ones."""
        with self._storage.db.lock:
            sheet = self._storage.sheet(Pair(self._objects, record.image))
            pixels = self.pixels(record)
            shots = [] if record.confirmed else self.records(record.image)
        values = users_word(sheet.frame(record.t), record.region, shots)
        values = values.squeeze(normal_axis(record.view))
        labels = separate_cells(labels_of(values), warn=False)
        known = values != UNCHECKED
        if image is not None:
            square = Square(record.t, record.region, record.view, record.cell_size)
            return replace(square.read(image), labels=labels, known=known)
        return Shot(
            pixels,
            labels,
            known,
            record.cell_size,
            record.channels,
            record.steps,
            record.z_step,
            record.pixel_size,
            record.channel_names,
            record.limits,
        )

    def _key(self, table: str, record: ShotRecord) -> str:
        return Pair(self._objects, record.image).key(table, record.number)


def _checked_values(record: ShotRecord, sheet: Sheet) -> np.ndarray:
    return sheet.frame(record.t).read(record.region).squeeze(normal_axis(record.view))


def _anchor_size(record: ShotRecord, labels: np.ndarray) -> float | None:
    if record.anchor is None:
        return record.cell_size
    if not (label := labels[record.anchor]):
        return None
    (box,) = ndimage.find_objects((labels == label).astype(np.int8))
    return measured_size(box, record.steps)
