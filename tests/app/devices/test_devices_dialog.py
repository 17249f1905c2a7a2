import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QPushButton

from acquisition.devices.choices import DeviceChoices, Unit, choose, load_choices
from acquisition.devices.rig import assemble
from app.devices.delay_dialog import DelayDialog
from app.devices.dialog import DevicesDialog
from app.devices.unit_list import UnitList
from protocol.errors import LabError
from tests.devices import SETTINGS, new_id, outlet, pulsing

pytestmark = pytest.mark.xdist_group("lsl")

NO_CAMERA = SETTINGS.model_copy(update={"camera": False})


@pytest.fixture
def wait(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)


@pytest.fixture
def show(qtbot, wait):
    dialogs = []

    def show(settings, *, simulate):
        dialogs.append(dialog := DevicesDialog(settings, simulate, None))
        dialog.show()
        return dialog

    yield show
    for dialog in dialogs:
        dialog.reject()
    wait(lambda: not any(dialog.isVisible() for dialog in dialogs))


@pytest.fixture
def tick(qtbot, wait):
    def tick(panel, text):
        def listed():
            return panel.list.findItems(text, Qt.MatchFlag.MatchContains)

        wait(listed)
        panel.list.setCurrentItem(listed()[0])
        qtbot.keyClick(panel.list, Qt.Key.Key_Space)

    return tick


def test_the_demo_shows_every_simulated_device_and_remembers_nothing(show, wait, tick):
    dialog = show(SETTINGS, simulate=True)
    wristband = dialog.wristband
    wait(lambda: "bvp" in wristband.plots.plots and dialog.camera.picture.picture is not None)
    wait(dialog.delay_button.isEnabled)
    dialog.delay_button.click()
    dialog.findChild(DelayDialog).reject()

    dialog.camera.trial.device.rate = 12
    for driver, label, signal, unit in [
        ("e4-ble", "E4 (Bluetooth simulated", "eda", "uncalibrated"),
        ("e4-server", "streaming server", "bvp", "a.u."),
        ("ble-hr", "strap", "hr", "bpm"),
    ]:
        wristband.route.setCurrentIndex(wristband.route.findData(driver))
        tick(wristband, label)
        assert [each.driver for each in wristband.ticked] == [driver]
        wait(lambda signal=signal: signal in wristband.plots.plots)
        assert wristband.trial.live.specs[signal].unit == unit
    wait(lambda: "delay cannot be measured" in wristband.caveats.text())
    assert not dialog.delay_button.isEnabled()
    wait(lambda: "Add light" in dialog.camera.lines[1].text.text())

    devices = wristband.trial.device, dialog.camera.trial.device
    dialog.save_button.click()
    wait(lambda: not dialog.isVisible())
    assert [device.health().state for device in devices] == ["closed", "closed"]
    assert load_choices() == DeviceChoices()


def test_picked_units_are_shown_live_and_used_by_the_next_session(show, wait, tick):
    ours, theirs, mark = new_id(), new_id(), new_id()
    markers = outlet(f"<b>{mark}", "Markers", 1, 0, "string", mark)
    with pulsing("mcherep", theirs, 2), pulsing("mcherep", ours, 1):
        dialog = show(NO_CAMERA, simulate=False)
        tick(dialog.wristband, theirs)
        tick(dialog.wristband, ours)
        tick(dialog.streams, f"<b>{mark}")
        wait(lambda: "Receiving bvp" in dialog.wristband.status.text.text())
        assert set(dialog.wristband.trial.live.window("bvp", 60).values) == {1}
        wait(lambda: markers.push_sample(["go"]) or dialog.streams.status.dot.level == "live")
        dialog.save_button.click()
        wait(lambda: not dialog.isVisible())
    wristband, extra = assemble(NO_CAMERA).sensors
    assert ours in wristband.name
    assert mark in extra.name

    remembered = load_choices()
    again = show(NO_CAMERA, simulate=False)
    wait(lambda: "is not publishing" in again.wristband.status.text.text())
    tick(again.wristband, ours)
    assert again.wristband.unit is None
    again.reject()
    wait(lambda: not again.isVisible())
    assert load_choices() == remembered


def test_a_wristband_whose_driver_has_gone_must_be_picked_anew(show):
    choose(Unit(driver="gone", address="", label="Old"), (), "")
    with pytest.raises(LabError, match="Pick a wristband in Devices"):
        assemble(NO_CAMERA)
    assert show(NO_CAMERA, simulate=False).wristband.unit is None


def test_a_click_on_a_name_ticks_it_and_a_click_on_its_box_unticks_it(qtbot, wait):
    units = [Unit(driver="e4-server", address=name, label=name) for name in ("one", "two")]
    qtbot.addWidget(panel := UnitList("Wristband", "", 1))
    panel.show()
    panel.scan(lambda: units)
    wait(panel.list.count)
    for row, x, ticked in [(0, 80, [0]), (0, 80, [0]), (1, 10, [1]), (1, 10, [])]:
        place = QPoint(x, panel.list.visualItemRect(panel.list.item(row)).center().y())
        qtbot.mouseClick(panel.list.viewport(), Qt.MouseButton.LeftButton, pos=place)
        assert panel.ticked == [units[each] for each in ticked]


def test_enter_on_cancel_saves_nothing(show, wait, qtbot):
    dialog = show(NO_CAMERA, simulate=True)
    wait(dialog.isActiveWindow)
    [cancel] = [each for each in dialog.findChildren(QPushButton) if each.text() == "Cancel"]
    cancel.setFocus()
    with qtbot.waitSignal(dialog.finished, timeout=60_000) as finished:
        qtbot.keyClick(cancel, Qt.Key.Key_Return)
    assert finished.args == [dialog.DialogCode.Rejected]
