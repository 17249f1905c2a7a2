"""The check that every stream gets: rate, share of numbers, and flat or clipped channels."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from acquisition.clock import now
from acquisition.live import Live, RecentSamples
from acquisition.quality.verdict import Verdict
from acquisition.spans import Spans, as_spans, runs, without
from acquisition.streams import CONTINUOUS, WRISTBAND, Stream, StreamSpec

_SECONDS = 10
_LEAST_SECONDS = 2
_FEW_NUMBERS, _NO_NUMBERS = 0.75, 0.05  # shares of the samples; blinks alone stay above both
_RATE_TOLERANCE, _TOO_SLOW = 0.1, 0.5
_CLIPPED = 0.1  # of a channel's samples, at its least or its greatest value
_WAVES = ("ppg", "ecg", "respiration", "other")
_NAMED_CHANNELS = 4
_LOOK = "Check that the tracker sees both eyes, and calibrate it."
_WIRE = "Check the sensor's contact, its cable and its program."


def stream_verdicts(live: Live) -> list[Verdict]:
    """One for each stream. Those with checks of their own are named only if something is wrong."""
    verdicts = []
    for spec in live.specs.values():
        with np.errstate(invalid="ignore", over="ignore"):  # a sensor may send infinity
            verdict = _judge(live, spec)
        has_own = spec.role == WRISTBAND or spec.kind in ("hr", "ibi") or spec.is_battery
        if verdict.level in ("warn", "fail") or not has_own:
            verdicts.append(verdict)
    return verdicts


def _judge(live: Live, spec: StreamSpec) -> Verdict:
    verdict = partial(Verdict, f"stream:{spec.name}", spec.title, role=spec.role)
    remedy = _LOOK if spec.kind in ("gaze", "pupil") else _WIRE
    window, silence = live.window(spec.name, _SECONDS), now() - live.arrivals[spec.name]
    if not spec.nominal_rate and spec.kind not in CONTINUOUS:
        if window is None:
            return verdict("good", "Connected; nothing has come yet.")
        if not len(window.time) or np.isfinite(window.values).any():
            return verdict("good", f"The latest came {silence:.0f} s ago.")
        return verdict("fail", "It sends no numbers.", remedy)
    if not spec.packet_interval and not spec.nominal_rate and silence > _SECONDS:
        return verdict("fail", f"Nothing has come for {silence:.0f} s.", remedy)
    if window is None or len(window.time) < 2 or np.ptp(window.time) < _LEAST_SECONDS:
        return verdict("unknown", "Waiting for a few seconds of signal.")

    known = np.isfinite(window.values.reshape(len(window.time), -1))
    share = float(known[:, spec.measuring].any(axis=1).mean())
    if share < _FEW_NUMBERS:
        message = f"{share:.0%} of its samples hold numbers."
        return verdict("fail" if share < _NO_NUMBERS else "warn", message, remedy)
    rate = live.rate(spec.name)
    if rate and spec.nominal_rate and abs(rate / spec.nominal_rate - 1) > _RATE_TOLERANCE:
        return verdict(
            "fail" if rate < _TOO_SLOW * spec.nominal_rate else "warn",
            f"{rate:.4g} samples a second arrive; it declares {spec.nominal_rate:g}.",
            "Check its link, and the rate that its program is set to.",
        )
    if _should_vary(spec):
        dead, clipped = _dead_and_clipped(window, known)
        if dead.sum() == spec.measuring.sum():
            return verdict("warn" if _may_idle(spec) else "fail", "The signal is flat.", remedy)
        if dead.any():
            return verdict("warn", f"Flat or empty: {_named(spec, dead)}.", remedy)
        if clipped.any() and spec.kind in _WAVES:
            advice = "Check the sensor's contact, or lower the gain."
            return verdict("warn", f"Clipped: {_named(spec, clipped)}.", advice)
    pace = f"{rate:.0f} a second, " if rate else ""
    return verdict("good", f"{pace}{share:.0%} numbers.")


def with_signal(stream: Stream) -> Spans:
    """What a stored stream covers, less where it would have failed this check as flat."""
    if stream.is_text or not _should_vary(stream.spec) or _may_idle(stream.spec):
        return stream.covered()
    rows = np.flatnonzero(stream.has_value())
    values = stream.values if stream.values.ndim > 1 else stream.values[:, None]
    same = np.ones(len(rows[1:]), bool)
    for column in np.flatnonzero(np.resize(stream.spec.measuring, values.shape[1])):
        before, after = values[rows[:-1][same], column], values[rows[1:][same], column]
        same[same] = ~((before < after) | (before > after))  # so that NaN is no change
    flat = as_spans(stream.time[rows[runs(same)]])
    return without(stream.covered(), flat[flat[:, 1] - flat[:, 0] >= _SECONDS])


def _should_vary(spec: StreamSpec) -> bool:
    return spec.kind in (*_WAVES, "gaze", "pupil") and spec.role != WRISTBAND


def _may_idle(spec: StreamSpec) -> bool:
    """A lone channel of an unknown kind may be a trigger line."""
    return spec.kind == "other" and not spec.channels


def _dead_and_clipped(
    window: RecentSamples, known: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    values, measuring = window.values.reshape(known.shape), window.spec.measuring
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    at_an_end = np.maximum((values == low).sum(axis=0), (values == high).sum(axis=0))
    enough = max(_CLIPPED * len(values), 10)
    return ~(high > low) & measuring, (at_an_end >= enough) & measuring


def _named(spec: StreamSpec, which: NDArray[np.bool_]) -> str:
    names = [spec.channels[at] for at in np.flatnonzero(which)] if spec.channels else ["the signal"]
    more = len(names) - _NAMED_CHANNELS
    return ", ".join(names[:_NAMED_CHANNELS]) + f" and {more} more" * (more > 0)
