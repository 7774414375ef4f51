"""Options that several commands share."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.errors import FileError, InputError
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
    str | None,
    typer.Option(
        metavar="Z,Y,X", help="Voxel size, in place of the file's; in µm if that is calibrated."
    ),
]
Channels = Annotated[
    str | None, typer.Option(metavar="0,DAPI", help="The channels to use, by name or from 0.")
]
Limits = Annotated[
    str | None,
    typer.Option(
        metavar="LOW,HIGH",
        help="The intensities that map to 0 and 1, in place of measured ones: one pair, or one for each channel used.",
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of the random choices.")]
ObjectsOption = Annotated[
    str | None, typer.Option("--objects", help="A project's kind of object; its first if omitted.")
]
Table = Annotated[bool, typer.Option("--table", help="Write <stem>_cells.csv.")]
Rois = Annotated[bool, typer.Option("--rois", help="Write <stem>_rois.zip for ImageJ.")]
GeoJSON = Annotated[bool, typer.Option("--geojson", help="Write <stem>_cells.geojson for QuPath.")]
Overlay = Annotated[bool, typer.Option("--overlay", help="Write <stem>_overlay.png.")]


def check_free(path: Path | None, overwrite: bool) -> None:
    if path is not None and path.is_dir():
        raise FileError(f"{path} is a folder. Give the name of the file to write.")
    if path is not None and path.exists() and not overwrite:
        raise FileError(f"{path} already exists. Use --overwrite, or choose another name.")


def chosen_exports(table: bool, rois: bool, geojson: bool, overlay: bool) -> list[str]:
    wanted = {"table": table, "rois": rois, "geojson": geojson, "overlay": overlay}
    return [name for name, is_wanted in wanted.items() if is_wanted]


def reading(
    axes: str | None, spacing: str | None, channels: str | None, limits: str | None
) -> dict[str, Any]:
    """The arguments of ``read_image``."""
    options: dict[str, Any] = {"axes": axes, "spacing": _numbers(spacing, "--spacing", "2,0.5,0.5")}
    if channels is not None:
        words = [word.strip() for word in channels.split(",")]
        options["channels"] = [int(word) if word.isdecimal() else word for word in words]
    if bounds := _numbers(limits, "--limits", "100,4000"):
        options["limits"] = [bounds[start : start + 2] for start in range(0, len(bounds), 2)]
    return options


def _numbers(text: str | None, option: str, example: str) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.split(",")]
    except ValueError as error:
        raise InputError(f"{option} takes numbers between commas, like {example}.") from error


def with_settings(kind: type[Settings]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command that takes ``**settings`` one option for each field of ``kind``."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(command, eval_str=True)
        parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        for name, spec in kind.model_fields.items():
            option = typer.Option(
                help=f"{spec.description} Default: {spec.default}.", rich_help_panel="Settings"
            )
            annotation = Annotated[type(spec.default) | None, option]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
                )
            )
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate
