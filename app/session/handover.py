"""What the participant is shown at each step and, on one laptop, whose turn the screen is."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication, QScreen
from PySide6.QtWidgets import QWidget

from acquisition.game.messages import KEYBOARD
from acquisition.recording.conductor import Conductor
from acquisition.recording.view import SessionView
from app.session.participant.consent import ConsentPage
from app.session.participant.forms import FormPage
from app.session.participant.page import Page, ReadingPage, message
from app.session.participant.screen import ParticipantScreen
from protocol.errors import LabError, explain

_GAME_ON_SCREEN = ("practice", "countdown", "playing", "paused")
"""Until then the participant's screen stays, so that no desktop shows between the two."""


class Handover(QObject):
    """Follows the session's view. With no `display`, its owner puts `screen` in a layout."""

    covered = Signal(bool)
    """Whether the participant has the operator's display, where nothing else may then show."""
    failed = Signal(str)
    """Why what the participant entered could not be taken. Their form stays as it is."""

    def __init__(
        self, conductor: Conductor, display: QScreen | None, *, shared: bool, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.screen = ParticipantScreen(conductor.definition)
        self.screen.setObjectName("participant" if display else "")  # the theme's larger type
        self.screen.operator.setVisible(shared)
        self.covering = False
        self.asking = False
        """Whether the page waits for the participant to do something."""
        self._conductor, self._display, self._shared = conductor, display, shared
        self._window = parent.window()
        self._page_key: object = None
        self._step = self._read_in = ""
        self._held = self._paused = self._testing = self._game_up = False

    @property
    def shared(self) -> bool:
        """Whether both use one display, by choice or because the second was unplugged."""
        unplugged = self._display is not None and self._display not in QGuiApplication.screens()
        return self._shared or unplugged

    def follow(self, view: SessionView) -> None:
        """Show the page for this view. A new step gives the screen away, a pause takes it back."""
        phase, covering = view.phase, self.covering
        if view.key != self._step:
            settled = phase.kind == "consent" and view.can_advance  # in an earlier visit
            covering = view.for_participant and not (view.held or settled)
        elif view.held and not self._held:
            covering = False
        elif self._paused and not (view.paused or view.ended):
            covering = True
        elif view.controls_test != self._testing:
            covering = view.controls_test
        self._step, self._testing = view.key, view.controls_test
        self._held, self._paused = view.held, bool(view.paused)
        if view.controls_test:
            self._read_in = view.key
        in_game = view.controls_test or phase.kind == "play"
        self._game_up = in_game and not view.ended and view.game.state in _GAME_ON_SCREEN
        self.screen.alarm.setVisible(self.shared and any(not a.expected for a in view.alarms))
        self._choose_page(view)
        has_joypad = view.game.controller != KEYBOARD
        self.screen.joypad.switch(has_joypad and isinstance(self.screen.page, Page))
        self.cover(covering)

    def form_page(self, view: SessionView) -> FormPage:
        """The open form, which hands its answers to the conductor."""
        assert view.form
        introduction = view.phase.participant if view.for_participant else ""
        page = FormPage(view.form, self._conductor.definition.text, introduction)
        page.answered.connect(
            lambda entries, seconds: self._hand_in(
                partial(self._conductor.answer, entries, seconds=seconds)
            )
        )
        return page

    def present(self, page: QWidget) -> None:
        """Hand over a page that comes after the session."""
        self._set_page(page, lambda: page, asking=True)
        self.cover(True)

    def thank(self) -> None:
        """Show the last words."""
        self._say(self._last_words(self._conductor.view()))
        self.cover(self.covering)

    def cover(self, covering: bool) -> None:
        """Give a shared display to the participant, or take it back."""
        covering &= self.shared
        taken_back = self.covering and not covering
        if covering != self.covering:
            self.covering = covering
            self.covered.emit(covering)
        if self._display:
            self._place(wanted=(covering or not self.shared) and not self._game_up)
        if taken_back:
            self._window.raise_()
            self._window.activateWindow()

    def close(self) -> None:
        """Take the participant's screen away for good."""
        self.screen.joypad.switch(False)
        self.screen.hide()
        self.screen.deleteLater()
        self.covered.emit(False)

    def _place(self, *, wanted: bool) -> None:
        if not wanted:
            self.screen.hide()
        elif self.screen.isHidden():
            display = self._window.screen() if self.shared else self._display
            assert display
            self.screen.operator.setVisible(self.shared)
            self.screen.setScreen(display)
            self.screen.setGeometry(display.geometry())
            self.screen.setWindowState(Qt.WindowState.WindowFullScreen)
            self.screen.show()  # showFullScreen would take the keyboard from the operator
            if self.shared or self.asking:
                self.screen.activateWindow()

    def _choose_page(self, view: SessionView) -> None:
        phase, study = view.phase, self._conductor.definition
        to_read = phase.kind in ("text", "instructions")
        filled_in = phase.rules.ends == "form" and view.can_advance
        if view.ended or phase.kind == "wrapup":
            more = study.annotation.after_play and view.ended != "refused"  # then `thank` follows
            self._say("" if more else self._last_words(view))
        elif phase.kind == "consent" and not filled_in:
            self._set_page(view.key, partial(self._consent_page, view), asking=True)
        elif view.form and view.for_participant:
            self._set_page(view.key, partial(self.form_page, view), asking=True)
        elif to_read and view.key != self._read_in:
            self._set_page(view.key, partial(self._reading_page, view), asking=True)
        elif view.paused:
            self._say(study.text.paused)
        else:
            self._say("" if view.seconds_left == 0 or to_read or filled_in else view.cue)

    def _last_words(self, view: SessionView) -> str:
        """The wrap-up's text may be a debrief, which is only for those who took part."""
        study = self._conductor.definition
        if view.consent is None:
            return ""
        return study.phases[-1].participant if view.consent.data else study.text.declined

    def _say(self, text: str) -> None:
        text = text or self._conductor.definition.text.please_wait
        self._set_page((text,), lambda: message(text), asking=False)

    def _set_page(self, key: object, make: Callable[[], QWidget], *, asking: bool) -> None:
        if key != self._page_key:
            self._page_key, self.asking = key, asking
            self.screen.display(make())
            if self._display and not self.shared and not self._testing:
                self._pass_keyboard()

    def _pass_keyboard(self) -> None:
        if self.asking and self.screen.isVisible():
            self.screen.activateWindow()
        elif self.screen.isActiveWindow():
            self._window.activateWindow()

    def _consent_page(self, view: SessionView) -> QWidget:
        page = ConsentPage(self._conductor.definition, view.phase.participant)
        page.answered.connect(
            lambda *answers: self._hand_in(self._conductor.give_consent, *answers)
        )
        return page

    def _reading_page(self, view: SessionView) -> QWidget:
        page = ReadingPage(self._conductor.definition.text, view.phase)
        page.read.connect(lambda: self._hand_in(self._finish_reading, view.key))
        return page

    def _finish_reading(self, key: str) -> None:
        view = self._conductor.view()
        if view.key == key and view.phase.rules.controls_test:
            self._conductor.test_controls()
        elif view.key == key and not view.blockers:
            self._conductor.advance()
        self._read_in = key

    def _hand_in[*A](self, command: Callable[[*A], None], *arguments: *A) -> None:
        try:
            command(*arguments)
        except (LabError, OSError) as error:
            self.failed.emit(explain(error))
        self.follow(self._conductor.view())
