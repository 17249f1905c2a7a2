"""The lists beside the videos: a session's events, and its marks and traces."""

from bisect import bisect_left, bisect_right

from PySide6.QtCore import QModelIndex, QStringListModel, Qt, Signal
from PySide6.QtWidgets import QComboBox, QListView, QWidget

from acquisition.events import MARKERS, Event
from acquisition.storage.session import SessionData
from analysis.annotations import Mark, Trace
from analysis.words import clock, date, event_text
from app.controls import named
from app.recordings.lane import TROUBLE
from app.widgets import button, column, label, row
from protocol.games.base import Game

type _Kinds = dict[str, tuple[str, ...] | None]
"""The names of events, by what a list of them is called."""

_LAB_KINDS: _Kinds = {
    "Markers and notes": MARKERS,
    "Faults and deviations": TROUBLE,
    "Gaps in signals": ("gap",),
    "Phases": ("phase_start", "phase_end"),
    "All events": None,
}


def _game_kinds(game: Game) -> _Kinds:
    marked = {k: each for k, each in game.events.items() if each.role in ("setback", "success")}
    both = " and ".join(each.plural.lower() for each in marked.values()).capitalize()
    kinds: _Kinds = {both: tuple(marked)} if marked else {}
    return kinds | {each.plural: (name,) for name, each in game.events.items()}


def timeline_events(session: SessionData) -> list[Event]:
    """A session's events in order, with the samples of text streams and the starts of gaps."""
    events = list(session.events)
    listed = {event.time for event in events if event.name == "marker"}  # as an XDF import does
    for name, stream in session.streams.items():
        if stream.values.dtype == object:
            for time, text in zip(stream.time.tolist(), stream.values.tolist(), strict=True):
                said = text if isinstance(text, str) else ", ".join(text)
                if time not in listed:
                    events.append(Event(time, "marker", f"{said} ({name})"))
        events += [Event(a, "gap", f"{name}, {b - a:.2f} s") for a, b in stream.gaps.tolist()]
    return sorted(events, key=lambda event: event.time)


class _Lines(QListView):
    """A read-only list of plain text."""

    picked = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.lines = QStringListModel(self)
        self.setModel(self.lines)
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumSize(150, 50)
        self.clicked.connect(self._pick)
        self.activated.connect(self._pick)

    def _pick(self, index: QModelIndex) -> None:
        self.picked.emit(index.row())


class EventsPanel(QWidget):
    """The events of one kind. `chosen` carries a time on the session clock."""

    chosen = Signal(float)

    def __init__(self, events: list[Event], game: Game) -> None:
        super().__init__()
        self._events, self._kinds = events, _game_kinds(game) | _LAB_KINDS
        self._times: list[float] = []
        self.kind = named(QComboBox(), "Kind of event")
        present = {event.name for event in events}
        self.kind.addItems(
            [k for k, names in self._kinds.items() if not names or present & set(names)]
        )
        self.list = _Lines("Events")
        self.list.picked.connect(self._go)
        self.kind.currentTextChanged.connect(self._fill)
        self.setLayout(column(self.kind, self.list, spacing=4))
        self._fill(self.kind.currentText())

    def jump(self, position: float, *, forward: bool) -> None:
        """Choose the listed event after or before this time, if there is one."""
        times = self._times
        self._go(bisect_right(times, position) if forward else bisect_left(times, position) - 1)

    def _go(self, number: int) -> None:
        if 0 <= number < len(self._times):
            self.list.setCurrentIndex(self.list.lines.index(number))
            self.chosen.emit(self._times[number])

    def _fill(self, kind: str) -> None:
        names = self._kinds[kind]
        events = [event for event in self._events if not names or event.name in names]
        self._times = [event.time for event in events]
        lines = [f"{clock(event.time)}   {event_text(event)}" for event in events]
        self.list.lines.setStringList(lines or ["This session has no events."])


class AnnotationsPanel(QWidget):
    """Marks and traces. `chosen` carries where one starts, and `removed` the one to remove."""

    chosen = Signal(float)
    removed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._items: list[Mark | Trace] = []
        self.list = _Lines("Marks and traces")
        self.list.picked.connect(self._go)
        self.list.selectionModel().selectionChanged.connect(self._selection_changed)
        self.remove = button("Remove", self._remove, "quiet")
        self.remove.setShortcut(Qt.Key.Key_Delete)
        self._hint = label(
            "None yet. To mark a bad stretch, press M at each end of it, or hold Shift and drag "
            "over the signals. Analysis leaves marked stretches out.",
            "muted",
            wrap=True,
        )
        self._hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        heading = row(label("Marks and traces", "strong"), None, self.remove)
        layout = column(heading, self.list, spacing=2)
        layout.addWidget(self._hint, 1)
        self.setLayout(layout)

    def show_items(self, marks: list[Mark], traces: list[Trace]) -> None:
        """List these."""
        self._items = [*marks, *traces]
        lines = [f"{clock(m.start)}–{clock(m.end)}   {m.reason or 'Bad stretch'}" for m in marks]
        lines += [
            f"{'Trace' if t.complete else 'Unfinished trace'}: {t.rater}, {date(t.made_unix)}"
            for t in traces
        ]
        self.list.lines.setStringList(lines)
        self.list.setVisible(bool(lines))
        self._hint.setVisible(not lines)
        self._selection_changed()

    def _selection_changed(self) -> None:
        self.remove.setEnabled(self.list.selectionModel().hasSelection())

    def _go(self, number: int) -> None:
        item = self._items[number]
        self.chosen.emit(item.start if isinstance(item, Mark) else min(item.time, default=0.0))

    def _remove(self) -> None:
        self.removed.emit(self._items[self.list.selectedIndexes()[0].row()])
