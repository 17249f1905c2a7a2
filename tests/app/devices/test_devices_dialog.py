import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QPushButton

from acquisition.devices.choices import DeviceChoices, Unit, load_choices
from acquisition.devices.rig import assemble
from app.devices.delay_dialog import DelayDialog
from app.devices.dialog import DevicesDialog
from app.devices.unit_list import UnitList
from protocol.roles import DeviceRole
from protocol.study_file import parse_study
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
        dialogs.append(
            dialog := DevicesDialog(
                parse_study("").model_copy(update={"devices": settings}), simulate, None
            )
        )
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


def with_roles(settings, *roles):
    return settings.model_copy(update={"roles": tuple(DeviceRole(**role) for role in roles)})


def test_the_demo_shows_a_simulator_in_every_role_and_remembers_nothing(show, wait):
    shown = {
        "e4-ble": ("eda", "uncalibrated"),
        "e4-server": ("bvp", "a.u."),
        "ble-hr": ("hr", "bpm"),
    }
    roles = [{"role": f"r{at}", "driver": driver} for at, driver in enumerate(shown, 1)]
    dialog = show(with_roles(SETTINGS, *roles), simulate=True)
    wait(lambda: dialog.panels[0].plots.plots and dialog.camera.picture.picture is not None)
    wait(dialog.delay_button.isEnabled)
    dialog.delay_button.click()
    dialog.findChild(DelayDialog).reject()

    dialog.camera.trial.device.rate = 12
    for at, (signal, unit) in enumerate(shown.values(), 1):
        dialog.roles.setCurrentRow(at)
        panel, name = dialog.panels[at], f"r{at}_{signal}"
        wait(lambda panel=panel, name=name: name in panel.trial.live.specs)
        assert panel.trial.live.specs[name].unit == unit
        assert panel.preview.isVisible()
    wait(lambda: not dialog.delay_button.isEnabled())
    wait(lambda: "Add light" in dialog.camera.lines[1].text.text())

    devices = [panel.trial.device for panel in (*dialog.panels, dialog.camera)]
    dialog.save_button.click()
    wait(lambda: not dialog.isVisible())
    assert {device.health().state for device in devices} == {"closed"}
    assert load_choices() == DeviceChoices()


def test_picked_units_are_shown_live_and_used_by_the_next_session(show, wait, tick):
    ours, theirs, mark = new_id(), new_id(), new_id()
    settings = with_roles(NO_CAMERA, {"role": "cues", "driver": "lsl-stream"})
    _kept = outlet(f"<b>{mark}", "Markers", 1, 0, "string", mark)
    with pulsing("mcherep", theirs, 2), pulsing("mcherep", ours, 1):
        dialog = show(settings, simulate=False)
        wristband, cues = dialog.panels
        tick(wristband, theirs)
        tick(wristband, ours)
        tick(cues, f"<b>{mark}")
        wait(lambda: wristband.trial.live.window("bvp", 60))
        assert set(wristband.trial.live.window("bvp", 60).values) == {1}
        wait(lambda: dialog.roles.item(1).text() == "Cues: receiving")
        dialog.save_button.click()
        wait(lambda: not dialog.isVisible())
    wristband, cues = assemble(settings).sensors
    assert ours in wristband.unit.label
    assert mark in cues.unit.label

    remembered = load_choices()
    again = show(NO_CAMERA, simulate=False)
    (wristband,) = again.panels
    wait(lambda: "is not publishing" in wristband.status.text.text())
    tick(wristband, ours)
    assert wristband.unit is None
    again.reject()
    wait(lambda: not again.isVisible())
    assert load_choices() == remembered


def test_a_click_on_a_name_ticks_it_and_a_click_on_its_box_unticks_it(qtbot, wait):
    units = [Unit(driver="e4-server", address=name, label=name) for name in ("one", "two")]
    qtbot.addWidget(panel := UnitList("Wristband", ""))
    panel.show()
    panel.scan(lambda: units)
    wait(panel.list.count)
    for row, x, ticked in [(0, 80, [0]), (0, 80, [0]), (1, 10, [1]), (1, 10, [])]:
        place = QPoint(x, panel.list.visualItemRect(panel.list.item(row)).center().y())
        qtbot.mouseClick(panel.list.viewport(), Qt.MouseButton.LeftButton, pos=place)
        assert panel.unit == (units[ticked[0]] if ticked else None)


def test_enter_on_cancel_saves_nothing(show, wait, qtbot):
    dialog = show(NO_CAMERA, simulate=True)
    wait(dialog.isActiveWindow)
    [cancel] = [each for each in dialog.findChildren(QPushButton) if each.text() == "Cancel"]
    cancel.setFocus()
    with qtbot.waitSignal(dialog.finished, timeout=60_000) as finished:
        qtbot.keyClick(cancel, Qt.Key.Key_Return)
    assert finished.args == [dialog.DialogCode.Rejected]
