"""Several affect runs side by side."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from analysis.learning.affect import words
from analysis.learning.affect.saved import AffectResults
from analysis.learning.runs import RunEntry
from app.training.comparison import Comparison
from app.widgets import column, label

_HEADINGS = ("Test seconds", "MAE (95%)", "ZeroR's MAE", "RMSE (95%)", "ZeroR's RMSE")
_CAUTION = (
    "Errors compare only between runs with the same participants, target, labels and split. "
    "Choosing the best of many runs is itself tuning on the test folds."
)


class ComparingView(QWidget):
    """Their results, and the settings on which they differ."""

    def __init__(self) -> None:
        super().__init__()
        self.table = Comparison()
        self.setLayout(column(self.table, label(_CAUTION, "small", wrap=True)))

    def show_runs(self, entries: Sequence[RunEntry]) -> None:
        """Compare these."""
        headings = (*_HEADINGS, *words.SCORE_COLUMNS[-2:])
        results = []
        for _, info in entries:
            score = AffectResults(**info.results).overall
            unfinished = (*[""] * (len(headings) - 1), info.state.capitalize())
            results.append(words.score_cells(score) if score else unfinished)
        self.table.compare(entries, headings, results)
