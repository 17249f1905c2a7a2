"""Reviewing one session: its videos over its signals, on one timeline."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QSplitter, QWidget

from acquisition.segments import Timeline
from analysis.annotations import Mark, Trace, load_traces, remove_trace
from analysis.words import clock, date, ordered_streams, stream_title
from app.controls import bind, keyed
from app.jobs import Background
from app.recordings.dialogs import ask_text
from app.recordings.panels import AnnotationsPanel, EventsPanel, timeline_events
from app.recordings.player import Player, video_panes
from app.recordings.signal_rows import stream_curves, trace_curves
from app.recordings.timeline import TimelineView
from app.recordings.transport import Transport
from app.recordings.work import WRITER, Opened, back_up_annotations, change_marks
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
_TRACES = "/traces"  # no stream's name has a slash
_HINT = "Click to seek, scroll to zoom, drag to pan, Shift+drag to mark a bad stretch"


class ReviewView(QWidget):
    """Emits `finished` when the operator wants the list back."""

    finished = Signal()

    def __init__(self, opened: Opened) -> None:
        super().__init__()
        self._folder, self._session = opened.folder, opened.session
        self._traces = opened.traces
        self._saver = Background(self, WRITER)
        session, events = opened.session, timeline_events(opened.session)
        tracks = [session.game.time, session.video.time]
        tracks += [stream.time for stream in session.streams.values()]
        starts = [float(times[0]) for times in tracks if len(times)]
        start = min([*starts, *(event.time for event in events[:1])], default=0.0)

        self.player = Player(start, max(start, session.info.duration), self)
        self.timeline = TimelineView(
            Timeline(session.info, session.events, session.game), events, start, self.player.end
        )
        self.panes = video_panes(opened.folder, session)
        self.events = EventsPanel(events, session.info.rules.about)
        self.annotations = AnnotationsPanel()
        self.transport = Transport(self.player, session, self.events)
        self.mark = keyed("Start bad stretch", "M", "Start or end a bad stretch", self._mark)
        self._lay_out(opened.problems)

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
        self._show_marks(opened.marks)
        self._show_traces(opened.traces)
        self.player.seek(starts[0] if starts else start)

    def _lay_out(self, problems: list[str]) -> None:
        info, zoom = self._session.info, self.timeline.zoom
        hint = label(_HINT, "small")
        hint.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        heading = row(
            button("← Sessions", self.finished.emit),
            label(f"Participant {info.participant}", "heading"),
            label(date(info.start_unix), "muted"),
            *([label("Simulated", "badge")] if info.simulated else []),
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
        warnings = [Banner("warn", each) for each in problems]
        whole = column(heading, *warnings)
        whole.addWidget(splitter, 1)
        self.setLayout(whole)

    def _signals_button(self) -> QWidget:
        streams = ordered_streams(self._session)
        names = [
            n for n, each in streams.items() if each.values.size and each.values.dtype != object
        ]
        chooser = button("Signals")
        self.signals = QMenu(chooser)
        chooser.setMenu(self.signals)
        chooser.setEnabled(bool(names))
        for number, name in enumerate(names):
            action = self.signals.addAction(literal(stream_title(streams[name].spec)))
            action.setCheckable(True)
            action.toggled.connect(partial(self._show_stream, name, number))
            action.setChecked(number < _FIRST_ROWS)
        return chooser

    def _show_stream(self, name: str, colour: int, on: bool) -> None:
        if on:
            self.timeline.add_row(name, *stream_curves(self._session.streams[name]), colour)
        else:
            self.timeline.remove_row(name)

    def _show_marks(self, marks: list[Mark]) -> None:
        self.timeline.marks = marks
        self.timeline.update()
        self.annotations.show_items(marks, self._traces)

    def _show_traces(self, traces: list[Trace]) -> None:
        self._traces = traces
        self.timeline.remove_row(_TRACES)
        title, curves = trace_curves(traces)
        if curves:
            self.timeline.add_row(_TRACES, title, curves, 4)
        self.annotations.show_items(self.timeline.marks, traces)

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
            ask_text(
                self,
                f"Mark {clock(start, 1)} to {clock(end, 1)} as bad",
                "Reason (optional)",
                "Mark",
                lambda reason: self._change_marks(lambda marks: [*marks, Mark(start, end, reason)]),
            )

    def _unmark(self) -> None:
        for mark in self.timeline.marks:
            if mark.start <= self.player.position <= mark.end:
                self._remove(mark)

    def _remove(self, item: Mark | Trace) -> None:
        if isinstance(item, Mark):
            self._change_marks(lambda marks: [mark for mark in marks if mark != item])
            return

        def remove() -> list[Trace]:
            remove_trace(self._folder, item)
            return load_traces(self._folder)

        question = f"Delete the trace by {item.rater}?"
        delete = partial(self._save, remove, self._show_traces)
        confirm(self, question, "It cannot be brought back.", "Delete trace", delete)

    def _change_marks(self, change: Callable[[list[Mark]], list[Mark]]) -> None:
        self._save(partial(change_marks, self._folder, change), self._show_marks)

    def _save[T](self, call: Callable[[], T], done: Callable[[T], None]) -> None:
        self._saver.run(call, done, partial(show_message, self, "The change was not saved"))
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
