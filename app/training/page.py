"""The layout that the training tabs share."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QSplitter, QStackedWidget, QWidget

from app.training.run_list import RunList
from app.widgets import EmptyState, row

_FORM_WIDTH = 330


class RunsPage(QWidget):
    """A form on the left; on the right, the runs over what the selected ones show."""

    def lay_out(self, form: QWidget, runs: RunList, hint: str, *views: QWidget) -> None:
        """`details` holds the `hint`, for while no run is selected, and then the `views`."""
        self.details = QStackedWidget()
        for each in (EmptyState("No run is selected", hint), *views):
            self.details.addWidget(each)
        form.setFixedWidth(_FORM_WIDTH * form.fontMetrics().height() // 16)
        right = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        right.addWidget(runs)
        right.addWidget(self.details)
        right.setStretchFactor(1, 1)
        right.setSizes([170, 500])
        layout = row(form, right, spacing=14)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        runs.changed.connect(self.show_selected)

    def show_selected(self) -> None:
        """Fill one of the views, and bring it to the front."""
        raise NotImplementedError


def tab_page(layout: QLayout) -> QWidget:
    """A page for a row of tabs."""
    page = QWidget()
    layout.setContentsMargins(0, 8, 0, 0)
    page.setLayout(layout)
    return page


class PageOrReason(QStackedWidget):
    """A `tab_page`, or the reason why it is empty."""

    def __init__(self, layout: QLayout) -> None:
        super().__init__()
        self._empty = EmptyState("", "")
        self._empty.title.hide()
        self.addWidget(tab_page(layout))
        self.addWidget(self._empty)

    def say(self, text: str) -> None:
        """Show this reason, or the page if there is none."""
        self._empty.text.setText(text)
        self.setCurrentIndex(bool(text))
