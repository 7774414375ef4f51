"""The line that follows the pointer during a drag."""

from __future__ import annotations

from typing import Any

from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

_WIDTH = 2  # screen pixels


class Trail(QWidget):
    """It lies over the canvas. In a layer, each move would make napari draw the scene again."""

    def __init__(self, canvas: QWidget, start: Any, colour: str) -> None:
        super().__init__(canvas)
        self._pen = QPen(QColor(colour), _WIDTH)
        self._points = [QPointF(*start)]
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setStyleSheet("background: transparent;")
        self.resize(canvas.size())

    def extend(self, position: Any) -> None:
        """``position`` is (x, y) on the canvas."""
        self._points.append(QPointF(*position))
        self.show()
        self.update()

    def paintEvent(self, _: Any) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(self._pen)
            painter.drawPolyline(QPolygonF(self._points))
