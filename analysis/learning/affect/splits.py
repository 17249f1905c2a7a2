"""Which seconds train a network, which stop its training, and which judge it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acquisition.streams import Floats, Ints
from analysis.learning.affect.selection import LabelledSession
from analysis.learning.affect.settings import AUTOMATIC, AffectSettings, Split
from protocol.errors import LabError

type Mask = NDArray[np.bool_]

FOLDS = 3
_VALIDATION_TENTHS = (2, 7)
_GUARDS_PER_SESSION = 40
"""A guard is at most this fraction of a participant's usable time, or it would eat the data."""
_SLOW_GUARDS_PER_SESSION = 20
"""The same, for an automatic guard."""
_USUAL_GUARD, _LONGEST_GUARD = 30, 600
_UNRELATED, _UNRELATED_SECONDS = 0.1, 10
"""A target has forgotten itself where its autocorrelation averages less than this for so long."""
_APART = 10**6
"""Seconds by which visits are taken to follow each other."""


@dataclass(frozen=True)
class Fold:
    """Masks over the seconds of one model's participants."""

    known: Mask
    """All that may be learned from. ZeroR is its mean."""
    train: Mask
    validation: Mask
    test: Mask
    """Empty for the last fit, on all the data."""
    guard: int = 0
    """Seconds; the shortest of its participants'."""


def guard_for(seconds: int, wanted: int, fraction: int = _GUARDS_PER_SESSION) -> int:
    """The guard for a participant with this many usable seconds."""
    return min(wanted, max(1, seconds // fraction))


def clock_of(visits: Sequence[LabelledSession]) -> Floats:
    """A time for each of their usable seconds that only rises, and keeps the visits far apart."""
    return np.concatenate([visit.time + number * _APART for number, visit in enumerate(visits)])


def whole_seconds(clock: Floats, longest: int) -> Ints:
    """Counted from 0, with every gap cut down to just over `longest`."""
    return np.r_[0, np.rint(np.diff(clock)).clip(1, longest + 1).cumsum()].astype(np.intp)


def autocorrelation(second: Ints, values: Floats, longest: int) -> Floats:
    """At each lag from 0 to `longest`, of values at these `whole_seconds`, with 0 in the gaps."""
    series = np.bincount(second, values - values.mean(), second[-1] + 1 + longest)
    products = np.correlate(series, series[:-longest])
    return np.asarray(products / (products[0] or 1))


def wanted_guard(visits: Sequence[LabelledSession], settings: AffectSettings) -> int:
    """The one that was set, or else as long as the target remembers itself, and at least 30 s."""
    if settings.guard_seconds != AUTOMATIC:
        return settings.guard_seconds
    return max(_USUAL_GUARD, *map(_remembered, visits))


def _remembered(visit: LabelledSession) -> int:
    second = whole_seconds(visit.time, _LONGEST_GUARD)
    alike = autocorrelation(second, visit.truth, _LONGEST_GUARD)
    filled = len(second) / (second[-1] + 1)  # gaps weaken it by about this much
    ahead = np.convolve(alike, np.ones(_UNRELATED_SECONDS) / _UNRELATED_SECONDS, "valid")
    return int(np.argmax(np.r_[ahead < _UNRELATED * filled, True]))


def folds_of(
    visits: Sequence[LabelledSession], settings: AffectSettings
) -> tuple[list[Fold], Fold]:
    """`make_folds` for the visits of one model, whose usable seconds follow one another."""
    people = [visit.participant for visit in visits]
    owner = np.repeat([people.index(who) for who in people], [len(visit.time) for visit in visits])
    automatic = settings.guard_seconds == AUTOMATIC
    fraction = _SLOW_GUARDS_PER_SESSION if automatic else _GUARDS_PER_SESSION
    guard = wanted_guard(visits, settings)
    return make_folds(owner, clock_of(visits), settings.chosen_split, guard, fraction)


def make_folds(
    owner: Ints, time: Floats, split: Split, guard: int, fraction: int = _GUARDS_PER_SESSION
) -> tuple[list[Fold], Fold]:
    """The folds that are judged, and the last fit.

    Each second has an `owner`, its participant, and a `time` in seconds that rises within an owner.
    """
    people = [np.flatnonzero(owner == number) for number in np.unique(owner)]
    nothing = np.zeros(len(time), bool)
    if split == "thesis":
        fourth = nothing.copy()
        for rows in people:
            fourth[rows[3::4]] = True
        return [Fold(~fourth, ~fourth, fourth, fourth)], Fold(~nothing, ~fourth, fourth, nothing)

    shortest = guard_for(min(map(len, people)), guard, fraction)

    def clear_of(held_out: Mask) -> Mask:
        clear = ~held_out
        for rows in people:
            # Half a second more, so that the last second of a guard is in it despite jitter.
            reach = guard_for(len(rows), guard, fraction) + 0.5
            held = time[rows][held_out[rows]]
            clear[rows] &= held.searchsorted(time[rows] - reach) == held.searchsorted(
                time[rows] + reach
            )
        return clear

    def fold(test: Mask) -> Fold:
        known = clear_of(test) if split == "guarded" else ~test
        validation = nothing.copy()
        for rows in people:
            tenths = np.array_split(rows[known[rows]], 10)
            validation[np.concatenate([tenths[k] for k in _VALIDATION_TENTHS])] = True
        train = known & clear_of(validation)
        if not (train.any() and validation.any()):
            raise LabError("The guard leaves nothing to train on.", "Choose a shorter guard.")
        return Fold(known, train, validation, test, shortest)

    if split == "guarded" and len(people) > 1:
        tests = [owner == owner[rows[0]] for rows in people]
    else:
        tests = [nothing.copy() for _ in range(FOLDS)]
        for rows in people:
            for test, third in zip(tests, np.array_split(rows, FOLDS), strict=True):
                test[third] = True
    return [fold(test) for test in tests], fold(nothing)
