"""The selected session in brief, and what can be done with it."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QWidget

from acquisition.storage.study_folder import SessionEntry
from analysis.formatting import count, date, name_title, phase_title, progress_made, share
from analysis.self_alignment.keeping import known_alignment
from analysis.self_alignment.wording import describe
from analysis.session import Session
from analysis.wearer_answers import WearerQuestion
from app.controls import named
from app.jobs import Background
from app.recordings.alignment_dialog import AlignmentDialog
from app.recordings.table import Entry
from app.recordings.work import Listing, owner
from app.widgets import button, card, column, label, primary_button, row


class SessionDetails(QWidget):
    """The tab connects the buttons, but for that of the alignment, which has its own dialog."""

    realigned = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._reader = Background(self)
        self._session: SessionEntry | None = None
        self._paragraphs: list[str] = []
        self._alignments: dict[Path, str] = {}
        self.questions: dict[Path, list[WearerQuestion]] = {}
        self.title = label("", "heading", wrap=True)
        self.text = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Details")
        self.review = primary_button("Review")
        self.annotate = button("Annotate…")
        self.align = button("Alignment…", self._ask_alignment)
        self.include = button("Include")
        self.exclude = button("Exclude…")
        self.note = button("Add a note…")
        self.allow_video = button("Allow the video to be exported…")
        self.wearer = button("Confirm the wearer…")
        self.verify = button("Verify")
        self.folder = button("Open folder")
        self.withdraw = button("Withdraw", role="danger")
        menu = QMenu(self.withdraw)
        self.withdraw_video = menu.addAction("The face video only…")
        self.withdraw_all = menu.addAction("The participant…")
        self.withdraw.setMenu(menu)
        contents = column(
            self.title,
            row(self.review, self.annotate, self.align),
            self.text,
            row(self.include, self.exclude, self.note),
            self.allow_video,
            self.wearer,
            row(self.verify, self.folder, self.withdraw),
        )
        self.setLayout(column(card(contents)))
        self.setFixedWidth(max(340, contents.minimumSize().width()))

    def show_entry(self, entry: Entry | None, listing: Listing, *, working: bool) -> None:
        """Show one of the listed. While `working`, nothing that could get in the way is offered."""
        session = self._session = entry if isinstance(entry, SessionEntry) else None
        if entry is None:
            title, text = "No session selected", ["No session matches the filter."]
        elif isinstance(entry, SessionEntry):
            title, text = f"Participant {entry.info.participant}", _describe(entry, listing)
        else:
            title, text = f"{entry.trouble.capitalize()} session", [str(entry)]
        self.title.setText(title)
        self._paragraphs = text
        self._show_text()
        self._read_alignment()
        if session and not working:  # Windows deletes no file that is being read
            asked = partial(self._show_questions, session.folder)
            self._reader.run(Session(session).wearer_questions, asked, str)
        self.review.setEnabled(bool(session))
        self.annotate.setEnabled(
            bool(session and (session.info.frames or session.info.consent.video))
        )
        self.include.setVisible(bool(session and not session.included))
        self.exclude.setVisible(not session or session.exclusion not in ("pilot", "operator"))
        self.allow_video.setVisible(bool(session and session.video_on_hold))
        self.folder.setEnabled(bool(entry))
        self.wearer.setEnabled(not working)
        self.verify.setEnabled(bool(entry) and not working)
        for change in (self.include, self.exclude, self.note, self.allow_video, self.align):
            change.setEnabled(bool(session) and not working)
        self.withdraw.setEnabled(bool(owner(entry)) and not working)
        own = [other for other in listing.entries if session and owner(other) == owner(session)]
        self.withdraw_video.setEnabled(
            any(isinstance(other, SessionEntry) and other.info.consent.video for other in own)
        )

    def _read_alignment(self) -> None:
        if session := self._session:
            show = partial(self._show_alignment, session.folder)
            self._reader.run(partial(_alignment_in_words, session), show, show)

    def _show_questions(self, folder: Path, questions: list[WearerQuestion]) -> None:
        self.questions[folder] = questions
        self._show_text()

    def _show_alignment(self, folder: Path, words: str) -> None:
        self._alignments[folder] = words
        self._show_text()

    def _show_text(self) -> None:
        *paragraphs, last = self._paragraphs
        aligned = self._alignments.get(self._session.folder) if self._session else ""
        asked = self.questions.get(self._session.folder, []) if self._session else []
        self.wearer.setVisible(bool(asked))
        text = "\n\n".join(filter(None, [*map(str, asked), *paragraphs, aligned, last]))
        if text != self.text.toPlainText():  # or the reader would lose their place
            self.text.setPlainText(text)

    def _ask_alignment(self) -> None:
        if self._session:
            dialog = AlignmentDialog(self, self._session)
            dialog.shown.connect(self._read_alignment)
            dialog.finished.connect(self.realigned)
            dialog.open()


def _alignment_in_words(session: SessionEntry) -> str:
    return " ".join(describe(known_alignment(session.folder, session.info), session.info))


def _describe(session: SessionEntry, listing: Listing) -> list[str]:
    info, quality = session.info, listing.qualities.get(session.folder)
    about = ["Simulated: nobody was recorded."] * info.simulated
    about += [f"Excluded: {session.reason}"] * (not session.included)
    about += [f"Visit {info.visit}"] * (info.visit > 1)
    about += [f"Order: {', '.join(info.order)}"] * bool(info.order)
    about += [f"Operator: {info.operator}"] * bool(info.operator)
    titles = {phase.key: phase_title(phase) for phase in info.phases}
    blocks = [
        f"{titles.get(block.phase, block.phase)}: {block.rules.about.title}\n"
        f"{count(block.score, 'point')}, {progress_made(block)}"
        for block in info.blocks
    ]
    scores = [
        f"{titles.get(answer.phase, answer.phase)}: {name_title(answer.key)} {answer.value:.4g}"
        for answer in info.form_answers
        if answer.score and answer.value is not None
    ]
    shares = quality.titled() if quality else {}
    return [
        str(listing.problems.get(session.folder, "")),
        "\n".join(about),
        *(blocks or ["No game"]),
        "\n".join(scores),
        "\n".join(f"{title}: {share(value)}" for title, value in shares.items()),
        *(f"Note of {date(made)}: {text}" for text, made in listing.notes.get(session.folder, [])),
        *info.notices,
        f"Folder: {session.folder.name}",
    ]
