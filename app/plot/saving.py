"""The button with which any plot is saved as a figure with its data."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol, runtime_checkable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPushButton, QWidget

from analysis.figures.chart import ChartRows
from analysis.figures.saving import SUFFIXES, FigureOrigin, data_path, save_figure
from analysis.text_files import slug
from app.controls import named
from app.job_strip import JobStrip
from app.places import choose_new_file
from app.widgets import button, column


@runtime_checkable
class ShowsRecordings(Protocol):
    """A screen whose plots are made from recordings."""

    def figure_origin(self) -> FigureOrigin:
        """Whose they are at the moment."""


def save_button(
    charts: Callable[[], ChartRows], role: str = "", text: str = "Save…"
) -> QPushButton:
    """Saves what `charts` gives when it is pressed."""
    made = named(button(text, role=role), "Save the figure with its data")
    made.setToolTip("Save as SVG, PDF or PNG, with the data as CSV")
    made.clicked.connect(lambda: _ask(made, charts()))
    return made


def _ask(pressed: QWidget, rows: ChartRows) -> None:
    screen: QWidget | None = pressed
    while screen and not isinstance(screen, ShowsRecordings):
        screen = screen.parentWidget()
    origin = screen.figure_origin() if isinstance(screen, ShowsRecordings) else None
    if rows:
        window, name = pressed.window(), (slug(rows[0][0].title).lower() or "figure") + SUFFIXES[0]
        save = partial(FigureSaver, window, rows, origin)
        choose_new_file(window, "Save the figure", name, save, *SUFFIXES[1:])


class FigureSaver(QDialog):
    """Draws in another process. It belongs to the window, since a plot may go at any time."""

    def __init__(
        self, window: QWidget, rows: ChartRows, origin: FigureOrigin | None, path: Path
    ) -> None:
        super().__init__(window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Toadstool Lab")
        self.setMinimumSize(620, 90)
        self.strip = JobStrip()
        self.strip.succeeded.connect(self._saved)
        self.strip.dismiss.clicked.connect(self.accept)
        self.setLayout(layout := column(self.strip))
        layout.setContentsMargins(12, 12, 12, 12)
        self.strip.start("Saving the figure", partial(save_figure, rows, path, origin))
        self.open()

    def reject(self) -> None:
        """Escape cancels the work before it closes anything."""
        if self.strip.busy:
            self.strip.stop()
        else:
            super().reject()

    def _saved(self, path: Path) -> None:
        self.strip.say(f"Saved as {path.name}, with its data in {data_path(path).name}.", path)
        self.strip.dismiss.setFocus()
