"""Going on with the other images when one fails, and saying so at the end."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import Cancelled, CellTransposeError

_NAMED = 5


class Problems:
    def __init__(self, done: str) -> None:
        self._done = done
        self._errors: list[CellTransposeError] = []

    @contextmanager
    def noting(self, name: str) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except CellTransposeError as error:
            self._errors.append(error if name in str(error) else type(error)(f"{name}: {error}"))

    def raise_any(self) -> None:
        if len(self._errors) == 1:
            raise self._errors[0]
        if self._errors:
            lines = [f"{len(self._errors)} images could not be {self._done}."]
            lines += map(str, self._errors[:_NAMED])
            raise type(self._errors[0])("\n".join(lines))
