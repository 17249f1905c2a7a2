"""The selected session in brief, and what can be done with it."""

from PySide6.QtWidgets import QMenu, QPlainTextEdit, QWidget

from acquisition.storage.study_folder import SessionEntry
from analysis.formatting import count, date, name_title, phase_title, progress_made, share
from app.controls import named
from app.recordings.table import Entry
from app.recordings.work import Listing, owner
from app.widgets import button, card, column, label, primary_button, row


class SessionDetails(QWidget):
    """It only shows; the tab connects the buttons."""

    def __init__(self) -> None:
        super().__init__()
        self.title = label("", "heading", wrap=True)
        self.text = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Details")
        self.review = primary_button("Review")
        self.annotate = button("Annotate…")
        self.include = button("Include")
        self.exclude = button("Exclude…")
        self.note = button("Add a note…")
        self.allow_video = button("Allow the video to be exported…")
        self.verify = button("Verify")
        self.folder = button("Open folder")
        self.withdraw = button("Withdraw", role="danger")
        menu = QMenu(self.withdraw)
        self.withdraw_video = menu.addAction("The face video only…")
        self.withdraw_all = menu.addAction("The participant…")
        self.withdraw.setMenu(menu)
        contents = column(
            self.title,
            row(self.review, self.annotate),
            self.text,
            row(self.include, self.exclude, self.note),
            self.allow_video,
            row(self.verify, self.folder, self.withdraw),
        )
        self.setLayout(column(card(contents)))
        self.setFixedWidth(max(340, contents.minimumSize().width()))

    def show_entry(self, entry: Entry | None, listing: Listing, *, working: bool) -> None:
        """Show one of the listed. While `working`, nothing that could get in the way is offered."""
        session = entry if isinstance(entry, SessionEntry) else None
        if entry is None:
            title, text = "No session selected", "No session matches the filter."
        elif isinstance(entry, SessionEntry):
            title, text = f"Participant {entry.info.participant}", _describe(entry, listing)
        else:
            title, text = f"{entry.trouble.capitalize()} session", str(entry)
        self.title.setText(title)
        if text != self.text.toPlainText():  # or the reader would lose their place
            self.text.setPlainText(text)
        self.review.setEnabled(bool(session))
        self.annotate.setEnabled(
            bool(session and (session.info.frames or session.info.consent.video))
        )
        self.include.setVisible(bool(session and not session.included))
        self.exclude.setVisible(not session or session.exclusion not in ("pilot", "operator"))
        self.allow_video.setVisible(bool(session and session.video_on_hold))
        self.folder.setEnabled(bool(entry))
        self.verify.setEnabled(bool(entry) and not working)
        for change in (self.include, self.exclude, self.note, self.allow_video):
            change.setEnabled(bool(session) and not working)
        self.withdraw.setEnabled(bool(owner(entry)) and not working)
        own = [other for other in listing.entries if session and owner(other) == owner(session)]
        self.withdraw_video.setEnabled(
            any(isinstance(other, SessionEntry) and other.info.consent.video for other in own)
        )


def _describe(session: SessionEntry, listing: Listing) -> str:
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
    paragraphs = [
        str(listing.problems.get(session.folder, "")),
        "\n".join(about),
        *(blocks or ["No game"]),
        "\n".join(scores),
        "\n".join(f"{title}: {share(value)}" for title, value in shares.items()),
        *(f"Note of {date(made)}: {text}" for text, made in listing.notes.get(session.folder, [])),
        *info.notices,
        f"Folder: {session.folder.name}",
    ]
    return "\n\n".join(filter(None, paragraphs))
