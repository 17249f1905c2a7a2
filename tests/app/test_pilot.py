import getpass
import json
import platform

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from acquisition.devices.signals import E4
from acquisition.devices.simulators.e4_server import SimulatedE4Server
from acquisition.storage.session_reader import load_session, ram_blocks
from acquisition.storage.session_writer import write_session
from acquisition.streams import Stream
from app.devices.dialog import DevicesDialog
from app.devices.pilot_dialog import PilotDialog
from app.doctor.findings import report_on
from app.doctor.pilot import run_pilot
from protocol.progress import Cancelled
from protocol.study_file import parse_study
from tests.devices import new_id, outlet
from tests.running import toadstool
from tests.wrists import jolted_session

pytestmark = pytest.mark.xdist_group("lsl")


def recordings(home):
    return [path for path in home.rglob("*") if {"pilot", "journals"} & {*path.parent.parts[-3:]}]


def test_it_measures_real_drivers_and_keeps_nothing_and_names_no_one(study, tmp_path, private_home):
    name, file = f"Ada-{new_id()}", tmp_path / "diagnostics.json"
    _silent = outlet(name, "Markers", 1, 0, "string", name)
    with SimulatedE4Server(("beef42",)) as server:
        (study.path / "study.toml").write_text(
            f"study.title = 'Secret'\n[devices]\nwristband = 'e4-server'\ncamera = false\n"
            f"e4_server = '{server.address}'\n"
            f"roles = [{{role = 'grace', driver = 'lsl-stream', name = '{name}'}}]"
        )
        options = ("--pilot", "--headless", "--play-seconds", "2", "--diagnostics", file)
        result = toadstool("doctor", study.path, *options)
    for said in ("Loss: 0 lost in 0 gaps", "Clock fit: ", "Frame timing", "No jolts match"):
        assert said in result.stdout, result.stdout + result.stderr
    assert "Grace" not in result.stdout
    assert [path.name for path in study.path.iterdir()] == ["study.toml"]
    assert not recordings(private_home)
    text = file.read_text()
    private = (name, "grace", "Secret", "beef42", server.address, str(tmp_path))
    assert not [word for word in (*private, platform.node(), getpass.getuser()) if word in text]
    figures = json.loads(text)
    assert [device["driver"] for device in figures["devices"]] == ["e4-server", "lsl-stream"]
    assert figures["game"]["frames"] + figures["game"]["skipped"] == pytest.approx(120, abs=30)


def test_the_delay_and_losses_are_reported_and_the_figures_ignore_signal_values(study):
    folder, _, _ = jolted_session(study, late=0.3)
    report = report_on(folder, [], simulated=False, by_program=False)
    assert report.figures["devices"][0]["lag"]["ms"] == pytest.approx(300, abs=20)
    assert [found.level for found in report.verdicts if found.key == "delay"] == ["warn"]

    session, ram = load_session(folder), list(ram_blocks(folder))
    for stream in session.streams.values():
        stream.values = stream.values if stream.spec.kind == "acc" else 7 - 3 * stream.values
        stream.spec = stream.spec.model_copy(update={"source": "Ada's", "note": "Ada's"})
    write_session(folder, session, ram)
    assert report_on(folder, [], simulated=False, by_program=False).figures == report.figures

    session.streams["bvp"].fit.lost_samples = 640
    session.streams["bvp"].gaps = np.array([[40.0, 50]])
    session.game.time[3600:] += 2 / 60
    write_session(folder, session, ram)
    report = report_on(folder, [], simulated=False, by_program=True)
    losses = {found.title: found.level for found in report.verdicts if found.key == "loss"}
    assert (losses["Pulse (BVP)"], losses["Acceleration"]) == ("fail", "good")
    assert report.figures["game"]["skipped"] == 2


def test_a_strap_that_fell_silent_for_most_of_play_fails(study):
    (study.path / "study.toml").write_text("devices.wristband = 'ble-hr'")
    folder, _, _ = jolted_session(study, worn=False)
    session, ram = load_session(folder), list(ram_blocks(folder))
    session.streams["hr"] = Stream(E4["hr"], np.arange(60.0), np.full(60, 70.0))
    write_session(folder, session, ram)
    report = report_on(folder, [], simulated=False, by_program=True)
    assert [found.level for found in report.verdicts if found.key == "loss"] == ["fail"]


def test_a_cancelled_pilot_leaves_nothing(private_home):
    def progress(share, text):
        if share:
            assert recordings(private_home)
            raise Cancelled

    with pytest.raises(Cancelled):
        run_pilot(parse_study(""), progress, display=None, simulate=True)
    assert not recordings(private_home)


def test_the_button_in_devices_runs_it_and_saves_its_diagnostics(qtbot, tmp_path):
    def wait(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=90_000)

    devices = DevicesDialog(parse_study("devices.camera = false"), True, None)
    devices.show()
    first = devices.panels[0].sensor
    devices.pilot_button.click()
    wait(lambda: devices.findChild(PilotDialog))
    assert first.health().state == "closed"
    pilot = devices.findChild(PilotDialog)
    pilot.seconds = 1
    pilot.start_button.click()
    wait(lambda: not pilot.strip.busy)
    assert {"Simulated", "Frame timing"} <= {state.title for state in pilot.results.states}
    pilot.save_button.click()
    (asking := pilot.findChild(QFileDialog)).filesSelected.emit([str(tmp_path / "d.json")])
    asking.reject()
    assert json.loads((tmp_path / "d.json").read_text())["simulated"]
    pilot.reject()
    assert devices.panels[0].trial.device
    devices.reject()
    wait(lambda: not devices.isVisible())
