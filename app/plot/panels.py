"""Several charts that belong together, and are saved together as one figure."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from analysis.figures.chart import Chart, ChartRows
from app.jobs import in_turn
from app.plot import Plot, save_button
from app.widgets import clear

_MANY_CATEGORIES = 8


class Panels(QWidget):
    """Plots that share its room, or are each `height` pixels high. Its owner places `save`."""

    def __init__(self, height: int = 0) -> None:
        super().__init__()
        self.rows: ChartRows = []
        self.save = save_button(lambda: self.rows, text="Save figure…")
        self._height = height
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(12)

    def show_charts(self, rows: ChartRows) -> None:
        """Show these in place of the last."""
        self.rows = rows
        self.save.setEnabled(bool(rows))
        clear(self._grid)
        for across in range(self._grid.columnCount()):
            self._grid.setColumnStretch(across, 0)
        for down, row in enumerate(rows):
            for across, chart in enumerate(row):
                in_turn(self, partial(self._add, rows, chart, down, across))

    def _add(self, rows: ChartRows, chart: Chart, down: int, across: int) -> None:
        if rows is self.rows:
            plot = Plot.of(chart)
            if self._height:
                plot.fix_height(self._height)
            self._grid.addWidget(plot, down, across)
            self._grid.setColumnStretch(across, 5 if chart.categories[_MANY_CATEGORIES:] else 2)
