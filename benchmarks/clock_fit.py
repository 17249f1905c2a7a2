"""Sample-time error of the clock fit, against pyxdf's default smoothing of the same stamps.

Each of the E4's four streams crosses seeded 55-minute links with known truth (see `links`): drift
to ±300 ppm, bursts, 0–40 ms of jitter and stalls to 2 s; with and without 0.2% packet loss and
three reconnects; stamped in four ways:

  counter  packet counters and arrival times, as over Bluetooth
  arrival  arrival times alone
  lsl      each sample stamped as it reaches an LSL bridge
  unix     the streaming server's count of samples, which drifts and hides loss

pyxdf loads an XDF file of the same stamps with its defaults. For `unix` it gets the arrivals,
which serve it better than the server's stamps. A run's error is the 99th percentile of the
distance from the truth, after the median offset (the constant delay) is taken off, for both alike.
Each row gives the worst run of each, and the least ratio of any one run; a run that by chance
lost no packet counts as lossless.

Targets: at most 5 ms with counters; at least 10 times better than pyxdf when packets are lost,
and no worse when none are. The exit status is 1 if one is missed. Links with jitter alone, which
suit pyxdf's least squares best, are shown last and are no part of the targets.
"""

import argparse
import io
import itertools
import logging
import struct
import sys
import time
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pyxdf

from acquisition.alignment import align
from acquisition.streams import Floats
from benchmarks.links import E4, Link, Stamping, simulate


@dataclass(frozen=True)
class Run:
    """One stream over one link. Errors and the processor time are in seconds."""

    ours: float
    pyxdf: float
    lossy: bool
    counted: bool
    cpu: float

    @property
    def on_target(self) -> bool:
        """Whether it meets every target that applies to it."""
        beats_pyxdf = self.pyxdf >= self.ours * (10 if self.lossy else 1)
        return beats_pyxdf and (self.ours <= 0.005 or not self.counted)


def run(link: Link) -> Run:
    """Score both methods on one link."""
    started = time.process_time()
    ours = align(link.spec, np.zeros(len(link.truth)), link.stamps).time
    cpu = time.process_time() - started
    stamps = link.stamps.device_time if link.spec.device_clock == "lsl" else link.stamps.arrival
    theirs = _through_pyxdf(stamps, link.spec.nominal_rate)
    lossy = bool(np.diff(link.truth).max() * link.rate > 1.5)
    counted = bool(link.spec.counter_period)
    return Run(_error(ours, link.truth), _error(theirs, link.truth), lossy, counted, cpu)


def _error(times: Floats, truth: Floats) -> float:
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
        ours, theirs = 1000 * np.mean([(each.ours, each.pyxdf) for each in runs], axis=0)
        print(
            f"Jitter alone, {stamping}: mean error {ours:.2f} ms against pyxdf's {theirs:.2f} ms;"
            f" no worse in {sum(each.on_target for each in runs)}/{len(runs)}."
        )
    cpu = len(E4) * np.mean([each.cpu for each in everything])
    print(f"Aligning one recording's four streams took {cpu:.3f} s of processor time.")
    return 0 if all(each.on_target for each in everything) else 1


if __name__ == "__main__":
    sys.exit(main())
