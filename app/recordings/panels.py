"""The lists beside the videos: a session's events, and what people have added to it."""

from bisect import bisect_left, bisect_right

from PySide6.QtCore import QModelIndex, QStringListModel, Qt, Signal
from PySide6.QtWidgets import QComboBox, QListView, QWidget

from acquisition.events import BREAKS, MARKERS, Event
from acquisition.markers import Interval
from analysis.annotations import Annotations, Mark, Note, Trace
from analysis.formatting import clock, date, event_text, name_title
from app.controls import named
from app.recordings.timeline_rows import TROUBLE
from app.widgets import button, column, label, row
from protocol.games.base import Game

type Annotation = Mark | Interval | Trace | Note

_DECISIVE = ("setback", "success")
_LAB_KINDS = {
    "Markers and notes": MARKERS,
    "Faults and deviations": TROUBLE,
    "Pauses, freezes and interruptions": tuple(BREAKS),
    "Gaps in signals": ("gap",),
    "Answers and scores": ("answer",),
    "Phases": ("phase_start", "phase_end"),
}


def _event_lists(events: list[Event], game: Game) -> dict[str, list[Event]]:
    """The events of each kind that there is any of, by what their list is called."""
    marked = {name: kind for name, kind in game.events.items() if kind.role in _DECISIVE}
    both = " and ".join(kind.plural.lower() for kind in marked.values()).capitalize()
    kinds = {both: tuple(marked)} | {kind.plural: (name,) for name, kind in game.events.items()}
    lists = {
        title: [event for event in events if event.name in names]
        for title, names in (kinds | _LAB_KINDS).items()
    }
    return {title: listed for title, listed in lists.items() if listed} | {"All events": events}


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
        self._lists = _event_lists(events, game)
        self._times: list[float] = []
        self.kind = named(QComboBox(), "Kind of event")
        self.kind.addItems(list(self._lists))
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
        events = self._lists[kind]
        self._times = [event.time for event in events]
        lines = [f"{clock(event.time)}   {event_text(event)}" for event in events]
        self.list.lines.setStringList(lines or ["This session has no events."])


class AnnotationsPanel(QWidget):
    """`chosen` carries where a mark or trace starts; the other signals carry an item."""

    chosen = Signal(float)
    removed = Signal(object)
    lag_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._items: list[Annotation] = []
        self.list = _Lines("Marks, intervals, traces and notes")
        self.list.picked.connect(self._go)
        self.list.selectionModel().selectionChanged.connect(self._selection_changed)
        self.remove = button("Remove", self._remove, "quiet")
        self.remove.setShortcut(Qt.Key.Key_Delete)
        self.lag = button("Lag…", lambda: self.lag_wanted.emit(self._selected), "quiet")
        self.lag.setToolTip("Set the selected trace's reaction lag")
        self._hint = label(
            "None yet. Press M at each end of a bad stretch, or hold Shift and drag over it, and "
            "analysis leaves it out. Press I at each end of an interval to name it, or to make it "
            "the baseline.",
            "muted",
            wrap=True,
        )
        self._hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        heading = row(label("Annotations", "strong"), None, self.lag, self.remove)
        layout = column(heading, self.list, spacing=2)
        layout.addWidget(self._hint, 1)
        self.setLayout(layout)

    def show_items(self, added: Annotations) -> None:
        """List these."""
        self._items = [*added.marks, *added.intervals, *added.traces, *added.notes]
        lines = list(map(_line, self._items))
        self.list.lines.setStringList(lines)
        self.list.setVisible(bool(lines))
        self._hint.setVisible(not lines)
        self.lag.setVisible(bool(added.traces))
        self._selection_changed()

    @property
    def _selected(self) -> Annotation | None:
        return next((self._items[index.row()] for index in self.list.selectedIndexes()), None)

    def _selection_changed(self) -> None:
        self.remove.setEnabled(self._selected is not None)
        self.lag.setEnabled(isinstance(self._selected, Trace))

    def _go(self, number: int) -> None:
        if not isinstance(item := self._items[number], Note):
            self.chosen.emit(min(item.time, default=0.0) if isinstance(item, Trace) else item.start)

    def _remove(self) -> None:
        self.removed.emit(self._selected)


def _line(item: Annotation) -> str:
    if isinstance(item, Mark):
        return f"{clock(item.start)}–{clock(item.end)}   {item.reason or 'Bad stretch'}"
    if isinstance(item, Interval):
        return (
            f"{clock(item.start)}–{clock(item.end)}   {item.name}" + " (baseline)" * item.baseline
        )
    if isinstance(item, Note):
        return f"Note: {' '.join(item.text.split())}"
    kind = f"{name_title(item.dimension)} trace" + ", unfinished" * (not item.complete)
    lag = f"lag {item.lag:.2f} s" + " (set)" * (item.given_lag is not None)
    return f"{kind}: {item.rater}, {lag}, {date(item.made_unix)}"
