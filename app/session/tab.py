"""The Session tab: starts, resumes and recovers sessions, and closes their devices."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication, QScreen
from PySide6.QtWidgets import QStackedWidget

from acquisition.storage.study_folder import StudyFolder
from app.jobs import Background
from app.session.displays import Arrangement
from app.session.start import StartPage
from app.session.waiting import Waiting
from app.widgets import primary_button
from protocol.errors import LabError, explain
from protocol.study import StudyDefinition

if TYPE_CHECKING:
    from acquisition.recording.conductor import Conductor
    from acquisition.recording.finish import Saved
    from acquisition.recording.recovery import Interrupted
    from app.session.running import RunningSession


class SessionTab(QStackedWidget):
    """Shows the start page, a running session, or the wait between them.

    `other_work` names a tab whose heavy work is running, beside which no session may start.
    """

    active_changed = Signal(bool)
    covered = Signal(bool)
    """Whether the participant has this display, so that the window must show nothing."""
    alarmed = Signal(str)
    edit_asked = Signal()
    rehearsal_asked = Signal(bool)
    study_read = Signal(StudyDefinition)

    start_page: StartPage
    _study: StudyFolder

    def __init__(self, other_work: Callable[[], str]) -> None:
        super().__init__()
        self.running: RunningSession | None = None
        self.active = False
        """Whether a session is being started, recorded or saved."""
        self._other_work = other_work
        self._simulate = False
        self._background = Background(self)
        self._leave_again: Callable[[], None] | None = None
        """Set while a stopped session holds data that the disk has refused."""
        self._retry = primary_button("Try again", lambda: self._leave_again and self._leave_again())
        self._waiting = Waiting(self._retry)
        self.addWidget(self._waiting)

    def set_study(self, study: StudyFolder, *, demo: bool, rehearsal: bool) -> None:
        """Get ready for a study's next participant. A rehearsal simulates as the demo does."""
        self._study, self._simulate = study, demo or rehearsal
        self.dismiss()
        if earlier := self.findChild(StartPage):
            self.removeWidget(earlier)
            earlier.setParent(None)
        self.start_page = StartPage(study, self._background, demo=demo, rehearsal=rehearsal)
        self.start_page.start_asked.connect(self._start)
        self.start_page.recover_asked.connect(self._recover)
        self.start_page.devices_asked.connect(self._choose_devices)
        self.start_page.study_read.connect(self.study_read)
        self.start_page.edit_asked.connect(self.edit_asked)
        self.start_page.rehearsal_asked.connect(
            self.rehearsal_asked, Qt.ConnectionType.QueuedConnection
        )
        self.addWidget(self.start_page)
        self._show_start_page()

    def refresh(self) -> None:
        """Read the study again, unless a session has it."""
        if isinstance(page := self.currentWidget(), StartPage):
            page.refresh()

    def ask_to_leave(self, close: Callable[[], None]) -> None:
        """Ask whether to stop the session, then call `close` once its data are safe on disk."""
        if self._leave_again:
            self._leave_again()
        elif self.running and self.running.ending.stage != "saving":
            self.running.ask_to_leave(partial(self._leave, close))
        else:  # after the work in hand, which may have started a session or failed to save one
            again = partial(self._close_when_idle, close)
            self._background.run(int, again, again)

    def dismiss(self) -> None:
        """Take away the last session's page, and with it the participant's screen."""
        if running := self.running:
            self.running = None
            self.removeWidget(running)
            running.dismiss()

    def _close_when_idle(self, close: Callable[[], None], _: object) -> None:
        if self.active:
            self.ask_to_leave(close)
        else:
            close()

    def _start(self, session: "str | Interrupted", visit: int | None = None) -> None:
        arrangement = self.start_page.arrangement
        try:
            if tab := self._other_work():
                raise LabError(
                    f"Work in the {tab} tab is still running, and could disturb the recording.",
                    "Let it finish, or cancel it there.",
                )
            display = arrangement.screen(self)
        except LabError as error:
            self._show_start_page(explain(error))
            return
        index = QGuiApplication.screens().index(display) if display else None
        shared = arrangement is Arrangement.ONE_LAPTOP
        make = partial(
            _conductor,
            self._study,
            session,
            index,
            simulate=self._simulate,
            shared=shared,
            visit=visit or self.start_page.visit,
            operator=self.start_page.operator.text().strip(),
        )
        self._work("Opening the devices", make, partial(self._run, display=display, shared=shared))

    def _run(self, conductor: "Conductor", *, display: QScreen | None, shared: bool) -> None:
        from app.session.running import RunningSession

        try:
            running = RunningSession(
                conductor, display, self._background, shared=shared, parent=self
            )
        except Exception:  # with no page, nobody could end the session or close the window
            self._work("Closing the devices", conductor.leave, lambda _: self._show_start_page())
            raise
        self.running = running
        running.alarmed.connect(self.alarmed)
        running.handover.covered.connect(self.covered)
        running.controls.devices_asked.connect(self._change_devices)
        running.ending.changed.connect(lambda: self._set_active(running.ending.stage != "done"))
        running.ending.dismissed.connect(self._next_participant)
        self.addWidget(running)
        self.setCurrentWidget(running)
        running.refresh()
        running.controls.next.setFocus()

    def _recover(self, interrupted: "Interrupted") -> None:
        from acquisition.recording.recovery import recover

        def report(saved: "Saved | None") -> None:
            self._show_start_page()
            if saved:
                done = f"Participant {interrupted.participant} is saved as {saved.folder.name}."
                self.start_page.notice.say("\n".join([done, *saved.notices]))

        work = partial(recover, self._study, interrupted, self._waiting.progress)
        self._work("Saving the session", work, report)

    def _choose_devices(
        self, then: Callable[[], None] | None = None, kept: StudyDefinition | None = None
    ) -> None:
        """For the study as it is now, unless a session under way has `kept` its own."""
        from app.devices.dialog import DevicesDialog

        try:
            definition = kept or self._study.definition()
        except (LabError, OSError):
            self._show_start_page()  # which names the mistake
            return
        dialog = DevicesDialog(definition, self._simulate, self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if then:
            dialog.finished.connect(lambda _: then())
        dialog.open()

    def _change_devices(self) -> None:
        assert self.running
        conductor = self.running.conductor
        session = conductor.resumable()
        restart = partial(self._start, session, conductor.visit)
        kept = None if isinstance(session, str) else conductor.definition
        self._leave(partial(self._choose_devices, restart, kept))

    def _leave(self, then: Callable[[], None]) -> None:
        assert self.running
        leave = self.running.conductor.leave
        saved = self.running.ending.stage in ("annotation", "done")
        self.dismiss()

        def left(_: object) -> None:
            self._show_start_page()
            then()

        def failed(why: str) -> None:
            self._leave_again = attempt
            self._waiting.say("The last data are not on the disk yet", why, self._retry)

        def attempt() -> None:
            self._leave_again = None
            self._work("Closing the devices", int if saved else leave, left, failed)

        attempt()

    def _next_participant(self) -> None:
        self.dismiss()
        self.start_page.participant.setModified(False)
        self._show_start_page()

    def _work[T](
        self,
        title: str,
        call: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[str], None] | None = None,
    ) -> None:
        self._set_active(True)
        self._waiting.work(title)
        self.setCurrentWidget(self._waiting)
        self._background.run(call, done, failed or self._show_start_page)

    def _show_start_page(self, problem: str = "") -> None:
        self._waiting.say("", "")
        self._set_active(False)
        self.setCurrentWidget(self.start_page)
        self.start_page.refresh()
        self.start_page.notice.hide()
        self.start_page.problem.say(problem)

    def _set_active(self, active: bool) -> None:
        if active != self.active:
            self.active = active
            self.active_changed.emit(active)


def _conductor(
    study: StudyFolder,
    session: "str | Interrupted",
    display: int | None,
    *,
    simulate: bool,
    shared: bool,
    visit: int | None,
    operator: str,
) -> "Conductor":
    from acquisition.devices.rig import assemble
    from acquisition.game.process import GameProcess
    from acquisition.recording.conductor import Conductor

    header = None if isinstance(session, str) else session.header
    definition = header.study if header else study.definition()
    simulate = header.simulated if header else simulate
    rig = assemble(definition.devices, simulate=simulate)
    game = GameProcess(
        definition.game,
        definition.text,
        display=display,
        player="simulated" if simulate else "human",
    )
    return Conductor(
        study,
        session,
        rig,
        game,
        visit=visit,
        operator=operator,
        definition=definition,
        simulated=simulate,
        shares_screen=shared,
    )
