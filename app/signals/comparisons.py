"""Whether a measure differs between conditions, phases or stages."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from analysis.figures.results import contrast_families, differences_chart, people_chart, tally
from analysis.measures.contrasts import Contrast
from analysis.measures.wording import contrast_rows, contrast_sentence
from app.controls import named
from app.plot.panels import Panels
from app.training.table import TextTable
from app.widgets import EmptyState, column, label, row

_NOTHING = (
    "There is nothing to compare",
    "It takes usable signals in two conditions, in two stages, or in a phase and a baseline. "
    "In review, you can name an interval and make it the baseline.",
)


class Comparisons(QStackedWidget):
    """A table of the whole study's contrasts over the sentence and the plots of the chosen one."""

    def __init__(self, contrasts: list[Contrast]) -> None:
        super().__init__()
        self.listed: list[Contrast] = []
        self._families = contrast_families(contrasts)
        self.factor, self.measure = named(QComboBox(), "Compare"), named(QComboBox(), "Measure")
        self.measure.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.factor.addItems(list(self._families))
        self.tally, self.sentence = label("", "muted", wrap=True), label("", "strong", wrap=True)
        self.sentence.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.table, self.panels = TextTable("Contrasts"), Panels()
        self.table.setSelectionMode(TextTable.SelectionMode.SingleSelection)
        top = row(label("Compare"), self.factor, self.measure, self.tally, self.panels.save)
        top.setStretch(3, 1)
        page, layout = QWidget(), column(top, self.table, self.sentence, self.panels)
        layout.setStretch(1, 2)
        layout.setStretch(3, 3)
        page.setLayout(layout)
        self.addWidget(page)
        self.addWidget(EmptyState(*_NOTHING))
        self.setCurrentIndex(not contrasts)
        self.factor.currentIndexChanged.connect(self.show_factor)
        self.measure.activated.connect(self._list)
        self.table.itemSelectionChanged.connect(self._show_contrast)

    def show_factor(self) -> None:
        """List the contrasts of the chosen factor, with the same measure if it has that."""
        if family := self._families.get(self.factor.currentText()):
            chosen = self.measure.currentText()
            self.measure.clear()
            self.measure.addItems(["All measures", *dict.fromkeys(own.title for own in family)])
            self.measure.setCurrentText(chosen)
            self.tally.setText(tally(family))
            self._list()

    def _list(self) -> None:
        family, title = self._families[self.factor.currentText()], self.measure.currentText()
        self.table.clearSelection()
        self.listed = [contrast for contrast in family if contrast.title == title] or family
        heading, *rows = contrast_rows(self.listed)
        self.table.show_cells(heading, rows)
        p_values = [contrast.p_corrected for contrast in self.listed]
        self.table.selectRow(int(np.nan_to_num(p_values, nan=2).argmin()))

    def _show_contrast(self) -> None:
        for index in self.table.selectionModel().selectedRows():
            chosen = self.listed[index.row()]
            self.sentence.setText(contrast_sentence(chosen))
            charts = [people_chart(chosen), differences_chart(chosen, self.listed)]
            self.panels.show_charts([charts])
