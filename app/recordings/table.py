"""The table of a study's sessions."""

import re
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
from PySide6.QtWidgets import QTableView

from acquisition.storage.holdings import LeftOut
from acquisition.storage.study_folder import SessionEntry
from analysis.formatting import clock, date, scores, share
from analysis.signals.quality import Quality
from app.recordings.work import Listing
from app.theme import colours
from app.training.table import list_like
from app.widgets import tooltip

type Entry = SessionEntry | LeftOut
type _Index = QModelIndex | QPersistentModelIndex

HEADINGS = (
    "Participant",
    "Visit",
    "Date",
    "Consent",
    "Game",
    "Score",
    "Duration",
    "Quality",
    "Outcome",
    "Included",
)
_WIDEST_COLUMN = 200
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


def _consent(session: SessionEntry) -> Cell:
    consent = session.info.consent
    if session.video_refused_later:
        return Cell("Video refused later", colour="warn")
    if consent.obtained == "here":
        return Cell("Data and video" if consent.video else "Data only")
    if session.video_on_hold:
        return Cell("Elsewhere, video on hold", colour="warn")
    return Cell("Elsewhere, with video" if consent.video else "Elsewhere")


def _quality(folder: Path, listing: Listing) -> Cell:
    """The lowest of the shares, since any one of them can spoil an analysis."""
    if folder not in listing.qualities:
        return Cell("…", -1.0, "muted")
    quality = listing.qualities[folder]
    shares = (quality.coverage, quality.pulse, quality.contact) if quality else ()
    worst = min((value for value in shares if value is not None), default=None)
    if worst is None:
        return Cell("–", -1.0)
    return Cell(share(worst), worst, "warn" if worst < _POOR else "")


def _cells(entry: Entry, listing: Listing) -> list[Cell]:
    """One for each of `HEADINGS`."""
    if isinstance(entry, LeftOut):
        known = {"Participant": entry.folder.name, "Outcome": entry.trouble.capitalize()}
        return [Cell(known.get(heading, ""), colour="fail") for heading in HEADINGS]
    info = entry.info
    duration = listing.durations.get(entry.folder, info.duration)
    outcome = info.outcome.capitalize() + ", simulated" * info.simulated
    usual = info.outcome in ("completed", "imported") and not info.simulated
    return [
        Cell(info.participant, (id_order(info.participant), info.visit)),
        Cell(str(info.visit), info.visit),
        Cell(date(info.start_unix), info.start_unix),
        _consent(entry),
        Cell(info.rules.name.capitalize()),
        Cell(scores(info), info.score if info.frames else -1),
        Cell(clock(duration), duration),
        _quality(entry.folder, listing),
        Cell(outcome + ", video missing", colour="fail")
        if entry.folder in listing.problems
        else Cell(outcome, colour="" if usual else "warn"),
        Cell("Yes") if entry.included else Cell(f"No: {entry.reason}", colour="muted"),
    ]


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
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(cell.text)
        if role == Qt.ItemDataRole.ForegroundRole and cell.colour:
            return QColor(getattr(colours(), cell.colour))
        return None


class SessionTable(QTableView):
    """Sorts and filters in Python, in one pass: Qt's proxy would call back for each comparison."""

    changed = Signal()
    """The selection, or what is known of it, has changed."""

    def __init__(self) -> None:
        super().__init__()
        self.listing = Listing([], {}, {}, {}, {})
        self._rows: list[tuple[Entry, list[Cell]]] = []
        self._words: list[str] = []
        self._model = _Model(self)
        self.setModel(self._model)
        list_like(self, "Sessions")
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        header = self.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        header.setStretchLastSection(True)
        header.sortIndicatorChanged.connect(self._arrange)
        self.selectionModel().selectionChanged.connect(self.changed)

    @property
    def games(self) -> set[str]:
        """The names of the games that its sessions are of."""
        return {session.info.rules.name for session in self.listing.sessions}

    def selected(self) -> Entry | None:
        """The selected session."""
        rows = self.selectionModel().selectedRows()
        return self._model.rows[rows[0].row()][0] if rows else None

    def show_listing(self, listing: Listing) -> None:
        """List these. A session that is new to the list is selected."""
        known = {entry.folder for entry in self.listing.entries}
        new = [entry.folder for entry in listing.entries if known and entry.folder not in known]
        self.listing = listing
        self._rows = [(entry, _cells(entry, listing)) for entry in listing.entries]
        for number, heading in enumerate(HEADINGS[:-1]):
            longest = max((cells[number].text for _, cells in self._rows), key=len, default="")
            width = max(map(self.fontMetrics().horizontalAdvance, (heading, longest)))
            self.setColumnWidth(number, min(width + 26, _WIDEST_COLUMN))
        visits = {session.info.visit for session in listing.sessions}
        self.setColumnHidden(HEADINGS.index("Visit"), visits <= {1})
        self.setColumnHidden(HEADINGS.index("Game"), len(self.games) < 2)
        self._arrange()
        if new:
            self.select(new[0])

    def show_quality(self, folder: Path, quality: Quality | None) -> None:
        """Fill in a session's quality, or that it has none. No row moves."""
        self.listing.qualities[folder] = quality
        for entry, cells in self._rows:
            if entry.folder == folder:
                cells[:] = _cells(entry, self.listing)
        self.viewport().update()
        self.changed.emit()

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
        self._model.rows = [row for row in rows if isinstance(row[0], LeftOut)] + readable
        self._model.endResetModel()
        self.select(selected.folder if selected else None)
        self.changed.emit()
