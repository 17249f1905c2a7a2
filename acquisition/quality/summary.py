"""How good a finished recording's signals were."""

from collections.abc import Callable

import numpy as np

from acquisition.quality import measures
from acquisition.streams import Floats, Stream

_SENSORS = ("bvp", "eda", "acc", "temp")
_BETWEEN_BEATS = 3.0  # seconds; a longer silence of a heart-rate sensor is a gap


def summarise(streams: dict[str, Stream], start: float, end: float) -> dict[str, float]:
    """Shares from 0 to 1 of the time from `start` to `end`, in seconds on the session clock.

    `complete` is what the least complete signal covers. `pulse`, `still` and `eda_contact` are
    shares of what was recorded, and absent if their stream has less than ten seconds there.
    """
    if end <= start:
        return {}
    numeric = {name: s for name, s in streams.items() if s.values.dtype.kind not in "OU"}
    sensors = {n: numeric[n] for n in _SENSORS if n in numeric and numeric[n].spec.nominal_rate}
    shares = {}
    if sensors:
        shares["complete"] = min(_covered(s, 1.5 / _rate(s), start, end) for s in sensors.values())
    elif beats := [numeric[name] for name in ("hr", "ibi") if name in numeric]:
        shares["complete"] = max(_covered(s, _BETWEEN_BEATS, start, end) for s in beats)

    tests: dict[str, tuple[str, Callable[[Floats, Stream], bool]]] = {
        "pulse": ("bvp", lambda span, s: measures.pulse_rate(span, _rate(s)) is not None),
        "still": ("acc", lambda span, s: measures.motion(span) <= measures.STILL),
        "eda_contact": ("eda", lambda span, s: measures.in_contact(span, s.spec)),
    }
    for key, (name, passes) in tests.items():
        if stream := sensors.get(name):
            values = stream.values[slice(*np.searchsorted(stream.time, [start, end]))]
            with np.errstate(invalid="ignore", over="ignore"):
                passed = [passes(span, stream) for span in measures.spans(values, _rate(stream))]
            if passed:
                shares[key] = float(np.mean(passed))
    return shares


def _rate(stream: Stream) -> float:
    return stream.fit.fitted_rate or stream.spec.nominal_rate


def _covered(stream: Stream, reach: float, start: float, end: float) -> float:
    """Each sample outside a gap covers the time to the next, up to `reach` seconds."""
    time = stream.time
    until = np.minimum(np.r_[time[1:], np.inf], time + reach)
    seconds = np.clip(until, start, end) - np.clip(time, start, end)
    for first, last in np.searchsorted(time, stream.gaps):
        seconds[first:last] = 0
    return min(float(seconds.sum() / (end - start)), 1.0)
