"""The entries of File > Open Sample. Their credits are beside their files."""

from __future__ import annotations

from typing import Any

from ..io.places import SAMPLES
from .reader import read


def tissue() -> list[Any]:
    return read(str(SAMPLES / "tissue.tif"))


def embryo() -> list[Any]:
    return read(str(SAMPLES / "embryo.tif"))
