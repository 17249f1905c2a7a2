"""The current step: what to do now, the time left, and the operator's commands."""

import math
import textwrap
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from acquisition.clock import now
from acquisition.recording.conductor import Conductor
from acquisition.recording.view import Pause, SessionView
from analysis.formatting import clock
from app.session.prompt import Prompt
from app.widgets import (
    Banner,
    StepButton,
    button,
    card,
    column,
    label,
    literal,
    row,
    scrolling,
    set_role,
    tooltip,
)
from protocol.errors import LabError, explain
from protocol.study import Phase

_WITHOUT_CAMERA = "Go on without the camera?"
_REASON = "Reason, for the session's log (optional)"


class Controls(QWidget):
    """Passes commands to the conductor, asking first where one loses something."""

    commanded = Signal()
    devices_asked = Signal()

    def __init__(self, conductor: Conductor) -> None:
        super().__init__()
        self._conductor = conductor
        self._step = ""
        self.title = label(role="title")
        self.title.setMinimumWidth(1)
        self.advice = label(wrap=True)
        self.countdown = label(role="display")
        self.state = label(role="badge")
        self.next = StepButton("", self._advance)
        self.pause = button("", self.toggle_pause)
        self.extend = button("Add a minute", lambda: self._do(partial(conductor.extend, 60)))
        self.skip = button("", self._ask_to_skip)
        self.test = button("", self._toggle_test)
        self.devices = button("Devices…", self._ask_for_devices)
        self.marker = button("Marker (F9)", self.mark)
        self.note = button("Note (Shift+F9)", self.ask_for_note)
        self.abort = button("Abort…", self._ask_to_abort, "danger")
        self.prompt, self.note_prompt = Prompt(), Prompt()
        self.problem = Banner("fail")
        self.problem.hide()

        advice = scrolling(column(self.advice, None))
        advice.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 6)
        texts = column(row(self.title, self.state, None, spacing=12), advice, spacing=2)
        commands = row(
            *(self.next, self.pause, self.extend, self.test, self.devices, self.skip),
            *(None, self.marker, self.note, self.abort),
        )
        self.labelled = QWidget()
        self.labelled.setLayout(row(None, label("Markers", "small"), *self._marker_buttons()))
        top = row(texts, self.countdown, spacing=24)
        step = card(column(top, commands, self.labelled, spacing=4))
        self.setLayout(column(step, self.prompt, self.note_prompt, self.problem))
        self.display(conductor.view())  # or all buttons at once would widen the window

    def display(self, view: SessionView) -> None:
        """Show a view. A question about an earlier step or pause is withdrawn."""
        phase, left = view.phase, view.seconds_left
        if view.key != self._step:
            self._step = view.key
            self.prompt.hide()
        if self.prompt.question.text() == _WITHOUT_CAMERA and not view.paused:
            self.prompt.hide()
        self.title.setText(phase.title)
        self.advice.setText(phase.operator.strip())
        self.countdown.setText("" if left is None else clock(math.ceil(left)))
        self.state.setText(_state(view))
        self.state.setVisible(bool(self.state.text()))

        self.next.setText(literal(_next_text(view, self._conductor.visit)))
        became_ready = view.can_advance and not self.next.isEnabled()
        if self.next.hasFocus() and not view.can_advance:
            self.setFocus()  # or it would pass to the next button, which may be Abort
        self.next.setEnabled(view.can_advance)
        self.next.setVisible(phase.kind != "play")
        if became_ready and not self.asking:
            self.next.setFocus()
        self.pause.setVisible(left is not None and not view.can_advance)
        self.pause.setText("Resume (F10)" if _resumable(view) else "Pause (F10)")
        set_role(self.pause, "primary" if _resumable(view) else "")
        self.extend.setVisible(left is not None)
        self.test.setVisible(phase.rules.controls_test)
        self.test.setText("End the controls test" if view.controls_test else "Test the controls")
        self.devices.setVisible(view.consent is None or _device_at_fault(view))
        self.skip.setVisible(view.can_skip and not view.can_advance)
        self.skip.setText("Skip…" if left is None else "End early…")
        self.marker.setVisible(view.consent is not None)
        self.labelled.setVisible(bool(self._conductor.definition.markers and view.consent))
        self.note.setVisible(view.consent is not None)
        self.abort.setVisible(phase.kind != "wrapup")

    @property
    def asking(self) -> bool:
        """Whether a question to the operator is open."""
        return not (self.prompt.isHidden() and self.note_prompt.isHidden())

    def mark(self, digit: int = 0) -> None:
        """Drop a marker now: a plain one, or the one that the study has on this digit."""
        if self._storing():
            self._do(partial(self._conductor.mark_key, digit) if digit else self._conductor.mark)

    def ask_for_note(self) -> None:
        """Take a note that is stamped now, however long it takes to type."""
        if self._storing() and self.note_prompt.isHidden():
            save = partial(self._conductor.mark, at=now())
            question = f"Note at {clock(self._conductor.view().seconds)}"
            self.note_prompt.ask(
                question, "", "Save the note", save, entry="What happened?", required=True
            )

    def toggle_pause(self) -> None:
        """Pause, or go on. Going on without the camera is asked first."""
        view = self._conductor.view()
        if view.held or view.paused is Pause.FOR_KEYBOARD:
            self._do(self._conductor.resume)
        elif _resumable(view):
            self.prompt.ask(
                _WITHOUT_CAMERA,
                "Play goes on by itself when the camera is back. Until then no face is recorded.",
                "Play without the camera",
                lambda _: self._do(self._conductor.resume),
            )
        else:
            self._do(self._conductor.pause)

    def _marker_buttons(self) -> list[QWidget]:
        markers, buttons = self._conductor.definition.markers, list[QWidget]()
        for marker in markers:
            room = 860 // len(markers) - 60
            words = self.fontMetrics().elidedText(marker.label, Qt.TextElideMode.ElideRight, room)
            buttons.append(button(f"{words} ({marker.key})", partial(self.mark, marker.key)))
            buttons[-1].setToolTip(tooltip(marker.label))
        return buttons

    def _storing(self) -> bool:
        view = self._conductor.view()
        return view.consent is not None and not view.ended

    def _advance(self) -> None:
        view, advance = self._conductor.view(), self._conductor.advance
        silent = [device for device in view.devices if device.state in ("waiting", "fault")]
        if silent and (following := _following(view)) and following.kind == "consent":
            self.prompt.ask(
                "Not every device is ready. After consent, choosing another stops the recording.",
                "\n".join(f"{device.name}: {device.message}" for device in silent),
                "Go on anyway",
                lambda _: self._do(advance),
            )
        else:
            self._past_checks(advance)

    def _ask_for_devices(self) -> None:
        def stop(_: str) -> None:
            self._conductor.mark("The recording was stopped to choose other devices.")
            self.devices_asked.emit()

        if self._storing():
            self.prompt.ask(
                "Choose other devices?",
                "Nothing is recorded meanwhile. The session then goes on from here, paused.",
                "Stop and choose",
                stop,
            )
        else:
            self.devices_asked.emit()

    def _toggle_test(self) -> None:
        self._do(partial(self._conductor.test_controls, not self._conductor.view().controls_test))

    def _ask_to_skip(self) -> None:
        view = self._conductor.view()
        if view.seconds_left is None:
            question, action = f"Skip “{view.phase.title}”?", "Skip it"
        else:
            left = clock(view.seconds_left)
            question, action = f"End “{view.phase.title}” with {left} to go?", "End it now"

        def skip(reason: str) -> None:
            if self._conductor.view().key == view.key:
                self._past_checks(partial(self._conductor.skip, reason))

        detail = "You cannot come back to it. This is logged as a departure from the protocol."
        self.prompt.ask(question, detail, action, skip, entry=_REASON)

    def _ask_to_abort(self) -> None:
        stored = self._storing()
        self.prompt.ask(
            "Abort the session?",
            "It cannot be continued afterwards. What was recorded so far is saved."
            if stored
            else "Nothing has been stored, and nothing will be.",
            "Abort the session",
            lambda reason: self._do(partial(self._conductor.abort, reason)),
            entry=_REASON if stored else "",
        )

    def _past_checks(self, command: Callable[[], None]) -> None:
        blockers = self._conductor.view().blockers
        if not blockers:
            self._do(command)
            return

        def override(reason: str) -> None:
            self._do(partial(self._conductor.override, reason))
            self._do(command)

        self.prompt.ask(
            "These checks fail. Put them right first, or say why play should start anyway.",
            "\n".join(f"{check.title}: {check.message} {check.remedy}" for check in blockers),
            "Override and start play",
            override,
            entry="Reason, for the session's log",
            required=True,
        )

    def _do(self, command: Callable[[], None]) -> None:
        self.problem.hide()
        try:
            command()
        except LabError as error:
            self.problem.say(explain(error))
        self.commanded.emit()


def _resumable(view: SessionView) -> bool:
    """Whether the operator can end the pause. Only a joypad or a game key ends the wait for one."""
    return view.held or bool(view.paused and not view.game.controller_missing)


def _device_at_fault(view: SessionView) -> bool:
    devices = {device.name for device in view.devices}
    at_fault = any(alarm.source in devices and not alarm.expected for alarm in view.alarms)
    return at_fault and view.paused is not Pause.FOR_KEYBOARD


def _state(view: SessionView) -> str:
    if view.paused:
        return f"Paused: {view.paused}"
    if view.countdown is not None:
        return f"Play starts in {math.ceil(view.countdown)} s"
    if view.blockers:
        return "A check fails"
    if view.seconds_left == 0:
        return "Time is up"
    if view.phase.coaching_minutes:
        return "Coaching is allowed" if view.coaching else "No more coaching"
    return ""


def _following(view: SessionView) -> Phase | None:
    return next((step.phase for step in view.steps if step.state == "ahead"), None)


def _next_text(view: SessionView, visit: int) -> str:
    if (following := _following(view)) is None:
        return "Save the session"
    if following.kind == "consent" and visit > 1:
        return "Next: consent, if it must be renewed"
    if following.kind == "play":
        return "Start play…" if view.blockers else "Start play"
    return f"Next: {textwrap.shorten(following.title, 30, placeholder='…')}"
