"""Conditions, visits and a keyboard player, through the real window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from acquisition.storage.session_reader import load_session
from app.session.participant.consent import ConsentPage
from app.session.participant.screen import ParticipantScreen
from tests.at_the_window import on_screen, visible

pytestmark = pytest.mark.xdist_group("lsl")

KEY = Qt.Key
STUDY = """
study = {target_participants = 4}
design = {visits = 2}
devices = {camera = false}
conditions = [{name = "gentle"}, {name = "brutal"}]
markers = [{key = 3, label = "Sneeze"}]
phases = [
    {name = "sheet", kind = "text", title = "Sheet", participant = "## Hi", visits = [1]},
    {name = "consent", kind = "consent", title = "Consent"},
    {name = "room", kind = "questionnaire", title = "Room", form = "room"},
    {name = "play", kind = "play", title = "Play", minutes = 10, per_condition = true},
    {name = "rate", kind = "questionnaire", title = "Rate", form = "affect", participant = "Be frank.", per_condition = true},
    {name = "end", kind = "wrapup", title = "End"},
]
[forms.room]
title = "The room"
respondent = "operator"
questions = [{key = "warmth", text = "Degrees?", kind = "number", maximum = 40}]
"""  # noqa: E501


def play_a_block(operator):
    operator.until(lambda: operator.view.phase.kind == "play" or operator.view.can_advance)
    if operator.view.phase.kind != "play":
        operator.running.conductor.override("a test")
        operator.running.conductor.advance()
    operator.until(lambda: operator.view.game.frames)


def test_two_visits_on_one_laptop(operator):
    operator.open_demo(STUDY)
    operator.sees("0 of 4 complete, 0 enrolled.")
    start = operator.window.session.start_page
    operator.qtbot.keyClicks(start.operator, "AB")
    operator.click("One laptop")
    operator.click("Start the session")
    operator.sees("<h2>Hi</h2>")
    operator.click("Continue")
    page = operator.page(ConsentPage)
    operator.press(page.data.buttons[0])
    page.signing.name.setText("Typed Name")
    operator.click("Continue")

    operator.sees("Degrees?")
    assert not visible(ParticipantScreen) and "Play (2)" in on_screen()
    assert "gentle" not in on_screen()
    operator.answer()
    play_a_block(operator)
    operator.until(lambda: not visible(ParticipantScreen))
    operator.running.conductor.pause()
    operator.click("Marker")
    operator.click("Sneeze (3)")
    operator.window.activateWindow()
    operator.buttons("Marker")[0].setFocus()
    for key in (KEY.Key_Space, KEY.Key_Right, KEY.Key_Right, KEY.Key_Space, KEY.Key_Return):
        QTest.keyClick(operator.window.windowHandle(), key)
    assert not operator.running.controls.asking and "gentle" not in on_screen()
    operator.click("Show the monitor")
    assert "Play (gentle)" in on_screen() and not operator.running.monitor.camera.isVisible()
    operator.click("End early")
    operator.click("End it now")
    operator.sees("Be frank.")
    assert "gentle" not in on_screen()
    operator.answer()
    play_a_block(operator)
    operator.running.conductor.skip()
    operator.answer()
    operator.until(lambda: operator.view.phase.kind == "wrapup")
    operator.click("Operator (F8)")
    operator.click("Save the session")
    operator.click("Next participant")

    operator.sees("0 of 4 complete, 1 enrolled.")
    session = load_session(operator.study.sessions()[0].folder)
    assert session.info.operator == "AB"
    assert [e.detail for e in session.events if e.name == "marker"] == ["", "Sneeze"]
    assert start.roster.table.cells == [("1", "1", "Visit 2 is due")]
    operator.click("Show the orders")
    assert start.roster.table.cells[0][3] == " → ".join(session.info.order)
    start.roster.table.cellClicked.emit(0, 0)
    operator.sees("A returning participant.")
    operator.click("Start the session")
    operator.sees("Participant 1, visit 2")
    operator.click("Next: Room")
    operator.sees("Degrees?")
