"""The sortable table of cells, linked to the canvas."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, Qt
from qtpy.QtWidgets import QAbstractItemView, QFileDialog, QTableView, QWidget

from ..analysis.measure import table_calibration
from ..io.tables import write_csv
from .context import Context
from .sources import Source
from .widgets import Button, column


class _Columns(QAbstractTableModel):
    def __init__(self, table: dict[str, np.ndarray]) -> None:
        super().__init__()
        self.names, self.columns = list(table), list(table.values())
        self.order = np.arange(len(table.get("label", ())))

    def rowCount(self, parent: Any = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.names)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.columns[index.column()][self.order[index.row()]]
        return f"{value:.5g}" if isinstance(value, float) else str(value)

    def headerData(
        self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        return (
            self.names[section]
            if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
            else None
        )

    def sort(self, index: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= index < len(self.columns):
            self.beginResetModel()
            self.order = np.argsort(self.columns[index], kind="stable")[
                :: 1 if order == Qt.SortOrder.AscendingOrder else -1
            ]
            self.endResetModel()


class CellTable(QWidget):
    """Clicking a row goes to its cell; picking a cell in the masks layer selects its row."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._table: dict[str, np.ndarray] = {}
        self._source: Source | None = None
        self._layer: Any = None
        self.view = QTableView()
        self.view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.view.verticalHeader().hide()
        self.view.setSortingEnabled(True)
        self.view.clicked.connect(lambda index: self.go_to(index.row()))
        column(
            self,
            self.view,
            Button("Save CSV…", "Write this table to a file.", context.guarded(self._ask_save)),
        )

    @property
    def is_docked(self) -> bool:
        return self.parent() is not None

    def show_table(
        self, table: dict[str, np.ndarray], source: Source | None = None, layer: Any = None
    ) -> None:
        if self._layer is not None:
            self._layer.events.selected_label.disconnect(self._follow)
        self._table, self._source, self._layer, self._model = table, source, layer, _Columns(table)
        self.view.setModel(self._model)
        self.view.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        if layer is not None:
            layer.events.selected_label.connect(self._follow)

    def go_to(self, row: int) -> None:
        if (source := self._source) is None:
            return
        viewer, index = self._context.viewer, self._model.order[row]
        cell = {name.split("_")[0]: values[index] for name, values in self._table.items()}
        zyx = [
            cell.get(axis, 0) / (step or 1)
            for axis, step in zip(
                "zyx", table_calibration(source.image).spacing or (1, 1, 1), strict=True
            )
        ]
        point, first = np.array(viewer.dims.point, float), viewer.dims.ndim - len(source.axes)
        for dim, (axis, value) in enumerate(
            zip(source.axes, source.world(cell.get("t", 0), zyx), strict=True), start=first
        ):
            if axis in "TZYX":
                point[dim] = value
        viewer.dims.point = point
        viewer.scene.camera.center = tuple(point[list(viewer.dims.displayed)])
        self._layer.selected_label = int(cell["label"])
        self.view.selectRow(row)

    def _follow(self, *_: Any) -> None:
        rows = np.flatnonzero(self._table["label"][self._model.order] == self._layer.selected_label)
        if len(rows):
            self.view.selectRow(int(rows[0]))

    def _ask_save(self) -> None:
        if name := QFileDialog.getSaveFileName(self, "Save the table", "cells.csv", "CSV (*.csv)")[
            0
        ]:
            write_csv(Path(name), list(self._table), zip(*self._table.values(), strict=True))
