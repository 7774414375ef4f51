"""How well the model's own masks agree with what the user checked."""

from __future__ import annotations

from typing import NamedTuple

from ..core.words import counted
from .checked import BACKGROUND, SAME_CELL
from .sheet import Sheet

_CHANCE = 0.1  # of the checked cells; so many come and go with any new model
_MOSTLY = 0.7  # of a mask, on checked background


class Agreement(NamedTuple):
    checked: int
    """The user's cells."""
    found: int
    """Those of them that the model finds by itself, with an IoU above a half."""
    false: int
    """The model's masks that lie where the user said that there is no cell."""

    @classmethod
    def of(cls, sheet: Sheet) -> Agreement:
        found = false = 0
        for t, frame in sheet.checked.items():
            if sheet.found is None:
                break
            rows = sheet.found.among(t, {label for label, _ in frame.overlaps})
            areas = dict(
                zip(sheet.found.ids[rows.number].tolist(), rows.area.tolist(), strict=True)
            )
            for (label, value), count in frame.overlaps.items():
                if value == BACKGROUND:
                    false += count > _MOSTLY * areas[label]
                else:
                    found += count > SAME_CELL * (areas[label] + frame.cells[value].area - count)
        return cls(sheet.checked_count, found, false)

    @property
    def mistakes(self) -> int:
        return self.checked - self.found + self.false

    def in_words(self, before: Agreement) -> str:
        """``before`` is that of the last model, on the same checked pixels."""
        trend = "Holding steady"
        if self.mistakes < before.mistakes:
            trend = "Still improving"
        elif self.mistakes > before.mistakes + _CHANCE * self.checked:
            trend = "Worse than before"
        text = f"{trend}: {self.found:,} of {counted(self.checked, 'checked cell')} found"
        if self.false:
            text += f", and {counted(self.false, 'mask')} where you saw no cell"
        return f"{text}."
