from contextlib import ExitStack

import numpy as np
import pytest

from acquisition.devices.choices import Unit, choose, load_choices
from acquisition.devices.rig import assemble
from acquisition.machine import home
from protocol.errors import LabError
from protocol.study_file import parse_study
from tests.devices import new_id, opened, outlet
from tests.running import until

pytestmark = pytest.mark.xdist_group("lsl")


def devices(*roles, wristband="none"):
    tables = "".join(f"[[devices.roles]]\n{role.replace(', ', chr(10))}\n" for role in roles)
    return parse_study(f'[devices]\ncamera = false\nwristband = "{wristband}"\n{tables}').devices


def lsl(role, more=""):
    return f'role = "{role}", driver = "lsl-stream", {more}'


@pytest.mark.parametrize(
    ("roles", "said"),
    [
        ([lsl("eeg"), lsl("eeg")], r"roles\[2\].role: every device needs"),
        ([lsl("camera")], "the camera is no role"),
        ([lsl("My EEG")], "lower-case letters"),
        (['role = "chest", driver = "usb"'], "'lsl-stream'"),
        (['role = "chest", driver = "ble-hr", rate = 1'], r"roles\[1\].rate: only the driver"),
    ],
)
def test_a_mistake_in_a_role_is_named(roles, said):
    with pytest.raises(LabError, match=said):
        devices(*roles)


def test_every_role_is_simulated_through_its_real_driver():
    settings = devices(
        'role = "chest", driver = "ble-hr"',
        lsl("heart", 'type = "ECG"'),
        lsl("eye_tracker"),
        lsl("eeg", 'name = "BioSemi", channels = 20, rate = 512'),
        lsl("cues", 'type = "Markers"'),
        wristband="e4-ble",
    )
    wanted = {
        "bvp": ("wristband", "ppg", 64, 1),
        "chest_ibi": ("chest", "ibi", 0, 1),
        "heart_simulated": ("heart", "ecg", 130, 1),
        "eye_tracker_simulated": ("eye_tracker", "gaze", 120, 3),
        "eeg_biosemi": ("eeg", "other", 512, 20),
        "cues_simulated": ("cues", "markers", 0, 1),
    }
    with ExitStack() as stack:
        sinks = [stack.enter_context(opened(s)) for s in assemble(settings, simulate=True).sensors]
        kept = dict(zip(wanted, sinks, strict=True))
        until(lambda: all(len(sink.values(name)) for name, sink in kept.items()))
        until(lambda: len(kept["heart_simulated"].values("heart_simulated")) > 60)
    for name, sink in kept.items():
        spec = sink.spec(name)
        assert (spec.role, spec.kind, spec.nominal_rate, len(spec.units)) == wanted[name]
        assert "Simulated" in spec.source
    assert kept["eye_tracker_simulated"].spec("eye_tracker_simulated").units[1:] == (
        "normalized",
        "mm",
    )


def test_real_names_the_roles_that_are_not_simulated():
    settings = devices(lsl("eeg"), wristband="lsl")
    wristband, eeg = assemble(settings, simulate=True, real=["eeg"]).sensors
    assert (wristband.unit.label, eeg.unit) == ("Simulated wristband", None)
    with pytest.raises(LabError, match="wristband, eeg"):
        assemble(settings, simulate=True, real=["ecg"])


def test_a_name_binds_only_while_exactly_one_stream_has_it():
    name = new_id()
    settings = devices(lsl("eeg", f'name = "{name}"'))
    first = outlet(name, "EEG", 2, 100, "float32", "one")
    _other = outlet(f"{name}-aux", "EEG", 2, 100, "float32", "aux")
    with opened(assemble(settings).sensors[0]) as kept:
        until(lambda: first.push_chunk(np.ones((4, 2))) or kept.blocks[f"eeg_{name}"])
    _second = outlet(name, "EEG", 2, 100, "float32", "two")
    with opened(device := assemble(settings).sensors[0]) as kept:
        until(lambda: "not clear which" in device.health().message)
    assert not kept.blocks


def test_sound_is_recorded_only_if_the_study_says_so():
    name = new_id()
    microphone = outlet(name, "Audio", 1, 8000, "float32", name)
    with opened(device := assemble(devices(lsl("room", f'name = "{name}"'))).sensors[0]):
        until(lambda: "carries sound" in device.health().message)
    assert not microphone.have_consumers()
    allowed = devices(lsl("room", f'name = "{name}", audio = true'))
    with opened(device := assemble(allowed).sensors[0]) as kept:
        until(lambda: microphone.push_chunk(np.ones((80, 1))) or kept.blocks[f"room_{name}"])
    choose({allowed.roles[0]: device.unit})
    assert assemble(devices(lsl("room"))).sensors[0].unit is None


def test_what_version_1_remembered_serves_only_a_study_that_declares_it():
    strap = Unit(driver="ble-hr", address="AA", label="Strap")
    stored = strap.model_dump_json(include={"driver", "address", "label"})
    (home() / "devices.json").write_text(
        f'{{"wristband": {stored}, "extras": [{stored}], "delays": {{"Strap": 0.1}}}}'
    )
    (served,) = assemble(settings := devices(wristband="e4-server")).sensors
    assert (served.driver, served.unit) == ("e4-server", None)
    choose({settings.all_roles[0]: Unit(driver="e4-server", address="9ff167", label="E4")})
    assert assemble(devices(wristband="ble-hr")).sensors[0].unit == strap
    assert assemble(settings).sensors[0].unit.label == "E4"
    assert load_choices().delays == {"Strap": 0.1}


def test_one_unit_never_fills_two_roles():
    name = new_id()
    _stream = outlet(name, name, 1, 10, "float32", name)
    settings = devices(lsl("left", f'type = "{name}"'), lsl("right", f'type = "{name}"'))
    with opened(left := assemble(settings).sensors[0]):
        until(lambda: "not clear which" in left.health().message)
    (unit,) = [unit for unit in left.scan(settings) if name in unit.label]
    with pytest.raises(LabError, match="two roles"):
        choose(dict.fromkeys(settings.roles, unit))
    for role in settings.roles:
        choose({role: unit})
    assert [sensor.unit for sensor in assemble(settings).sensors] == [unit, None]
