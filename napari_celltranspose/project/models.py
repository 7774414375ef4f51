"""The model files that a project holds."""

from __future__ import annotations

import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import CellTransposeError
from ..io.atomic import remove
from .records import ModelRecord

if TYPE_CHECKING:
    from ..model import Model

_LOADED_KEPT = 4


class ModelFiles:
    """A project's folder of models. Each is read on first use, since that imports torch."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._newest: tuple[str, Model | None] = "", None
        self._loaded = lru_cache(_LOADED_KEPT)(self._load)

    def get(self, record: ModelRecord) -> Model:
        """The model as it was saved, without the record's settings."""
        with self._lock:
            file, model = self._newest
            return model if model and file == record.file else self._loaded(record.file)

    def _load(self, file: str | None) -> Model:
        return import_model().load(None if file is None else self._folder / file)

    def keep(self, model: Model, title: str) -> ModelRecord:
        file = f"{model.digest[:16]}.safetensors"
        model.save(self._folder / file)
        self._newest = file, model
        return ModelRecord(
            title=title,
            file=file,
            settings=model.settings,
            own_size=model.cell_size,
            channels=model.channels,
        )

    def discard(self, record: ModelRecord) -> None:
        if record.file is not None:
            remove(self._folder / record.file)


def import_model() -> type[Model]:
    try:
        from ..model import Model
    except OSError as error:
        raise CellTransposeError(
            f'PyTorch cannot load its libraries ({error}). On Windows this happens when Qt is loaded first. Start napari with: python -c "import torch, napari; napari.Viewer(); napari.run()"'
        ) from error
    return Model
