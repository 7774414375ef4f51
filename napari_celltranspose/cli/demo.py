"""``celltranspose demo``."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ..core.errors import InputError


def run_window() -> None:
    try:
        from ..gui.launch import open_sample
    except ImportError as error:
        raise InputError(
            f"napari cannot open a window ({error}). Install the 'all' extra of napari-celltranspose, or use --no-window."
        ) from error
    open_sample()


def run_headless(out: Path) -> None:
    """The whole job on the sample, whose true labels stand in for the user's corrections."""
    import tifffile

    from ..batch.files import segment_files
    from ..batch.labelled import evaluate_folder, shots_from_folder
    from ..model import Model
    from ..training.synthetic.sample import sample_cells
    from .display import progress_bar, say

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, array in zip(("sample.tif", "sample_masks.tif"), sample_cells(), strict=True):
            tifffile.imwrite(folder / file, array)
        base = Model.load()
        with progress_bar("Adapting") as progress:
            model = base.adapt(shots_from_folder(folder, None, 3), progress=progress)
        before, after = (
            evaluate_folder(m, folder)["sample.tif"]["AP50"]
            for m in (base.with_settings(model.cell_size), model)
        )
        (report,) = segment_files(model, folder, out, exports=["overlay", "table"], overwrite=True)
    if report.error:
        raise InputError(report.error)
    say(
        f"Adapted to 3 shots and found {report.cells} cells. AP50 on the sample, shots included: {before:.2f} before, {after:.2f} after."
    )
    say(f"The masks, an overlay picture and a table are in {out}")
