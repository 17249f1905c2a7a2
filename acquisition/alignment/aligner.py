"""Choosing how a stream's raw stamps become times on the session clock."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.alignment.envelope import fit_envelope
from acquisition.alignment.positions import by_counter, by_device_time, by_order, even_step
from acquisition.alignment.trust import believable, drifts, frozen
from acquisition.streams import ClockFit, Floats, Ints, Stamps, Stream, StreamSpec

_IRREGULAR = ("ibi", "hr", "battery", "tag")  # whatever rate a bridge declares for them
_CLOCK_STEP = 0.25  # seconds by which a regular stream's stamps may stray from its arrivals
_ANNOUNCED = 0.5  # seconds by which an irregular stream's stamp may lie after its arrival
_BACKDATED = 2.5  # and before the others, as a beat's does that waits for its packet
_NEIGHBOURHOOD = 15.0  # seconds either side in which an irregular stream's clock barely drifts


@dataclass(frozen=True)
class _Times:
    method: str
    time: Floats
    stamps: Floats
    """What the times were fitted to."""
    segments: int
    period: float = 0
    newest: Ints | slice = slice(None)
    """The samples whose residuals show the link's jitter, not their wait for a full packet."""
    longest: float = 1.5
    """The longest interval that is no gap, in periods."""


def align(spec: StreamSpec, values: NDArray[Any], stamps: Stamps) -> Stream:
    """Give every sample, in order, its time on the session clock, less `spec.delay`."""
    if not len(values):
        return Stream(spec, np.empty(0), values, stamps=stamps, residuals=np.empty(0))
    regular = (
        0 < spec.nominal_rate < np.inf
        and {spec.name, spec.kind}.isdisjoint(_IRREGULAR)
        and values.dtype.kind not in "OU"
        and len(values) > 1
    )
    # A device may stamp with anything. What is not a plausible number is tested for and unused.
    with np.errstate(invalid="ignore", over="ignore"):
        times = (_regular if regular else _irregular)(spec, values, stamps)

    time = np.maximum.accumulate(times.time)
    residuals = times.stamps - time
    median, p99 = np.percentile(residuals[times.newest], [50, 99])
    fit = ClockFit(
        method=times.method, segments=times.segments, residual_median=median, residual_p99=p99
    )
    broken = stamps.reconnects()
    if times.period:
        periods = np.diff(time) / times.period
        lost = periods > times.longest
        broken |= lost
        fit.lost_samples = int(np.sum(np.rint(periods[lost]) - 1))
        fit.fitted_rate = 1 / times.period
        fit.drift_ppm = 1e6 * (fit.fitted_rate / spec.nominal_rate - 1)
        if abs(fit.drift_ppm) > 50_000:
            fit.drift_ppm = 0
            fit.method += f"; the declared rate of {spec.nominal_rate:g} Hz is wrong"
    time -= spec.delay
    gaps = np.c_[time[:-1][broken], time[1:][broken]]
    return Stream(spec, time, values, fit, gaps, stamps, residuals)


def _regular(spec: StreamSpec, values: NDArray[Any], stamps: Stamps) -> _Times:
    """Times for samples that are said to come at a steady rate."""
    nominal = 1 / spec.nominal_rate
    sent = stamps.device_time + stamps.clock_offset
    step = even_step(stamps.device_time)
    believed = believable(stamps, _CLOCK_STEP, _CLOCK_STEP)
    trusted = bool(believed.all() and np.all(np.diff(sent) > -max(nominal, _CLOCK_STEP / 5)))
    if trusted and step and abs(step / nominal - 1) < 1e-5:
        trusted = not drifts(stamps)  # a source that only counts its samples knows no time
    if trusted and step and 0.1 < step / nominal < 10:
        intervals = np.diff(sent)
        ordinary = np.abs(intervals - step) < step / 2
        period = float(intervals[ordinary].mean()) if ordinary.any() else step
        return _Times("the source's own sample times", sent, sent, _links(stamps), period)

    observed = stamps.arrival
    if spec.counter_period and np.all(stamps.counter >= 0):
        method = "arrivals against the packet counter"
        positions = by_counter(stamps, spec.counter_period, spec.nominal_rate)
    elif trusted:
        method = "the source's stamps against the sample count, loss inferred"
        observed, positions = sent, by_order(stamps)
    elif step:
        method = "arrivals against the device's stamps, further loss inferred"
        positions = by_device_time(stamps, step)
    else:
        method = "arrivals against the sample count, loss inferred"
        positions = by_order(stamps)
    if (line := fit_envelope(observed, positions, nominal)) is None:
        return _unsteady(_irregular(spec, values, stamps, _CLOCK_STEP))
    time = line.time
    if step and 0 < (transport := time[0] - sent[0]) < 1:
        time = time - transport  # where the stamps began, they knew better than the arrivals
    return _Times(method, time, observed, line.stretches, line.period, line.newest)


def _unsteady(times: _Times) -> _Times:
    """Give unsmoothed times a mean rate, and gaps where an interval is far beyond the usual."""
    intervals = np.diff(np.maximum.accumulate(times.time))
    longest = 3 * np.percentile(intervals, 90)
    period = float(intervals[intervals <= longest].mean())
    method = f"{times.method}, unsmoothed because the rate is unsteady"
    return replace(times, method=method, period=period, longest=longest / period if period else 0)


def _irregular(
    spec: StreamSpec, values: NDArray[Any], stamps: Stamps, backdated: float = _BACKDATED
) -> _Times:
    """Times for samples that come when they come: nothing is smoothed."""
    sent = stamps.device_time + stamps.clock_offset
    if np.any(believed := believable(stamps, _ANNOUNCED, backdated)):
        time = np.where(believed, sent, stamps.arrival)
        method = "the source's own stamps" + ("" if believed.all() else ", or arrivals where wrong")
        return _Times(method, time, time, _links(stamps))
    lateness = stamps.arrival - stamps.device_time
    if not np.all(np.isfinite(lateness)):
        time = stamps.arrival
        if spec.name == "ibi" and values.ndim == 1 and values.dtype.kind == "f":
            # Of the beats in one packet, each came one interval before the next.
            elapsed = np.cumsum(np.clip(np.nan_to_num(values), 0, 3))
            newest = np.flatnonzero(np.diff(time, append=np.inf))
            time = time - (np.repeat(elapsed[newest], np.diff(newest, prepend=-1)) - elapsed)
        return _Times("arrivals", time, stamps.arrival, _links(stamps))

    cut = (
        stamps.reconnects()
        | (np.diff(stamps.device_time) < 0)
        | (np.abs(np.diff(lateness)) > _BACKDATED)
        | frozen(stamps)[1:]
    )
    waited = np.empty(len(lateness))
    for start, end in pairwise(np.flatnonzero(np.r_[True, cut, True])):
        late = lateness[start:end]
        waited[start:end] = late - _local_floor(stamps.device_time[start:end], late)
    method = "the device's stamps, moved to the promptest arrivals"
    return _Times(method, stamps.arrival - waited, stamps.arrival, 1 + int(cut.sum()))


def _local_floor(time: Floats, lateness: Floats) -> Floats:
    """The least lateness in each sample's span of time and the spans on either side."""
    spans, starts, span_of = np.unique(
        np.floor((time - time[0]) / _NEIGHBOURHOOD), return_index=True, return_inverse=True
    )
    own = np.minimum.reduceat(lateness, starts)
    adjacent = np.diff(spans) == 1
    earlier = np.r_[np.inf, np.where(adjacent, own[:-1], np.inf)]
    later = np.r_[np.where(adjacent, own[1:], np.inf), np.inf]
    floor: Floats = np.minimum.reduce([own, earlier, later])[span_of]
    return floor


def _links(stamps: Stamps) -> int:
    return 1 + int(np.count_nonzero(stamps.reconnects()))
