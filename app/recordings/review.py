"""Reviewing one session: its videos over its signals, on one timeline."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QSizePolicy, QSplitter, QWidget

from acquisition.markers import Interval
from acquisition.segments import Timeline
from analysis.annotations import Annotations, Mark, Note, Trace, remove_note, remove_trace, set_lag
from analysis.colours import VIOLET
from analysis.figures.saving import FigureOrigin, note_figure
from analysis.formatting import clock, date
from analysis.overview import trace_rows
from app.controls import bind, keyed
from app.jobs import Background, in_turn
from app.plot import save_button
from app.recordings.dialogs import ask_interval, ask_lag, ask_mark_reason
from app.recordings.panels import Annotation, AnnotationsPanel, EventsPanel
from app.recordings.player import ReplayPlayer, VideoPane
from app.recordings.signal_chooser import SignalChooser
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
    row,
    show_message,
)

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
        self.interval = keyed(
            "Start interval",
            "I",
            "Start or end an interval to name",
            partial(self._mark, naming=True),
        )
        self.signals = SignalChooser(session, self.timeline)
        self._lay_out(added.problems)

        self.player.moved.connect(self.timeline.set_position)
        for pane in self.panes:
            self.player.moved.connect(pane.show_time)
        for seeker in (self.timeline.clicked, self.events.chosen, self.annotations.chosen):
            seeker.connect(self.player.seek)
        self.timeline.selected.connect(self._ask_reason)
        self.annotations.removed.connect(self._remove)
        self.annotations.lag_wanted.connect(self._ask_lag)
        bind(self, "U", self._unmark)
        bind(self, "Esc", self._escape)
        bind(self, "=", lambda: self.timeline.zoom(2))
        self.setFocusProxy(self.timeline)
        in_turn(self, partial(self._show_annotations, added))  # after the signals' rows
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
        heading.addWidget(save_button(self.timeline.charts, text="Save figure…"))
        above = row()
        for pane in self.panes:
            above.addWidget(pane, 5)
        if not self.panes:
            above.addWidget(EmptyState("No video", "This session has no game or face video."), 10)
        above.addWidget(self.events, 4)
        above.addLayout(column(self.annotations, row(self.mark, self.interval), spacing=4), 4)
        controls = row(
            self.transport,
            keyed("−", "-", "Zoom out", lambda: zoom(0.5)),
            keyed("+", "+", "Zoom in", lambda: zoom(2)),
            keyed("All", "0", "Show the whole session", lambda: zoom(1e-9)),
            self.signals,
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

    def _show_annotations(self, added: Annotations) -> None:
        for title in self._trace_titles:
            self.timeline.remove_row(title)
        rows = trace_rows(added.traces)
        self._trace_titles = [plotted.title for plotted in rows]
        for plotted in rows:
            self.signals.show_row(plotted.title, plotted, VIOLET, True)
        self.timeline.marks = added.marks
        self.timeline.update()
        self.annotations.show_items(added)

    def _set_anchor(self, anchor: float | None, *, naming: bool = False) -> None:
        self.timeline.anchor = anchor
        self.timeline.update()
        begun = anchor is not None
        self.mark.setText("End bad stretch" if begun and not naming else "Start bad stretch")
        self.interval.setText("End interval" if begun and naming else "Start interval")

    def _mark(self, *, naming: bool = False) -> None:
        if self.timeline.anchor is None:
            self._set_anchor(self.player.position, naming=naming)
        else:
            ask = self._ask_name if naming else self._ask_reason
            ask(self.timeline.anchor, self.player.position)

    def _ask_name(self, *ends: float) -> None:
        self._set_anchor(None)
        self.player.pause()
        save = partial(self._save, self._session.add_interval)
        ask_interval(self, max(min(ends), 0), max(ends), self._session.duration, save)

    def _ask_lag(self, trace: Trace) -> None:
        ask_lag(self, trace, partial(self._save, partial(set_lag, self._folder, trace)))

    def figure_origin(self) -> FigureOrigin:
        """See `ShowsRecordings`."""
        return FigureOrigin(partial(note_figure, self._session.entry), self._session.info.simulated)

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
        elif isinstance(item, Interval):
            self._save(self._session.remove_interval, item)
        elif isinstance(item, Note):
            delete = partial(self._save, partial(remove_note, self._folder), item)
            confirm(self, "Delete this note?", item.text, "Delete note", delete)
        else:
            question = f"Delete the trace by {item.rater}?"
            delete = partial(self._save, partial(remove_trace, self._folder), item)
            confirm(self, question, "It cannot be brought back.", "Delete trace", delete)

    def _save[T](self, change: Callable[[T], None], item: T) -> None:
        def save() -> tuple[Annotations, Timeline]:
            change(item)
            return self._session.annotations(), self._session.timeline

        def show(saved: tuple[Annotations, Timeline]) -> None:
            if saved[0].marks != self.timeline.marks:
                self.signals.renew()
            self._show_annotations(saved[0])
            self.timeline.lane.show_segments(saved[1])

        failed = partial(show_message, self, "The change was not saved")
        self._saver.run(save, show, failed)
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
