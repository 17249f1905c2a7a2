"""The table of a study's sessions."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableView

from acquisition.storage.session import SessionInfo
from acquisition.storage.study_folder import SessionEntry
from analysis.words import clock, date
from app.recordings.work import Unreadable
from app.theme import colours
from app.training.table import list_like

type Entry = SessionEntry | Unreadable
type _Index = QModelIndex | QPersistentModelIndex

_POOR = 0.8
"""A quality share below this is coloured as a warning."""


class Cell(NamedTuple):
    """`order` sorts it; `colour` names one of the theme's."""

    text: str
    order: Any = None
    colour: str = ""


def id_order(participant: str) -> str:
    """Sorts "P2" before "P10"."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(64), participant.casefold())


def _consent(each: SessionEntry) -> Cell:
    consent = each.info.consent
    if consent.obtained == "here":
        return Cell("Data and video" if consent.video else "Data only")
    if each.video_on_hold:
        return Cell("Elsewhere, video on hold", colour="warn")
    return Cell("Elsewhere, with video" if consent.video else "Elsewhere")


def _quality(info: SessionInfo) -> Cell:
    """The lowest of the shares, since any one of them can spoil an analysis."""
    shares = {key: share for key, share in info.quality.items() if key != "still"}
    if not shares:
        return Cell("–", -1.0)
    worst = min(shares.values())
    return Cell(f"{int(worst * 100 + 1e-9)}%", worst, "warn" if worst < _POOR else "")


def _outcome(info: SessionInfo) -> Cell:
    text = info.outcome.capitalize() + (", simulated" if info.simulated else "")
    return Cell(text, colour="" if text in ("Completed", "Imported") else "warn")


_COLUMNS: dict[str, Callable[[SessionEntry], Cell]] = {
    "Participant": lambda each: Cell(each.info.participant, id_order(each.info.participant)),
    "Date": lambda each: Cell(date(each.info.start_unix), each.info.start_unix),
    "Consent": _consent,
    "Game": lambda each: Cell(each.info.rules.name.capitalize()),
    "Score": lambda each: (
        Cell(f"{each.info.score:,}", each.info.score)
        if each.info.scorecard.frames
        else Cell("–", -1)
    ),
    "Duration": lambda each: Cell(clock(each.info.duration), each.info.duration),
    "Quality": lambda each: _quality(each.info),
    "Outcome": lambda each: _outcome(each.info),
    "Counts": lambda each: Cell("Yes") if each.included else Cell("No", colour="muted"),
}
HEADINGS = tuple(_COLUMNS)


def _cells(entry: Entry) -> list[Cell]:
    if isinstance(entry, SessionEntry):
        return [cell(entry) for cell in _COLUMNS.values()]
    known = {"Participant": entry.folder.name, "Outcome": "Unreadable"}
    return [Cell(known.get(heading, ""), colour="fail") for heading in HEADINGS]


class _Model(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows: list[tuple[Entry, list[Cell]]] = []

    def rowCount(self, parent: _Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: _Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return HEADINGS[section]
        return None

    def data(self, index: _Index, role: int = 0) -> Any:
        cell = self.rows[index.row()][1][index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return cell.text
        if role == Qt.ItemDataRole.ForegroundRole and cell.colour:
            return QColor(getattr(colours(), cell.colour))
        return None


class SessionTable(QTableView):
    """Sorts and filters in Python, in one pass: Qt's proxy would call back for each comparison."""

    changed = Signal()
    """The selection, or what is known of it, has changed."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self._rows: list[tuple[Entry, list[Cell]]] = []
        self._words: list[str] = []
        self._model = _Model(self)
        self.setModel(self._model)
        list_like(self, "Sessions")
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        header = self.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.sortIndicatorChanged.connect(self._arrange)
        widest = (
            "",
            "0000-00-00 00:00",
            "Elsewhere, video on hold",
            "Endless",
            "00,000",
            "Duration",
            "Quality",
            "Interrupted, simulated",
            "Counts",
        )
        for number, text in enumerate(widest):
            header.resizeSection(number, self.fontMetrics().horizontalAdvance(text) + 34)
        self.selectionModel().selectionChanged.connect(self.changed)

    @property
    def games(self) -> set[str]:
        """The names of the games that its sessions are of."""
        return {each.info.rules.name for each in self.entries if isinstance(each, SessionEntry)}

    def selected(self) -> Entry | None:
        """The selected session."""
        rows = self.selectionModel().selectedRows()
        return self._model.rows[rows[0].row()][0] if rows else None

    def show_entries(self, entries: list[Entry]) -> None:
        """List these. A session that is new to the list is selected."""
        known = {entry.folder for entry in self.entries}
        new = [entry.folder for entry in entries if entry.folder not in known] if known else []
        self.entries, self._rows = entries, [(entry, _cells(entry)) for entry in entries]
        self.setColumnHidden(HEADINGS.index("Game"), len(self.games) < 2)
        self._arrange()
        if new:
            self.select(new[0])

    def select(self, folder: Path | None) -> None:
        """Select the session in this folder, or else the first."""
        folders = [entry.folder for entry, _ in self._model.rows]
        self.selectRow(folders.index(folder) if folder in folders else 0)

    def set_filter(self, text: str) -> None:
        """Show only the rows that hold all of these words."""
        self._words = text.casefold().split()
        self._arrange()

    def _arrange(self) -> None:
        header, selected = self.horizontalHeader(), self.selected()
        column = header.sortIndicatorSection()

        def matches(cells: list[Cell]) -> bool:
            text = " ".join(cell.text for cell in cells).casefold()
            return all(word in text for word in self._words)

        def order(row: tuple[Entry, list[Cell]]) -> Any:
            cell = row[1][column]
            return cell.text if cell.order is None else cell.order

        rows = [row for row in self._rows if matches(row[1])]
        readable = [row for row in rows if isinstance(row[0], SessionEntry)]
        readable.sort(
            key=order, reverse=header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        )
        self._model.beginResetModel()
        self._model.rows = [row for row in rows if isinstance(row[0], Unreadable)] + readable
        self._model.endResetModel()
        self.select(selected.folder if selected else None)
        self.changed.emit()
