"""Verdicts on the wristband's latest signals."""

from functools import partial

import numpy as np

from acquisition.live import Live, Window
from acquisition.quality import measures
from acquisition.quality.measures import SPAN
from acquisition.quality.verdict import Verdict

_PULSE_MEMORY = 60  # seconds
_TREND_MEMORY = 180
_CLIMBING = 0.08  # of the level, in a minute
_LOW_CONDUCTANCE = 0.1  # µS
_SETTLED_BEATS = 8  # a minute, between the first and the last third of the memory
_REFIT = "Fasten the wristband snugly, a finger's width behind the wrist bone."
_WARM_UP = "Extend the warm-up: the electrodes need a little sweat."


def wristband_verdicts(live: Live) -> list[Verdict]:
    """Verdicts on whichever of these signals the device has."""
    verdicts = [_pulse(live)]
    if _has(live, "acc"):
        verdicts.append(_motion(live))
    if _has(live, "eda"):
        verdicts.append(_contact(live))
    verdicts.append(_baseline(live))
    if "battery" in live.specs:
        verdicts.append(_battery(live))
    return verdicts


def _has(live: Live, name: str) -> bool:
    return name in live.specs and live.specs[name].nominal_rate > 0


def _recent(live: Live, name: str, seconds: float, least: float) -> Window | None:
    """A regular stream's last `seconds`, if they hold at least `least` seconds of samples."""
    # The newest samples are still waiting for their packet to fill.
    window = live.window(name, seconds + 2) if _has(live, name) else None
    enough = window and len(window.time) >= max(least * window.spec.nominal_rate, 3)
    return window if enough else None


def _wrist_motion(live: Live, seconds: float) -> float:
    window = _recent(live, "acc", seconds, 2)
    return measures.motion(window.values) if window else np.nan


def _heart_rates(live: Live, seconds: float) -> list[float | None]:
    """Beats a minute in each span, the newest first; None where there was no pulse."""
    if _has(live, "bvp"):
        if not (wave := _recent(live, "bvp", seconds, SPAN)):
            return []
        rate = wave.spec.nominal_rate
        return [measures.pulse_rate(span, rate) for span in measures.spans(wave.values, rate)]
    beats = live.window("hr", seconds) or live.window("ibi", seconds)
    if not beats or not len(beats.time):
        return []
    age = (beats.time[-1] - beats.time) // SPAN
    rates = [float(np.median(beats.values[age == each])) for each in np.unique(age)]
    if beats.spec.name == "ibi":
        rates = [60 / interval if interval else 0 for interval in rates]
    return [rate if 20 < rate < 250 else None for rate in rates]


def _pulse(live: Live) -> Verdict:
    verdict = partial(Verdict, "pulse", "Pulse")
    if not (rates := _heart_rates(live, _PULSE_MEMORY)):
        return verdict("unknown", "Waiting for a few seconds of pulse.")
    if rates[0]:
        return verdict("good", f"{rates[0]:.0f} beats a minute.")
    if _wrist_motion(live, SPAN) > measures.STILL:
        return verdict("warn", "Movement hides the pulse.", "Ask the participant to rest the arm.")
    remedy = _REFIT if _has(live, "bvp") else "Moisten the sensor and tighten its strap."
    if any(rates) or len(rates) < 3 or _wrist_motion(live, _PULSE_MEMORY) > measures.STILL:
        return verdict("warn", "The pulse is unclear.", remedy)
    return verdict("fail", f"No pulse for {SPAN * len(rates)} seconds.", remedy)


def _motion(live: Live) -> Verdict:
    verdict = partial(Verdict, "motion", "Wrist motion")
    motion = _wrist_motion(live, 3)
    if np.isnan(motion):
        return verdict("unknown", "Waiting for the motion sensor.")
    if motion > measures.STILL:
        remedy = "Except in the warm-up, ask the participant to keep that hand still."
        return verdict("warn", "The wrist is moving.", remedy)
    return verdict("good", "The wrist is still.")


def _contact(live: Live) -> Verdict:
    verdict = partial(Verdict, "eda", "Skin contact")
    if not (eda := _recent(live, "eda", 2 * SPAN, SPAN)):
        return verdict("unknown", "Waiting for a few seconds of skin conductance.")
    calibrated = measures.in_microsiemens(eda.spec)
    level = float(np.median(eda.values))
    shown = f"{level:.2f} µS" if calibrated else "uncalibrated"
    if not measures.in_contact(eda.values, eda.spec):
        remedy = f"Check that both electrodes touch the skin. {_WARM_UP}"
        return verdict("fail" if calibrated else "warn", f"The signal is flat ({shown}).", remedy)
    if (_conductance_trend(live, 60) or 0) > _CLIMBING:
        return verdict("warn", f"The signal is still climbing ({shown}).", _WARM_UP)
    if calibrated and level < _LOW_CONDUCTANCE:
        return verdict("warn", f"The signal is weak ({shown}).", _WARM_UP)
    return verdict("good", f"{'In contact' if calibrated else 'The signal varies'} ({shown}).")


def _conductance_trend(live: Live, least: float) -> float | None:
    eda = _recent(live, "eda", _TREND_MEMORY, least)
    return measures.trend(eda.values, eda.spec.nominal_rate) if eda else None


def _baseline(live: Live) -> Verdict:
    verdict = partial(Verdict, "baseline", "Baseline")
    least = 2 / 3 * _TREND_MEMORY
    conductance = _conductance_trend(live, least)
    rates = _heart_rates(live, _TREND_MEMORY)
    if conductance is None and len(rates) * SPAN < least:
        return verdict("unknown", "Needs two minutes of signal.")
    third = max(len(rates) // 3, 1)
    late, early = ([rate for rate in part if rate] for part in (rates[:third], rates[-third:]))
    heart = float(np.median(late) - np.median(early)) if min(len(late), len(early)) > 1 else None

    remedy = "Before play, let the participant rest a little longer."
    if acc := _recent(live, "acc", 60, SPAN):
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
    eda = _recent(live, "eda", SPAN, SPAN / 2)
    if heart is None and not (eda and measures.in_contact(eda.values, eda.spec)):
        return verdict("unknown", "No signal is clear enough to tell.")
    return verdict("good", "The signals have settled.")


def _battery(live: Live) -> Verdict:
    verdict = partial(Verdict, "battery", "Battery")
    window = live.window("battery", np.inf)
    if not window or not window.spec.calibrated or not 0 <= window.values[-1].min() <= 1:
        remedy = "Charge the wristband fully before each session."
        return verdict("unknown", "This device does not report a charge level.", remedy)
    charge = float(window.values[-1].min())
    if charge >= 0.2:
        return verdict("good", f"{charge:.0%} left.")
    remedy = "Charge the wristband, or use another."
    return verdict("fail" if charge < 0.05 else "warn", f"{charge:.0%} left.", remedy)
