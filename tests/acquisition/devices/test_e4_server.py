from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.devices.link import Malformed
from acquisition.devices.simulators import wearer
from acquisition.devices.simulators.e4_server import SimulatedE4Server
from acquisition.devices.wristbands import e4_server
from acquisition.devices.wristbands.e4_server import E4Server, LineSplitter, parse_sample
from protocol.errors import LabError
from tests.devices import SETTINGS, opened
from tests.running import until

finite = st.floats(allow_nan=False, allow_infinity=False)


def at(server):
    return SETTINGS.model_copy(update={"e4_server": server.address})


def test_split_lines_and_decimal_commas_give_every_sample():
    with SimulatedE4Server(commas=True, piece=7) as server:
        device = E4Server(at(server))
        with opened(device) as kept:
            until(lambda: all(kept.blocks[name] for name in wearer.SIGNALS))
            for line in ("E4_Bvp 12", "E4_Gsr 1 NaN", "?", "E4_Tag 1,5", "E4_Ibi 1,5 0,75"):
                server.say(line)
            until(lambda: kept.blocks["ibi"])
    for name in wearer.SIGNALS:
        values = kept.values(name)
        np.testing.assert_allclose(values, wearer.samples(name, 0, len(values)), rtol=1e-6)
    np.testing.assert_allclose(np.diff(kept.stamps("bvp")), 1 / 64, atol=2e-5)
    assert (kept.spec("eda").unit, kept.spec("eda").device_clock) == ("µS", "unix")
    assert [name for name, _ in kept.events] == ["wristband_button"]
    assert device.health().malformed == 3


def test_it_comes_back_to_the_same_wristband_after_every_kind_of_loss():
    with SimulatedE4Server(("9ff167",)) as server, opened(device := E4Server(at(server))) as kept:
        until(lambda: kept.blocks["bvp"])
        server.in_range.add("740163")
        server.lose("9ff167")
        until(lambda: device.health().state == "lost")
        server.regain("9ff167")
        until(lambda: len(kept.links("bvp")) == 2)
        server.hang_up()
        until(lambda: len(kept.links("bvp")) == 3)
        server.in_range.remove("9ff167")
        server.say("R device 9ff167 turned off via button")
        until(lambda: "not connected to the server" in device.health().message)
        server.in_range.add("9ff167")
        until(lambda: len(kept.links("bvp")) == 4)
    assert {block.spec.source for block in kept.blocks["bvp"]} == {
        "Empatica E4 9ff167 (streaming server)"
    }


def test_a_backlog_of_several_reads_is_delivered_at_closing(monkeypatch):
    monkeypatch.setattr(e4_server, "_READ_BYTES", 1000)
    with SimulatedE4Server(worn=False) as server, opened(device := E4Server(at(server))) as kept:
        assert server.subscribed.wait(60)
        keep = kept.samples
        kept.samples = lambda block: device._closing.wait() and keep(block)
        server.say(*(f"E4_Bvp {k / 64} {k}" for k in range(500)))
    assert kept.values("bvp").tolist() == list(range(500))


def test_two_wristbands_are_listed_and_neither_is_guessed():
    with SimulatedE4Server(("740163", "9ff167")) as server:
        assert [unit.address for unit in E4Server.scan(at(server))] == ["740163", "9ff167"]
        with opened(device := E4Server(at(server))) as kept:
            until(lambda: device.health().state == "unavailable")
    assert not kept.blocks
    with pytest.raises(LabError, match="does not answer"):
        E4Server.scan(at(server))


@given(finite, finite, st.sampled_from(".,"))
def test_any_number_is_read_back_exactly(time, value, point):
    line = f"E4_Bvp {time!r} {value!r}".replace(".", point)
    assert parse_sample(line) == ("bvp", time, [value])


@given(st.sampled_from(["E4_Acc", "E4_Gsr", ""]), st.text("0123456789 ,.e-_naif٣", max_size=20))
def test_a_line_gives_a_whole_finite_sample_or_is_malformed(prefix, rest):
    with suppress(Malformed):
        sample = parse_sample(f"{prefix} {rest}")
        assert len(sample.values) == (3 if prefix == "E4_Acc" else 1)
        assert np.isfinite([sample.time, *sample.values]).all()


@given(st.lists(st.binary(max_size=9) | st.just(b"\r\n")), st.lists(st.integers(0, 60)))
def test_where_tcp_cuts_makes_no_difference(pieces, cuts):
    data, splitter = b"".join(pieces), LineSplitter()
    parts = [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert [line for part in parts for line in splitter.feed(part)] == LineSplitter().feed(data)


def test_an_endless_line_is_dropped_whole():
    splitter = LineSplitter()
    assert splitter.feed(b"E4_Bvp 1 0." + b"1" * 100_000) == []
    damaged, good = splitter.feed(b"1\r\nE4_Bvp 1 2\r\n")
    with pytest.raises(Malformed):
        parse_sample(damaged)
    assert good == "E4_Bvp 1 2"
