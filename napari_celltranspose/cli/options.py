"""Options that several commands share."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.errors import InputError
from ..core.settings import Settings

ModelOption = Annotated[
    Path | None,
    typer.Option(
        "--model", help="A saved model or a Cellpose 1-3 checkpoint; the bundled model if omitted."
    ),
]
CellSize = Annotated[
    float | None, typer.Option(help="Cell size in pixels; else the model's; else estimated.")
]
Axes = Annotated[str | None, typer.Option(help="Axis letters from TZCYXS, in place of the file's.")]
Spacing = Annotated[
    str | None, typer.Option(metavar="Z,Y,X", help="Voxel size, in place of the file's.")
]
Channels = Annotated[str | None, typer.Option(metavar="0,2", help="The channels to use, from 0.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of the random choices.")]


def reading(axes: str | None, spacing: str | None, channels: str | None) -> dict[str, Any]:
    """The arguments of ``read_image``."""
    try:
        return {
            "axes": axes,
            "spacing": None if spacing is None else [float(step) for step in spacing.split(",")],
            "channels": None if channels is None else [int(index) for index in channels.split(",")],
        }
    except ValueError as error:
        raise InputError(
            "--spacing and --channels take numbers between commas, like 2,0.5,0.5 and 0,2."
        ) from error


def with_settings(kind: type[Settings]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command that takes ``**settings`` one option for each field of ``kind``."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(command, eval_str=True)
        parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        for spec in fields(kind):
            option = typer.Option(
                help=f"{spec.metadata['help']} Default: {spec.default}.", rich_help_panel="Settings"
            )
            annotation = Annotated[type(spec.default) | None, option]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(
                    spec.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
                )
            )
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate
