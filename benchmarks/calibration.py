"""How often the tests cry wolf, find a planted effect, and cover it, in simulated studies.

Signals wander as heart rate does, or burst as skin conductance does. People differ in scale, in
their number of events and in how much is masked. Events come in clusters, and a second kind of
event, which often follows the tested one, always evokes a response.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing import get_context
from os import environ, process_cpu_count
from typing import Any

import numpy as np
from scipy.signal import lfilter

from acquisition.streams import Floats
from analysis.statistics.curves import evidence, response_curve
from analysis.statistics.differences import ALPHA, corrected, difference

RATE, BEFORE, AFTER, MEASURES = 4, 20, 60, 8
type Trial = Callable[[np.random.Generator], tuple[bool, bool, bool]]
"""Whether it found an effect where none is, found the planted one, and covered that."""


def wander(random: np.random.Generator, rows: int, seconds: float) -> Floats:
    """Noise of unit variance that forgets its past in about this time."""
    kept = np.exp(-1 / (RATE * seconds))
    steps = random.normal(0, np.sqrt(1 - kept**2), rows)
    return lfilter([1], [1, -kept], steps, zi=[kept * random.normal()])[0]


def event_times(random: np.random.Generator, seconds: float, apart: float = 15) -> Floats:
    """Clustered moments, at least 2 s apart."""
    times = np.cumsum(2 + random.lognormal(np.log(apart) - 0.5, 1, round(seconds)))
    return times[times < seconds - 1]


def responses(time: Floats, onsets: Floats, size: float | Floats) -> Floats:
    """A skin conductance response of this height from each onset on."""
    kicks = np.bincount(time.searchsorted(onsets), size * np.ones(len(onsets)), len(time) + 1)[:-1]
    since = np.arange(30 * RATE) / RATE
    shape = (1 - np.exp(-((since / 1.5) ** 2))) * np.exp(-since / 3)
    return np.convolve(kicks, shape / shape.max())[: len(time)]


def motion(random: np.random.Generator, time: Floats, events: Floats) -> Floats:
    """What it adds to a signal: it masks up to half, and is likelier just after an event."""
    moving = wander(random, len(time), 6) + responses(time, events, 0.5)
    return np.where(moving > np.quantile(moving, random.uniform(0.5, 1)), np.nan, 0)


def restless_motion(random: np.random.Generator, time: Floats, events: Floats) -> Floats:
    """It masks 30 to 85%, most of all at the events, and what it just fails to mask is noisy."""
    moving = wander(random, len(time), 6) + responses(time, events - 2, random.uniform(1, 3))
    spare = np.quantile(moving, random.uniform(0.15, 0.7)) - moving
    artefacts = random.uniform(0, 3) * np.exp(-2 * spare.clip(0)) * wander(random, len(time), 1)
    return np.where(spare < 0, np.nan, artefacts)


def curve_trial(
    people: int, minutes: float, size: float, random: np.random.Generator, restless: bool = False
) -> tuple[bool, bool, bool]:
    """The planted response is `size` standard deviations of the noise, and varies by a third."""
    time, skin = np.arange(0, 60 * minutes, 1 / RATE), random.random() < 0.5
    null, planted = [], []
    for _ in range(people):
        events = event_times(random, time[-1], random.uniform(10, 60)).round()
        followed = events[random.random(len(events)) < 0.3]
        others = np.r_[
            followed + random.uniform(2, 8, len(followed)), event_times(random, time[-1], 90)
        ]
        others = np.round(others * RATE) / RATE
        if skin:
            bursts = random.uniform(0, time[-1], round(4 * minutes))
            noise = responses(time, bursts, random.lognormal(0, 0.7, len(bursts)))
            noise = noise / noise.std() + 0.1 * wander(random, len(time), 0.5)
        else:
            noise = sum(0.58 * wander(random, len(time), seconds) for seconds in (1, 8, 120))
        signal = random.lognormal(0, 0.4) * noise + responses(time, others + 1, 1)
        signal += (restless_motion if restless else motion)(random, time, events)
        own = size * (random.normal(1, 1 / 3) if people > 1 else 1)
        rows = (events * RATE).astype(int), [(others * RATE).astype(int)], BEFORE, AFTER
        null.append(evidence(signal, *rows))
        planted.append(evidence(signal + responses(time, events + 1, own), *rows))
    if not any(null):
        return curve_trial(people, minutes, size, random, restless)
    nothing, found = (response_curve([*filter(None, group)]) for group in (null, planted))
    truth = responses(np.arange(-BEFORE, AFTER + 1) / RATE, np.ones(1), size)
    missed = (truth < found.low) | (truth > found.high)
    return nothing.p <= ALPHA, found.p <= ALPHA, not missed.any()


def contrast_trial(
    people: int, paired: bool, random: np.random.Generator
) -> tuple[bool, bool, bool]:
    """Means over 5 minutes of eight related measures, half of them skewed. One has the effect."""
    size = 1.0 if paired else 2.0
    levels = random.normal(size=(1 if paired else 2, people, MEASURES))
    drift = wander(random, 2 * people * (MEASURES + 1) * 1200, 120)
    drift = drift.reshape(people, MEASURES + 1, 2, 1200).mean(axis=3).transpose(2, 0, 1)
    values = levels + drift[..., 1:] + 0.6 * drift[..., :1]
    values[..., MEASURES // 2 :] = np.exp(values[..., MEASURES // 2 :] / 2)
    names = [[f"{group * (not paired)} {who}" for who in range(people)] for group in range(2)]

    def test(first: Floats, second: Floats) -> Any:
        return difference(
            dict(zip(names[0], first, strict=True)), dict(zip(names[1], second, strict=True))
        )

    null = [test(*values[..., measure]).p for measure in range(MEASURES)]
    found = test(values[0, :, 0], values[1, :, 0] + size * random.normal(1, 1 / 3, people))
    recovered = corrected([found.p, *null[1:]])[0] <= ALPHA
    return min(corrected(null)) <= ALPHA, recovered, found.low <= size <= found.high


TRIALS: dict[str, Trial] = {
    "Response, 1 person, 35 minutes": partial(curve_trial, 1, 35, 1.5),
    "Response, 1 person who moves at the events": partial(curve_trial, 1, 35, 1.5, restless=True),
    "Response, 12 people, 5 minutes each": partial(curve_trial, 12, 5, 1.5),
    "Conditions, 24 people, paired": partial(contrast_trial, 24, True),
    "Conditions, two groups of 12": partial(contrast_trial, 12, False),
}


def _run(name: str, seed: int, study: int) -> tuple[bool, bool, bool]:
    return TRIALS[name](np.random.default_rng([seed, study]))


def rates(
    name: str, studies: int, seed: int, spread: Callable[..., Iterator[object]] = map
) -> Floats:
    """The shares of false positives, of recovered effects and of covered ones."""
    return np.mean([*spread(partial(_run, name, seed), range(studies))], axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2029)
    options = parser.parse_args()
    environ["OPENBLAS_NUM_THREADS"] = "1"
    print("| Test | False positives | Effect found | Effect covered |\n| --- | --- | --- | --- |")
    with get_context("spawn").Pool(process_cpu_count()) as pool:
        for name in TRIALS:
            shares = rates(name, options.studies, options.seed, pool.map)
            print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
