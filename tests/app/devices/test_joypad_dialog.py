import pytest

from acquisition.game import joypad_reader
from acquisition.game.buttons import DOWN, LEFT, RIGHT, UP, A, B
from acquisition.game.mapping import recall_mapping
from app.devices.joypad_dialog import JoypadDialog
from tests.virtual_joypad import RemoteJoypad

PATIENCE = 60_000


@pytest.fixture
def joypad(monkeypatch, tmp_path):
    return RemoteJoypad(monkeypatch, tmp_path, joypad_reader)


def open_dialog(qtbot, joypad):
    dialog = JoypadDialog()
    qtbot.addWidget(dialog)
    dialog.show()
    qtbot.waitUntil(lambda: dialog.heading.text() == "No joypad found", timeout=PATIENCE)
    assert not dialog.begin.isEnabled()
    joypad.do("plug")
    qtbot.waitUntil(dialog.begin.isEnabled, timeout=PATIENCE)
    dialog.begin.click()
    return dialog


def test_pressing_each_button_gives_a_remembered_mapping(qtbot, joypad):
    dialog = open_dialog(qtbot, joypad)
    assert dialog.heading.text() == "Press Up" and not dialog.skip.isVisible()
    for press in [("Axis", 4, -32767), ("Axis", 4, 32767), ("Hat", 0, 8), ("Hat", 0, 8)]:
        joypad.tap(*press)
    qtbot.waitUntil(lambda: "already Left" in dialog.advice.text(), timeout=PATIENCE)
    for press in [("Hat", 0, 2), ("Button", 5, 1), ("Button", 7, 1)]:
        joypad.tap(*press)
    qtbot.waitUntil(dialog.skip.isVisible, timeout=PATIENCE)
    dialog.skip.click()
    dialog.skip.click()
    joypad.do("Button", 5, 1)
    qtbot.waitUntil(lambda: dialog.picture.held == A, timeout=PATIENCE)
    dialog.save.click()
    mapping = {"-a4": UP, "+a4": DOWN, "h0.8": LEFT, "h0.2": RIGHT, "b5": A, "b7": B}
    assert recall_mapping(dialog.reader.state.model) == mapping


def test_unplugging_halfway_saves_nothing(qtbot, joypad):
    dialog = open_dialog(qtbot, joypad)
    model = dialog.reader.state.model
    joypad.tap("Hat", 0, 1)
    joypad.do("unplug")
    qtbot.waitUntil(lambda: dialog.heading.text() == "No joypad found", timeout=PATIENCE)
    assert not dialog.save.isEnabled()
    dialog.reject()
    assert recall_mapping(model) is None
