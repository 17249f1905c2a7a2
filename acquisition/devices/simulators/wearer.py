"""Believable signals of someone sitting and playing, as functions of seconds since the start."""

import math

import numpy as np

from acquisition.devices.signals import E4
from acquisition.streams import Floats

SIGNALS = ("bvp", "acc", "eda", "temp")
ELECTRODES = ("Fz", "C3", "Cz", "C4", "Pz", "PO7", "Oz", "PO8")

_MEAN_RATE = 72 / 60
_SWAYS = ((0.05, 4.3), (0.04, 11.0), (0.08, 170.0))  # beats a second, and period in seconds
_RESPONSE_SLOT = 14.0  # one skin conductance response falls somewhere in each
_ECG_WAVES = ((-0.19, 0.03, 120), (0, 0.013, 1100), (0.035, 0.012, -250), (0.3, 0.06, 280))
"""P, R, S and T: place and width in beats, and height in microvolts."""


def beats(time: Floats) -> Floats:
    """How many heartbeats there have been, with their fraction."""
    count = _MEAN_RATE * time
    for depth, period in _SWAYS:
        count = count + depth * period / math.tau * np.sin(math.tau * time / period)
    return count


def _chance(key: Floats) -> Floats:
    """Numbers from 0 to 1 that look random and depend only on `key`."""
    return np.asarray(np.sin(key * 12.9898 + 4.1414) * 43758.5453 % 1)


def bvp(time: Floats) -> Floats:
    """The pulse wave."""
    phase = beats(time) % 1
    systole = np.exp(-(((phase - 0.25) / np.where(phase < 0.25, 0.09, 0.16)) ** 2))
    reflection = 0.35 * np.exp(-(((phase - 0.58) / 0.13) ** 2))
    swell = 1 + 0.1 * breath(time)
    return np.asarray(90 * swell * (systole + reflection - 0.3) + 2 * (_chance(time) - 0.5))


def eda(time: Floats) -> Floats:
    """Skin conductance in microsiemens."""
    level = 2.4 + 0.08 * np.sin(math.tau * time / 400)
    for slots_ago in range(4):
        slot = time // _RESPONSE_SLOT - slots_ago
        since = np.maximum(time - (slot + _chance(slot)) * _RESPONSE_SLOT, 0)
        level = level + 0.25 * _chance(slot + 0.5) * (np.exp(-since / 4) - np.exp(-since / 0.9))
    return level + 0.004 * _chance(time)


def _acc(time: Floats) -> Floats:
    sway = np.sin(math.tau * time[:, None] / np.array([23, 31, 41]))
    tremor = _chance(time[:, None] + np.array([0.11, 0.23, 0.37])) - 0.5
    return np.round(np.array([-22, 12, 58]) + 2 * sway + 1.2 * tremor)


def _temp(time: Floats) -> Floats:
    return np.round((32.6 + 0.15 * np.sin(math.tau * time / 900) + 0.03 * _chance(time)) * 50) / 50


def breath(time: Floats) -> Floats:
    """The chest's expansion, from -1 to 1."""
    return np.asarray(np.sin(math.tau * time / 4.3))


def ecg(time: Floats) -> Floats:
    """A chest lead, in microvolts."""
    phase = (beats(time) + 0.5) % 1 - 0.5
    waves = sum(size * np.exp(-(((phase - at) / width) ** 2)) for at, width, size in _ECG_WAVES)
    return np.asarray(waves + 40 * breath(time) + 20 * (_chance(time) - 0.5))


def eeg(time: Floats) -> Floats:
    """An alpha rhythm over slow waves and noise at each of `ELECTRODES`, in microvolts."""
    place = np.arange(len(ELECTRODES))
    turn = math.tau * time[:, None]
    alpha = (4 + 2 * place) * np.sin(10.2 * turn + place / 3) * (1 + 0.6 * np.sin(turn / 3.1))
    noise = _chance(time[:, None] + place / 7) - 0.5
    return np.asarray(alpha + 15 * np.sin(0.7 * turn + place) + 12 * noise)


def eyes(time: Floats) -> Floats:
    """Gaze as shares of the screen from its top left, and the pupil in mm; NaN in a blink."""
    fixation = time[:, None] // 0.35 + np.array([0.2, 0.7])
    gaze = 0.35 + 0.3 * _chance(fixation) + 0.006 * _chance(time[:, None] + fixation)
    rows = np.c_[gaze, 3.6 + 0.3 * np.sin(math.tau * time / 19) + 0.02 * _chance(time)]
    rows[time % 4.7 > 4.55] = np.nan
    return np.asarray(rows)


def samples(signal: str, first: int, count: int) -> Floats:
    """Consecutive samples of one of `SIGNALS`, at the E4's rate and in its units."""
    time = np.arange(first, first + count) / E4[signal].nominal_rate
    return {"bvp": bvp, "acc": _acc, "eda": eda, "temp": _temp}[signal](time)
