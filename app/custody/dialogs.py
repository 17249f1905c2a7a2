"""The dialogs for merging, restoring and reading a study's history. None of them blocks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QButtonGroup, QLineEdit, QRadioButton, QWidget

from acquisition.storage.history import COLUMNS, Act, read_history
from acquisition.storage.people import SharedId
from acquisition.storage.study_folder import MAX_ID_LENGTH, StudyFolder
from analysis.text_files import write_rows
from app.controls import named
from app.custody import work
from app.job_strip import JobStrip
from app.jobs import Background
from app.places import choose_folder, choose_new_file
from app.recordings.dialogs import FieldsDialog
from app.studies import ask_for_folder
from app.training.table import TextTable
from app.widgets import button, card, column, label, row, scrolling, show_message


def ask_owner(parent: QWidget, session: Path, on_answer: Callable[[str], object]) -> None:
    """Ask whose a doubtful session is."""
    dialog = FieldsDialog(parent, f"Whose session is {session.name}?", "Keep it")
    who = named(QLineEdit(maxLength=MAX_ID_LENGTH), "Participant ID")
    meaning = "Give the ID that this person has here or, if they have none, a new one."
    dialog.fill(label(meaning, "muted", wrap=True), label(who.accessibleName()), who)
    dialog.go_only_if(lambda: who.text().strip(), who.textChanged)
    dialog.ask(who, lambda: on_answer(who.text().strip()))


class SharedIdsDialog(FieldsDialog):
    """For each ID that two studies use: one person, or two? Nothing is ticked beforehand."""

    def __init__(
        self, parent: QWidget, shared: list[SharedId], merge: Callable[[dict[str, str]], object]
    ) -> None:
        super().__init__(parent, "Both studies use these IDs", "Merge")
        self.choices: dict[SharedId, tuple[QRadioButton, QRadioButton, QLineEdit]] = {}
        cards, changes = column(), []
        for one in shared:
            same, other = QRadioButton("The same person"), QRadioButton("Someone else, who becomes")
            name = named(QLineEdit(one.proposal, maxLength=MAX_ID_LENGTH), f"New ID for {one.key}")
            group = QButtonGroup(self)
            group.addButton(same)
            group.addButton(other)
            changes += [group.buttonToggled, name.textChanged]
            facts = label("\n".join(one.lines()), "muted", wrap=True)
            heading = label(f"Participant {one.label}", "strong")
            cards.addWidget(card(column(heading, facts, row(same, other, name, spacing=14))))
            self.choices[one] = same, other, name
        cards.addStretch()
        self.fill(page := scrolling(cards))
        page.setMinimumHeight(min(135 * len(shared), 500))
        self.setMinimumWidth(640)
        self.go_only_if(lambda: all(self._answers().values()), *changes)
        self.accepted.connect(lambda: merge(self._answers()))

    def _answers(self) -> dict[str, str]:
        answers = {}
        for one, (same, other, name) in self.choices.items():
            new = name.text().strip() if other.isChecked() else ""
            answers[one.key] = one.label if same.isChecked() else new * (new != one.label)
        return answers


class RestoreDialog(FieldsDialog):
    """Rebuilds a study from its second copy, then offers to open it."""

    def __init__(self, parent: QWidget, open_study: Callable[[Path], object]) -> None:
        super().__init__(parent, "Restore a study from its second copy", "Restore")
        self.source = named(QLineEdit(placeholderText="The study's backup folder"), "Second copy")
        self.target = named(QLineEdit(placeholderText="A new or empty folder"), "Restore to")
        self.activity, self._open_study = JobStrip(), open_study
        self._restored: Path | None = None
        find = partial(choose_folder, self, "Choose the second copy", partial(_put, self.source))
        name = partial(ask_for_folder, self, partial(_put, self.target), new=True)
        self.setMinimumWidth(720)
        self.fill(
            label("Second copy"),
            row(self.source, button("Choose…", find)),
            label("Restore to"),
            row(self.target, button("Choose…", name)),
            self.activity,
        )
        changes = self.source.textChanged, self.target.textChanged, self.activity.changed
        self.go_only_if(lambda: all(self._paths()) and not self.activity.busy, *changes)
        self.activity.succeeded.connect(self._offer_to_open)

    def accept(self) -> None:
        """Restore or, once that is done, open the study."""
        if self._restored:
            self._open_study(self._restored)
            super().accept()
        else:
            source, target = map(Path, self._paths())
            self.activity.start("Restoring", partial(work.restore, source, target))

    def reject(self) -> None:
        """Stop the work if there is some, or else close."""
        if self.activity.busy:
            self.activity.stop()
        else:
            super().reject()

    def _paths(self) -> tuple[str, str]:
        return self.source.text().strip(), self.target.text().strip()

    def _offer_to_open(self) -> None:
        self._restored = Path(self._paths()[1])
        self.go.setText("Open the study")
        self.cancel.setText("Close")


class HistoryDialog(FieldsDialog):
    """Who did what and when, latest first. What the filter leaves can be saved as a table."""

    def __init__(self, parent: QWidget, study: StudyFolder) -> None:
        super().__init__(parent, f"Who did what in {study.path.name}", "Save as a table…")
        self.participant = named(QLineEdit(placeholderText="All participants"), "Participant ID")
        self.table, self._disk = TextTable("History", widest=240), Background(self)
        self._acts: list[Act] = []
        self._failed = partial(show_message, self, "That did not work")
        self.fill(row(label("Participant ID"), self.participant), self.table)
        self.cancel.setText("Close")
        self.setMinimumWidth(1180)
        self.table.setMinimumHeight(440)
        self.participant.textChanged.connect(lambda: self._show(self._acts))
        self._disk.run(partial(read_history, study.path, with_gaps=True), self._show, self._failed)

    def accept(self) -> None:
        """Ask where to save it."""
        choose_new_file(self, "Save the history", "history.csv", self.save)

    def save(self, path: Path) -> None:
        """Write what is shown, oldest first, and close."""
        write = partial(write_rows, path, [COLUMNS, *reversed(self.table.cells)])
        self._disk.run(write, lambda _: self.close(), self._failed)

    def _show(self, acts: list[Act]) -> None:
        self._acts, who = acts, self.participant.text().strip()
        shown = (act for act in reversed(acts) if not who or who in act.participants)
        self.table.show_cells(COLUMNS, [act.cells() for act in shown])


def _put(field: QLineEdit, path: Path) -> None:
    field.setText(str(path))
