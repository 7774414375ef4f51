"""Choosing the image, and saying what its axes, spacing and channels are."""

from __future__ import annotations

from functools import partial
from typing import Any

from qtpy.QtWidgets import QLineEdit, QWidget

from ..core.calibration import MICRON, Calibration
from ..core.channels import are_telling
from ..core.errors import CellTransposeError, InputError
from ..core.images import Image
from ..core.words import counted
from ..project import adding
from ..project.records import Companion
from .canvas import Canvas
from .context import Context
from .current import Current
from .links import title_of
from .widgets import Choice, MenuButton, column, row, tip


class ImageStep(QWidget):
    def __init__(self, context: Context, current: Current, canvas: Canvas) -> None:
        super().__init__()
        self._context = context
        self._current = current
        self._canvas = canvas
        self.image = Choice(context.guarded(lambda: current.choose(self.image.value)))
        self.kind = Choice(context.guarded(lambda: setattr(context, "objects", self.kind.value)))
        self.kind.setToolTip(tip("The kind of object. Each has its own masks, patches and model."))
        self.axes = QLineEdit(maximumWidth=60)
        self.axes.setToolTip(
            tip(
                "One letter for each axis: T time, Z depth, C channel, Y, X, and S for RGB. From the file, or else a guess: correct it if it is wrong."
            )
        )
        self.spacing = QLineEdit(placeholderText="in µm")
        self.spacing.setToolTip(
            tip("Voxel size as z, y, x, in µm. From the layer's scale or the file; ? is not known.")
        )
        self.channels = MenuButton(
            "Channels",
            "The channels, or other layers of the same shape, that the model may use. With all of a file's channels ticked, the patches decide.",
            self._fill_menu,
        )
        column(
            self,
            row("Image", self.image, self.kind),
            row("Axes", self.axes, "Spacing", self.spacing, self.channels),
        )
        self.axes.editingFinished.connect(partial(self._typed, self.axes))
        self.spacing.editingFinished.connect(partial(self._typed, self.spacing))
        context.changed.connect(self.refresh)

    def refresh(self) -> None:
        context, current = self._context, self._current
        layers = [(title_of(context.viewer, layer), layer) for layer in current.layers()]
        self.image.offer(layers, current.layer)
        kinds = context.project.kinds
        self.kind.offer([(kind.name, kind) for kind in kinds], context.objects)
        self.kind.setVisible(len(kinds) > 1)
        self.channels.block(context.why_no_image)
        masks = context.masks
        texts = ("", "") if masks is None else (masks.image.axes, _spacing_text(masks.geometry))
        for field, text in zip((self.axes, self.spacing), texts, strict=True):
            field.setEnabled(masks is not None)
            if not field.isModified() and field.text() != text:
                field.setText(text)
                field.setCursorPosition(0)

    def _typed(self, field: QLineEdit) -> None:
        if field.isModified():
            field.setModified(False)
            self._context.act(partial(self._describe, field, field.text()))

    def _describe(self, field: QLineEdit, text: str) -> None:
        context, entry = self._context, self._context.need_source().entry
        if field is self.axes:
            adding.describe(entry, axes=text.strip().upper())
        else:
            adding.describe(entry, calibration=_calibration(text, entry.record.stated_calibration))
        others = adding.describe_alike(entry, context.images)
        self._current.redraw()
        if others:
            context.say(f"This also goes for {counted(others, 'more image')} of the same kind.")

    def _fill_menu(self, menu: MenuButton) -> None:
        context = self._context
        source = context.need_source()
        if source.image.channel_count > 1:
            self._offer_channels(menu, source.image)
            return
        known = {other.image: other for other in source.entry.record.companions}
        offered = {
            found.entry.id: Companion(image=found.entry.id, title=layer.name)
            for layer, found in self._current.companions.alike()
        }
        for other in (offered | known).values():
            change = partial(self._set_used, other.changed(used=not other.used))
            menu.add(f"Segment with {other.title}", context.guarded(change), checked=other.used)
        for other in (offered | known).values():
            change = partial(self._current.companions.set, other, other.image not in known)
            menu.add(
                f"Measure {other.title}", context.guarded(change), checked=other.image in known
            )
        if not offered | known:
            menu.add("One channel, and no other layer of this shape")

    def _offer_channels(self, menu: MenuButton, image: Image) -> None:
        every = Image.of(image, channels=range(image.channel_count))
        used = set(self._used(image))
        for number, name in enumerate(every.channel_labels):
            change = partial(self._pick, every, sorted(used ^ {number}))
            menu.add(name, self._context.guarded(change), checked=number in used)

    def _used(self, image: Image) -> tuple[int, ...]:
        """The user's pick or, failing that, the model's."""
        objects = self._context.objects
        try:
            picks = objects.channels or objects.recipe().record.channels
            return Image.of(image, channels=picks).picked
        except CellTransposeError:
            return image.picked

    def _pick(self, every: Image, numbers: list[int]) -> None:
        """By name where there are names, as other files may hold them in another order."""
        if not numbers:
            raise InputError("One channel must stay ticked. Tick the other one first.")
        names = every.channel_labels
        picks = [names[n] for n in numbers] if are_telling(every.channel_names) else numbers
        self._keep_named_masks()
        objects = self._context.objects
        objects.limits = None
        is_all = len(numbers) == len(names) and not objects.recipe().record.channels
        objects.channels = None if is_all else picks

    def _set_used(self, companion: Companion) -> None:
        self._keep_named_masks()
        self._context.objects.limits = None
        self._current.companions.set(companion)

    def _keep_named_masks(self) -> None:
        """Masks that the user has named stay as they are: other channels start another kind."""
        context = self._context
        old = context.objects
        if old.name == "cells" or not context.need_masks().is_segmented:
            return
        taken = {kind.name for kind in context.project.kinds}
        names = ["cells", *(f"cells {number}" for number in range(2, len(taken) + 2))]
        self._canvas.set_aside()
        context.objects = context.project.objects(next(n for n in names if n not in taken))
        context.say(f"{old.name} is kept. To go on with it, choose it beside the image.")


def _calibration(text: str, stated: Calibration) -> Calibration:
    words: Any = [None if word == "?" else word for word in text.replace(",", " ").split()]
    return stated.with_spacing(words or None, MICRON)


def _spacing_text(image: Image) -> str:
    steps = (image.spacing or ())[0 if image.shape[0] > 1 else 1 :]
    return ", ".join("?" if step is None else f"{step:.6g}" for step in steps)
