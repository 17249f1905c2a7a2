import time

import numpy as np
import psutil
import pytest

from acquisition.devices.choices import Unit, choose, load_choices, set_delay
from acquisition.devices.lsl.other_streams import LslStream
from acquisition.devices.rig import assemble
from acquisition.devices.simulators import e4_playback
from acquisition.devices.simulators.e4_playback import E4Playback
from acquisition.devices.wristbands.ble_hr import HeartRateSensor
from acquisition.devices.wristbands.lsl import LslWristband
from acquisition.readers.e4_export import read_e4_export
from protocol.errors import LabError
from tests.devices import SETTINGS, opened
from tests.running import until

pytestmark = pytest.mark.xdist_group("lsl")


def test_simulations_keep_apart_from_each_other_and_from_real_sessions(tmp_path):
    (tmp_path / "BVP.csv").write_text("1560279825.0\n64.0\n" + "1000.25\n" * 33)
    (tmp_path / "IBI.csv").write_text("1560279825.0, IBI\n0.7,0.609403\n")
    (tmp_path / "tags.csv").write_text("1560279825.5\n")
    (made_up,) = assemble(SETTINGS, simulate=True).sensors
    (played,) = assemble(SETTINGS, simulate=True, e4=tmp_path).sensors
    with opened(made_up) as first, opened(played) as second:
        played.play()
        until(lambda: len(first.values("bvp")) > 128 and second.blocks["ibi"] and second.events)
        seen = LslWristband.scan(SETTINGS) + LslStream.scan(SETTINGS)
    assert not [unit for unit in seen if "Simulated" in unit.label]
    assert set(first.blocks) == {"bvp", "eda", "acc", "temp"}
    assert first.values("bvp").max() < 200
    assert second.values("bvp").tolist() == [1000.25] * 33
    assert second.values("ibi").tolist() == [0.609403]
    began = min(block.arrival - block.device_time[-1] for block in second.blocks["bvp"])
    press = second.events[0][1] - (began + second.stamps("bvp")[0])
    assert press == pytest.approx(0.5, abs=0.05)


def test_a_played_export_is_served_to_this_computer_only(tmp_path):
    def listening():
        return {link.laddr for link in psutil.Process().net_connections() if not link.raddr}

    (tmp_path / "BVP.csv").write_text("1560279825.0\n64.0\n" + "1000.25\n" * 33)
    before = listening()
    rig = assemble(SETTINGS, simulate=True, e4=tmp_path)
    with opened(rig.sensors[0]) as kept:
        rig.play_export()
        until(lambda: kept.blocks["bvp"])
        assert [address.ip for address in listening() - before] == ["127.0.0.1"]
    assert listening() <= before


@pytest.mark.parametrize("name", ["toadstool-participant-0.zip", "e4tools-partial.zip"])
def test_a_real_export_is_played_exactly_from_its_first_sample(data, name):
    export = read_e4_export(data / "e4" / name)
    early = [name for name, stream in export.streams.items() if stream.time[0] == 0]
    with opened(played := E4Playback(SETTINGS, export)) as kept:
        played.play()
        until(lambda: all(len(kept.values(name)) > 4 for name in early))
    for name in early:
        values = kept.values(name)
        assert np.array_equal(values, export.streams[name].values[: len(values)])
        assert kept.spec(name).source == "Simulated wristband"


def test_an_export_waits_for_its_cue_and_what_is_due_at_the_end_arrives(tmp_path, monkeypatch):
    (tmp_path / "BVP.csv").write_text("1560279825.0\n64.0\n" + "1000.25\n" * 6400)
    clock = iter([0, 100])
    monkeypatch.setattr(e4_playback, "now", lambda: next(clock))
    with opened(played := E4Playback(SETTINGS, read_e4_export(tmp_path))) as kept:
        assert played._server.subscribed.wait(60)
        time.sleep(0.1)
        assert not kept.blocks
        monkeypatch.setattr(e4_playback, "_TICK_SECONDS", 600)  # a player that never gets its turn
        played.play()
    assert len(kept.values("bvp")) == 6400


def test_the_remembered_units_are_used_unless_a_driver_is_named():
    strap = Unit(driver="ble-hr", address="AA", label="Strap")
    set_delay("Strap", 0.1)
    with_strap = SETTINGS.model_copy(update={"wristband": "ble-hr"})
    choose({with_strap.all_roles[0]: strap})
    assert load_choices().delays == {"Strap": 0.1}
    (device,) = assemble(with_strap).sensors
    assert (type(device), device.name) == (HeartRateSensor, "Strap")
    rig = assemble(SETTINGS, simulate=True, wristband="lsl")
    assert (type(rig.sensors[0]), rig.camera.name) == (LslWristband, "Simulated camera")
    rig.close()
    assert rig.sensors[0].health().state == "closed"
    assert assemble(SETTINGS.model_copy(update={"camera": False})).camera is None


def test_only_the_simulated_wristband_plays_an_export(tmp_path):
    with pytest.raises(LabError, match="--simulate"):
        assemble(SETTINGS, simulate=True, wristband="lsl", e4=tmp_path)
