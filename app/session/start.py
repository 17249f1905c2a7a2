"""The page before a session: who is next, on which displays, and what was left unfinished."""

import itertools
import time
from functools import partial
from typing import TYPE_CHECKING

from pydantic import BaseModel
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QRadioButton, QWidget

from acquisition.machine import recall, remember
from acquisition.storage.study_folder import MAX_ID_LENGTH, StudyFolder, check_id
from analysis.formatting import count, date
from app.controls import named
from app.jobs import Background, in_turn
from app.session.displays import Arrangement, usual_arrangement
from app.session.roster_view import RosterView
from app.session.step_list import StepList
from app.widgets import (
    Banner,
    button,
    card,
    centred,
    clear,
    column,
    confirm,
    label,
    primary_button,
    row,
    scrolling,
)
from protocol.errors import LabError, explain
from protocol.study import StudyDefinition

if TYPE_CHECKING:
    from acquisition.recording.recovery import Interrupted
    from acquisition.recording.roster import Roster


class _LastOperator(BaseModel):
    name: str = ""


class StartPage(QWidget):
    """Reads the study off the window's thread, since it may lie on a slow share."""

    start_asked = Signal(object)
    """A participant's ID, or an interrupted session to resume."""
    recover_asked = Signal(object)
    devices_asked = Signal()
    edit_asked = Signal()
    rehearsal_asked = Signal(bool)
    """Whether a rehearsal should begin or end."""
    study_read = Signal(StudyDefinition)

    def __init__(
        self, study: StudyFolder, background: Background, *, demo: bool, rehearsal: bool
    ) -> None:
        super().__init__()
        simulated = self._simulated = demo or rehearsal
        self._rehearsal = rehearsal
        self._study, self._background = study, background
        self._known: tuple[StudyDefinition, Roster] | None = None
        self._unsaved: list[str] = []
        self._caught_up = False
        self.participant = QLineEdit(maxLength=MAX_ID_LENGTH)
        self.participant.setAccessibleName("Participant ID")
        self.participant.textChanged.connect(self._propose_visit)
        self.visits = named(QComboBox(), "Visit")
        self.visits.currentIndexChanged.connect(self._show_visit)
        self.visits.hide()
        self.operator = named(QLineEdit(maxLength=100), "Operator")
        self.operator.setPlaceholderText("Your name or initials")
        self.operator.setText(recall("operator", _LastOperator).name)
        self.roster = RosterView()
        self.roster.picked.connect(self._pick)
        self.id_note = label(role="small", wrap=True)
        self.arrangements = {
            way: QRadioButton(way.value[0])
            for way in Arrangement
            if simulated or way is not Arrangement.PREVIEW
        }
        self.arrangements[usual_arrangement(simulated=simulated)].setChecked(True)
        self.start = primary_button(
            "Start the rehearsal" if rehearsal else "Start the session", self._start
        )
        self.rehearse = button(
            "Back to real sessions" if rehearsal else "Rehearse",
            partial(self.rehearsal_asked.emit, not rehearsal),
        )
        self.rehearse.setToolTip("A rehearsal runs this study with simulated devices.")
        if demo:
            self.rehearse.hide()
        self.participant.returnPressed.connect(self.start.click)
        self.devices = button("Devices…", self.devices_asked.emit)
        self.mistake = Banner("fail")
        self.mistake.add_action(button("Edit the study file", self._edit))
        self.mistake.add_action(button("Reload", self.refresh))
        self.problem = Banner("fail")
        self.problem.add_action(button("Check again", self.refresh))
        self.notice = Banner("info")
        self.backup = Banner("warn")
        for banner in (self.mistake, self.problem, self.notice, self.backup):
            banner.hide()
        self._interrupted = column()
        self._title = label(role="muted", wrap=True)
        self._steps = column()
        self._lay_out()
        self._describe_id()
        self._copier = Background(self)  # apart, so that a long copy holds up no session

    @property
    def arrangement(self) -> Arrangement:
        """The arrangement that is ticked."""
        return next(way for way, choice in self.arrangements.items() if choice.isChecked())

    @property
    def visit(self) -> int | None:
        """The visit that is picked; None until the study has been read."""
        return self.visits.currentIndex() + 1 or None

    def refresh(self) -> None:
        """Read the study file and the sessions again, and look for interrupted ones."""
        self.problem.hide()
        in_turn(self, self._look)  # reading many sessions would slow the page's first painting

    def _look(self) -> None:
        """Interrupted sessions come first, since that search frees the number of an empty one."""
        self._background.run(self._find_interrupted, self._display_interrupted, self.problem.say)
        self._background.run(self._read, self._display_study, self._display_mistake)

    def _lay_out(self) -> None:
        displays = column(spacing=2)
        for way, choice in self.arrangements.items():
            meaning = label(way.value[1], "small", wrap=True)
            meaning.setContentsMargins(26, 0, 0, 6)
            displays.addWidget(choice)
            displays.addWidget(meaning)
        who = row(self.participant, self.visits)
        form = column(
            label("Rehearsal" if self._rehearsal else "Next participant", "title"),
            column(label("Participant ID", "strong"), who, self.id_note, spacing=4),
            column(label("Operator", "strong"), self.operator, spacing=4),
            column(label("Displays", "strong"), displays, spacing=6),
            None,
            row(self.start, self.devices, None, self.rehearse),
            spacing=16,
        )
        protocol = column(label("Protocol", "heading"), self._title, scrolling(self._steps))
        protocol.addLayout(row(button("Edit", self._edit), button("Reload", self.refresh), None))
        cards = row(spacing=12)
        for content, share in ((form, 4), (column(self.roster), 5), (protocol, 3)):
            cards.addWidget(panel := card(content, margin=18), share)
            panel.setMinimumHeight(540)
        banners = (self.mistake, self.problem, self.notice, self.backup)
        page = column(None, centred(column(*banners, self._interrupted, cards), 1280), None)
        page.setContentsMargins(12, 12, 12, 12)
        self.setLayout(column(scrolling(page)))

    def _read(self) -> "tuple[StudyDefinition, Roster, str]":
        from acquisition.recording.roster import read_roster

        definition = self._study.definition()
        roster = read_roster(self._study, simulated=self._simulated, definition=definition)
        if not self._rehearsal:
            return definition, roster, roster.proposed
        names = (f"rehearsal-{number}" for number in itertools.count(1))  # not a real number
        used = {person.participant for person in roster.rows}
        used.update(self._unsaved, self._study.registry().withdrawn)
        return definition, roster, next(name for name in names if name not in used)

    def _find_interrupted(self) -> "list[Interrupted]":
        from acquisition.recording.recovery import find_interrupted

        found = find_interrupted(self._study)
        self._unsaved = [session.participant for session in found]
        return found

    def _catch_up(self) -> str:
        from acquisition.storage.backup import catch_up

        try:
            catch_up(self._study)
        except (LabError, OSError) as error:
            return f"The study's second copy is not up to date. {explain(error)}"
        return ""

    def _display_study(self, found: "tuple[StudyDefinition, Roster, str]") -> None:
        definition, roster, proposed = found
        self._known, picked = (definition, roster), self.visits.currentIndex()
        self.mistake.hide()
        if not (self._caught_up and self.backup.isHidden()):  # its cause may have been mended
            self._caught_up = True
            self._copier.run(self._catch_up, self.backup.say, self.backup.say)
        self._title.setText(definition.study.title)
        self.roster.display(roster)
        self.study_read.emit(definition)
        self.visits.clear()
        self.visits.addItems([f"Visit {visit + 1}" for visit in range(roster.visits)])
        self.visits.setVisible(roster.visits > 1)
        self._propose_visit()
        if self.participant.isModified():
            self.visits.setCurrentIndex(max(0, min(picked, roster.visits - 1)))
        else:
            self.participant.setText(proposed)
            if self.isVisibleTo(self.window()):  # or Enter in another tab would start a session
                self.start.setFocus()

    def _display_mistake(self, why: str) -> None:
        self.mistake.say(why)
        self._describe_id()

    def _display_interrupted(self, found: "list[Interrupted]") -> None:
        clear(self._interrupted)
        for session in found:
            text = (
                f"The session of participant {session.participant} was not saved. {session.problem}"
            )
            if session.header:
                text += (
                    f"It began on {date(session.header.start_unix)}, and reached “{session.step}”."
                )
                text += " Its devices are simulated." * session.header.simulated
            banner = Banner("warn", text)
            if session.can_resume:
                banner.add_action(primary_button("Resume", partial(self.start_asked.emit, session)))
            if session.header:
                banner.add_action(button("Save as it is", partial(self._ask_to_recover, session)))
            self._interrupted.addWidget(banner)

    def _ask_to_recover(self, interrupted: "Interrupted") -> None:
        recover = partial(self.recover_asked.emit, interrupted)
        if interrupted.can_resume:
            detail = "All that it holds is kept, but it can no longer be resumed."
            confirm(self, "Save the session as it is?", detail, "Save it", recover, role="")
        else:
            recover()

    def _pick(self, participant: str) -> None:
        self.participant.setText(participant)
        self.participant.setModified(True)

    def _propose_visit(self) -> None:
        if self._known:
            self.visits.setCurrentIndex(
                self._known[1].next_visit(self.participant.text().strip()) - 1
            )
        self._describe_id()

    def _show_visit(self) -> None:
        if self._known and self.visit:
            study = self._known[0]
            steps = study.schedule(visit=self.visit)
            due = [phase for phase in steps if self.visit == 1 or phase.kind != "consent"]
            clear(self._steps)
            self._steps.addWidget(StepList(due, annotation=study.annotation.after_play))
        self._describe_id()

    def _describe_id(self) -> None:
        try:
            participant = check_id(self.participant.text())
        except LabError:
            self.id_note.setText("Enter a number or a code, never a name.")
            self.start.setEnabled(False)
            return
        self.start.setEnabled(self.mistake.isHidden())
        person, visit = self._known and self._known[1].row(participant), self.visit or 1
        earlier = [entry.info.visit for entry in person.sessions] if person else []
        if repeats := earlier.count(visit) + self._unsaved.count(participant):
            note = (
                f"This {'visit' if self.visits.count() > 1 else 'participant'} has "
                f"{count(repeats, 'session')}. This will be a new one, and nothing is "
                "overwritten. Choose which one to include in the Recordings tab."
            )
        elif visit > 1 and visit - 1 not in earlier:
            note = f"This participant has not had visit {visit - 1}."
        elif person and person.due_unix and person.due_unix > time.time():
            note = f"This visit is not due before {date(person.due_unix)}."
        elif earlier:
            note = "A returning participant. Their consent stands unless the form has changed."
        else:
            note = "A new participant. Use a number or a code, never a name."
        self.id_note.setText(note)

    def _edit(self) -> None:
        self.edit_asked.emit()

    def _start(self) -> None:
        name = _LastOperator(name=self.operator.text().strip())
        self._background.run(partial(remember, "operator", name), lambda _: None, self.problem.say)
        self.start_asked.emit(self.participant.text())
