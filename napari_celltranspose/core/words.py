"""Wording that messages share."""

from __future__ import annotations


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}" + plural * (number != 1)
