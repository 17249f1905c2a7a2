"""Which seconds train a network, which stop its training, and which judge it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acquisition.streams import Floats, Ints
from analysis.learning.affect.settings import Split
from protocol.errors import LabError

type Mask = NDArray[np.bool_]

FOLDS = 3
_VALIDATION_TENTHS = (2, 7)
_GUARDS_PER_SESSION = 40
"""A guard is at most this fraction of a participant's usable time, or it would eat the data."""


@dataclass(frozen=True)
class Fold:
    """Masks over the seconds of one model's participants."""

    known: Mask
    """All that may be learned from. ZeroR is its mean."""
    train: Mask
    validation: Mask
    test: Mask
    """Empty for the last fit, on all the data."""


def guard_for(seconds: int, wanted: int) -> int:
    """The guard for a participant with this many usable seconds."""
    return min(wanted, max(1, seconds // _GUARDS_PER_SESSION))


def make_folds(owner: Ints, time: Floats, split: Split, guard: int) -> tuple[list[Fold], Fold]:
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

    def clear_of(held_out: Mask) -> Mask:
        clear = ~held_out
        for rows in people:
            # Half a second more, so that the last second of a guard is in it despite jitter.
            reach = guard_for(len(rows), guard) + 0.5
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
        return Fold(known, train, validation, test)

    if split == "guarded" and len(people) > 1:
        tests = [owner == owner[rows[0]] for rows in people]
    else:
        tests = [nothing.copy() for _ in range(FOLDS)]
        for rows in people:
            for test, third in zip(tests, np.array_split(rows, FOLDS), strict=True):
                test[third] = True
    return [fold(test) for test in tests], fold(nothing)
