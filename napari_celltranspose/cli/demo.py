"""``celltranspose demo``."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from ..core.errors import InputError

_CLICKS = (354, 290), (373, 181), (469, 96), (69, 187), (17, 192), (90, 463), (200, 327), (404, 78)


def run_window() -> None:
    try:
        from ..gui.launch import open_sample
    except ImportError as error:
        raise InputError(
            f"napari cannot open a window ({error}). Install the 'all' extra of napari-celltranspose, or use --no-window."
        ) from error
    open_sample()


def run_headless(out: Path) -> None:
    """The whole job on the sample: click some nuclei, learn from their outlines, and export."""
    from ..io.places import SAMPLES
    from ..project.project import Project
    from .display import progress_bar, say

    with tempfile.TemporaryDirectory() as name, Project.open(Path(name, "study")) as project:
        (image,) = project.add(shutil.copy(SAMPLES / "tissue.tif", Path(name, "sample.tif")))
        nuclei = project.objects()
        masks = nuclei.masks(image)
        for point in _CLICKS:
            masks.add(point)
        with progress_bar("Learning") as progress:
            nuclei.learn(progress=progress)
        nuclei.segment()
        project.export(out, ["overlay", "table"], overwrite=True)
        say(
            f"Learned from {len(_CLICKS)} clicks, with no corrections, and found {masks.count} nuclei."
        )
    say(f"The masks, an overlay picture and a table are in {out}")
