"""The operator's page from the device check to the saved session."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QScreen, QShortcut
from PySide6.QtWidgets import QStackedWidget, QWidget

from acquisition.game.messages import KEYBOARD
from acquisition.recording.conductor import Conductor
from acquisition.recording.view import Alarm, SessionView
from app.jobs import Background
from app.session.controls import Controls
from app.session.ending import Ending
from app.session.game_keys import GameKeyGuard
from app.session.handover import Handover
from app.session.monitor.panel import Monitor
from app.session.prompt import Prompt
from app.session.side import SidePanel
from app.widgets import Banner, EmptyState, button, card, clear, column, label, row, set_role

_POLL_MILLISECONDS = 100


class RunningSession(QWidget):
    """Polls the conductor's view and shows it. `display` is the participant's, if they have one."""

    alarmed = Signal(str)
    """The alarms that stand, in words; empty once there are none."""

    def __init__(
        self,
        conductor: Conductor,
        display: QScreen | None,
        background: Background,
        *,
        shared: bool,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.conductor = conductor
        self.handover = Handover(conductor, display, shared=shared, parent=self)
        self.controls = Controls(conductor)
        self.monitor = Monitor(conductor.live, conductor.definition)
        self.ending = Ending(conductor, self.handover, background)
        self.side = SidePanel(conductor)
        self.alarms = Banner("fail")
        self._doubt = ""
        self._wearers = [
            button("Same wearer", lambda: conductor.confirm_wearer(self._doubt, True)),
            button("Someone else", lambda: conductor.confirm_wearer(self._doubt, False)),
        ]
        for answer in self._wearers:
            self.alarms.add_action(answer)
        self.leaving = Prompt()
        self.hand_over = Banner("info", "You have the screen for now.")
        self.hand_over.add_action(button("Hand it to the participant (F8)", self._switch))
        self._cue = Banner("info")
        set_role(self._cue.text, "title")
        self._guard = GameKeyGuard(self, self.handover.screen)
        self._was_asking = self._revealed = False
        self._own_form, self._own_form_key = card(column(), margin=8), ""
        self.reveal = button("Show the monitor", self._reveal)
        self._curtain = EmptyState(
            "The monitor is hidden",
            "It shows signals, the score and the conditions, which participants should not see.",
            self.reveal,
        )
        self._curtained = shared and conductor.view().consent is not None
        self._previewing = display is None
        self._preview = card(
            column(label("What the participant sees", "small"), spacing=0), "info", margin=8
        )
        if self._previewing and (layout := self._preview.layout()):
            layout.addWidget(self.handover.screen)
        self._lay_out()

        self.controls.commanded.connect(self.refresh)
        self.ending.changed.connect(self.refresh)
        self.handover.covered.connect(self._note_covered)
        self.handover.failed.connect(self._report_form_failure)
        self.handover.screen.operator_asked.connect(self._switch)
        self.handover.screen.close_asked.connect(self._report_closing)
        digits = [marker.key for marker in conductor.definition.markers]
        self._keys = [
            self._key("F8", self._switch),
            self._key("F9", self.controls.mark),
            self._key("Shift+F9", self._note),
            self._key("F10", self._pause),
            *(self._key(str(digit), partial(self._mark, digit)) for digit in digits),
        ]
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self.refresh)
        self._timer.start()

    def refresh(self) -> None:
        """Show where the session stands now."""
        view = self.conductor.view()
        if not self.ending.stage:
            self._guard_keys(view)  # first, or the window could not take the keyboard back
            self.handover.follow(view)
            if self.handover.shared:
                self.conductor.share_screen()
            if view.ended:
                self._timer.stop()
                self.ending.save()
        self._display_alarms(() if view.ended else view.alarms)
        blind = self.handover.shared and (self._curtained or not self._revealed)
        self.side.display(view, self.ending.annotation, blind=blind)
        self.controls.setVisible(not view.ended)
        self.hand_over.setVisible(self._may_hand_over(view))
        beside_operator = self.handover.shared and not (view.for_participant or view.ended)
        self._cue.say(view.cue.strip() if beside_operator else "")
        self._follow_own_form(view)
        page = self._main_page(view)
        if self._main.currentWidget() in (self._preview, self._own_form) and page is self.monitor:
            self.controls.setFocus()  # or the form would leave it to the tabs
        self._main.setCurrentWidget(page)
        if not view.ended:
            self.controls.display(view)
        if self.monitor.isVisible():
            self.monitor.display(view)

    def ask_to_leave(self, leave: Callable[[], None]) -> None:
        """The window is being closed. Recording goes on until the operator has answered."""
        self._report_closing()
        self.handover.cover(False)
        view = self.conductor.view()
        if self.ending.stage == "annotation":
            detail = "The session is saved, but the annotation is not finished."
        elif view.consent and view.consent.data:
            detail = (
                "The session is not saved yet, and closing stops the recording. What it holds so "
                "far is kept: you can resume or save it when you open the study again."
            )
        else:
            detail = "This ends the session. Nothing has been stored."
        self.leaving.ask("Close Toadstool Lab?", detail, "Stop and close", lambda _: leave())

    def dismiss(self) -> None:
        """Stop polling, and take away the keys and the participant's screen."""
        self._timer.stop()
        self._guard.refuse_focus(False)
        for key in self._keys:
            key.setEnabled(False)
            key.deleteLater()
        self.handover.close()
        self.alarmed.emit("")
        self.hide()
        self.deleteLater()

    def _lay_out(self) -> None:
        self._main = QStackedWidget()
        self._main.setMinimumSize(1, 1)  # it gives way to banners, so that the window never grows
        for page in (self.monitor, self._curtain, self._preview, self._own_form, self.ending):
            self._main.addWidget(page)
        work = column(self.alarms, self.leaving, self.hand_over, self._cue, spacing=10)
        work.addWidget(self.controls)
        work.addWidget(self._main, 1)
        layout = row(self.side, work, spacing=10)
        layout.setContentsMargins(12, 10, 12, 10)
        self.setLayout(layout)

    def _key(self, name: str, action: Callable[[], None]) -> QShortcut:
        key = QShortcut(QKeySequence(name), self.window())  # which is never hidden, as this page is
        key.setContext(Qt.ShortcutContext.ApplicationShortcut)
        key.setAutoRepeat(False)
        key.activated.connect(action)
        return key

    def _guard_keys(self, view: SessionView) -> None:
        in_game = (view.phase.kind == "play" or view.controls_test) and not view.ended
        playing = in_game and view.game.controller == KEYBOARD and not self._previewing
        asking = self.controls.asking or not self.leaving.isHidden()
        self._guard.follow(playing=playing, paused=view.held)
        self._guard.refuse_focus(playing and not (view.held or asking or self.handover.shared))
        if playing and asking and not self._was_asking:
            self.activateWindow()
        elif playing and self._was_asking and not (asking or view.held):
            self.conductor.focus_game()
        self._was_asking = asking

    def _follow_own_form(self, view: SessionView) -> None:
        key = view.key if view.form and not (view.for_participant or view.ended) else ""
        if key != self._own_form_key and (layout := self._own_form.layout()):
            self._own_form_key = key
            clear(layout)
            if key:
                layout.addWidget(self.handover.form_page(view))

    def _main_page(self, view: SessionView) -> QWidget:
        if self._previewing and self.handover.asking:
            return self._preview
        if view.ended:
            return self.ending
        if self._own_form_key:
            return self._own_form
        return self._curtain if self._curtained else self.monitor

    def _display_alarms(self, alarms: tuple[Alarm, ...]) -> None:
        text = "\n".join(f"{alarm.source}: {alarm.message} {alarm.remedy}" for alarm in alarms)
        set_role(self.alarms, "warn" if all(alarm.expected for alarm in alarms) else "fail")
        if text != self.alarms.text.text():
            self.alarmed.emit(text)
        self.alarms.say(text)
        self._doubt = next((alarm.doubt for alarm in alarms if alarm.doubt), "")
        for answer in self._wearers:
            answer.setVisible(bool(self._doubt))

    def _may_hand_over(self, view: SessionView) -> bool:
        theirs = view.for_participant and view.phase.kind != "play" and not view.ended
        return self.handover.shared and (self.handover.asking or theirs)

    def _switch(self) -> None:
        view = self.conductor.view()
        if self.handover.covering:
            if view.phase.kind == "play":
                self.conductor.pause()
            self.handover.cover(False)
            if view.can_advance and not view.ended:
                self.controls.next.setFocus()
        elif self._may_hand_over(view):
            self.handover.cover(True)

    def _pause(self) -> None:
        if self.handover.covering:
            self.conductor.pause()
        elif not self.ending.stage:
            self.controls.toggle_pause()

    def _mark(self, digit: int) -> None:
        """A digit that the participant presses on a form is no marker."""
        if not (self.handover.asking and self.handover.screen.isActiveWindow()):
            self.controls.mark(digit)

    def _note(self) -> None:
        if self.handover.covering:
            self.controls.mark()
        else:
            self.controls.ask_for_note()

    def _note_covered(self, covered: bool) -> None:
        self._curtained |= covered
        self.controls.setFocus()  # so that a key meant for the game presses no button
        if covered:
            self._main.setCurrentWidget(self._curtain)
        elif self.ending.stage:
            self._main.setCurrentWidget(self.ending)

    def _reveal(self) -> None:
        self._curtained, self._revealed = False, True
        self.refresh()

    def _report_form_failure(self, why: str) -> None:
        self.conductor.report_fault(Alarm("Form", why, "Then press the form's button again."))

    def _report_closing(self) -> None:
        if not self.ending.stage:
            message = "Someone tried to close a window."
            self.conductor.report_fault(Alarm("Window", message, "The session goes on."))
