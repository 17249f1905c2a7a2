"""A study is rehearsed, and a session run, without the mouse."""

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from app.session.participant.consent import ConsentPage
from app.widgets import column, scrolling
from tests.at_the_window import on_screen, protocol

pytestmark = pytest.mark.xdist_group("lsl")

KEY = Qt.Key


def focused():
    widget = QApplication.focusWidget()
    return widget.text() if hasattr(widget, "text") and callable(widget.text) else None


def press(operator, *keys):
    for key in keys:
        operator.until(QApplication.focusWidget)
        operator.qtbot.keyClick(QApplication.focusWidget(), key)


def enter_on(operator, text):
    operator.until(lambda: operator.buttons(text) and QApplication.focusWidget())
    for _ in range(20):
        if focused() == text:
            return press(operator, KEY.Key_Return)
        press(operator, KEY.Key_Tab)
    raise AssertionError(f"Tab never reaches “{text}”.")


def test_a_rehearsal_by_keyboard_is_marked_and_uses_up_no_number(operator, study):
    (study.path / "study.toml").write_text(protocol(rest=600))
    operator.study = study
    operator.open(study.path)
    operator.sees("A new participant")
    enter_on(operator, "Rehearse")
    operator.sees("Rehearsal: devices and player are simulated")
    operator.until(lambda: operator.window.session.start_page.participant.text() == "rehearsal-1")
    operator.click("One laptop")
    enter_on(operator, "Start the rehearsal")
    operator.sees("Do the check.")
    operator.until(lambda: {device.state for device in operator.view.devices} == {"live"})

    held = QKeyEvent(QEvent.Type.KeyPress, KEY.Key_Return, Qt.KeyboardModifier.NoModifier, "", True)
    QApplication.sendEvent(operator.running.controls.next, held)
    assert operator.view.phase.kind == "check"
    enter_on(operator, "Next: Consent")
    page = operator.page(ConsentPage)
    operator.until(page.isActiveWindow)
    press(operator, KEY.Key_Tab, KEY.Key_Space, KEY.Key_Space, KEY.Key_N)
    press(operator, KEY.Key_Return, KEY.Key_Return)
    operator.sees("How old are you?")
    operator.answer()
    operator.until(lambda: operator.view.can_advance and operator.view.phase.kind == "warmup")
    operator.sees("Please wait.")
    operator.key(KEY.Key_F8)
    operator.until(lambda: focused() == "Next: Rest")

    enter_on(operator, "Abort…")
    enter_on(operator, "Abort the session")
    enter_on(operator, "Next participant")
    enter_on(operator, "Back to real sessions")
    operator.until(lambda: operator.window.session.start_page.participant.text() == "1")
    assert "simulated" not in on_screen()
    info = operator.saved()[1].info
    assert info.simulated and info.participant == "rehearsal-1" and info.consent.video


@pytest.mark.parametrize(
    ("height", "kind", "stops"), [(20, QLabel, False), (900, QLabel, True), (900, QLineEdit, False)]
)
def test_tab_stops_on_a_page_only_to_scroll_what_has_no_controls(qtbot, height, kind, stops):
    content = kind()
    content.setFixedHeight(height)
    qtbot.addWidget(area := scrolling(column(content)))
    area.resize(200, 200)
    with qtbot.waitExposed(area):
        area.show()
    assert bool(area.focusPolicy() & Qt.FocusPolicy.TabFocus) == stops
