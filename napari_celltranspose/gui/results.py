"""The second dock widget: the project's images beside the table of the one on screen."""

from __future__ import annotations

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMainWindow, QSplitter

from .context import Context
from .gallery import Gallery
from .review_step import ReviewStep
from .table import CellTable

_HEIGHT = 230


class Results:
    def __init__(self, context: Context, review: ReviewStep) -> None:
        self._viewer = context.viewer
        self.gallery = Gallery(context, review)
        self.table = CellTable(context)
        self._widget = QSplitter()
        self._widget.addWidget(self.gallery)
        self._widget.addWidget(self.table)
        self._widget.setSizes([300, 450])
        self._dock: Any = None

    def show(self) -> None:
        """Under the canvas alone, so that the panel keeps its height."""
        if self._widget.parent() is None:
            window = self._viewer.window
            self._dock = window.add_dock_widget(
                self._widget, name="Images and table", area="bottom"
            )
            main = self._dock.parentWidget()
            if isinstance(main, QMainWindow):
                main.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
                main.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
                main.resizeDocks([self._widget.parent()], [_HEIGHT], Qt.Orientation.Vertical)
        self._dock.show()

    def close(self) -> None:
        if self._widget.parent() is not None:
            self._viewer.window.remove_dock_widget(self._widget)
