"""The column beside a session: its steps, its devices and what has been stored."""

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QWidget

from acquisition.recording.conductor import Conductor
from acquisition.recording.view import SessionView
from analysis.formatting import clock, event_text
from app.session.monitor.states import State, StateList
from app.session.step_list import StepList
from app.widgets import card, column, label, scrolling

_LEVELS = {"recording": "good", "live": "live", "waiting": "warn", "fault": "fail"}


class SidePanel(QWidget):
    """Shows no signal and no score, so it needs no hiding from a participant."""

    def __init__(self, conductor: Conductor) -> None:
        super().__init__()
        study = conductor.definition
        self.steps = StepList(conductor.schedule, annotation=study.annotation.after_play)
        self._scroller, self._step = scrolling(column(self.steps)), ""
        self.devices = StateList()
        self._stored = label(role="small", wrap=True)
        visit = f", visit {conductor.visit}" * (study.design.visits > 1)
        who = label(f"Participant {conductor.participant}{visit}", "heading", wrap=True)
        protocol = card(column(who, self._scroller, spacing=6))
        devices = scrolling(column(self.devices))
        self._equipment = card(column(label("Devices", "heading"), devices, self._stored))
        layout = column(protocol, self._equipment, spacing=10)
        layout.setStretch(0, 11)
        layout.setStretch(1, 10)
        self.setLayout(layout)
        self.setFixedWidth(250)

    def display(self, view: SessionView, annotation: str, *, blind: bool) -> None:
        """Show a view, and the state of the annotation step. `blind` hides conditions' names."""
        states: list[str] = [step.state for step in view.steps]
        if view.ended:
            last = "aborted" if view.ended == "aborted" else "done"
            states = [last if state == "current" else state for state in states]
        self.steps.display([*states, annotation], blind=blind)
        if view.key != self._step and "current" in states and self.isVisible():
            self._step = view.key
            self._scroller.ensureWidgetVisible(self.steps.rows[states.index("current")], 0, 70)
        self._equipment.setVisible(not view.ended)
        alarming = {alarm.source for alarm in view.alarms}  # the banner has their remedies
        self.devices.display(
            [
                State(
                    _LEVELS.get(device.state, "unknown"),
                    device.name,
                    device.message,
                    "" if device.name in alarming else device.remedy,
                )
                for device in view.devices
            ]
        )
        self._stored.setText(_stored(view))


def _stored(view: SessionView) -> str:
    if view.consent is None:
        return "Nothing is stored before consent."
    size = QLocale().formattedDataSize(
        view.stored_bytes, 1, QLocale.DataSizeFormat.DataSizeSIFormat
    )
    marks = [event for event in view.events if event.name in ("marker", "note")][-1:]
    lines = [f"{event_text(mark)[:30]} at {clock(mark.time)}" for mark in marks]
    return "\n".join([*lines, f"{size} stored in {clock(view.seconds)}"])
