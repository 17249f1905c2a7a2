"""Sample-time error through real LSL outlets, many at once, read by the production driver.

Another process plays the lossless links of `links` in real time, pushing each packet's samples one
by one, so the driver often reads in mid-packet. Every other stream also ends in mid-packet.

  unix      E4 streams with the streaming server's count in UNIX time
  lsl       E4 streams that LSL stamps as they are pushed
  counting  E4 streams that count at their nominal rate on LSL's clock
  emotibit  an EmotiBit's streams, stamped as they are pushed

A stream's error is as in `clock_fit`. The exit status is 1 if a sample is missing, a gap is listed
or an error exceeds 20 ms: two minutes hold only 60 packets of temperature, each up to 40 ms late.
"""

import argparse
import itertools
import multiprocessing
import sys
import time
from collections import defaultdict
from contextlib import ExitStack

import numpy as np

from acquisition.alignment import align
from acquisition.devices.lsl.library import load
from acquisition.devices.wristbands.lsl import LslWristband
from acquisition.recording.records import pack_block, unpack_blocks
from acquisition.storage.journal import Record
from benchmarks.clock_fit import error
from benchmarks.links import E4, Link, simulate, simulate_emotibit
from tests.devices import SETTINGS, bridge, new_id, opened, outlet, subscribed
from tests.running import until

KINDS = ("unix", "lsl", "counting", "emotibit")
EMOTIBIT = {"bvp": ("PPG_GRN", "PPGGreen"), "eda": ("EDA", "EDA"), "temp": ("TEMP1", "Temperature")}

type Units = dict[str, tuple[str, int]]
"""Each unit's kind and seed, by its ID."""


def links(kind: str, seed: int, minutes: float) -> dict[str, Link]:
    if kind == "emotibit":
        return {name: simulate_emotibit(name, seed, minutes=minutes) for name in EMOTIBIT}
    return {name: simulate(name, "lsl", seed, minutes=minutes) for name in E4}


def count(link: Link, seed: int) -> int:
    """How many of its samples are sent."""
    return len(link.truth) - seed % 2 * (1 + seed % 5)


def publish(units: Units, minutes: float, sent, release) -> None:
    clock, schedule, outlets = load(SETTINGS).local_clock, [], {}
    for unit, (kind, seed) in units.items():
        own = {} if kind == "emotibit" else bridge("mcherep", unit)
        for name, link in links(kind, seed, minutes).items():
            rate = link.spec.nominal_rate
            outlets[unit, name] = own.get(name) or outlet(*EMOTIBIT[name], 1, rate, "float32", unit)
            due = (link.stamps.device_time + link.stamps.clock_offset)[: count(link, seed)]
            schedule += [(at, unit, name, n, due[0] + n / rate) for n, at in enumerate(due)]
    schedule.sort()
    until(lambda: subscribed(outlets), 120)
    start = clock()
    origins = {"unix": time.time(), "counting": start}
    for due, unit, name, number, counted in schedule:
        if (wait := start + due - clock()) > 0:
            time.sleep(wait)
        origin, out = origins.get(units[unit][0]), outlets[unit, name]
        out.push_sample([number] * out.channel_count, origin + counted if origin else 0.0)
    sent.set()
    release.wait()


def record(units: Units, minutes: float) -> dict[str, dict[str, list]]:
    """The blocks of each unit's streams."""
    context = multiprocessing.get_context("spawn")
    sent, release = context.Event(), context.Event()
    sender = context.Process(target=publish, args=(units, minutes, sent, release), daemon=True)
    sender.start()

    def found():
        ours = {id_: u for u in LslWristband.scan(SETTINGS) for id_ in units if id_ in u.label}
        return len(ours) == len(units) and ours

    with ExitStack() as devices:
        kept = {
            id_: devices.enter_context(opened(LslWristband(SETTINGS, unit)))
            for id_, unit in until(found, 120).items()
        }
        if not sent.wait(60 * minutes + 150):
            raise SystemExit("The driver did not subscribe to every stream.")
        time.sleep(1)
    release.set()
    sender.join()
    return {id_: dict(sink.blocks) for id_, sink in kept.items()}


def report(units: Units, minutes: float, blocks: dict[str, dict[str, list]]) -> bool:
    """Print a row for each kind, and say whether all are on target."""
    rows = defaultdict(list)
    for unit, (kind, seed) in units.items():
        for name, link in links(kind, seed, minutes).items():
            spec = blocks[unit][name][-1].spec
            records = (Record("", b.arrival, pack_block(b, 0, 0)) for b in blocks[unit][name])
            stream = align(spec, *unpack_blocks(records, spec))
            numbers = stream.values.reshape(len(stream.time), -1)[:, 0].astype(int)
            missing = count(link, seed) - len(numbers)
            rows[kind].append((error(stream.time, link.truth[numbers]), len(stream.gaps), missing))
    print("stamps    streams  median error (ms)  worst (ms)  false gaps  samples missing")
    on_target = True
    for kind, results in rows.items():
        errors, gaps, missing = np.array(results).T
        print(
            f"{kind:9} {len(errors):7} {1000 * np.median(errors):18.2f} {1000 * errors.max():11.2f}"
            f" {gaps.sum():11.0f} {missing.sum():16.0f}"
        )
        on_target &= errors.max() <= 0.02 and not gaps.any() and not missing.any()
    return on_target


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--units", type=int, default=6, help="of each kind, at most 8")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=2)
    options = parser.parse_args()
    kinds = itertools.chain.from_iterable([kind] * options.units for kind in KINDS)
    units = {new_id(): (kind, seed) for seed, kind in enumerate(kinds, options.first_seed)}
    return 0 if report(units, options.minutes, record(units, options.minutes)) else 1


if __name__ == "__main__":
    sys.exit(main())
