import os
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest

from acquisition import clock as host_clock
from acquisition.clock import now
from acquisition.devices.choices import set_delay
from acquisition.devices.lsl import link, markers, reader
from acquisition.devices.lsl.discovery import find_adverts
from acquisition.devices.lsl.library import configuration, load
from acquisition.devices.lsl.other_streams import LslStream
from acquisition.devices.wristbands.lsl import LslWristband
from protocol.errors import LabError
from protocol.roles import DeviceRole
from tests.devices import SETTINGS, bridge, new_id, opened, outlet, pulsing, subscribed
from tests.running import until

pytestmark = pytest.mark.xdist_group("lsl")

ANONYMOUS = "Empatica E4 (LSL"


def found(kind, text, count=1):
    def scan():
        units = [unit for unit in kind.scan(SETTINGS) if text in unit.label]
        return len(units) == count and units

    return until(scan, 20)


def stream(unit, role="extra"):
    return LslStream(SETTINGS, unit).filling(DeviceRole(role=role, driver="lsl-stream"))


def wristband(text):
    return LslWristband(SETTINGS, found(LslWristband, text)[0])


@pytest.mark.parametrize(
    ("style", "clock"),
    [("HectorCarral", "unix"), ("mcherep", "lsl"), ("gwusk", "lsl"), ("StreamSense", "own")],
)
def test_each_bridge_is_recognised_with_its_clock(style, clock):
    device_id = new_id()
    outlets = bridge(style, device_id)
    with opened(wristband(ANONYMOUS if style == "HectorCarral" else device_id)) as kept:
        until(lambda: subscribed(outlets))
        start = {"unix": time.time(), "lsl": load(SETTINGS).local_clock() - 1, "own": 0}[clock]
        sent_at, stamps = now(), start + np.arange(8) / 64
        for index, stamp in enumerate(stamps):
            for each in outlets.values():
                each.push_sample([index] * each.channel_count, stamp)
        until(lambda: all(len(kept.values(name)) == 8 for name in outlets))
    for name, unit, rate in [
        ("bvp", "a.u.", 64),
        ("acc", "1/64 g", 32),
        ("eda", "µS", 4),
        ("temp", "°C", 4),
    ]:
        spec = kept.spec(name)
        assert (spec.unit, spec.nominal_rate, spec.device_clock) == (unit, rate, clock)
        assert kept.values(name).reshape(8, -1)[:, -1].tolist() == list(range(8))
        assert kept.stamps(name).tolist() == stamps.tolist()
    offset = kept.blocks["bvp"][0].clock_offset
    assert abs(start + offset - (sent_at - 1)) < 0.5 if clock == "lsl" else np.isnan(offset)


def test_restarted_stamps_late_streams_bad_values_and_the_button():
    device_id = new_id()
    outlets = bridge("StreamSense", device_id, only=("bvp",))
    unit = found(LslWristband, device_id)[0]
    set_delay(unit.label, 0.25)
    device = LslWristband(SETTINGS, unit)
    with opened(device) as kept:
        until(lambda: subscribed(outlets))
        outlets["bvp"].push_chunk([1, np.nan, 2, 3, 4], [5.0, 5.01, 5.02, 0.0, 0.02])
        outlets |= bridge("StreamSense", device_id, only=("eda",))
        outlets["tag"] = outlet(f"{device_id}_TAG", "TAG", 1, 32, "float32", "TAG")
        until(lambda: subscribed(outlets))
        outlets["eda"].push_chunk([0.5, 0.75], [0.25, 0.5])
        outlets["tag"].push_sample([1], 0.4)
        until(lambda: len(kept.values("eda")) == 2 and kept.events and len(kept.values("bvp")) == 4)
    assert [(b.link, b.values.tolist()) for b in kept.blocks["bvp"]][-1][0] == 1
    assert [v for b in kept.blocks["bvp"] if b.link == 0 for v in b.values] == [1, 2]
    assert kept.events[0][0] == "wristband_button"
    assert kept.spec("bvp").delay == 0.25
    assert device.health().malformed == 1


def test_a_connection_that_falls_silent_is_made_anew(monkeypatch):
    monkeypatch.setattr(link, "_HUNG_SECONDS", 0.1)
    outlets = bridge("mcherep", device_id := new_id(), only=("bvp",))
    with opened(wristband(device_id)) as kept:

        def reconnected():
            outlets["bvp"].push_chunk([1, 2])
            time.sleep(1.5)
            return len(kept.links("bvp")) > 1

        until(reconnected)
    assert kept.links("bvp")[:2] == [0, 1]


def test_an_emotibit_is_recognised_and_its_axes_joined():
    device_id = new_id()
    names = {
        "PPG_GRN": ("PPGGreen", 25),
        "EDA": ("EDA", 15),
        "TEMP1": ("Temperature", 7.5),
        "HR": ("HeartRate", 0),
    } | {f"ACC_{axis}": (f"Accelerometer{axis}", 25) for axis in "XYZ"}
    outlets = {
        n: outlet(n, kind, 1, rate, "float32", device_id) for n, (kind, rate) in names.items()
    }
    with opened(wristband(f"EmotiBit {device_id}")) as kept:
        until(lambda: subscribed(outlets))
        stamps = load(SETTINGS).local_clock() - 1 + np.arange(5) / 25
        for number, (name, each) in enumerate(outlets.items()):
            first = name == "ACC_Y"  # as if it had been subscribed to a sample later
            each.push_chunk((10 * number + np.arange(5))[first:], stamps[first:].tolist())
        until(lambda: len(kept.values("acc")) == 4)
        until(lambda: all(kept.blocks[name] for name in ("bvp", "eda", "temp", "hr")))
    assert kept.values("acc")[0].tolist() == [41, 51, 61]
    assert (kept.spec("acc").unit, kept.spec("eda").nominal_rate) == ("g", 15)
    assert not kept.spec("bvp").empatica


def test_identical_twins_are_never_mixed_even_across_a_restart():
    with ExitStack() as ours, ExitStack() as theirs:
        ours.enter_context(pulsing("HectorCarral", "", 1))
        found(LslWristband, ANONYMOUS)
        theirs.enter_context(pulsing("HectorCarral", "", 2))
        first, _ = found(LslWristband, ANONYMOUS, 2)
        undecided, device = LslWristband(SETTINGS), LslWristband(SETTINGS, first)
        with opened(undecided) as nothing, opened(device) as kept:
            until(lambda: undecided.health().state == "unavailable")
            assert "Pick" in undecided.health().remedy
            assert not nothing.blocks
            undecided.close()
            until(lambda: kept.blocks["bvp"])
            ours.close()
            until(lambda: device.health().state == "lost")
            ours.enter_context(pulsing("HectorCarral", "", 1))
            until(lambda: kept.links("bvp") == [0, 1])
            ours.close()
            theirs.close()
            theirs.enter_context(pulsing("HectorCarral", "", 2))
            until(lambda: "cannot be told apart" in device.health().message)
        with opened(wristband(ANONYMOUS)) as picked_again:
            until(lambda: picked_again.blocks["bvp"])
    assert (set(kept.values("bvp")), set(picked_again.values("bvp"))) == ({1}, {2})


def test_any_stream_is_recorded_under_a_safe_name_of_its_own():
    mark = new_id()
    outlets = {
        "text": outlet(f"../{mark} <b>", "Markers", 1, 0, "string", "a"),
        "wide": outlet(f"{mark}=B", "EEG", 4, 500, "int16", "b"),
    }
    text, wide = map(stream, sorted(found(LslStream, mark, 2), key=str), ("cues", "eeg"))
    with opened(text) as words, opened(wide) as numbers:
        until(lambda: subscribed(outlets))
        for word in ("старт", b"\xff", ""):
            outlets["text"].push_sample([word])
        outlets["wide"].push_chunk(np.arange(4000).reshape(1000, 4))
        until(lambda: len(words.values(f"cues_{mark}_b")) == 3)
        until(lambda: len(numbers.values(f"eeg_{mark}_b")) == 1000)
    assert words.values(f"cues_{mark}_b").tolist() == ["старт", "\ufffd", ""]
    assert words.spec(f"cues_{mark}_b").packet_interval == 0
    assert numbers.values(f"eeg_{mark}_b").ravel().tolist() == list(range(4000))
    assert numbers.spec(f"eeg_{mark}_b").channels == ("1", "2", "3", "4")
    assert numbers.spec(f"eeg_{mark}_b").role == "eeg"
    assert words.spec(f"cues_{mark}_b").kind == "markers"


@pytest.mark.parametrize("declared", [48_000, 0])
def test_a_stream_past_the_rate_limit_is_refused(declared):
    mark = new_id()
    flood = outlet(mark, "Audio", 100, declared, "float32", mark)
    device = stream(*found(LslStream, mark))
    with opened(device):
        until(
            lambda: flood.push_chunk(np.zeros((4000, 100))) or "20,000" in device.health().message
        )
        assert device.health().state == "unavailable"


def test_markers_are_published_only_if_the_study_asks():
    silent = markers.MarkerOutlet(SETTINGS)
    silent.push("play", now())
    assert not [unit for unit in LslStream.scan(SETTINGS) if markers.NAME in unit.label]
    ours = markers.MarkerOutlet(SETTINGS.model_copy(update={"lsl_markers": True}))
    device = stream(*found(LslStream, markers.NAME))
    with opened(device) as kept:
        until(lambda: device.health().state == "connected")
        ours.push("phase_start play", moment := now() - 2)
        until(lambda: len(kept.values("extra_toadstool_lab_markers")))
    block = kept.blocks["extra_toadstool_lab_markers"][-1]
    ours.close()
    assert block.values.tolist() == ["phase_start play"]
    assert block.device_time[0] + block.clock_offset == pytest.approx(moment, abs=0.05)


def test_lsl_stays_on_this_computer_unless_the_study_widens_it():
    assert "ResolveScope = machine\n" in configuration(SETTINGS)
    assert "KnownPeers = {127.0.0.1}\n" in configuration(SETTINGS)
    wider = SETTINGS.model_copy(update={"lsl_scope": "link", "lsl_peers": ("localhost",)})
    assert "KnownPeers = {127.0.0.1, localhost}\n" in configuration(wider)
    assert "ListenAddress" not in configuration(wider)
    load(SETTINGS)
    with pytest.raises(LabError, match="Restart"):
        load(wider)
    with pytest.raises(LabError, match="lsl_peers"):
        configuration(SETTINGS.model_copy(update={"lsl_peers": ("a # b",)}))


def test_a_broken_liblsl_gives_a_remedy(tmp_path):
    (library := tmp_path / "liblsl.so").write_text("not a library")
    script = (
        "from acquisition.devices.rig import assemble\n"
        "from tests.devices import SETTINGS, opened\n"
        "from tests.running import until\n"
        "(device,) = assemble(SETTINGS).sensors\n"
        "with opened(device):\n"
        "    until(lambda: device.health().state == 'unavailable')\n"
        "    print(device.health().remedy)\n"
    )
    environment = os.environ | {"PYLSL_LIB": str(library), "PYTHONPATH": os.pathsep.join(sys.path)}
    said = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert "PYLSL_LIB" in said


def test_times_stay_true_when_the_lsl_clock_stands_still_in_a_sleep(monkeypatch):
    device_id, awake = new_id(), now
    with pulsing("mcherep", device_id, 1), opened(wristband(device_id)) as kept:
        until(lambda: kept.blocks["bvp"])
        for module in (host_clock, reader):  # a sleep moves the host clock on, and no other
            monkeypatch.setattr(module, "now", lambda: awake() + 100)
        until(lambda: len(kept.links("bvp")) == 2)
    for block in (kept.blocks["bvp"][0], kept.blocks["bvp"][-1]):
        assert 0 < block.arrival - (block.device_time[-1] + block.clock_offset) + 0.01 < 2


TWO_EMOTIBITS = """
import sys, pylsl
# As another program has it, which gets 16 ports and answers on every address, but asks nobody.
pylsl.set_config_content(
    "[ports]\\nIPv6 = disable\\nPortRange = 16\\n[multicast]\\nResolveScope = machine\\n"
    "[log]\\nlevel = -3\\n"
)
streams = [(f"OTHER_{n}", "Other") for n in range(18)] + [("PPG_GRN", "PPGGreen")]
outlets = [
    pylsl.StreamOutlet(pylsl.StreamInfo(name, kind, 1, 25, "float32", unit))
    for unit in sys.argv[1:]
    for name, kind in streams
]
print(flush=True)
while sys.stdin.readline():
    outlets[-1].push_chunk([7, 7])
"""


def test_outlets_on_random_ports_are_found_on_this_computer():
    mark, pipe = new_id(), subprocess.PIPE
    command = [sys.executable, "-c", TWO_EMOTIBITS, f"{mark}-1", f"{mark}-2"]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as oscilloscope:
        oscilloscope.stdout.readline()
        until(lambda: sum(mark in advert.source_id for advert in find_adverts(SETTINGS)) == 38)
        with opened(wristband(f"{mark}-2")) as kept:
            until(lambda: oscilloscope.stdin.write(b"\n") and kept.blocks["bvp"])
    assert set(kept.values("bvp")) == {7}


def test_stamps_that_step_back_freeze_or_run_ahead_are_counted_once_each(monkeypatch):
    monkeypatch.setattr(link, "_JUMP_SECONDS", 0.3)
    outlets, clock = (
        bridge("mcherep", device_id := new_id(), only=("bvp",)),
        load(SETTINGS).local_clock,
    )
    with opened(device := wristband(device_id)) as kept:
        until(lambda: subscribed(outlets))

        def faults_after(stamp):
            count = len(kept.values("bvp"))
            outlets["bvp"].push_sample([1], stamp)
            until(lambda: len(kept.values("bvp")) > count)
            return device.health().bad_stamps

        assert [faults_after(clock() + step) for step in (0, 0, -25, -25)] == [0, 0, 1, 1]
        assert faults_after(frozen := clock()) == 1
        time.sleep(0.5)
        assert [faults_after(frozen), faults_after(frozen), faults_after(clock())] == [2, 2, 2]
        assert faults_after(clock() + 25) == 3
    assert kept.links("bvp") == [0]


def test_a_new_outlet_after_a_long_silence_is_in_doubt(monkeypatch):
    device_id = new_id()
    with ExitStack() as publishing:
        publishing.enter_context(pulsing("mcherep", device_id, 1))
        with opened(wristband(device_id)) as kept:
            for value, away in ((1, 30), (2, 0.2)):
                until(lambda value=value: value in kept.values("bvp"))
                publishing.close()
                monkeypatch.setattr(link, "_AWAY_SECONDS", away)
                time.sleep(0.3)
                publishing.enter_context(pulsing("mcherep", device_id, value + 1))
            until(lambda: 3 in kept.values("bvp"))
    doubted = {(block.values[0], bool(block.spec.doubt)) for block in kept.blocks["bvp"]}
    assert doubted == {(1, False), (2, False), (3, True)}
