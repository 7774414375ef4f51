"""The table of the masks on screen. Rows and cells highlight each other."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, Qt
from qtpy.QtWidgets import QAbstractItemView, QFileDialog, QTableView, QWidget

from ..core.words import counted
from ..io.tables import Table, write_table
from ..project.tables import Measured, measured
from .camera import centre_on
from .context import Cell, Context, in_panel_words
from .jobs import Lane
from .widgets import Button, LeavesKeys, Text, column, row


class _View(LeavesKeys, QTableView):
    pass


class _Columns(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table: Table = {}
        self._names: list[str] = []
        self._order = np.zeros(0, int)
        self._sorted_by = "label", Qt.SortOrder.AscendingOrder

    def show(self, table: Table) -> None:
        self.beginResetModel()
        self.table = table
        self._names = list(table)
        name, order = self._sorted_by
        self._order = np.argsort(table.get(name, table.get("label", [])), kind="stable")
        if order == Qt.SortOrder.DescendingOrder:
            self._order = self._order[::-1]
        self.endResetModel()

    def cell(self, row: int) -> Cell:
        index = self._order[row]
        t = self.table["t"][index] if "t" in self.table else 0
        return Cell(int(t), int(self.table["label"][index]))

    def row_of(self, cell: Cell | None) -> int | None:
        if cell is None or not self.table:
            return None
        is_it = (self.table["label"] == cell.label) & (self.table.get("t", 0) == cell.t)
        return next(iter(np.flatnonzero(is_it[self._order]).tolist()), None)

    def rowCount(self, parent: Any = None) -> int:
        return len(self._order)

    def columnCount(self, parent: Any = None) -> int:
        return len(self._names)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.table[self._names[index.column()]][self._order[index.row()]]
        if isinstance(value, float):
            return "" if np.isnan(value) else f"{value:.5g}"
        return str(value)

    def headerData(
        self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        is_name = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._names[section] if is_name else None

    def sort(self, index: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= index < len(self._names):
            self._sorted_by = self._names[index], order
            self.show(self.table)


class CellTable(QWidget):
    """It measures only while it can be seen, and is empty while its rows would be out of date."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self.model = _Columns()
        self._measured: Measured | None = None
        self._wanted: tuple[Any, ...] = ()
        self._scrolled = 0
        self.caption = Text()
        self.view = _View()
        self.view.setModel(self.model)
        self.view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.view.verticalHeader().hide()
        self.view.verticalHeader().setDefaultSectionSize(20)
        self.view.setSortingEnabled(True)
        self.view.clicked.connect(lambda index: context.act(lambda: self.go_to(index.row())))
        self.save = Button(
            "Save CSV…", "Write this table to a file.", context.guarded(self._ask_save)
        )
        top = row(self.caption, self.save)
        top.layout().setStretch(0, 4)
        column(self, top, self.view)
        self.model.modelReset.connect(self._highlight)
        context.changed.connect(self.refresh)
        context.selection_changed.connect(self._highlight)

    def showEvent(self, event: Any) -> None:
        self.refresh()

    def refresh(self) -> None:
        context = self._context
        if not self.isVisible() or context.is_closed:
            return
        masks = context.masks
        self.save.block(context.why_no_image)
        self._highlight()
        wanted = () if masks is None else (masks, masks.summary.revision, masks.image.record)
        if wanted == self._wanted:
            return
        self._wanted = wanted
        context.jobs.cancel(Lane.TABLE)
        self._scrolled = self.view.verticalScrollBar().value() or self._scrolled
        self.model.show({name: values[:0] for name, values in self.model.table.items()})
        if masks is None or not masks.exist:
            self.caption.setText("" if masks is None else f"{masks.image.name} has no masks yet.")
            return
        self.caption.setText(f"Measuring {masks.image.name}…")
        earlier = self._measured
        context.jobs.start(
            Lane.TABLE,
            "Measuring",
            lambda monitor: measured(masks.image, masks.sheet, monitor, earlier),
            self._show,
            lambda error: self.caption.setText(in_panel_words(str(error))),
        )

    def _show(self, new: Measured) -> None:
        is_same_image = self._measured is not None and self._measured.image == new.image
        self._measured = new
        self.caption.setText(f"{new.about.name}: {counted(len(new.table['label']), 'cell')}")
        self.model.show(new.table)
        self.view.updateGeometries()
        self.view.verticalScrollBar().setValue(self._scrolled if is_same_image else 0)
        self._scrolled = 0

    def go_to(self, row: int) -> None:
        context = self._context
        cell = context.selected = self.model.cell(row)
        for box in context.need_masks().sheet.boxes(cell.t, [cell.label]).values():
            centre_on(context.viewer, context.need_source(), cell.t, box)

    def _highlight(self) -> None:
        row = self.model.row_of(self._context.selected)
        if row is None:
            self.view.clearSelection()
        elif not self.view.selectionModel().isRowSelected(row):
            self.view.selectRow(row)

    def save_to(self, path: Path) -> None:
        context, masks = self._context, self._context.need_masks()
        context.jobs.start(
            Lane.CLICK,
            "Saving",
            lambda monitor: write_table(path, masks.table(progress=monitor.report)),
            lambda _: context.say(f"Saved {path}"),
        )

    def _ask_save(self) -> None:
        if name := QFileDialog.getSaveFileName(self, "Save the table", "cells.csv", "CSV (*.csv)")[
            0
        ]:
            self.save_to(Path(name))
