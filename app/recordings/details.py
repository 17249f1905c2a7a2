"""The selected session in brief, and what can be done with it."""

from PySide6.QtWidgets import QMenu, QPlainTextEdit, QWidget

from acquisition.storage.study_folder import SessionEntry
from analysis.words import clock, progress_made
from app.controls import named
from app.recordings.table import Entry
from app.recordings.work import owner
from app.widgets import button, card, column, label, primary_button, row
from protocol.stages import FRAME_RATE

_SHARES = {
    "complete": "Wristband data",
    "pulse": "Clear pulse",
    "eda_contact": "Skin contact",
    "still": "Wrist still",
}


class Details(QWidget):
    """It only shows; the tab connects the buttons."""

    def __init__(self) -> None:
        super().__init__()
        self.title = label("", "heading", wrap=True)
        self.text = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Details")
        self.review = primary_button("Review")
        self.annotate = button("Annotate…")
        self.include = button("Make this the session that counts")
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
            self.include,
            self.allow_video,
            row(self.verify, self.folder, self.withdraw),
        )
        self.setLayout(column(card(contents)))
        self.setFixedWidth(max(340, contents.minimumSize().width()))

    def show_entry(self, entry: Entry | None, entries: list[Entry], *, working: bool) -> None:
        """Show one of `entries`. While `working`, nothing that could get in the way is offered."""
        listed = entry if isinstance(entry, SessionEntry) else None
        info = listed.info if listed else None
        own = [
            e
            for e in entries
            if isinstance(e, SessionEntry) and info and e.info.participant == info.participant
        ]
        if entry is None:
            title, text = "No session selected", "No session matches the filter."
        elif isinstance(entry, SessionEntry):
            title, text = f"Participant {entry.info.participant}", _describe(entry, len(own))
        else:
            title, text = "Unreadable session", entry.problem
        self.title.setText(title)
        self.text.setPlainText(text)
        self.review.setEnabled(bool(info))
        self.annotate.setEnabled(bool(info and (info.scorecard.frames or info.consent.video)))
        self.include.setVisible(bool(listed and not listed.included))
        self.allow_video.setVisible(bool(listed and listed.video_on_hold))
        self.folder.setEnabled(bool(entry))
        self.verify.setEnabled(bool(entry) and not working)
        for each in (self.include, self.allow_video):
            each.setEnabled(not working)
        self.withdraw.setEnabled(bool(owner(entry)) and not working)
        self.withdraw_video.setEnabled(any(each.info.consent.video for each in own))


def _describe(session: SessionEntry, repeats: int) -> str:
    info = session.info
    lines = ["Simulated: nobody was recorded."] if info.simulated else []
    if repeats > 1:
        role = "this one counts" if session.included else "another counts"
        lines.append(f"One of {repeats} sessions; {role}.")
    if frames := info.scorecard.frames:
        played = f"{clock(frames / FRAME_RATE)} of {info.rules.about.title}"
        lines += [played, progress_made(info)]
    else:
        lines.append("No game")
    lines += [
        f"{name}: {info.quality[key]:.1%}" for key, name in _SHARES.items() if key in info.quality
    ]
    return "\n\n".join(["\n".join(lines), *info.notices, f"Folder: {session.folder.name}"])
