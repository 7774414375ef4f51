"""Where files are found on a user's machine."""

from __future__ import annotations

import os
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_state_path

BUNDLED_MODEL = Path(__file__).parent.parent / "base.safetensors"
SAMPLES = BUNDLED_MODEL.with_name("samples")


def cellpose_models() -> list[Path]:
    """The checkpoints in the user's Cellpose folder."""
    folder = Path(
        os.environ.get("CELLPOSE_LOCAL_MODELS_PATH") or Path.home() / ".cellpose" / "models"
    )
    return sorted(
        path
        for path in folder.glob("[!.]*")
        if path.is_file() and path.suffix not in (".npy", ".txt")
    )


def state_folder() -> Path:
    """Autosaves and large results of the panel go here; ``CELLTRANSPOSE_HOME`` overrides."""
    if given := os.environ.get("CELLTRANSPOSE_HOME"):
        return Path(given)
    return _writable_state_folder()


@cache
def _writable_state_folder() -> Path:
    """The user's own or, with no home folder to write to, a temporary one."""
    folder = user_state_path("napari-celltranspose")
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    return (
        folder if os.access(nearest, os.W_OK) else Path(tempfile.mkdtemp(prefix="celltranspose-"))
    )
