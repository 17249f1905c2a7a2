"""Simulated radio links whose true sample times are known."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from acquisition.streams import Floats, Ints, Stamps, StreamSpec

type Stamping = Literal["counter", "arrival", "lsl", "unix", "counting"]

E4 = {"bvp": (64, 11, 63), "acc": (32, 6, 255), "eda": (4, 6, 255), "temp": (4, 8, 2**32)}
"""Each stream's rate in Hz, samples in a packet and counter period."""

EMOTIBIT = {
    "bvp": (25, 25),
    "acc": (25, 24.9),
    "eda": (15, 15),
    "temp": (7.5, 7.5),
    "bvp_100": (25, 100),
}
"""Each stream's declared and real rate in Hz. One stock firmware samples the pulse at 100 Hz."""

DELAY = 0.03
"""The constant part of the transport, in seconds."""


@dataclass(frozen=True)
class Link:
    """The samples that got through; times are seconds on the session clock."""

    spec: StreamSpec
    stamps: Stamps
    truth: Floats
    rate: float
    """The true sample rate."""


def simulate(
    name: str,
    stamping: Stamping,
    seed: int,
    *,
    minutes: float = 55,
    loss: float = 0,
    reconnects: int = 0,
    calm: bool = False,
) -> Link:
    """One E4 stream over a poor link.

    The crystal is off by up to 300 ppm. A packet leaves with its last sample and takes `DELAY`
    and 0–40 ms more. One packet in twenty starts a burst: it waits for the next one to three.
    About once a minute the link stalls for up to 2 s and then delivers its backlog. A reconnect
    takes 3–60 s, and restarts the sample clock and the counter. A `calm` link has neither
    bursts nor stalls.
    """
    rate, size, counter_period = E4[name]
    random = np.random.default_rng([seed, rate, size])
    seconds = 60 * minutes
    true_rate = rate * (1 + random.uniform(-300e-6, 300e-6))

    outages = seconds * (np.arange(reconnects) + random.uniform(0.2, 0.8, reconnects))
    outages /= max(reconnects, 1)
    starts = np.r_[0, outages + random.uniform(3, 60, reconnects)]
    counts = ((np.r_[outages, seconds] - starts) * true_rate / size).astype(int)
    link = np.repeat(np.arange(reconnects + 1), counts)
    number = np.concatenate([np.arange(count) for count in counts])
    truth = starts[link, None] + (size * number[:, None] + np.arange(size)) / true_rate

    sent = truth[:, -1].copy()
    held = np.flatnonzero(random.random(len(sent)) < 0.05)
    last_of_link = np.cumsum(counts)[link[held]] - 1
    sent[held] = sent[np.minimum(held + random.integers(1, 4, len(held)), last_of_link)]
    for start in random.uniform(0, seconds, round(minutes)):
        end = start + random.uniform(0, 2)
        sent[(sent > start) & (sent < end)] = end
    if calm:
        sent = truth[:, -1]
    arrival = _in_order(sent + DELAY + random.uniform(0, 0.04, len(sent)), 0.001)

    kept = random.random(len(sent)) >= loss
    arrival, link, number = (np.repeat(row[kept], size) for row in (arrival, link, number))
    unknown = np.full(len(link), np.nan)
    spec = StreamSpec(name=name, unit="", nominal_rate=rate, source="simulated link")
    stamps = Stamps(arrival, unknown, unknown, np.full(len(link), -1), link)
    if stamping == "counter":
        spec = spec.model_copy(update={"packet_samples": size, "counter_period": counter_period})
        stamps = replace(stamps, counter=number % counter_period)
    elif stamping != "arrival":
        # A bridge pushes sample by sample, and its outlet is polled every 20 ms or so.
        pushed = _in_order(arrival, 30e-6)
        polls = np.cumsum(random.uniform(0.02, 0.022, int((seconds + 60) / 0.02)))
        stamps = replace(stamps, arrival=polls[np.searchsorted(polls, pushed)])
        spec = spec.model_copy(update={"device_clock": "unix" if stamping == "unix" else "lsl"})
        first = np.searchsorted(link, link)
        counted = pushed[first] + (np.arange(len(link)) - first) / rate
        if stamping == "unix":
            stamps = replace(stamps, device_time=np.round(1.7e9 + counted, 5))
        else:
            sent = pushed if stamping == "lsl" else counted
            stamps = replace(
                stamps, device_time=sent + 5000, clock_offset=np.full(len(link), -5000.0)
            )
    return Link(spec, stamps, truth[kept].ravel(), true_rate)


def simulate_emotibit(name: str, seed: int, *, minutes: float = 55, loss: float = 0) -> Link:
    """One EmotiBit stream, with packet times like those on a real unit's card.

    The crystal is off by up to 300 ppm, and a sample is read up to 13 ms after it is taken. All
    that has been read is sent every 100–102 ms; one send in a hundred is up to 350 ms later.
    """
    declared, real = EMOTIBIT[name]
    random = np.random.default_rng([seed, int(10 * real)])
    rate = real * (1 + random.uniform(-300e-6, 300e-6))
    waits = random.uniform(0.1, 0.102, int(600 * minutes))
    waits += (random.random(len(waits)) < 0.01) * random.uniform(0, 0.35, len(waits))
    sends = np.cumsum(waits)
    truth = np.arange(int((sends[-1] - 0.02) * rate)) / rate
    read = np.maximum.accumulate(truth + random.uniform(0, 0.013, len(truth)))
    packet = np.searchsorted(sends, read)
    return through_oscilloscope(name, declared, truth, packet, sends, random, loss)


def through_oscilloscope(
    name: str,
    declared: float,
    truth: Floats,
    packet: Ints,
    sends: Floats,
    random: np.random.Generator,
    loss: float,
) -> Link:
    """Samples that an EmotiBit sent in these packets at these times, as they leave its program.

    Wi-Fi adds `DELAY` and 5 ms on average. A loop at 30 frames a second pushes them one by one,
    and LSL stamps each as it is pushed.
    """
    received = np.maximum.accumulate(sends + DELAY + random.exponential(0.005, len(sends)))
    frames = np.arange(0, received[-1] + 1, (1 + random.uniform(-1e-3, 1e-3)) / 30)
    frames = frames + random.uniform(0, 0.002, len(frames))
    kept = (random.random(len(sends)) >= loss)[packet]
    pushed = _in_order(frames[np.searchsorted(frames, received)][packet[kept]], 30e-6)
    none = np.zeros(len(pushed), np.int64)
    spec = StreamSpec(
        name=name, unit="", nominal_rate=declared, source="simulated link", device_clock="lsl"
    )
    stamps = Stamps(pushed + 0.001, pushed + 5000, none - 5000.0, none - 1, none)
    return Link(spec, stamps, truth[kept], (len(truth) - 1) / (truth[-1] - truth[0]))


def _in_order(times: Floats, spacing: float) -> Floats:
    """Nothing overtakes, and each item takes `spacing` seconds."""
    queue = spacing * np.arange(len(times))
    return np.maximum.accumulate(times - queue) + queue
