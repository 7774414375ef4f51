"""Progress bars, tables and plots for the terminal."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from ..core.progress import Progress
from ..io.atomic import replacing


def say(text: str, error: bool = False) -> None:
    """Print as it is: a file name is never read as markup."""
    Console(stderr=error).print(Text(text), soft_wrap=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar with the time left."""
    with Bars(console=Console(stderr=True), transient=True) as bars:
        task = bars.add_task(title, total=1.0)
        yield lambda done: bars.update(task, completed=done)


def print_scores(rows: dict[str, dict[str, float]]) -> None:
    columns = ("AP50", "AP75", "AP90", "object F1", "pixel F1", "AJI")
    table = Table("image", "cells", "found", *columns, box=None, pad_edge=False)
    for name, row in rows.items():
        table.add_row(
            Text(name),
            f"{row['cells']:.0f}",
            f"{row['found']:.0f}",
            *(f"{row[c]:.3f}" for c in columns),
        )
    Console(width=max(Console().width, 70 + max(map(len, rows)))).print(table)


def plot_scores(path: Path, rows: dict[str, dict[str, float]]) -> None:
    """AP against IoU: each image in grey, and the last row, their mean, in colour."""
    from matplotlib.figure import Figure

    from ..core.metrics import THRESHOLDS

    figure = Figure((5, 4), layout="constrained")
    axes = figure.subplots()
    for index, row in enumerate(rows.values(), start=1):
        style: dict[str, Any] = (
            {"color": "C0", "marker": "o", "label": "mean"}
            if index == len(rows)
            else {"color": "0.8"}
        )
        axes.plot([t / 100 for t in THRESHOLDS], [row[f"AP{t}"] for t in THRESHOLDS], **style)
    axes.set(xlabel="IoU threshold", ylabel="Average precision", ylim=(0, 1.02))
    axes.legend()
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)
