"""Sample-time error of the clock fit, against pyxdf's default smoothing of the same stamps.

Each of the E4's four streams crosses seeded 55-minute links with known truth (see `links`): drift
to ±300 ppm, bursts, 0–40 ms of jitter and stalls to 2 s; with and without 0.2% packet loss and
three reconnects; stamped in five ways:

  counter   packet counters and arrival times, as over Bluetooth
  arrival   arrival times alone
  lsl       each sample stamped as it reaches an LSL bridge
  unix      the streaming server's count of samples, which drifts and hides loss
  counting  such a count on LSL's clock

An EmotiBit's streams cross its own kind of link, with and without 0.5% packet loss.

pyxdf loads an XDF file of the same stamps with its defaults. For the two counts it gets the
arrivals, which serve it better. A run's error is the 99th percentile of the distance from the
truth, after the median offset (the constant delay) is taken off, for both alike. Each row gives the
worst run of each, and the least ratio of any one run; a run that by chance lost no packet counts as
lossless.

Targets: at most 5 ms with counters; at least 10 times better than pyxdf when packets are lost, and
no worse when none are. For an EmotiBit: 10 ms and no gap without loss, 50 ms with it. The exit
status is 1 if one is missed. Links with jitter alone, which suit pyxdf's least squares best, are
shown last and are no part of the targets.
"""

import argparse
import io
import itertools
import logging
import struct
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pyxdf

from acquisition.alignment import align
from acquisition.alignment.positions import even_step
from acquisition.streams import Floats, Stamps, StreamSpec
from benchmarks.links import E4, EMOTIBIT, Link, Stamping, simulate, simulate_emotibit


@dataclass(frozen=True)
class Run:
    """One stream over one link. Errors and the processor time are in seconds."""

    ours: float
    pyxdf: float
    lossy: bool
    counted: bool
    cpu: float
    surplus_gaps: int
    """Gaps listed, less the true ones."""
    rate_error: float
    """In parts per million."""

    @property
    def on_emotibit_target(self) -> bool:
        """Whether it meets the targets of an EmotiBit's link."""
        return self.ours <= 0.05 if self.lossy else self.ours <= 0.01 and not self.surplus_gaps

    @property
    def on_target(self) -> bool:
        """Whether it meets every target that applies to it."""
        beats_pyxdf = self.pyxdf >= self.ours * (10 if self.lossy else 1)
        return beats_pyxdf and (self.ours <= 0.005 or not self.counted)


def run(link: Link) -> Run:
    """Score both methods on one link."""
    started = time.process_time()
    ours = align(link.spec, np.zeros(len(link.truth)), link.stamps)
    cpu = time.process_time() - started
    stamps = link.stamps.device_time
    if link.spec.device_clock != "lsl" or even_step(stamps):
        stamps = link.stamps.arrival
    theirs = _through_pyxdf(stamps, link.spec.nominal_rate)
    gaps = int(np.count_nonzero(np.diff(link.truth) * link.rate > 1.5))
    return Run(
        error(ours.time, link.truth),
        error(theirs, link.truth),
        lossy=gaps > 0,
        counted=bool(link.spec.counter_period),
        cpu=cpu,
        surplus_gaps=len(ours.gaps) - gaps,
        rate_error=1e6 * abs(ours.fit.fitted_rate / link.rate - 1),
    )


def error(times: Floats, truth: Floats) -> float:
    """The 99th percentile of the distance from the truth, less the median offset."""
    offsets = times - truth
    return float(np.percentile(np.abs(offsets - np.median(offsets)), 99))


def _through_pyxdf(stamps: Floats, rate: float) -> Floats:
    def chunk(tag: int, content: bytes) -> bytes:
        return struct.pack("<BIHI", 4, len(content) + 6, tag, 1) + content

    header = (
        "<info><name>link</name><channel_count>1</channel_count>"
        f"<nominal_srate>{rate}</nominal_srate><channel_format>int8</channel_format></info>"
    )
    samples = np.zeros(len(stamps), [("stamp_bytes", "u1"), ("stamp", "<f8"), ("value", "i1")])
    samples["stamp_bytes"], samples["stamp"] = 8, stamps
    content = struct.pack("<BI", 4, len(stamps)) + samples.tobytes()
    logging.getLogger("pyxdf").setLevel(logging.ERROR)  # it warns that there is no clock offset
    (stream,), _ = pyxdf.load_xdf(
        io.BytesIO(b"XDF:" + chunk(2, header.encode()) + chunk(3, content))
    )
    return stream["time_stamps"]


def fast_streams(minutes: float) -> Iterator[tuple[str, float]]:
    """The processor time for a stream of 2 kHz that is read about every 10 ms."""
    truth = np.arange(int(120_000 * minutes)) / 2000.2
    reads = np.cumsum(np.random.default_rng(0).uniform(0.008, 0.012, int(7500 * minutes)))
    arrival, none = reads[np.searchsorted(reads, truth)], np.zeros(len(truth), np.int64)
    spec = StreamSpec(name="eeg", unit="", nominal_rate=2000, source="simulated link")
    for name, sent in (
        ("true stamps", truth),
        ("a count", truth * 1.0001 - 0.01),
        ("arrival stamps", arrival),
    ):
        started = time.process_time()
        stream = align(spec, truth, Stamps(arrival, sent, none + 0.0, none - 1, none))
        seconds = time.process_time() - started
        if len(stream.gaps) or error(stream.time, truth) > 0.001:
            raise SystemExit(f"2 kHz with {name} was fitted wrongly.")
        yield name, seconds


def main() -> int:
    """Print a row for each kind of link."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=5, help="links of each kind")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=55)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)

    print("stamps   loss  reconnects   ours (ms)  pyxdf (ms)  least ratio  on target")
    everything = []
    for stamping, loss, reconnects in itertools.product(
        get_args(Stamping.__value__), (0, 0.002), (0, 3)
    ):
        runs = [
            run(
                simulate(
                    name, stamping, seed, minutes=options.minutes, loss=loss, reconnects=reconnects
                )
            )
            for name, seed in itertools.product(E4, seeds)
        ]
        print(
            f"{stamping:8} {loss:4.1%} {reconnects:11} {1000 * max(r.ours for r in runs):11.2f}"
            f" {1000 * max(r.pyxdf for r in runs):11.1f}"
            f" {min(r.pyxdf / r.ours for r in runs):12.1f}"
            f" {sum(r.on_target for r in runs):7}/{len(runs)}",
            flush=True,
        )
        everything += runs
    for stamping in get_args(Stamping.__value__):
        runs = [
            run(simulate(name, stamping, seed, minutes=options.minutes, calm=True))
            for name, seed in itertools.product(E4, seeds)
        ]
        ours, theirs = 1000 * np.mean([(r.ours, r.pyxdf) for r in runs], axis=0)
        print(
            f"Jitter alone, {stamping}: mean error {ours:.2f} ms against pyxdf's {theirs:.2f} ms;"
            f" no worse in {sum(r.on_target for r in runs)}/{len(runs)}."
        )
    emotibit = []
    for loss in (0, 0.005):
        runs = [
            run(simulate_emotibit(name, seed, minutes=options.minutes, loss=loss))
            for name, seed in itertools.product(EMOTIBIT, seeds)
        ]
        print(
            f"EmotiBit, {loss:.1%} loss: worst error {1000 * max(r.ours for r in runs):.2f} ms"
            f" against pyxdf's best of {1000 * min(r.pyxdf for r in runs):.1f} ms;"
            f" rates within {max(r.rate_error for r in runs):.1f} ppm;"
            f" {min(r.surplus_gaps for r in runs)} to {max(r.surplus_gaps for r in runs)} gaps too"
            f" many; {sum(r.on_emotibit_target for r in runs)}/{len(runs)} on target."
        )
        emotibit += runs
    for stamps, seconds in fast_streams(options.minutes):
        print(f"Aligning 2 kHz with {stamps} took {seconds:.1f} s of processor time.")
    cpu = len(E4) * np.mean([r.cpu for r in everything])
    print(f"Aligning one recording's four streams took {cpu:.3f} s of processor time.")
    met = all(r.on_target for r in everything) and all(r.on_emotibit_target for r in emotibit)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
