"""The page before a session: who is next, on which displays, and what was left unfinished."""

import itertools
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QRadioButton, QWidget

from acquisition.storage.study_folder import MAX_ID_LENGTH, StudyFolder, check_id
from analysis.words import count, date
from app.jobs import Background, in_turn
from app.session.displays import Arrangement, usual_arrangement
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


class StartPage(QWidget):
    """Reads the study off the window's thread, since it may lie on a slow share."""

    start_asked = Signal(object)
    """A participant's ID, or an interrupted session to resume."""
    recover_asked = Signal(object)
    devices_asked = Signal()
    edit_asked = Signal()
    rehearsal_asked = Signal(bool)
    """Whether a rehearsal should begin or end."""

    def __init__(
        self, study: StudyFolder, background: Background, *, demo: bool, rehearsal: bool
    ) -> None:
        super().__init__()
        simulated, self._rehearsal = demo or rehearsal, rehearsal
        self._study, self._background = study, background
        self._taken: list[str] = []
        self._unsaved: list[str] = []
        self._caught_up = self._swept = False
        self.participant = QLineEdit(maxLength=MAX_ID_LENGTH)
        self.participant.setAccessibleName("Participant ID")
        self.participant.textChanged.connect(self._describe_id)
        self.id_note = label(role="small", wrap=True)
        self.arrangements = {
            each: QRadioButton(each.value[0])
            for each in Arrangement
            if simulated or each is not Arrangement.PREVIEW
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
        for each in (self.mistake, self.problem, self.notice, self.backup):
            each.hide()
        self._interrupted = column()
        self._title = label(role="muted", wrap=True)
        self._steps = column()
        self._lay_out()
        self._describe_id()
        self._copier = Background(self)  # apart, so that a long copy holds up no session

    @property
    def arrangement(self) -> Arrangement:
        """The arrangement that is ticked."""
        return next(each for each, choice in self.arrangements.items() if choice.isChecked())

    def refresh(self) -> None:
        """Read the study file and the sessions again, and look for interrupted ones."""
        self.problem.hide()
        in_turn(self, self._look)  # reading many sessions would slow the page's first painting

    def _look(self) -> None:
        self._background.run(self._read, self._display_study, self._display_mistake)
        self._background.run(self._find_interrupted, self._display_interrupted, self.problem.say)

    def _lay_out(self) -> None:
        displays = column(spacing=2)
        for each, choice in self.arrangements.items():
            meaning = label(each.value[1], "small", wrap=True)
            meaning.setContentsMargins(26, 0, 0, 6)
            displays.addWidget(choice)
            displays.addWidget(meaning)
        form = column(
            label("Rehearsal" if self._rehearsal else "Next participant", "title"),
            column(label("Participant ID", "strong"), self.participant, self.id_note, spacing=4),
            column(label("Displays", "strong"), displays, spacing=6),
            None,
            row(self.start, self.devices, None, self.rehearse),
            spacing=16,
        )
        protocol = column(label("Protocol", "heading"), self._title, self._steps, None)
        protocol.addLayout(row(button("Edit", self._edit), button("Reload", self.refresh), None))
        cards = row(card(form, margin=20), card(protocol, margin=20), spacing=12)
        cards.setStretch(0, 3)
        cards.setStretch(1, 2)
        banners = (self.mistake, self.problem, self.notice, self.backup)
        page = column(None, centred(column(*banners, self._interrupted, cards), 920), None)
        page.setContentsMargins(12, 12, 12, 12)
        self.setLayout(column(scrolling(page)))

    def _read(self) -> tuple[StudyDefinition, str, list[str]]:
        taken = [each.info.participant for each in self._study.sessions([])]
        if self._rehearsal:  # which uses up no participant's number
            names = (f"rehearsal-{number}" for number in itertools.count(1))
            used = {*taken, *self._unsaved, *self._study.registry().withdrawn}
            proposed = next(name for name in names if name not in used)
        else:
            proposed = self._study.next_participant()
        return self._study.definition(), proposed, taken

    def _find_interrupted(self) -> "list[Interrupted]":
        from acquisition.recording.recovery import find_interrupted

        return find_interrupted(self._study)

    def _catch_up(self) -> str:
        from acquisition.storage.backup import catch_up

        try:
            catch_up(self._study)
        except (LabError, OSError) as error:
            return f"The study's second copy is not up to date. {explain(error)}"
        return ""

    def _display_study(self, found: tuple[StudyDefinition, str, list[str]]) -> None:
        definition, proposed, self._taken = found
        self.mistake.hide()
        if not self._caught_up:
            self._caught_up = True
            self._copier.run(self._catch_up, self.backup.say, self.backup.say)
        self._title.setText(definition.study.title)
        clear(self._steps)
        self._steps.addWidget(StepList(definition))
        self._describe_id()
        if not self.participant.isModified():
            self.participant.setText(proposed)
            if self.isVisibleTo(self.window()):  # or Enter in another tab would start a session
                self.start.setFocus()

    def _display_mistake(self, why: str) -> None:
        self.mistake.say(why)
        self._describe_id()

    def _display_interrupted(self, found: "list[Interrupted]") -> None:
        self._unsaved = [each.participant for each in found]
        if not self._swept:  # that search may have freed the number of an empty session
            self._swept = True
            self._background.run(self._read, self._display_study, self._display_mistake)
        self._describe_id()
        clear(self._interrupted)
        for each in found:
            text = f"The session of participant {each.participant} was not saved. {each.problem}"
            if each.header:
                text += f"It began on {date(each.header.start_unix)}, and reached “{each.step}”."
                text += " Its devices are simulated." * each.header.simulated
            banner = Banner("warn", text)
            if each.can_resume:
                banner.add_action(primary_button("Resume", partial(self.start_asked.emit, each)))
            if each.header:
                banner.add_action(button("Save as it is", partial(self._ask_to_recover, each)))
            self._interrupted.addWidget(banner)

    def _ask_to_recover(self, interrupted: "Interrupted") -> None:
        recover = partial(self.recover_asked.emit, interrupted)
        if interrupted.can_resume:
            detail = "All that it holds is kept, but it can no longer be resumed."
            confirm(self, "Save the session as it is?", detail, "Save it", recover, role="")
        else:
            recover()

    def _describe_id(self) -> None:
        try:
            earlier = (self._taken + self._unsaved).count(check_id(self.participant.text()))
        except LabError:
            self.id_note.setText("Enter a number or a code, never a name.")
            self.start.setEnabled(False)
            return
        self.start.setEnabled(self.mistake.isHidden())
        self.id_note.setText(
            f"This participant has {count(earlier, 'session')}. This will be a new one, and "
            "nothing is overwritten. Choose which one counts in the Recordings tab."
            if earlier
            else "A new participant. Use a number or a code, never a name."
        )

    def _edit(self) -> None:
        self.edit_asked.emit()

    def _start(self) -> None:
        self.start_asked.emit(self.participant.text())
