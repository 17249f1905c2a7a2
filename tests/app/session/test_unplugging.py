"""What the window shows when a device goes or comes back."""

from PySide6.QtCore import Qt

from acquisition.game import process
from app.session.monitor.panel import Monitor
from tests.acquisition.recording.test_wearers import come_back
from tests.at_the_window import on_screen, protocol, visible
from tests.virtual_joypad import RemoteJoypad


def play(operator, displays):
    """Reach play, and return the camera."""
    operator.open_demo(protocol(play=600))
    operator.start(displays)
    operator.consent()
    operator.answer()
    for step in ("Next: Rest", "Next: Instructions", ""):
        if displays == "One laptop":
            operator.click("Operator (F8)")
        if step:
            operator.click(step)
    operator.start_play()
    return operator.running.conductor._equipment._rig.camera


def play_goes_on(operator):
    frames = operator.view.game.frames
    operator.until(lambda: not operator.view.paused and operator.view.game.frames > frames + 5)


def test_play_waits_for_the_camera_and_the_joypad(operator, monkeypatch, tmp_path):
    joypad = RemoteJoypad(monkeypatch, tmp_path, process)
    joypad.do("plug")
    camera = play(operator, "All in this window")
    camera.plugged_in = False
    operator.sees("waiting for the camera")
    operator.sees("Simulated camera: ")
    operator.click("Resume")
    operator.sees("Go on without the camera?")
    camera.plugged_in = True
    play_goes_on(operator)
    operator.until(lambda: "without the camera" not in on_screen())

    joypad.do("Button", 1, 1)
    operator.until(lambda: operator.view.game.controller != "Keyboard")
    joypad.do("unplug")
    operator.sees("waiting for the joypad")
    operator.sees("Joypad: ")
    assert not operator.buttons("Resume")
    joypad.do("plug")
    play_goes_on(operator)


def test_on_one_laptop_the_operator_can_go_on_without_the_camera(operator):
    camera = play(operator, "One laptop")
    camera.plugged_in = False
    operator.until(lambda: operator.view.paused)
    assert not operator.window.tabs.isVisible()
    operator.window.activateWindow()
    operator.key(Qt.Key.Key_F10)
    operator.sees("Simulated camera: ")
    assert not visible(Monitor)
    operator.click("Resume")
    operator.sees("waiting for the camera")
    operator.click("Resume")
    operator.click("Play without the camera")
    play_goes_on(operator)
    operator.until(lambda: not operator.window.tabs.isVisible())


def test_the_operator_is_asked_about_a_wristband_that_comes_back(operator):
    operator.open_demo(protocol())
    operator.start()
    operator.consent()
    for doubt, answer in (("a", "Same wearer"), ("b", "Someone else")):
        come_back(operator.running.conductor, doubt, 0.8)
        operator.sees("A strap is back")
        operator.click(answer)
        operator.until(lambda: not operator.buttons("Same wearer"))
    answers = [(e.name, e.detail) for e in operator.view.events if e.name.startswith("wearer")]
    assert answers == [("wearer_confirmed", "a"), ("wearer_denied", "b")]
