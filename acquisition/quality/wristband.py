"""Verdicts on the latest signals of a wristband, a strap or another worn device."""

from collections.abc import Callable
from functools import partial

import numpy as np

from acquisition.live import Live, RecentSamples
from acquisition.quality import measures
from acquisition.quality.measures import SPAN
from acquisition.quality.verdict import Verdict
from acquisition.streams import WRISTBAND, Floats, SignalKind
from protocol.roles import role_title

_PULSE_MEMORY = 60  # seconds
_TREND_MEMORY = 180
_CLIMBING = 0.08  # of the level, in a minute
_LOW_CONDUCTANCE = 0.1  # µS
_SETTLED_BEATS = 8  # a minute, between the first and the last third of the memory
_WAVES: dict[SignalKind, Callable[[Floats, float], float | None]] = {
    "ecg": measures.ecg_rate,
    "ppg": measures.pulse_rate,
}
_REFIT = "Fasten the wristband snugly, a finger's width behind the wrist bone."
_WARM_UP = "Extend the warm-up: the electrodes need a little sweat."


class _Worn:
    """The streams of one role, by kind."""

    def __init__(self, live: Live, role: str) -> None:
        self.live, self._role = live, role
        own = [spec for spec in live.specs.values() if spec.role == role]
        # A driver's main stream of a kind has the shorter name.
        self.specs = {spec.kind: spec for spec in sorted(own, key=lambda spec: -len(spec.name))}
        self.battery = next((spec.name for spec in own if spec.is_battery), "")

    def verdict(self, key: str, title: str) -> partial[Verdict]:
        if self._role == WRISTBAND:
            return partial(Verdict, key, title)
        return partial(Verdict, f"{self._role}:{key}", f"{role_title(self._role)}: {title}")

    def window(self, kind: SignalKind, seconds: float) -> RecentSamples | None:
        return self.live.window(self.specs[kind].name, seconds) if kind in self.specs else None


def wristband_verdicts(live: Live) -> list[Verdict]:
    """Verdicts on whichever of these signals each worn device has. One stands for the baseline."""
    roles = sorted({spec.role for spec in live.specs.values()}, key=lambda r: (r != WRISTBAND, r))
    verdicts, settling = [], True
    for role in roles:
        worn = _Worn(live, role)
        beats = role == WRISTBAND or worn.specs.keys() & {"ecg", "ppg", "hr", "ibi"}
        if beats:
            verdicts.append(_pulse(worn))
        if _has(worn, "acc") and beats:
            verdicts.append(_motion(worn))
        if _has(worn, "eda"):
            verdicts.append(_contact(worn))
        if settling and (beats or _has(worn, "eda")):
            verdicts.append(_baseline(worn))
            settling = False
        if worn.battery:
            verdicts.append(_battery(worn))
    return verdicts


def _has(worn: _Worn, kind: SignalKind) -> bool:
    return kind in worn.specs and worn.specs[kind].nominal_rate > 0


def _recent(worn: _Worn, kind: SignalKind, seconds: float, least: float) -> RecentSamples | None:
    """A regular stream's last `seconds`, if they hold at least `least` seconds of samples."""
    # The newest samples are still waiting for their packet to fill.
    window = worn.window(kind, seconds + 2) if _has(worn, kind) else None
    enough = window and len(window.time) >= max(least * window.spec.nominal_rate, 3)
    return window if enough else None


def _wrist_motion(worn: _Worn, seconds: float) -> float:
    window = _recent(worn, "acc", seconds, 2)
    return measures.motion(window.values) if window else np.nan


def _heart_rates(worn: _Worn, seconds: float) -> list[float | None]:
    """Beats a minute in each span, the newest first; None where there was no pulse."""
    for kind, beats_in in _WAVES.items():
        if _has(worn, kind):
            if not (wave := _recent(worn, kind, seconds, SPAN)):
                return []
            rate = wave.spec.nominal_rate
            return [beats_in(span, rate) for span in measures.spans(wave.values, rate)]
    beats = worn.window("hr", seconds) or worn.window("ibi", seconds)
    if not beats or not len(beats.time):
        return []
    age = (beats.time[-1] - beats.time) // SPAN
    rates = [float(np.median(beats.values[age == span])) for span in np.unique(age)]
    if beats.spec.kind == "ibi":
        rates = [60 / interval if interval else 0 for interval in rates]
    return [rate if 20 < rate < 250 else None for rate in rates]


def _pulse(worn: _Worn) -> Verdict:
    verdict = worn.verdict("pulse", "Pulse")
    if not (rates := _heart_rates(worn, _PULSE_MEMORY)):
        return verdict("unknown", "Waiting for a few seconds of pulse.")
    if rates[0]:
        return verdict("good", f"{rates[0]:.0f} beats a minute.")
    if _wrist_motion(worn, SPAN) > measures.STILL:
        return verdict("warn", "Movement hides the pulse.", "Ask the participant to rest the arm.")
    remedy = _REFIT if _has(worn, "ppg") else "Moisten the sensor and tighten its strap."
    if any(rates) or len(rates) < 3 or _wrist_motion(worn, _PULSE_MEMORY) > measures.STILL:
        return verdict("warn", "The pulse is unclear.", remedy)
    return verdict("fail", f"No pulse for {SPAN * len(rates)} seconds.", remedy)


def _motion(worn: _Worn) -> Verdict:
    verdict = worn.verdict("motion", "Wrist motion")
    motion = _wrist_motion(worn, 3)
    if np.isnan(motion):
        return verdict("unknown", "Waiting for the motion sensor.")
    if motion > measures.STILL:
        remedy = "Except in the warm-up, ask the participant to keep that hand still."
        return verdict("warn", "The wrist is moving.", remedy)
    return verdict("good", "The wrist is still.")


def _contact(worn: _Worn) -> Verdict:
    verdict = worn.verdict("eda", "Skin contact")
    if not (eda := _recent(worn, "eda", 2 * SPAN, SPAN)):
        return verdict("unknown", "Waiting for a few seconds of skin conductance.")
    calibrated = measures.in_microsiemens(eda.spec)
    level = float(np.median(eda.values))
    shown = f"{level:.2f} µS" if calibrated else "uncalibrated"
    if not measures.in_contact(eda.values, eda.spec):
        remedy = f"Check that both electrodes touch the skin. {_WARM_UP}"
        return verdict("fail" if calibrated else "warn", f"The signal is flat ({shown}).", remedy)
    if (_conductance_trend(worn, 60) or 0) > _CLIMBING:
        return verdict("warn", f"The signal is still climbing ({shown}).", _WARM_UP)
    if calibrated and level < _LOW_CONDUCTANCE:
        return verdict("warn", f"The signal is weak ({shown}).", _WARM_UP)
    return verdict("good", f"{'In contact' if calibrated else 'The signal varies'} ({shown}).")


def _conductance_trend(worn: _Worn, least: float) -> float | None:
    eda = _recent(worn, "eda", _TREND_MEMORY, least)
    return measures.trend(eda.values, eda.spec.nominal_rate) if eda else None


def _baseline(worn: _Worn) -> Verdict:
    verdict = worn.verdict("baseline", "Baseline")
    least = 2 / 3 * _TREND_MEMORY
    conductance = _conductance_trend(worn, least)
    rates = _heart_rates(worn, _TREND_MEMORY)
    if conductance is None and len(rates) * SPAN < least:
        return verdict("unknown", "Needs two minutes of signal.")
    third = max(len(rates) // 3, 1)
    late, early = ([rate for rate in part if rate] for part in (rates[:third], rates[-third:]))
    heart = float(np.median(late) - np.median(early)) if min(len(late), len(early)) > 1 else None

    remedy = "Before play, let the participant rest a little longer."
    if acc := _recent(worn, "acc", 60, SPAN):
        motions = map(measures.motion, measures.spans(acc.values, acc.spec.nominal_rate))
        if np.median(list(motions)) > 3 * measures.STILL:
            return verdict("warn", "The participant is not at rest.", remedy)
    for name, change, limit in (
        ("The heart rate", heart, _SETTLED_BEATS),
        ("Skin conductance", conductance, _CLIMBING),
    ):
        if change and abs(change) > limit:
            course = "rising" if change > 0 else "falling"
            return verdict("warn", f"{name} is still {course}.", remedy)
    eda = _recent(worn, "eda", SPAN, SPAN / 2)
    if heart is None and not (eda and measures.in_contact(eda.values, eda.spec)):
        return verdict("unknown", "No signal is clear enough to tell.")
    return verdict("good", "The signals have settled.")


def _battery(worn: _Worn) -> Verdict:
    verdict = worn.verdict("battery", "Battery")
    window = worn.live.window(worn.battery, np.inf)
    if not window or not window.spec.calibrated or not 0 <= window.values[-1].min() <= 1:
        remedy = "Charge it fully before each session."
        return verdict("unknown", "This device does not report a charge level.", remedy)
    charge = float(window.values[-1].min())
    if charge >= 0.2:
        return verdict("good", f"{charge:.0%} left.")
    remedy = "Charge it, or use another."
    return verdict("fail" if charge < 0.05 else "warn", f"{charge:.0%} left.", remedy)
