"""Opening napari with the panel on a sample."""

from __future__ import annotations

import napari
from qtpy import QtWidgets  # noqa: F401  (fails here, plainly, if there is no Qt binding)


def open_sample() -> None:
    viewer = napari.Viewer()
    viewer.open_sample("napari-celltranspose", "cells")
    viewer.window.add_plugin_dock_widget("napari-celltranspose", "CellTranspose")
    napari.run()
