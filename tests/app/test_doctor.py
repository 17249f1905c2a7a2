import os
import re
import sys

import pytest

from acquisition.busy import announce_recording
from acquisition.devices.simulators.camera import SimulatedCamera
from acquisition.devices.simulators.e4_server import SimulatedE4Server
from acquisition.game import process
from app.doctor import computer, equipment
from protocol.errors import LabError
from tests.devices import SETTINGS
from tests.running import toadstool
from tests.virtual_joypad import RemoteJoypad

pytestmark = pytest.mark.xdist_group("lsl")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="would use the real Bluetooth")


@pytest.fixture(autouse=True)
def no_bluetooth(monkeypatch, tmp_path):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path / 'no-bus'}")


def marks(result):
    assert result.stderr == ""
    return {title: mark for mark, title in re.findall(r"(?m)^(\S+)  +(.+?)  ", result.stdout)}


@linux_only
def test_what_is_missing_fails_with_its_remedy(study):
    (study.path / "study.toml").write_text("devices = {wristband = 'ble-hr', camera = false}")
    bare = {k: v for k, v in os.environ.items() if not re.search("DISPLAY|QT_QPA", k)}
    result = toadstool("doctor", study.path, env=bare)
    assert marks(result).items() >= {("Emulator", "ok"), ("LSL", "ok"), ("Camera", "--")}
    assert "Plug in a Bluetooth" in result.stdout
    assert result.stdout.endswith("Not ready for a session: Display, Bluetooth, Wristband.\n")
    assert result.returncode == 1


@linux_only
def test_a_computer_with_all_that_the_study_needs_is_ready_and_stores_nothing(study, tmp_path):
    (tmp_path / "app").mkdir()  # neither the command nor its children may import from here
    for name in ("app/__init__.py", "analysis.py", "signal.py"):
        (tmp_path / name).write_text("raise SystemExit('shadowed')")
    with SimulatedE4Server() as server:
        devices = f"wristband = 'e4-server', e4_server = '{server.address}', camera = false"
        (study.path / "study.toml").write_text(f"devices = {{{devices}}}")
        result = toadstool("doctor", study.path, cwd=tmp_path)
    assert marks(result).items() >= {("Display", "ok"), ("Wristband", "ok"), ("Bluetooth", "--")}
    assert result.returncode == 0
    assert [each.name for each in study.path.iterdir()] == ["study.toml"]


def test_it_leaves_the_devices_to_a_recording():
    with announce_recording("other"):
        result = toadstool("doctor")
    assert (result.returncode, result.stdout) == (1, "")
    assert "while this computer is recording" in result.stderr


def test_a_qt_that_cannot_start_is_quoted(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "absent")
    with pytest.raises(LabError, match=r"Qt says: .*absent"):
        computer.display()


def test_a_camera_and_a_joypad_are_found(study, monkeypatch, tmp_path):
    verdicts = equipment.camera(SimulatedCamera(SETTINGS), SETTINGS)
    assert [each.key for each in verdicts] == ["camera", "face", "camera_rate"]
    RemoteJoypad(monkeypatch, tmp_path, process).do("plug")
    assert [each.level for each in equipment.game(study.definition())] == ["good", "good"]
