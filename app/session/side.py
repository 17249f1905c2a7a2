"""The column beside a session: its steps, its devices and what has been stored."""

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QWidget

from acquisition.recording.view import SessionView
from analysis.words import clock, event_text
from app.session.monitor.states import State, StateList
from app.session.step_list import StepList
from app.widgets import card, column, label, scrolling
from protocol.study import StudyDefinition

_LEVELS = {"recording": "good", "live": "live", "waiting": "warn", "fault": "fail"}


class SidePanel(QWidget):
    """Shows no signal and no score, so it needs no hiding from a participant."""

    def __init__(self, participant: str, study: StudyDefinition) -> None:
        super().__init__()
        self.steps = StepList(study)
        self.devices = StateList()
        self._stored = label(role="small", wrap=True)
        who = label(f"Participant {participant}", "heading", wrap=True)
        protocol = card(column(who, scrolling(column(self.steps)), spacing=6))
        devices = scrolling(column(self.devices))
        self._equipment = card(column(label("Devices", "heading"), devices, self._stored))
        layout = column(protocol, self._equipment, spacing=10)
        layout.setStretch(0, 11)
        layout.setStretch(1, 10)
        self.setLayout(layout)
        self.setFixedWidth(250)

    def display(self, view: SessionView, annotation: str) -> None:
        """Show a view, and the state of the annotation step."""
        states: list[str] = [step.state for step in view.steps]
        if view.ended:
            last = "aborted" if view.ended == "aborted" else "done"
            states = [last if state == "current" else state for state in states]
        self.steps.display([*states, annotation])
        self._equipment.setVisible(not view.ended)
        alarming = {each.source for each in view.alarms}  # the banner has their remedies
        self.devices.display(
            [
                State(
                    _LEVELS.get(each.state, "unknown"),
                    each.name,
                    each.message,
                    "" if each.name in alarming else each.remedy,
                )
                for each in view.devices
            ]
        )
        self._stored.setText(_stored(view))


def _stored(view: SessionView) -> str:
    if view.consent is None:
        return "Nothing is stored before consent."
    size = QLocale().formattedDataSize(
        view.stored_bytes, 1, QLocale.DataSizeFormat.DataSizeSIFormat
    )
    marks = [each for each in view.events if each.name in ("marker", "note")][-1:]
    lines = [f"{event_text(each)[:30]} at {clock(each.time)}" for each in marks]
    return "\n".join([*lines, f"{size} stored in {clock(view.seconds)}"])
