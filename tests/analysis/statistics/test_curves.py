import numpy as np
import pytest

from analysis.statistics.curves import evidence, joined, response_curve
from benchmarks.calibration import (
    AFTER,
    BEFORE,
    RATE,
    TRIALS,
    event_times,
    rates,
    responses,
    wander,
)

TIME = np.arange(0, 600, 1 / RATE)
TRUTH = responses(np.arange(-BEFORE, AFTER + 1) / RATE, np.ones(1), 1)


def rows(times):
    return np.round(times * RATE).astype(int)


def person(seed, number=None, size=1.0):
    random = np.random.default_rng(seed)
    events = event_times(random, 600).round()[:number]
    signal = 0.3 * wander(random, len(TIME), 3) + responses(TIME, events + 1, size)
    return evidence(signal, rows(events), [], BEFORE, AFTER)


def test_a_neighbours_response_is_not_put_down_to_the_event():
    random = np.random.default_rng(0)
    causes = event_times(random, 590).round()
    bystanders = causes[::2] + random.integers(1, 3, len(causes[::2]))
    signal = 0.05 * wander(random, len(TIME), 3) + responses(TIME, causes + 1, 1)
    alone = evidence(signal, rows(bystanders), [], BEFORE, AFTER)
    apart = evidence(signal, rows(bystanders), [rows(causes)], BEFORE, AFTER)
    assert alone.mean.max() > 0.5 and np.abs(apart.mean).max() < 0.1
    caused = response_curve([evidence(signal, rows(causes), [rows(bystanders)], BEFORE, AFTER)])
    assert caused.mean == pytest.approx(TRUTH, abs=0.12)
    assert caused.p < 0.05 < response_curve([apart]).p


def test_what_cannot_be_told_apart_or_has_no_signal_gives_no_curve():
    signal, events = wander(np.random.default_rng(0), len(TIME), 3), rows(np.arange(30.0, 570, 47))
    assert evidence(signal, events, [events], BEFORE, AFTER) is None
    assert evidence(0 * signal + 2, events, [], BEFORE, AFTER) is None
    assert evidence(np.where(TIME < 35, signal, np.nan), events, [], BEFORE, AFTER) is None


def test_points_that_every_event_masks_stay_empty():
    signal, events = wander(np.random.default_rng(0), len(TIME), 3), rows(np.arange(30.0, 570, 47))
    signal[events[:, None] + np.arange(12)] = np.nan
    curve = response_curve([evidence(signal, events, [], BEFORE, AFTER)])
    assert np.flatnonzero(np.isnan(curve.mean)).tolist() == list(range(BEFORE, BEFORE + 12))
    assert set(curve.events) == {0, len(events)} and 0 < curve.p <= 1


def test_an_artefact_that_one_event_leaves_unmasked_is_no_response():
    random = np.random.default_rng(0)
    events = rows(np.cumsum(random.uniform(25, 45, 15)))
    signal = wander(random, len(TIME), 1)
    signal[events[1:, None] + np.arange(12)] = np.nan
    signal[events[0] + np.arange(2, 10)] += 8
    curve = response_curve([evidence(signal, events, [], BEFORE, AFTER)])
    assert curve.mean[BEFORE + 6] > 5 and curve.p > 0.2


def test_shifts_vary_as_much_as_the_curve_does_when_masks_gather_at_the_events():
    random, sizes = np.random.default_rng(0), []
    for _ in range(60):
        events = np.cumsum(random.uniform(25, 45, 15))
        since = TIME[:, None] - events
        noise = wander(random, len(TIME), 4)
        noise *= 1 + 2 * ((since >= 4) & (since < 6)).any(axis=1)
        noise[((since >= 0) & (since < 4)).any(axis=1)] = np.nan
        found = evidence(noise, rows(events), [], BEFORE, AFTER)
        sizes.append((found.mean / found.error)[BEFORE + 18])
    assert np.std(sizes) == pytest.approx(1, abs=0.3)


def test_one_wild_event_hardly_moves_the_studys_curve():
    steady = [person(seed) for seed in range(5)]
    curve = response_curve([*steady, person(9, number=1, size=7)])
    assert curve.mean.max() == pytest.approx(1, abs=0.25)  # 2 if each counted the same
    assert (curve.people, curve.used) == (6, sum(own.used for own in steady) + 1)
    assert np.isfinite(curve.low).all() and np.isnan(response_curve(steady[:4]).low).all()


def test_two_who_respond_in_different_degrees_still_respond():
    assert response_curve([person(0), person(1, size=8)]).p < 0.01


def test_visits_add_up():
    first, second = person(0), person(1)
    both = joined([first, second])
    assert both.used == first.used + second.used and (both.error < first.error).all()
    assert both.shifted.std(axis=0) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("name", "studies"), list(zip(TRIALS, (30, 30, 25, 60, 60), strict=True)))
def test_a_small_sample_of_simulated_studies_keeps_its_error_rates(name, studies):
    false, found, covered = rates(name, studies, seed=0)
    limit = 0.05 + 3 * np.sqrt(0.05 * 0.95 / studies)
    assert false <= limit and 1 - covered <= limit and found >= (0.4 if "moves" in name else 0.6)
