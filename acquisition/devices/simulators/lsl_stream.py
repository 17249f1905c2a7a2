"""A simulated LSL stream of the type, width and rate that a role asks for."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acquisition.devices.lsl.other_streams import LslStream
from acquisition.devices.simulators import wearer
from acquisition.devices.simulators.outlets import SimulatedOutlets, Track
from acquisition.streams import Floats
from protocol.roles import DeviceRole
from protocol.study import DeviceSettings

_DRIFT = 30e-6  # as of a common crystal
_SHORTEST_TICK = 0.008


class _SimulatedKind(NamedTuple):
    type: str
    words: str
    """A pattern for the roles and names that mean it."""
    rate: float
    burst_seconds: float
    channels: dict[str, str]
    """The unit of each label. Further channels repeat these, under numbers."""
    signal: Callable[[Floats], NDArray[Any]]


def _cues(time: Floats) -> NDArray[Any]:
    return np.array([f"cue {number % 4 + 1}" for number in np.round(time / 5).astype(int)], object)


_EYES = {"x": "normalized", "y": "normalized", "pupil": "mm"}
_SCALP = dict.fromkeys(wearer.ELECTRODES, "microvolts")
_MODELS = (
    _SimulatedKind("Markers", "marker|trigger|event", 0.2, 0, {"marker": ""}, _cues),
    _SimulatedKind("EEG", "eeg", 500, 0.032, _SCALP, wearer.eeg),
    _SimulatedKind("Gaze", "gaze|eye|tobii", 120, 0.008, _EYES, wearer.eyes),
    _SimulatedKind(
        "Pupil", "pupil", 120, 0.008, {"pupil": "mm"}, lambda time: wearer.eyes(time)[:, 2]
    ),
    _SimulatedKind("Respiration", "resp|breath", 25, 0.2, {"belt": "a.u."}, wearer.breath),
    _SimulatedKind("ECG", "ecg|ekg|chest|heart", 130, 73 / 130, {"ecg": "microvolts"}, wearer.ecg),
    _SimulatedKind("EDA", "eda|gsr|skin", 32, 0.125, {"eda": "µS"}, wearer.eda),
    _SimulatedKind("PPG", "ppg|bvp|pulse", 64, 0.125, {"ppg": "a.u."}, wearer.bvp),
    _SimulatedKind("Signal", "", 100, 0.05, {"signal": ""}, lambda time: wearer.eeg(time)[:, 0]),
)


class SimulatedStream(SimulatedOutlets, LslStream):
    """It goes by the role's `type`, or else by its name, and sends in that device's bursts."""

    def __init__(self, settings: DeviceSettings, role: DeviceRole) -> None:
        hints = [role.type] if role.type else [role.role, role.name]
        meant = (m for hint in hints for m in _MODELS[:-1] if re.search(m.words, hint.lower()))
        self._model = model = next(meant, _MODELS[-1])
        self._tick = max(min(model.burst_seconds / 2, self._tick), _SHORTEST_TICK)
        super().__init__(settings, f"Simulated {role.type or model.type} stream")
        self.filling(role)

    def _tracks(self) -> list[Track]:
        role, model = self.role, self._model
        rate, is_text = role.rate or model.rate, model.signal is _cues
        columns = np.arange(role.channels or len(model.channels)) % len(model.channels)
        labels = (*model.channels, *map(str, range(len(model.channels) + 1, len(columns) + 1)))

        def make(first: int, count: int) -> NDArray[Any]:
            time = np.arange(first, first + count) / rate
            values = model.signal(time).reshape(count, -1).take(columns, axis=1)
            return values if is_text else values.astype(np.float32)

        return [
            Track(
                role.name or "Simulated",
                role.type or model.type,
                rate,
                make,
                labels[: len(columns)],
                tuple(np.take(list(model.channels.values()), columns).tolist()),
                "string" if is_text else "float32",
                burst=math.floor(model.burst_seconds * rate + 0.5) or 1,
                drift=_DRIFT,
                regular=not is_text,
            )
        ]
