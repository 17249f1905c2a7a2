"""How well each recipe finds the beats that Empatica lists in IBI.csv.

The reference is not an ECG: Empatica finds its beats in the same wave, and lists only the easiest.
A beat is found if one of ours lies within 150 ms of it, after the constant lag (within 10 s) that
finds the most. Participants 0 and 4 are scored over play, and the other exports whole.
docs/signals.md says on which of them the thresholds were chosen.

  covered   the share of the time that IBI.csv's intervals cover
  usable    the share that the recipe does not mask, and its ratio to `covered`
  kept      the share of Empatica's beats that lie outside masked stretches
  found     the share of those that the recipe finds; `of all` counts every masked one as missed
  false     of our usable beats inside Empatica's unbroken runs, the share that match none of theirs
  HR error  the mean absolute difference in heart rate, beat by beat, where both have an interval
  vs HR.csv the same for 10 s means against Empatica's HR.csv, over everything usable, which
            also reaches what IBI.csv leaves out (HR.csv is itself smoothed and uncertain)
  RMSSD     ours and Empatica's, over the very same pairs of intervals. `shared` is the root of the
            mean product of the two series of changes: the part that errors of timing did not make,
            as far as the two methods err independently
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from acquisition.readers.e4_export import read_e4_export
from acquisition.spans import as_spans, touching
from acquisition.streams import Floats, Stream
from analysis.signals.beats import HR_WINDOW, pulse_wave
from analysis.signals.heart import Cycles
from analysis.signals.pulse_amplitude import published_stages
from analysis.signals.quality import find_motion
from protocol.errors import LabError
from protocol.study import SignalSettings

DATA = Path(__file__).parents[2] / "shared" / "data"
TOLERANCE = 0.15

type Streams = dict[str, Stream]
type Span = tuple[float, float]


def play_of(data: Path, participant: str) -> tuple[Streams, Span]:
    """A Toadstool participant's streams, and the start and end of their play."""
    name = f"participant_{participant}"
    folder = data / "toadstool" / "participants" / name
    export = read_e4_export(folder / f"{name}_sensor_raw")
    told = json.loads((folder / f"{name}_session.json").read_text(encoding="utf-8"))
    start, stop = (told[key] - export.start_unix for key in ("start_time", "stop_time"))
    return export.streams, (start, stop)


def default_cycles(streams: Streams, span: Span) -> Cycles:
    """The default recipe, with no marks."""
    motion = find_motion(
        [streams["acc"]] if "acc" in streams else [], SignalSettings().motion_threshold
    )
    return Cycles.of_pulse(pulse_wave(streams["bvp"]), motion, as_spans())


def published_cycles(streams: Streams, span: Span) -> Cycles:
    """Every peak of the published recipe, which masks nothing."""
    stages = published_stages(streams["bvp"], span)
    peaks = stages.time[stages.peaks] if stages else np.empty(0)
    interval = np.diff(peaks)
    return Cycles(peaks[:-1], peaks[1:], interval, interval * np.nan, (0 * interval).astype("u1"))


def distance(times: Floats, others: Floats) -> Floats:
    """From each time to the nearest of `others`, which increase."""
    padded = np.r_[-np.inf, others, np.inf]
    after = padded.searchsorted(times)
    return np.minimum(times - padded[after - 1], padded[after] - times)


def score(streams: Streams, span: Span, cycles: Cycles) -> dict[str, float]:
    """The figures that the module's docstring defines."""
    ibi, seconds = streams["ibi"], span[1] - span[0]
    listed = (ibi.time - ibi.values >= span[0]) & (ibi.time <= span[1])
    ends, intervals = ibi.time[listed], ibi.values[listed]
    detected = np.union1d(cycles.start, cycles.end)

    def fit(lag: float) -> tuple[int, float]:
        apart = distance(ends + lag, detected)
        return (apart > TOLERANCE).sum(), np.minimum(apart, TOLERANCE).sum()

    ends = ends + min(np.arange(-10, 10, 0.02), key=fit)
    ours = np.union1d(cycles.start[cycles.usable], cycles.end[cycles.usable])
    kept = touching(ends, ends, np.c_[cycles.start, cycles.end][cycles.usable])
    found = distance(ends, ours) <= TOLERANCE
    judged = ours[touching(ours, ours, np.c_[ends - intervals, ends])]
    theirs = np.union1d(ends - intervals, ends)
    error = np.abs(cycles.heart_rate(ends - intervals / 2) - 60 / intervals)
    return {
        "beats": len(ends),
        "covered": intervals.sum() / seconds,
        "usable": cycles.interval[cycles.within(as_spans(span))].sum() / seconds,
        "kept": kept.mean(),
        "found": _mean(found[kept]),
        "of_all": found.mean(),
        "false": _mean(distance(judged, theirs) > TOLERANCE),
        "hr_error": _mean(error),
        "hr_csv": _against_hr(streams["hr"], span, cycles) if "hr" in streams else np.nan,
    } | _variability(cycles.precise(), ends, intervals)


def _variability(cycles: Cycles, ends: Floats, intervals: Floats) -> dict[str, float]:
    ours, theirs = np.diff(cycles.at(cycles.interval, ends - intervals / 2)), np.diff(intervals)
    both = np.isfinite(ours) & (np.abs(np.diff(ends) - intervals[1:]) < 0.02)
    products = {"rmssd": ours**2, "their_rmssd": theirs**2, "shared": ours * theirs}
    return {name: 1000 * max(_mean(rows[both]), 0) ** 0.5 for name, rows in products.items()}


def _against_hr(hr: Stream, span: Span, cycles: Cycles) -> float:
    during = (hr.time >= span[0] + HR_WINDOW) & (hr.time <= span[1])
    rates = cycles.heart_rate(hr.time[during, None] - np.arange(0, HR_WINDOW, 0.25))
    enough = np.isfinite(rates).mean(axis=1) >= 0.3
    return _mean(np.abs(np.nanmean(rates[enough], axis=1) - hr.values[during][enough]))


def _mean(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else np.nan


def recordings(data: Path) -> Iterator[tuple[str, Streams, Span]]:
    """Every real recording that has a pulse wave and beats to compare with."""
    for participant in "04":
        yield f"participant {participant}", *play_of(data, participant)
    for path in sorted((data / "e4").iterdir()):
        if (path.is_dir() or path.suffix == ".zip") and not path.name.startswith("toadstool"):
            try:
                streams = read_e4_export(path).streams
            except LabError as error:
                print(f"{path.stem}: not read. {error.cause}")
                continue
            bvp, ibi = streams.get("bvp"), streams.get("ibi")
            if bvp and ibi and len(bvp.time) and (ibi.time <= bvp.time[-1]).any():
                yield path.stem, streams, (bvp.time[0], bvp.time[-1])
            else:
                print(f"{path.stem}: no listed beats within a pulse wave")


def main() -> None:
    """Print one line per recording and recipe."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of real recordings")
    data = parser.parse_args().data
    if not (data / "toadstool").is_dir():
        parser.error(f"there are no recordings in {data}")
    for name, streams, span in recordings(data):
        for recipe, method in (("default", default_cycles), ("published", published_cycles)):
            figures = score(streams, span, method(streams, span))
            if recipe == "default":
                heading = "{}: {:.1f} min, {beats} listed beats, covered {covered:.1%}"
                print(heading.format(name, (span[1] - span[0]) / 60, **figures))
            line = (
                "  {:9}  usable {usable:6.1%} ({:4.1f}x)  kept {kept:6.1%}  found {found:6.1%} "
                "(of all {of_all:6.1%})  false {false:5.1%}  HR error {hr_error:4.1f} bpm  "
                "vs HR.csv {hr_csv:4.1f} bpm"
            )
            print(line.format(recipe, figures["usable"] / figures["covered"], **figures))
            if recipe == "default":
                line = (
                    "{:13}RMSSD {rmssd:.0f} ms, Empatica's {their_rmssd:.0f}, shared {shared:.0f}"
                )
                print(line.format("", **figures))


if __name__ == "__main__":
    main()
