"""A context model's inputs, and the response curves of those that are selected."""

from PySide6.QtWidgets import QWidget

from analysis.figures.chart import Chart
from analysis.learning.affect import responses
from analysis.learning.affect.responses import InputResponse
from app.plot import Plot
from app.training.table import TextTable
from app.widgets import row

_AT_FIRST = 3


class ResponseCurves(QWidget):
    """It starts with the largest responses selected."""

    def __init__(self) -> None:
        super().__init__()
        self._responses: list[InputResponse] = []
        self.inputs = TextTable("Inputs")
        titles = "Responses to the selected inputs", responses.X_TITLE, responses.Y_TITLE
        self.plot = Plot.of(Chart(*titles, zero="y", caption=responses.MEANING))
        self.inputs.itemSelectionChanged.connect(self._draw)
        self.setLayout(layout := row(self.inputs, self.plot, spacing=14))
        layout.setStretch(0, 1)
        layout.setStretch(1, 2)

    def show_responses(self, found: list[InputResponse]) -> None:
        """Replace what is shown."""
        self.inputs.clearSelection()
        self._responses = found
        self.inputs.show_cells(responses.COLUMNS, [response.cells() for response in found])
        self.inputs.setSelectionMode(TextTable.SelectionMode.MultiSelection)
        for number in range(min(_AT_FIRST, len(found))):
            self.inputs.selectRow(number)
        self.inputs.setSelectionMode(TextTable.SelectionMode.ExtendedSelection)

    def _draw(self) -> None:
        rows = sorted(index.row() for index in self.inputs.selectionModel().selectedRows())
        chosen = (self._responses[number] for number in rows)
        self.plot.show_curves([own.curve(own.title, k) for k, own in enumerate(chosen)])
