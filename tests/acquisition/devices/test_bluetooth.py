import asyncio
import struct
import time
from dataclasses import replace

import numpy as np
import pytest
from bleak.exc import BleakBluetoothNotAvailableError
from bleak.exc import BleakBluetoothNotAvailableReason as Reason

from acquisition.clock import now
from acquisition.devices.choices import set_delay
from acquisition.devices.simulators import peripherals, wearer
from acquisition.devices.simulators.bluetooth import simulated_radio
from acquisition.devices.simulators.peripherals import SimulatedE4, SimulatedStrap
from acquisition.devices.wristbands.ble_hr import MEASUREMENT, HeartRateSensor
from acquisition.devices.wristbands.e4_ble import E4Bluetooth
from tests.devices import SETTINGS, opened
from tests.running import until


class QuietE4(SimulatedE4):
    def due(self, time):
        return iter(())


def test_every_signal_of_an_e4_arrives_truthfully_labelled():
    e4 = SimulatedE4("E4")
    device = E4Bluetooth(SETTINGS, radio=simulated_radio(e4, SimulatedStrap("H10")))
    with opened(device) as kept:
        until(lambda: all(kept.blocks[name] for name in wearer.SIGNALS))
        e4.outbox.append((peripherals.ACC, b"short"))
        e4.outbox.append((peripherals.BATTERY, peripherals.pack(([992] * 14, 10), ([1], 20))))
        e4.press()
        until(lambda: kept.events)
    acc, bvp = kept.values("acc"), kept.values("bvp")
    assert np.array_equal(acc, wearer.samples("acc", 0, len(acc)))
    assert np.corrcoef(bvp, wearer.samples("bvp", 1, len(bvp)))[0, 1] > 0.99
    np.testing.assert_allclose(kept.values("temp")[:8], wearer.samples("temp", 0, 8), atol=0.011)
    assert [block.counter for block in kept.blocks["acc"]] == list(range(len(acc) // 6))
    assert not kept.spec("bvp").empatica
    assert (kept.spec("eda").calibrated, kept.spec("eda").unit) == (False, "uncalibrated")
    assert (kept.values("battery").tolist(), kept.spec("battery").calibrated) == ([992], False)
    assert ("e4_acc", b"short") in kept.packets
    assert device.health().malformed == 1
    assert [command[0] for command in e4.written] == [0x01, 0x0A]


def test_real_packets_are_decoded_in_sequence_and_kept_raw(data):
    real = [bytes.fromhex(line) for line in (data / "ble/e4-bvp-packets.txt").read_text().split()]
    e4 = QuietE4("E4")
    with opened(device := E4Bluetooth(SETTINGS, radio=simulated_radio(e4))) as kept:
        until(lambda: e4.written)
        e4.outbox.extend((peripherals.BVP, packet) for packet in real)
        until(lambda: len(kept.values("bvp")) == 11 * len(real))
    counters = np.array([block.counter for block in kept.blocks["bvp"]])
    assert (counters.min(), counters.max(), kept.spec("bvp").counter_period) == (0, 62, 63)
    assert set(np.diff(counters) % 63) == {1}
    assert kept.packets == [("e4_bvp", packet) for packet in real]
    assert device.health().malformed == 0


def test_it_waits_for_its_own_wristband_after_a_walk_out_of_range():
    ours, other = SimulatedE4("OURS"), SimulatedE4("OTHER")
    other.in_range = False
    with opened(device := E4Bluetooth(SETTINGS, radio=simulated_radio(other, ours))) as kept:
        until(lambda: kept.blocks["bvp"])
        ours.in_range, other.in_range = False, True
        until(lambda: "out of reach" in device.health().message)
        assert device.health().state == "lost"
        ours.in_range = True
        until(lambda: kept.links("bvp") == [0, 1])
    assert not other.written
    assert [command[0] for command in ours.written] == [0x01, 0x01, 0x0A]


def test_a_silent_connection_is_made_anew():
    e4 = QuietE4("E4")
    radio = replace(simulated_radio(e4), silence_seconds=0.2)
    with opened(E4Bluetooth(SETTINGS, radio=radio)):
        until(lambda: len(e4.written) >= 3)
    assert [command[0] for command in e4.written[:3]] == [0x01, 0x0A, 0x01]


def test_a_connection_that_hangs_is_given_up():
    radio = simulated_radio(SimulatedE4("E4"))

    class Hanging(radio.client):
        async def connect(self, pair):
            await asyncio.Event().wait()

    device = E4Bluetooth(SETTINGS, radio=replace(radio, client=Hanging, connect_seconds=0.2))
    with opened(device):
        until(lambda: "did not connect" in device.health().message)
        assert device.health().state == "searching"


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (BleakBluetoothNotAvailableError("", Reason.NO_BLUETOOTH), "adapter"),
        (BleakBluetoothNotAvailableError("", Reason.POWERED_OFF), "Switch it on"),
        (BleakBluetoothNotAvailableError("", Reason.DENIED_BY_USER), "privacy"),
        (FileNotFoundError("Linux without D-Bus"), "bluetooth service"),
    ],
)
def test_no_bluetooth_gives_a_remedy(error, remedy):
    radio = simulated_radio()

    class Absent(radio.scanner):
        async def start(self):
            raise error

    with opened(device := E4Bluetooth(SETTINGS, radio=replace(radio, scanner=Absent))):
        until(lambda: device.health().state == "unavailable")
        assert remedy in device.health().remedy


def test_a_strap_gives_rate_intervals_and_battery_and_reconnects():
    strap = SimulatedStrap("H10")
    radio = simulated_radio(strap, SimulatedE4("E4"))
    (unit,) = HeartRateSensor.scan(SETTINGS, radio)
    with opened(device := HeartRateSensor(SETTINGS, unit, radio)) as kept:
        until(lambda: kept.blocks["ibi"])
        strap.outbox.extend((MEASUREMENT, packet) for packet in (b"\x14\xc8", b"\x16\x3c\x00"))
        until(lambda: device.health().malformed == 1)
        strap.in_range = False
        until(lambda: device.health().state == "lost")
        strap.in_range = True
        until(lambda: kept.links("hr") == [0, 1] and len(kept.links("ibi")) > 1)
    assert np.all((kept.values("hr") > 55) & (kept.values("hr") < 90))  # not the 200 off the skin
    np.testing.assert_allclose(kept.stamps("ibi"), np.cumsum(kept.values("ibi")))
    assert kept.values("battery")[0] == 0.85


@pytest.mark.parametrize(
    ("driver", "kind", "signal"),
    [(E4Bluetooth, SimulatedE4, "bvp"), (HeartRateSensor, SimulatedStrap, "battery")],
)
def test_a_device_that_a_crash_left_connected_is_found_again(driver, kind, signal):
    peripherals = SimulatedE4("E4"), SimulatedStrap("H10")
    for peripheral in peripherals:
        peripheral.held = True
    with opened(driver(SETTINGS, radio=simulated_radio(*peripherals))) as kept:
        until(lambda: kept.blocks[signal])
    assert [peripheral.held for peripheral in peripherals] == [
        not isinstance(peripheral, kind) for peripheral in peripherals
    ]


def test_a_press_is_timed_by_the_wristband_and_loses_the_measured_delay():
    radio = simulated_radio(e4 := SimulatedE4("E4"))
    (unit,) = E4Bluetooth.scan(SETTINGS, radio)
    set_delay(unit.label, 0.5)
    with opened(E4Bluetooth(SETTINGS, unit, radio)) as kept:
        until(lambda: len(kept.blocks["bvp"]) > 4)
        pressed = now()
        press = struct.pack("<BII", 1, *[round(64 * (pressed - e4._started))] * 2)
        time.sleep(0.6)  # the radio stalls
        e4.outbox.append((peripherals.BUTTON, press))
        until(lambda: kept.events)
    assert kept.events == [("wristband_button", pytest.approx(pressed - 0.5, abs=0.15))]
