"""A table of plain text."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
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
_WRAPS_FROM = 240
"""The pixels of the narrowest column that may be wrapped."""


class _Roomy(QStyledItemDelegate):
    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return super().sizeHint(option, index) + QSize(7, 0)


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
    header.setStyleSheet("::section { padding-left: 3px; padding-right: 8px; }")  # as the cells


class TextTable(QTableWidget):
    """Read-only, with whole rows selected. A column has at most `widest` pixels."""

    def __init__(self, name: str, widest: int = 260) -> None:
        super().__init__()
        self.cells: list[Sequence[str]] = []
        self._headings: list[str] = []
        list_like(self, name)
        self.setItemDelegate(_Roomy(self))
        header = self.horizontalHeader()
        header.setMaximumSectionSize(widest)
        header.setResizeContentsPrecision(_ROWS_MEASURED)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit()

    def _fit(self) -> None:
        """Each column is as wide as its text. If two lines of the widest spare the table from
        scrolling, it gets them."""
        header = self.horizontalHeader()
        self.setWordWrap(False)
        header.setStretchLastSection(False)  # which would cut it short in a narrow table
        self.resizeColumnsToContents()
        widths = [self.columnWidth(number) for number in range(self.columnCount())]
        lack, widest = sum(widths) - self.viewport().width(), max(widths, default=0)
        if wrap := widest >= _WRAPS_FROM and 0 < lack < 0.4 * widest:
            self.setColumnWidth(widths.index(widest), widest - lack)
        self.setWordWrap(wrap)
        header.setStretchLastSection(lack <= 0)
        self.verticalHeader().setDefaultSectionSize((1 + wrap) * self.fontMetrics().height() + 9)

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
        self._fit()
        self.viewport().update()
