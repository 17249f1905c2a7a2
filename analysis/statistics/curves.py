"""A signal's response to events: separated by regression, and tested against circular shifts.

Positions are rows of an evenly sampled signal, in which NaN is masked.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from acquisition.streams import Floats, Ints
from analysis.statistics.differences import ALPHA, FEWEST

SHIFTS = 999
_STEPS = 20
"""A curve is a cubic spline with this many pieces, and is tested twice in each."""
_DRIFT = 3
"""What is slower than this many windows counts as drift."""
_SHORTEST = 2
"""Windows of usable signal without which nothing is fitted."""
_HALF_WEIGHT = 10
"""With this many events a person weighs half of what any number would give."""
_NEARNESSES = 4
"""Rows are sorted by how much around them is masked, into this many kinds and the clear ones."""
_NEGLIGIBLE = 1e-6

_AS_LIST = GetPydanticSchema(
    lambda *_: core_schema.no_info_plain_validator_function(
        np.array, serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist)
    )
)
type Points = Annotated[Floats, _AS_LIST]
type Counts = Annotated[Ints, _AS_LIST]


@dataclass(frozen=True)
class Evidence:
    """What one person's signal says of a curve. Arrays have a value for each row of the window."""

    used: int
    """How many events it rests on."""
    events: Counts
    """How many had usable signal at each point."""
    mean: Points
    error: Points
    """The standard deviation of the curves that shifts give."""
    packed: bytes

    @property
    def shifted(self) -> NDArray[np.float32]:
        """Those curves at the tested points, in units of `error`; 0 where unknown."""
        return np.frombuffer(self.packed, "<f2").reshape(SHIFTS, -1).astype(np.float32)


@dataclass(frozen=True)
class ResponseCurve:
    """The change from the rows before the event; NaN where it is unknown."""

    people: int
    used: int
    """How many events it rests on, of all those people."""
    count: Counts
    """How many people had usable signal at each point."""
    events: Counts
    """And how many events."""
    mean: Points
    low: Points
    """With `high`, a band for the whole curve at once; NaN where too few stand behind it."""
    high: Points
    p: float
    """The share of shifts whose curve strays as far from zero anywhere; NaN with too few events."""


def evidence(
    signal: Floats, events: Ints, others: Sequence[Ints], before: int, after: int
) -> Evidence | None:
    """The response to `events`, less the responses to `others`; None if nothing can be told.

    The usable rows are shifted against the events, so that each shift meets the same masks.
    """
    from scipy.fft import irfft, next_fast_len, rfft

    usable, window = np.isfinite(signal), np.arange(-before, after + 1)
    rows, row_of = int(usable.sum()), np.where(usable, usable.cumsum() - 1, -1)
    places = [_places(row_of, own[:, None] + window) for own in (events, *others)]
    counts = (places[0] >= 0).sum(axis=0)
    if rows < _SHORTEST * len(window) or not counts[:before].any() or not counts[before:].any():
        return None
    splines = _splines(len(window))
    table = np.vstack([signal[usable], *(_regressors(own, splines, rows) for own in places)])
    table = _without_drift(table, _DRIFT * len(window))
    left, own, rest = np.split(table, [1, 1 + len(splines)])
    # Freedman and Lane: what the other events leave unexplained is what is shifted.
    scale, nuisance = (own**2).sum(axis=1).max(), _orthonormal(rest)[0]
    left, own = (part - part @ nuisance.T @ nuisance for part in (left[0], own))
    tested, weights, hidden = _orthonormal(own, scale)
    change = splines - np.average(splines[:, :before], 1, counts[:before], keepdims=True)
    known = (counts > 0) & (np.abs(hidden @ change).max(axis=0, initial=0) < 0.05)
    known &= ((weights @ change) ** 2).sum(axis=0) > _NEGLIGIBLE / scale
    if not known[_tested(len(window))].any() or left.std() <= 1e-9 * np.abs(signal[usable]).max():
        return None

    length, size = next_fast_len(rows, real=True), left.std()
    looped = np.pad(left / size, (0, length - rows), "reflect").astype(np.float32)
    shifts = np.random.default_rng(zlib.crc32(looped.tobytes())).integers(length, size=SHIFTS)
    shifts = np.r_[0, shifts]
    directions = np.vstack([tested, nuisance]).astype(np.float32)
    fits = irfft(rfft(directions, length).conj() * rfft(looped), length)[:, shifts]
    energy = np.r_[0, np.tile(looped, 2).astype(float) ** 2].cumsum()
    unexplained = energy[shifts + rows] - energy[shifts] - (fits**2).sum(axis=0)
    noise = np.sqrt(np.maximum(unexplained, _NEGLIGIBLE * rows))
    curves = (size * noise[0] / noise * fits[: len(tested)]).T @ (weights @ change)
    curves[:, ~known] = nan
    curves[1:] *= _widening(left / size, tested, weights @ change, usable)
    error = np.sqrt((curves[1:] ** 2).mean(axis=0))
    used = int((places[0] >= 0).any(axis=1).sum())
    return Evidence(used, counts * known, curves[0], error, _packed(curves[1:] / error))


def joined(parts: Sequence[Evidence]) -> Evidence:
    """One person's evidence from several visits, each weighted by its precision."""
    if len(parts) == 1:
        return parts[0]
    at, precision = _tested(len(parts[0].mean)), np.nan_to_num([p.error**-2 for p in parts])
    error = np.where(precision.any(axis=0), precision.sum(axis=0), nan) ** -0.5
    mean = np.nansum(precision * [part.mean for part in parts], axis=0) * error**2
    shares = np.sqrt(precision[:, None, at]) * error[at]
    shifted = np.nansum(shares * [part.shifted for part in parts], axis=0)
    events = np.sum([part.events for part in parts], axis=0)
    return Evidence(sum(p.used for p in parts), events, mean, error, _packed(shifted, slice(None)))


def response_curve(people: Sequence[Evidence]) -> ResponseCurve:
    """The mean of their curves, each weighted by its events, with a band and a test.

    From `FEWEST` people on, the test rests on how they differ, and so speaks of people like them.
    With fewer it adds up their own evidence (Stouffer's method), and speaks of them alone. Either
    way it heeds only the points that `FEWEST` stand behind.
    """
    events = np.array([own.events for own in people])
    means, errors = np.nan_to_num([[own.mean, own.error] for own in people]).swapaxes(0, 1)
    count, at = (events > 0).sum(axis=0), _tested(events.shape[1])
    shifted = np.array([own.shifted for own in people])
    with np.errstate(divide="ignore", invalid="ignore"):  # points without anybody, or with one
        weights = events / (events + _HALF_WEIGHT)
        weights /= weights.sum(axis=0)
        mean, error = (found[0] for found in _weighted(means[:, None], weights))
        if count[at].max() >= FEWEST:
            sound = banded = count >= FEWEST
            observed = (mean / error)[at]
            # Without a response the noisiest make the scatter. The band must also hold where
            # all add to it alike, by differing in their response.
            shares = weights[:, at].astype(np.float32)
            noises = shifted * errors[:, None, at].astype(np.float32), shifted
            chance = np.array([np.divide(*_weighted(noise, shares)) for noise in noises])
        else:
            sound, error = events.sum(axis=0) >= FEWEST, errors[0]
            banded = sound & (len(people) == 1)
            roots = np.sqrt(events / events.sum(axis=0))[:, at]
            observed = np.nansum(roots * (means / errors)[:, at], axis=0)
            chance = (roots[:, None] * shifted).sum(axis=0, keepdims=True)
    farthest = np.abs(observed[sound[at]]).max(initial=0) * (1 - 1e-3)  # shifts are kept rounded
    chance = np.abs(chance[..., sound[at]]).max(axis=2, initial=0)
    p = float(1 + (chance[0] >= farthest).sum()) / (1 + SHIFTS) if sound[at].any() else nan
    limit = np.quantile(chance, 1 - ALPHA, axis=1, method="higher").max()
    reach = np.where(banded, limit * error, nan)
    used, totals = sum(own.used for own in people), events.sum(axis=0)
    return ResponseCurve(len(people), used, count, totals, mean, mean - reach, mean + reach, p)


def _widening(noise: Floats, tested: Floats, blends: Floats, usable: NDArray[np.bool_]) -> Floats:
    """How much more each point of the curve varies where the events are than where shifts go.

    People move when something happens, so masks gather at the events. The signal beside a mask is
    noisier than elsewhere, and rows on its two sides are less alike than neighbours are.
    """
    from scipy.ndimage import uniform_filter1d

    window, rows = blends.shape[1], np.flatnonzero(usable)
    if rows[-1] - rows[0] < len(rows):
        return np.ones(window)
    masked = uniform_filter1d(1.0 - usable, window // 4 | 1)[usable]
    kind = np.ceil(_NEARNESSES * masked - _NEGLIGIBLE).astype(int)
    level = np.sqrt((np.bincount(kind, noise**2) + 1) / (np.bincount(kind) + 1))[kind]
    apart = np.diff(rows, prepend=rows[0] - 1).clip(max=window).cumsum() - 1
    there = _covariance(noise / level, tested * level, apart, window)
    anywhere = _covariance(noise, tested, np.arange(len(rows)), window)
    real, shifted = (((own @ blends) * blends).sum(axis=0) for own in (there, anywhere))
    widening: Floats = np.sqrt(np.maximum(real / shifted.clip(min=_NEGLIGIBLE**2), 1))
    return widening


def _covariance(noise: Floats, directions: Floats, places: Ints, lags: int) -> Floats:
    """Of the directions' sums over such noise, from its autocovariance at these places."""
    from scipy.fft import irfft, next_fast_len, rfft

    length = next_fast_len(int(places[-1]) + 2 * lags, real=True)
    table = np.zeros((2 + len(directions), length), np.float32)
    table[0, places], table[1, places], table[2:, places] = noise, 1, directions
    spectra = rfft(table)
    products, pairs = irfft(np.abs(spectra[:2]) ** 2, length)
    lag = np.minimum(np.arange(length), np.arange(length, 0, -1))
    fading = (1 - (lag / lags / 2) ** 2).clip(0) ** 2  # distant lags add little but error
    power = rfft((fading * products / pairs.clip(min=1)).astype(np.float32)).real.clip(0)
    covariance: Floats = ((spectra[2:] * power) @ spectra[2:].conj().T).real / length
    return covariance


def _weighted(values: NDArray[Any], weights: NDArray[Any]) -> tuple[Floats, Floats]:
    """Means over the first axis, and their standard errors from the values' scatter (HC2)."""
    mean = np.einsum("psk,pk->sk", values, weights)
    scatter = np.einsum("psk,pk->sk", (values - mean) ** 2, weights**2 / (1 - weights))
    return mean, np.sqrt(scatter)


def _tested(points: int) -> slice:
    return slice(None, None, max(points // _STEPS // 2, 1))


def _packed(shifted: Floats, at: slice | None = None) -> bytes:
    return np.nan_to_num(shifted[:, at or _tested(shifted.shape[1])]).astype("<f2").tobytes()


def _places(row_of: Ints, positions: Ints) -> Ints:
    """Which usable row lies at each position; -1 if none does."""
    return np.where(
        (positions >= 0) & (positions < len(row_of)), row_of.take(positions, mode="clip"), -1
    )


def _splines(points: int) -> Floats:
    """Rows of evenly spaced cubic B-splines that sum to 1 throughout the window."""
    pieces = (points - 1) // max(points // _STEPS, 2)
    apart = np.abs(np.linspace(0, pieces, points) - np.arange(-1, pieces + 2)[:, None])
    splines: Floats = ((2 - apart).clip(0) ** 3 - 4 * (1 - apart).clip(0) ** 3) / 6
    return splines


def _regressors(places: Ints, splines: Floats, rows: int) -> Floats:
    """For each spline, the sum over the events of its copies."""
    from scipy.sparse import csr_array

    event, point = np.nonzero(places >= 0)
    hits = csr_array((np.ones(len(point)), (places[event, point], point)), (rows, splines.shape[1]))
    regressors: Floats = (hits @ splines.T).T
    return regressors


def _without_drift(table: Floats, rows: int) -> Floats:
    """Taking the same running mean off the signal and the regressors leaves the fit unbiased."""
    from scipy.ndimage import uniform_filter1d

    steady: Floats = table - uniform_filter1d(table, rows, axis=1)
    return steady


def _orthonormal(regressors: Floats, scale: float = 0) -> tuple[Floats, Floats, Floats]:
    """Rows that span them, the weights that make those, and the blends that the data hide."""
    sizes, blends = np.linalg.eigh(regressors @ regressors.T)
    seen = sizes > _NEGLIGIBLE * (scale or sizes.max(initial=0))
    weights = (blends[:, seen] / np.sqrt(sizes[seen])).T
    return weights @ regressors, weights, blends[:, ~seen].T
