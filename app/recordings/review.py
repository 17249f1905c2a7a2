"""Reviewing one session: its videos over its signals, on one timeline."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QSplitter, QWidget

from analysis.annotations import Annotations, Mark, Note, remove_note, remove_trace
from analysis.formatting import clock, date
from analysis.overview import PlotRow, stream_rows, trace_rows
from app.controls import bind, keyed
from app.jobs import Background
from app.plot import Curve
from app.recordings.dialogs import ask_mark_reason
from app.recordings.panels import Annotation, AnnotationsPanel, EventsPanel
from app.recordings.player import ReplayPlayer, VideoPane
from app.recordings.timeline import TimelineView
from app.recordings.transport import Transport
from app.recordings.work import WRITER, OpenedSession, back_up_annotations
from app.widgets import (
    Banner,
    EmptyState,
    button,
    card,
    column,
    confirm,
    label,
    literal,
    row,
    show_message,
)

_FIRST_ROWS = 4
_HINT = "Click to seek, scroll to zoom, drag to pan, Shift+drag to mark a bad stretch"


class ReviewView(QWidget):
    """Emits `finished` when the operator wants the list back."""

    finished = Signal()

    def __init__(self, opened: OpenedSession) -> None:
        super().__init__()
        session, videos, events, added = opened
        self._folder, self._session = session.folder, session
        self._trace_titles: list[str] = []
        self._saver = Background(self, WRITER)
        starts = [float(video.times[0]) for video in videos]
        starts += [float(stream.time[0]) for stream in session.streams.joined().values()]
        start = min([*starts, *(event.time for event in events[:1])], default=0.0)

        self.player = ReplayPlayer(start, max(start, session.duration), self)
        self.timeline = TimelineView(session.timeline, events, start, self.player.end)
        self.panes = list(map(VideoPane, videos))
        self.events = EventsPanel(events, session.info.rules.about)
        self.annotations = AnnotationsPanel()
        self.transport = Transport(self.player, session, self.events)
        self.mark = keyed("Start bad stretch", "M", "Start or end a bad stretch", self._mark)
        self._lay_out(added.problems)

        self.player.moved.connect(self.timeline.set_position)
        for pane in self.panes:
            self.player.moved.connect(pane.show_time)
        for seeker in (self.timeline.clicked, self.events.chosen, self.annotations.chosen):
            seeker.connect(self.player.seek)
        self.timeline.selected.connect(self._ask_reason)
        self.annotations.removed.connect(self._remove)
        bind(self, "U", self._unmark)
        bind(self, "Esc", self._escape)
        bind(self, "=", lambda: self.timeline.zoom(2))
        self.setFocusProxy(self.timeline)
        self._show_annotations(added)
        self.player.seek(starts[0] if starts else start)

    def _lay_out(self, problems: list[str]) -> None:
        info, zoom = self._session.info, self.timeline.zoom
        hint = label(_HINT, "small")
        hint.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        heading = row(
            button("← Sessions", self.finished.emit),
            label(f"Participant {info.participant}", "heading"),
            label(f"Visit {info.visit}, " * (info.visit > 1) + date(info.start_unix), "muted"),
            *([label("Simulated", "badge")] if info.simulated else []),
            *([] if self._session.entry.included else [label("Excluded", "badge")]),
            spacing=12,
        )
        heading.addWidget(hint, 1)
        above = row()
        for pane in self.panes:
            above.addWidget(pane, 5)
        if not self.panes:
            above.addWidget(EmptyState("No video", "This session has no game or face video."), 10)
        above.addWidget(self.events, 4)
        above.addWidget(self.annotations, 4)
        controls = row(
            self.transport,
            self.mark,
            keyed("−", "-", "Zoom out", lambda: zoom(0.5)),
            keyed("+", "+", "Zoom in", lambda: zoom(2)),
            keyed("All", "0", "Show the whole session", lambda: zoom(1e-9)),
            self._signals_button(),
            spacing=6,
        )
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        for layout in (above, column(controls, card(column(self.timeline), margin=4), spacing=6)):
            page = QWidget()
            page.setLayout(layout)
            splitter.addWidget(page)
        splitter.setSizes([4100, 5900] if self.panes else [2200, 7800])
        warnings = [Banner("warn", problem) for problem in problems]
        whole = column(heading, *warnings)
        whole.addWidget(splitter, 1)
        self.setLayout(whole)

    def _signals_button(self) -> QWidget:
        rows = [
            (f"{name}/{number}" if number else name, plotted)
            for name, stream in self._session.streams.joined().items()
            for number, plotted in enumerate(stream_rows(stream))
        ]
        chooser = button("Signals")
        self.signals = QMenu(chooser)
        chooser.setMenu(self.signals)
        chooser.setEnabled(bool(rows))
        for number, (key, plotted) in enumerate(rows):
            action = self.signals.addAction(literal(plotted.title))
            action.setCheckable(True)
            action.toggled.connect(partial(self._show_row, key, plotted, number))
            action.setChecked(number < _FIRST_ROWS)
        return chooser

    def _show_row(self, key: str, plotted: PlotRow, colour: int, shown: bool) -> None:
        self.timeline.remove_row(key)
        if shown:
            curves = [
                Curve(name, time, values, gaps=breaks, dot_size=3 * plotted.dots)
                for name, time, values, breaks in plotted.lines
            ]
            self.timeline.add_row(key, plotted.title, curves, colour, plotted.gaps)

    def _show_annotations(self, added: Annotations) -> None:
        for title in self._trace_titles:
            self.timeline.remove_row(title)
        rows = trace_rows(added.traces)
        self._trace_titles = [plotted.title for plotted in rows]
        for plotted in rows:
            self._show_row(plotted.title, plotted, _FIRST_ROWS, True)
        self.timeline.marks = added.marks
        self.timeline.update()
        self.annotations.show_items(added)

    def _set_anchor(self, anchor: float | None) -> None:
        self.timeline.anchor = anchor
        self.timeline.update()
        self.mark.setText("Start bad stretch" if anchor is None else "End bad stretch")

    def _mark(self) -> None:
        if self.timeline.anchor is None:
            self._set_anchor(self.player.position)
        else:
            self._ask_reason(self.timeline.anchor, self.player.position)

    def _ask_reason(self, *ends: float) -> None:
        self._set_anchor(None)
        start, end = max(min(ends), self.player.start), max(ends)
        if start < end:
            self.player.pause()
            ask_mark_reason(
                self,
                f"{clock(start, 1)} to {clock(end, 1)}",
                lambda reason: self._save(self._session.add_mark, Mark(start, end, reason)),
            )

    def _unmark(self) -> None:
        for mark in self.timeline.marks:
            if mark.start <= self.player.position <= mark.end:
                self._remove(mark)

    def _remove(self, item: Annotation) -> None:
        if isinstance(item, Mark):
            self._save(self._session.remove_mark, item)
        elif isinstance(item, Note):
            delete = partial(self._save, partial(remove_note, self._folder), item)
            confirm(self, "Delete this note?", item.text, "Delete note", delete)
        else:
            question = f"Delete the trace by {item.rater}?"
            delete = partial(self._save, partial(remove_trace, self._folder), item)
            confirm(self, question, "It cannot be brought back.", "Delete trace", delete)

    def _save[T](self, change: Callable[[T], None], item: T) -> None:
        def save() -> Annotations:
            change(item)
            return self._session.annotations()

        failed = partial(show_message, self, "The change was not saved")
        self._saver.run(save, self._show_annotations, failed)
        self._saver.run(
            partial(back_up_annotations, self._folder),
            lambda _: None,
            partial(show_message, self, "The second copy was not updated"),
        )

    def _escape(self) -> None:
        if self.timeline.anchor is None:
            self.finished.emit()
        else:
            self._set_anchor(None)

    def hideEvent(self, event: QHideEvent) -> None:
        self.player.pause()
