"""Where files are found on a user's machine."""

from __future__ import annotations

import os
from pathlib import Path

from platformdirs import user_state_path

BUNDLED_MODEL = Path(__file__).parent.parent / "base.safetensors"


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
    return Path(os.environ.get("CELLTRANSPOSE_HOME") or user_state_path("napari-celltranspose"))
