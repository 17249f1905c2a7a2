"""A table of plain text."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtWidgets import (
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
)

from app.widgets import tooltip

_ROWS_MEASURED = 40
_ALWAYS_FITS = 24
"""Characters."""


class _Roomy(QStyledItemDelegate):
    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return super().sizeHint(option, index) + QSize(12, 0)


def list_like(table: QTableView, name: str) -> None:
    """Give a table the look of a list with columns. The Tab key leaves it."""
    table.setAccessibleName(name)
    table.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setAlternatingRowColors(True)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    header = table.horizontalHeader()
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
    header.setHighlightSections(False)
    header.setStyleSheet("::section { padding-left: 3px; padding-right: 13px; }")  # as the cells


class TextTable(QTableWidget):
    """Read-only, with whole rows selected. A column has at most `widest` pixels."""

    def __init__(self, name: str, widest: int = 260) -> None:
        super().__init__()
        self.cells: list[Sequence[str]] = []
        self._headings: list[str] = []
        list_like(self, name)
        self.setItemDelegate(_Roomy(self))
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        header = self.horizontalHeader()
        header.setMaximumSectionSize(widest)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setResizeContentsPrecision(_ROWS_MEASURED)
        header.setStretchLastSection(True)

    def show_cells(self, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Replace the contents."""
        if (list(headings), list(rows)) == (self._headings, self.cells):
            return
        before = self.cells if len(headings) == self.columnCount() else []
        self._headings, self.cells = list(headings), list(rows)
        self.setColumnCount(len(headings))
        for number, heading in enumerate(headings):
            self.setHorizontalHeaderItem(number, QTableWidgetItem(heading))
        self.setRowCount(len(rows))
        self.model().blockSignals(True)  # or every cell would measure every column again
        for row, cells in enumerate(rows):
            if before[row : row + 1] != [cells]:
                for number, text in enumerate(cells):
                    self.setItem(row, number, item := QTableWidgetItem(text))
                    if len(text) > _ALWAYS_FITS:
                        item.setToolTip(tooltip(text))
        self.model().blockSignals(False)
        self.resizeColumnsToContents()
        self.viewport().update()
