"""The commands. Each imports what it needs when it runs, so that ``--help`` is instant."""

from __future__ import annotations

import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import CellTransposeError, FileError, InputError
from ..core.settings import VOLUME_MODES, AdaptSettings, SegmentSettings
from .options import (
    Axes,
    CellSize,
    Channels,
    GeoJSON,
    Limits,
    ModelOption,
    ObjectsOption,
    Overlay,
    Overwrite,
    Rois,
    Seed,
    Spacing,
    Table,
    check_free,
    chosen_exports,
    reading,
    with_settings,
)
from .train import train

if TYPE_CHECKING:
    from ..model import Model

app = typer.Typer(
    help="Adapt a cell segmentation model from a few examples, and run it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"Note: {message}\n"
    try:
        app()
    except CellTransposeError as error:
        sys.exit(f"Error: {error}")


def _say_channels(model: Model) -> None:
    from .display import say

    if channels := model.info.describe_channels():
        say(f"The model uses {channels}.")


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="Where results go when there is no window.")] = Path(
        "celltranspose-demo"
    ),
    window: Annotated[bool, typer.Option(help="Open napari, if there is a display.")] = True,
) -> None:
    """Open napari on a sample. With no display, adapt to the sample and segment it."""
    from .demo import run_headless, run_window

    if window and (
        sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        run_window()
    else:
        run_headless(out)


@app.command()
@with_settings(AdaptSettings)
def adapt(
    folder: Annotated[
        Path,
        typer.Argument(
            help="A folder of <stem>.tif and <stem>_masks.tif, a project, or a session file."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    clicks: Annotated[
        Path | None,
        typer.Option(
            help='JSON: a list of {"image": NAME, "point": POINT}, or a list of such draws.'
        ),
    ] = None,
    draw: Annotated[int, typer.Option(min=0, help="Which draw of the clicks to use.")] = 0,
    shots: Annotated[
        int | None, typer.Option(min=1, help="How many shots: 3, or all the clicks, if omitted.")
    ] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="0 in the masks means 'not looked at'.")
    ] = False,
    objects: ObjectsOption = None,
    model: ModelOption = None,
    recipe: Annotated[str, typer.Option(help="default, quick or paper.")] = "default",
    source: Annotated[
        Path | None, typer.Option(help="Real labelled images for the contrastive losses.")
    ] = None,
    axes: Axes = None,
    spacing: Spacing = None,
    channels: Channels = None,
    limits: Limits = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Adapt a model to a few labelled cells."""
    check_free(out, overwrite)
    from ..batch.labelled import shots_from_folder
    from ..io.pairs import read_clicks
    from ..model import Model
    from ..project.folder import is_project
    from .display import progress_bar, say
    from .projects import adapt_project

    base = Model.load(model) if model else None
    options = {name: value for name, value in settings.items() if value is not None}
    options |= {"seed": seed, "recipe": recipe, "source": source}
    with progress_bar("Adapting") as progress:
        options["progress"] = progress
        if folder.is_file() or is_project(folder):
            adapted, chosen = adapt_project(folder, objects, base, shots, options)
        else:
            points = None if clicks is None else read_clicks(clicks, draw)
            count = shots or (3 if points is None else len(points))
            chosen = shots_from_folder(
                folder, points, count, seed, not partial, **reading(axes, spacing, channels, limits)
            )
            adapted = (base or Model.load()).adapt(chosen, **options)
    adapted.save(out)
    say(
        f"Adapted to {len(chosen)} shots with {sum(shot.cell_count for shot in chosen)} cells of {adapted.cell_size:.1f} px. Wrote {out}"
    )
    _say_channels(adapted)


@app.command()
@with_settings(SegmentSettings)
def segment(
    paths: Annotated[
        list[Path], typer.Argument(help="Image files, folders to search, or one project.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    model: ModelOption = None,
    cell_size: CellSize = None,
    axes: Axes = None,
    spacing: Spacing = None,
    channels: Channels = None,
    limits: Limits = None,
    objects: ObjectsOption = None,
    table: Table = False,
    rois: Rois = False,
    geojson: GeoJSON = False,
    overlay: Overlay = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")
    ] = None,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Segment images into <stem>_labels.tif. Run it again to finish an interrupted job."""
    from ..batch.files import Report, segment_files
    from ..model import Model
    from ..project.folder import is_project
    from .display import progress_bar, say
    from .projects import export_project, segment_project

    def show(report: Report) -> None:
        if report.error:
            say(f"Error: {report.error}", error=True)
        else:
            say(
                f"{report.labels}: {report.cells} cells of about {report.cell_size:.0f} px"
                + (f", with {VOLUME_MODES[report.volume_mode]}" if report.volume_mode else "")
                + " (already done; --overwrite does it again)" * report.skipped
            )

    exports = chosen_exports(table, rois, geojson, overlay)
    options = reading(axes, spacing, channels, limits)
    if any(map(is_project, paths)):
        if len(paths) > 1 or scheduler:
            raise InputError("A project is segmented on its own, and without --scheduler.")
        settings["cell_size"] = cell_size
        try:
            segment_project(paths[0], objects, model, options, settings)
        except CellTransposeError:
            with suppress(CellTransposeError):  # the images that did not fail are still exported
                export_project(paths[0], out, exports, overwrite)
            raise
        export_project(paths[0], out, exports, overwrite)
        return
    loaded = Model.load(model)
    if channels is None:
        _say_channels(loaded)
    with progress_bar("Segmenting") as progress:
        reports = segment_files(
            loaded,
            paths,
            out,
            cell_size=cell_size,
            exports=exports,
            overwrite=overwrite,
            scheduler=scheduler,
            progress=progress,
            on_file=show,
            **options,
            **settings,
        )
    if failed := sum(report.error is not None for report in reports):
        raise FileError(f"{failed} of {len(reports)} files failed.")


@app.command()
@with_settings(SegmentSettings)
def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(
            help="A folder of <stem>.tif and <stem>_masks.tif, or with data/ and labels/."
        ),
    ],
    model: ModelOption = None,
    cell_size: CellSize = None,
    axes: Axes = None,
    spacing: Spacing = None,
    channels: Channels = None,
    limits: Limits = None,
    csv: Annotated[Path | None, typer.Option(help="Write every score, AP50 to AP95, here.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Write a picture of AP against IoU here.")
    ] = None,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Score a model against labelled images."""
    check_free(csv, overwrite)
    check_free(plot, overwrite)
    from ..batch.labelled import evaluate_folder, mean_scores
    from ..core.progress import Monitor
    from ..io.tables import write_csv
    from ..model import Model
    from .display import plot_scores, print_scores, progress_bar

    with progress_bar("Evaluating") as progress:
        rows = evaluate_folder(
            Model.load(model).with_settings(cell_size, **settings),
            folder,
            Monitor(progress),
            **reading(axes, spacing, channels, limits),
        )
    rows["mean"] = mean_scores(list(rows.values()))
    print_scores(rows)
    if csv is not None:
        write_csv(
            csv, ["image", *rows["mean"]], ([name, *row.values()] for name, row in rows.items())
        )
    if plot is not None:
        plot_scores(plot, rows)


app.command()(train)


@app.command()
def export(
    source: Annotated[
        Path,
        typer.Argument(help="A project, or a model that was adapted from a Cellpose checkpoint."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the results, or the checkpoint.")],
    table: Table = False,
    rois: Rois = False,
    geojson: GeoJSON = False,
    overlay: Overlay = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a project's masks as they are now, or a checkpoint that Cellpose 3 opens."""
    from .display import say
    from .projects import export_project

    if source.is_dir():
        export_project(source, out, chosen_exports(table, rois, geojson, overlay), overwrite)
        return
    check_free(out, overwrite)
    from ..model import Model

    Model.load(source).export_cellpose(out)
    say(f"Wrote {out}")
