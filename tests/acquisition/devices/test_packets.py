import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.devices.bluetooth import e4_packets
from acquisition.devices.link import Malformed
from acquisition.devices.simulators.peripherals import pack
from acquisition.devices.wristbands.ble_hr import BeatChain, measurement

SHAPES = {
    e4_packets.bvp: (11, 2),
    e4_packets.acc: (6, 3),
    e4_packets.temp: (8,),
    e4_packets.eda: (6,),
    e4_packets.float_eda: (4,),
    e4_packets.battery: (14,),
}


def whole_numbers(low, high, count):
    return st.lists(st.integers(low, high), min_size=count, max_size=count)


@given(whole_numbers(-64, 63, 22), st.integers(1, 63))
def test_bvp_round_trip(changes, counter):
    values, counted = e4_packets.bvp(pack((changes, 7), ([counter], 6)))
    assert (values.ravel().tolist(), counted) == (changes, counter - 1)


@given(whole_numbers(-128, 127, 18), st.integers(1, 255))
def test_acc_round_trip(values, counter):
    packet = e4_packets.acc(struct.pack("18bBB", *values, 0x88, counter))
    assert (packet.values.ravel().tolist(), packet.counter) == (values, counter - 1)


@given(whole_numbers(0, 1023, 14))
def test_battery_round_trip(values):
    assert e4_packets.battery(pack((values, 10), ([0], 4), ([2], 16))).values.tolist() == values


def test_temperature_eda_and_button():
    values, counter = e4_packets.temp(struct.pack("<8H", *[15264] * 8) + b"\0\0\1\2")
    assert (values[0], counter) == (32.13, 258)
    assert e4_packets.eda(b"\x3f\xe2\x00" * 6 + b"\0\1").values.tolist() == [1] * 6
    newer = struct.pack("<4f", 1, 1.5, 2, 2.5) + b"\0\1\0\7"
    assert e4_packets.is_float_eda(newer)
    assert e4_packets.float_eda(newer).values.tolist() == [1, 1.5, 2, 2.5]
    assert e4_packets.button(struct.pack("<BII", 1, 96, 96)) == 1.5
    with pytest.raises(Malformed):
        e4_packets.button(struct.pack("<BII", 1, 96, 97))


@pytest.mark.parametrize("decode", SHAPES)
@given(packet=st.binary(max_size=24) | st.binary(min_size=20, max_size=20))
def test_any_bytes_give_a_whole_finite_packet_or_are_malformed(decode, packet):
    with suppress(Malformed):
        values, _ = decode(packet)
        assert len(packet) == 20
        assert values.shape == SHAPES[decode]
        assert np.isfinite(values).all()


@given(st.integers(0, 255), st.booleans(), st.booleans(), st.lists(st.integers(1, 65535)))
def test_heart_rate_round_trip(bpm, wide, energy, ticks):
    flags = wide | 6 | energy << 3 | bool(ticks) << 4
    packet = bytes([flags, bpm]) + b"\0" * wide + b"\7\7" * energy
    packet += struct.pack(f"<{len(ticks)}H", *ticks)
    assert measurement(packet) == (bpm, True, [tick / 1024 for tick in ticks])


@given(st.binary(max_size=12))
def test_any_bytes_give_a_measurement_or_are_malformed(packet):
    with suppress(Malformed):
        intervals = measurement(packet).intervals
        assert all(interval > 0 for interval in intervals)
        assert 2 + 2 * len(intervals) <= len(packet)


def test_missing_beats_start_a_new_chain():
    chain = BeatChain()
    assert chain.add([0.5, 0.5], 101).tolist() == [0.5, 1]
    assert chain.add([0.75], 102).tolist() == [1.75]
    assert chain.number == 0
    chain.add([0.75], 105)
    assert chain.number == 1
