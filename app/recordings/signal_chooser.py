"""Which rows review's timeline shows: recorded signals, the buttons and the derived measures."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QPushButton

from analysis.overview import PlotRow, button_row, derive_rows, stream_rows
from analysis.session import Session
from app.jobs import Background, Job, in_turn
from app.plot import Curve
from app.recordings.timeline import TimelineView
from app.widgets import literal, show_message

_FIRST_ROWS = 4
_FIRST_MEASURES = ("heart_rate",)
_DERIVE = "Derive heart rate and the other measures"


class SignalChooser(QPushButton):
    """Its menu has the derived measures at once if they are kept, and otherwise offers them."""

    def __init__(self, session: Session, timeline: TimelineView) -> None:
        super().__init__("Signals", autoDefault=True)
        self.choices: dict[str, QAction] = {}
        self._session, self._timeline = session, timeline
        self._measures: dict[str, PlotRow] = {}
        self._job: Job | None = None
        self._outdated = False
        self._menu = QMenu(self)
        self.setMenu(self._menu)
        rows = [
            (f"{name}/{number}" if number else name, plotted)
            for name, stream in session.streams.joined().items()
            for number, plotted in enumerate(stream_rows(stream))
        ]
        for number, (key, plotted) in enumerate(rows):
            self._offer(key, plotted, number, False)
        if buttons := button_row(session.game_track):
            self._offer("/buttons", buttons, 0, False)
        for key in [key for key, _ in rows[:_FIRST_ROWS]] + ["/buttons"] * bool(buttons):
            in_turn(self, partial(self.choices[key].setChecked, True))
        self._menu.addSeparator()
        self.derive = self._menu.addAction(_DERIVE)
        self.derive.triggered.connect(self._derive)
        own = Session(session.entry)
        self.loader = Background(self)

        def kept_rows() -> dict[str, PlotRow] | None:
            return derive_rows(own) if own.known_quality() else None

        in_turn(self, partial(self.loader.run, kept_rows, self._show, lambda _: None))

    def show_row(self, key: str, plotted: PlotRow, colour: int, shown: bool) -> None:
        """Put a row on the timeline, or take it off."""
        self._timeline.remove_row(key)
        if shown:
            curves = [
                Curve(name, time, values, gaps=breaks, dot_size=3 * plotted.dots)
                for name, time, values, breaks in plotted.lines
            ]
            self._timeline.add_row(key, plotted.title, curves, colour, plotted.gaps)
            if plotted.levels:
                self._timeline.rows[key].name_levels()
            elif key in self._measures:  # thinning would join what a mask broke
                self._timeline.rows[key].setDownsampling(ds=1, auto=False)

    def renew(self) -> None:
        """Derive the measures again if there are any, since the marks have changed."""
        self._outdated = self._job is not None
        if self._measures:
            self._derive()

    def _offer(self, key: str, plotted: PlotRow, colour: int, shown: bool) -> None:
        self.choices[key] = action = self._menu.addAction(literal(plotted.title))
        action.setCheckable(True)
        action.toggled.connect(partial(self.show_row, key, plotted, colour))
        action.setChecked(shown)

    def _derive(self) -> None:
        if self._job is None:
            # The job outlives a review that is closed, until its process has tidied up.
            work = partial(derive_rows, self._session)
            self._job = job = Job("Deriving the measures", work, self.window())
            job.succeeded.connect(self._derived)
            job.failed.connect(self._failed)
            for ending in (job.succeeded, job.failed, job.cancelled):
                ending.connect(job.deleteLater)
            self.destroyed.connect(job.cancel)
            job.start()
            self.setText("Deriving…")

    def _derived(self, rows: dict[str, PlotRow] | None) -> None:
        self._job, again, self._outdated = None, self._outdated, False
        self.setText("Signals")
        self._show(rows)
        if again:
            self._derive()

    def _failed(self, problem: str) -> None:
        self._derived(None)
        show_message(self, "The measures cannot be derived", problem)

    def _show(self, rows: dict[str, PlotRow] | None) -> None:
        if rows is None:
            return
        shown = [key for key in self._measures if self.choices[key].isChecked()]
        shown = shown if self._measures else [f"/{name}" for name in _FIRST_MEASURES]
        for key in self._measures:
            self._timeline.remove_row(key)
            self.choices.pop(key).deleteLater()
        self._measures = {f"/{name}": plotted for name, plotted in rows.items()}
        self.derive.setText("Derived measures" if rows else "No measure can be derived")
        self.derive.setEnabled(False)
        for colour, (key, plotted) in enumerate(self._measures.items()):
            self._offer(key, plotted, colour, key in shown)
