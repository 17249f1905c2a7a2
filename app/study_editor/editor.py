"""The editor: its pages, what is unsaved, and saving."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from acquisition.storage.study_folder import STUDY_FILE, StudyFolder
from analysis.formatting import count
from app.controls import bind
from app.jobs import Background
from app.places import open_outside
from app.study_editor import source
from app.study_editor.disk import read_file, replace_file
from app.study_editor.entries import plain_list
from app.study_editor.mistakes import Mistake, find_mistakes
from app.study_editor.sheet import Sheet
from app.study_editor.topics import TOPICS
from app.widgets import (
    Banner,
    button,
    card,
    centred,
    column,
    confirm,
    label,
    primary_button,
    row,
    set_role,
)
from protocol.study_draft import Draft

_WATCH_MILLISECONDS = 1500
_SOURCE = len(TOPICS)
_NOT_UTF8 = "Some letters in study.toml are not UTF-8. Retype each “\ufffd” before you save."
_CHANGED = "study.toml was changed by another program after you began."


class StudyEditor(QWidget):
    """Edits a study in forms or as text. The disk is used off the window's thread only."""

    closed = Signal()

    def __init__(self, study: StudyFolder) -> None:
        super().__init__()
        self._study, self._disk = study, Background(self)
        self._on_disk: str | None = None
        """The file's text when it was last read in."""
        self._draft: Draft | None = None
        """None while the text is what counts: it was typed in, or is no valid study."""
        self._drafted_from = ""
        self._mistakes: list[Mistake] = []

        self.contents = plain_list("Pages")
        self.contents.addItems([*(topic.title for topic in TOPICS), source.TITLE])
        self.contents.setFixedWidth(160)
        self._sheets: dict[int, Sheet] = {}
        self.source = source.FileText()
        self._pages = QStackedWidget()
        self._pages.addWidget(self.source)
        self.source.edited.connect(self._check)
        self.source.elsewhere_asked.connect(
            partial(open_outside, self, study.path / STUDY_FILE, "a text editor")
        )
        self.contents.setCurrentRow(0)
        self.contents.currentRowChanged.connect(self._turn)

        self._meaning = label(role="muted", wrap=True)
        self.problem, self.outdated = Banner("fail"), Banner("warn", _CHANGED)
        self.outdated.add_action(button("Load that version", self._ask_to_reload))
        self.status = label(wrap=True)
        self._show = button("Show me", self._point_at_mistake)
        self._save = primary_button("Save", self.save)
        self._buttons: list[QWidget] = [self._show, button("Cancel", self._cancel), self._save]
        for widget in (self.problem, self.outdated, self._show):
            widget.hide()
        self._lay_out()
        bind(self, "Ctrl+S", self._save.click)
        bind(self, "Esc", self._cancel)
        bind(self._body, "Ctrl+PgDown", partial(self._step, 1))
        bind(self._body, "Ctrl+PgUp", partial(self._step, -1))

        self._set_usable(False)
        self._reload()
        self._disk.run(lambda: len(study.sessions([])), self._explain, self._meaning.setText)
        self._watch = QTimer(self, interval=_WATCH_MILLISECONDS)
        self._watch.timeout.connect(self._look_at_file)
        self._watch.start()

    @property
    def unsaved(self) -> bool:
        """Whether leaving would lose an edit."""
        if self._on_disk is None:
            return False
        if self._draft and not self.source.touched:
            return self._draft.changed or self._drafted_from != self._on_disk
        return bool(self.source.text.read() != self._on_disk)

    def ask_to_discard(self, then: Callable[[], object]) -> None:
        """Call `then`, after asking if it loses an edit."""
        if self.unsaved:
            confirm(self, "Discard your changes?", "They have not been saved.", "Discard", then)
        else:
            then()

    def save(self) -> None:
        """Write the file and close, or point at what prevents it."""
        assert self._on_disk is not None
        if self._show.isHidden():
            self._write(self._on_disk)
        else:
            self._point_at_mistake()

    def _lay_out(self) -> None:
        self._body = QWidget()
        self._body.setLayout(row(self.contents, card(column(self._pages), margin=16), spacing=12))
        foot = row(self.status, *self._buttons)
        foot.setStretch(0, 1)
        heading = column(label("Edit the study", "title"), self._meaning, spacing=2)
        layout = column(heading, self.problem, self.outdated, self._body, foot, spacing=10)
        layout.setStretch(3, 1)
        middle = centred(layout, 1240)
        middle.setContentsMargins(16, 12, 16, 12)
        self.setLayout(middle)

    def _explain(self, sessions: int) -> None:
        self._meaning.setText(
            f"This study has {count(sessions, 'session')}. A change applies to later ones only, "
            "and can make them harder to compare with what is already recorded."
            if sessions
            else "No session has been saved yet. Each will keep the version that it ran under."
        )

    def _set_usable(self, usable: bool) -> None:
        self._body.setEnabled(usable)
        self._save.setEnabled(usable)

    def _reload(self) -> None:
        self._disk.run(partial(read_file, self._study), self._load, self.problem.say)

    def _ask_to_reload(self) -> None:
        self.ask_to_discard(self._reload)

    def _load(self, text: str) -> None:
        self._on_disk, self._draft = text, None
        self.outdated.hide()
        self.problem.say(_NOT_UTF8 if "\ufffd" in text else "")
        self._set_usable(True)
        self.source.load(text)
        self.contents.setFocus()
        self._turn(self.contents.currentRow())

    def _look_at_file(self) -> None:
        if self._body.isEnabled() and not self._disk.busy:  # a failure shows when saving
            self._disk.run(partial(read_file, self._study), self._compare, lambda _: None)

    def _compare(self, text: str) -> None:
        if text == self._on_disk or self.unsaved:
            self.outdated.setVisible(text != self._on_disk)
        else:
            self._load(text)

    def _step(self, by: int) -> None:
        self.contents.setCurrentRow((self.contents.currentRow() + by) % self.contents.count())

    def _turn(self, page: int) -> None:
        """Show a page, carrying the edits between the forms and the text."""
        if page == _SOURCE:
            if self._draft and not self.source.touched:
                self.source.load(self._draft.text())
        elif not self._draft or self.source.touched:
            if self.source.wrong:  # once the list has finished with the click or the key
                QTimer.singleShot(0, self, self._point_at_mistake)
                return
            self._drafted_from = self.source.text.read()
            self._draft = Draft(self._drafted_from)
            for sheet in self._sheets.values():
                sheet.load(self._draft)
            self.source.load(self._drafted_from)
        if self._draft and page in self._sheets:
            self._sheets[page].load(self._draft)  # other pages may have changed what it offers
        self._pages.setCurrentWidget(self.source if page == _SOURCE else self._sheet(page))
        self._check()

    def _sheet(self, page: int) -> Sheet:
        """Each is made when it is first needed, so that the editor opens at once."""
        if page not in self._sheets:
            assert self._draft
            self._sheets[page] = sheet = Sheet(TOPICS[page], self._draft)
            sheet.part.edited.connect(self._check)
            self._pages.addWidget(sheet)
            for first, second in pairwise([sheet.last_control, *self._buttons]):  # keep them last
                self.setTabOrder(first, second)
        return self._sheets[page]

    def _check(self) -> None:
        draft = None if self.source.touched else self._draft
        self._mistakes = find_mistakes(draft) if draft else []
        if isinstance(shown := self._pages.currentWidget(), Sheet):
            shown.mark(self._mistakes)
        wrong = ""
        if self._mistakes:
            first, *others = self._mistakes
            where = " > ".join(self._sheet(_page_of(first)).trail(first))
            wrong = f"{where}: {first.message}" + f" ({len(others)} more)" * bool(others)
        elif not draft and self.source.wrong:
            wrong = "The text has a mistake. The other pages open once it is corrected."
        self.status.setText(wrong or "Your changes are not saved yet." * self.unsaved)
        set_role(self.status, "error" if wrong else "muted")
        self._show.setVisible(bool(wrong))

    def _point_at_mistake(self) -> None:
        if self._mistakes:
            self.contents.setCurrentRow(page := _page_of(first := self._mistakes[0]))
            self._sheet(page).point_at(first)
        else:
            self.contents.setCurrentRow(_SOURCE)
            self.source.point_at_mistake()

    def _write(self, expected: str) -> None:
        draft, typed = None if self.source.touched else self._draft, self.source.text.read()
        study = self._study

        def write() -> str | None:
            return replace_file(study, draft.checked_text() if draft else typed, expected)

        self._set_usable(False)
        self._disk.run(write, self._written, self._not_written)

    def _written(self, instead: str | None) -> None:
        if instead is None:
            self.closed.emit()
            return
        self._set_usable(True)
        self.outdated.show()
        detail = f"{_CHANGED} Saving now loses that program's changes."
        confirm(
            self, "Replace the other version?", detail, "Replace", partial(self._write, instead)
        )

    def _not_written(self, why: str) -> None:
        self._set_usable(True)
        self._save.setFocus()
        self.problem.say(f"Nothing was saved, and your changes are still here. {why}")

    def _cancel(self) -> None:
        self.ask_to_discard(self.closed.emit)


def _page_of(mistake: Mistake) -> int:
    return [topic.holds(mistake.place) for topic in TOPICS].index(True)
