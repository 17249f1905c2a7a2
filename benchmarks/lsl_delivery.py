"""Whether every sample that an LSL outlet sends is delivered once, in order.

Another process publishes an E4's four streams as a bridge does, sample by sample in bursts the
size of the radio's packets, at the E4's rates and at ten times them. Each value is its sample's
number. The production driver reads them, and so, as the baseline, does one plain pylsl inlet per
stream in a blocking loop. Delay is from an outlet's push to the arrival stamp. CPU is the reading
process's share of one core. It exits with 1 if the driver loses, repeats or reorders a sample.
"""

import argparse
import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from acquisition.clock import host_less, now
from acquisition.devices.lsl.library import load
from acquisition.devices.signals import E4
from acquisition.devices.wristbands.lsl import LslWristband
from tests.devices import SETTINGS, bridge, new_id, opened, subscribed
from tests.running import until

SIGNALS = ("acc", "bvp", "eda", "temp")
PACKET = {name: round(E4[name].packet_interval * E4[name].nominal_rate) for name in SIGNALS}

type Received = dict[str, list[tuple[float, float]]]
"""Each stream's samples as (number, seconds of delay)."""


def packets(name: str, speed: int, seconds: float) -> int:
    return int(seconds * speed / E4[name].packet_interval)


def publish(device_id: str, speed: int, seconds: float, begun, sent, release) -> None:
    outlets = bridge("StreamSense", device_id, speed=speed)
    until(lambda: subscribed(outlets))
    begun.set()
    schedule = sorted(
        ((index + 1) * E4[name].packet_interval / speed, name, index)
        for name in SIGNALS
        for index in range(packets(name, speed, seconds))
    )
    start = now()
    for due, name, index in schedule:
        time.sleep(max(0, start + due - now()))
        for number in range(index * PACKET[name], (index + 1) * PACKET[name]):
            outlets[name].push_sample([number] * outlets[name].channel_count)
    sent.set()
    release.wait()


@contextmanager
def driver(device_id: str) -> Iterator[Received]:
    received: Received = {}
    (unit,) = until(lambda: [u for u in LslWristband.scan(SETTINGS) if device_id in u.label])
    with opened(LslWristband(SETTINGS, unit)) as kept:
        yield received
    for name in SIGNALS:
        received[name] = [
            (np.ravel(value)[0], block.arrival - stamp - block.clock_offset)
            for block in kept.blocks[name]
            for value, stamp in zip(block.values, block.device_time, strict=True)
        ]


@contextmanager
def plain_inlets(device_id: str) -> Iterator[Received]:
    pylsl, done = load(SETTINGS), threading.Event()
    received: Received = {name: [] for name in SIGNALS}

    def read(name: str, kind: str) -> None:
        inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", f"{device_id}_{kind}", 1, 60)[0])
        offset = host_less(pylsl.local_clock)
        while not done.is_set():
            sample, stamp = inlet.pull_sample(0.2)
            if sample:
                received[name].append((sample[0], now() - stamp - offset))

    kinds = zip(SIGNALS, ("ACC", "BVP", "GSR", "TEMP"), strict=True)
    threads = [threading.Thread(target=read, args=pair) for pair in kinds]
    for thread in threads:
        thread.start()
    yield received
    done.set()
    for thread in threads:
        thread.join()


def measure(
    reader: Callable[[str], AbstractContextManager[Received]], speed: int, seconds: float
) -> dict[str, float]:
    context, device_id = multiprocessing.get_context("spawn"), new_id()
    begun, sent, release = events = [context.Event() for _ in range(3)]
    sender = context.Process(target=publish, args=(device_id, speed, seconds, *events), daemon=True)
    sender.start()
    with reader(device_id) as received:
        if not begun.wait(90):
            raise SystemExit("The reader did not subscribe to every stream.")
        cpu, start = time.process_time(), now()
        sent.wait()
        share = (time.process_time() - cpu) / (now() - start)
        time.sleep(1)
    release.set()
    sender.join()
    result = {"sent": 0, "lost": 0, "repeated": 0, "reordered": 0, "cpu": share}
    for name, rows in received.items():
        numbers = [number for number, _ in rows]
        count = packets(name, speed, seconds) * PACKET[name]
        result["sent"] += count
        result["lost"] += len(set(range(count)) - set(numbers))
        result["repeated"] += len(numbers) - len(set(numbers))
        result["reordered"] += int(np.sum(np.diff(numbers) < 0))
    delays = [delay for rows in received.values() for _, delay in rows]
    result["median"], result["p99"] = 1000 * np.percentile(delays, [50, 99])
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="of each of the four runs")
    seconds, faults = parser.parse_args().seconds, 0.0
    for speed in (1, 10):
        ours, plain = measure(driver, speed, seconds), measure(plain_inlets, speed, seconds)
        faults += ours["lost"] + ours["repeated"] + ours["reordered"]
        for name, result in (("driver", ours), ("plain inlets", plain)):
            print(
                "{speed:2}× {name:<12} {sent:6} sent, {lost} lost, {repeated} repeated, "
                "{reordered} reordered; delay {median:.2f} ms median, {p99:.2f} ms p99; "
                "CPU {cpu:.1%}".format(speed=speed, name=name, **result)
            )
        print(
            f"{speed:2}× driver ÷ plain: median delay {ours['median'] / plain['median']:.2f}, "
            f"CPU {ours['cpu'] / plain['cpu']:.2f}"
        )
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
