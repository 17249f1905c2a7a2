"""Beats and RMSSD on generated pulse waves whose beat times are known, beside NeuroKit2.

Each wave is five minutes at 64 Hz, with its own heart rate (55 to 100 bpm), variability and noise.
NeuroKit2 runs as it comes: `ppg_clean`, `ppg_findpeaks` and the RMSSD of all its intervals.
`tops` times our own usable beats at their highest point, on the 64 Hz grid, as a wristband might.
Thresholds were chosen on seeds from 1000 on. Errors are mean absolute ones; a false beat lies more
than 150 ms from every true one.
"""

import argparse

import numpy as np

from acquisition.spans import as_spans
from acquisition.streams import Floats, Stream, StreamSpec
from analysis.signals.beats import pulse_wave
from benchmarks.beats import TOLERANCE, Streams, default_cycles, distance

SECONDS, RATE = 300, 64
KINDS = ("one hump", "two humps", "restless", "walking", "slipping")


def _noise(rng: np.random.Generator, low: float, high: float) -> Floats:
    """Of unit size, between two frequencies."""
    frequency = np.fft.rfftfreq(SECONDS * RATE, 1 / RATE)
    band = (frequency >= low) & (frequency <= high)
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=SECONDS * RATE)) * band)
    return noise / noise.std()


def generate(kind: str, seed: int) -> tuple[Streams, Floats]:
    """A wristband's streams, and when each beat rises most steeply."""
    rng, time = np.random.default_rng(seed), np.arange(SECONDS * RATE) / RATE
    breath, usual = _noise(rng, 0.18, 0.35), 60 / rng.uniform(55, 100)
    swing = rng.uniform(0.015, 0.05) * usual * (breath + _noise(rng, 0.01, 0.12))
    count = np.cumsum(1 / (usual * (1 + swing))) / RATE
    beats = np.interp(np.arange(0.5, count[-1]), count, time)
    wave, echo = np.zeros(len(time)), 0.35 if kind == "one hump" else rng.uniform(0.7, 0.9)
    for beat in beats:
        near = slice(*time.searchsorted([beat - 1, beat + 2]))
        since = (time[near] - beat) / min(usual, 1) - 0.064
        wave[near] += np.exp(-((since / np.where(since < 0, 0.09, 0.16)) ** 2))
        wave[near] += echo * rng.normal(1, 0.1) * np.exp(-(((since - 0.25) / 0.13) ** 2))
    wave = wave * (1 + 0.1 * breath) + rng.uniform(0.01, 0.05) * _noise(rng, 0.3, 8)
    acc = np.column_stack([_noise(rng, 0.3, 10) for _ in "xyz"])
    moving = np.clip(_noise(rng, 0.01, 0.25) + 0.3, 0, None) * (kind == "restless")
    wave += moving * np.exp(_noise(rng, 0.01, 0.2) - 1.2) * _noise(rng, 0.5, 4)
    acc *= 0.01 + 0.15 * moving[:, None]
    if kind == "walking":  # steps near the heart's own rate leave a wave like a pulse
        steps = 2 * np.pi * (time / usual * rng.uniform(0.85, 1.6) + 0.1 * _noise(rng, 0.01, 0.2))
        walks = time % 100 > 50
        wave += walks * rng.uniform(0.5, 2) * (np.sin(steps) + 0.4 * np.sin(2 * steps))
        acc += 0.3 * walks[:, None] * np.sin(steps[:, None] * [1, 0.5, 1] + [0, 1, 2])
    if kind == "slipping":  # the sensor loses the pulse, and sees only the arm's movement
        loose = time % 100 > 50
        wave[loose], acc[loose] = 0.4 * _noise(rng, 0.4, rng.uniform(2, 5))[loose], 15 * acc[loose]
    rows = {"bvp": (RATE, time, wave), "acc": (32, time[::2], acc[::2] + np.array([0, 0, 1]))}
    return {
        name: Stream(StreamSpec(name=name, unit="", nominal_rate=rate, source="Generated"), *own)
        for name, (rate, *own) in rows.items()
    }, beats


def _rmssd(changes: Floats) -> float:
    return float(1000 * np.sqrt(np.mean(changes**2)))


def compare(kind: str, seed: int) -> dict[str, float]:
    """Each way's RMSSD in ms, and the shares of usable time and of false beats."""
    import neurokit2

    streams, true = generate(kind, seed)
    cycles, bvp = default_cycles(streams, (0, SECONDS)), streams["bvp"]
    cleaned = neurokit2.ppg_clean(bvp.values, sampling_rate=RATE)
    peaks = neurokit2.ppg_findpeaks(cleaned, sampling_rate=RATE)["PPG_Peaks"] / RATE
    ((_, wave),) = pulse_wave(bvp)
    after = (
        (cycles.start[:, None] * RATE + np.arange(RATE * 0.4)).astype(int).clip(max=len(wave) - 1)
    )
    tops = (after[:, 0] + wave[after].argmax(axis=1)) / RATE
    ours = np.union1d(cycles.start[cycles.usable], cycles.end[cycles.usable])
    return {
        "true": _rmssd(np.diff(true, 2)),
        "ours": cycles.precise().rmssd(as_spans([0, SECONDS])),
        "NeuroKit2": _rmssd(np.diff(peaks, 2)),
        "tops": _rmssd(np.diff(tops, 2)[cycles.pairs(cycles.precise().usable)[:-1]]),
        "usable": cycles.interval[cycles.usable].sum() / SECONDS,
        "false": float((distance(ours, true) > TOLERANCE).mean()),
    }


def main() -> None:
    """Print one line per kind of wave."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--waves", type=int, default=20, help="how many of each kind")
    seeds = range(parser.parse_args().waves)
    for kind in KINDS:
        rows = [compare(kind, seed) for seed in seeds]
        found = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        errors = ", ".join(
            f"{way} {np.abs(found[way] - found['true']).mean():.1f}"
            for way in ("ours", "NeuroKit2", "tops")
        )
        print(
            f"{kind}: true RMSSD {found['true'].mean():.1f} ms; error: {errors}; "
            f"usable {found['usable'].mean():.1%}, false {found['false'].mean():.2%}"
        )


if __name__ == "__main__":
    main()
