"""The layout that the training tabs share."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QLayout, QSplitter, QStackedWidget, QWidget

from app.widgets import EmptyState, row

_FORM_WIDTH = 330


def form_beside_runs(form: QWidget, runs: QWidget, details: QWidget) -> QHBoxLayout:
    """The form on the left; on the right, the runs over what the selected ones show."""
    form.setFixedWidth(_FORM_WIDTH * form.fontMetrics().height() // 16)
    right = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
    right.addWidget(runs)
    right.addWidget(details)
    right.setStretchFactor(1, 1)
    right.setSizes([170, 500])
    layout = row(form, right, spacing=14)
    layout.setStretch(1, 1)
    return layout


def tab_page(layout: QLayout) -> QWidget:
    """A page for a row of tabs."""
    page = QWidget()
    layout.setContentsMargins(0, 8, 0, 0)
    page.setLayout(layout)
    return page


def ask_where_to_save(
    parent: QWidget, title: str, kind: str, suffix: str, save: Callable[[Path], object]
) -> None:
    """Ask for a file's name, without blocking."""
    dialog = QFileDialog(parent, title, str(Path.home()), f"{kind} (*.{suffix})")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.fileSelected.connect(lambda name: save(Path(name)))
    dialog.open()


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
