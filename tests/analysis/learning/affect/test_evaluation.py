import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from analysis.learning.affect import results
from analysis.learning.affect.splits import guard_for, make_folds


def distance(time, first, second):
    return np.abs(time[first][:, None] - time[second]).min()


@given(st.integers(24, 900), st.integers(0, 600), st.integers(0, 99))
def test_a_guard_parts_training_validation_and_test(seconds, wanted, seed):
    time = np.cumsum(np.random.default_rng(seed).choice([1.0, 1.0, 1.0, 1.01, 7.0], seconds))
    folds, last = make_folds(np.zeros(seconds, int), time, "guarded", wanted)
    guard = guard_for(seconds, wanted)
    assert (sum(fold.test for fold in folds) == 1).all()
    for fold in folds:
        assert np.ptp(np.flatnonzero(fold.test)) + 1 == fold.test.sum()
        assert distance(time, fold.test, fold.known) > guard
    for fold in [*folds, last]:
        assert distance(time, fold.validation, fold.train) > guard
        assert fold.known[fold.train | fold.validation].all()


def test_a_full_session_keeps_the_whole_guard():
    assert guard_for(2000, 30) == 30


def test_a_pooled_model_leaves_one_participant_out():
    owner, time = np.repeat([0, 1, 2], 100), np.tile(np.arange(100.0), 3)
    for number, fold in enumerate(make_folds(owner, time, "guarded", 30)[0]):
        assert (fold.test == (owner == number)).all()
        assert (fold.known == ~fold.test).all()
        assert set(owner[fold.validation]) == set(owner[fold.train]) == {0, 1, 2} - {number}


def test_the_published_splits():
    owner, time = np.zeros(100, int), np.arange(100.0)
    folds, _ = make_folds(owner, time, "paper", 30)
    assert [fold.test.sum() for fold in folds] == [34, 33, 33]
    assert all((fold.known == ~fold.test).all() for fold in folds)
    assert not any(fold.validation[fold.test].any() for fold in folds)
    (fold,), _ = make_folds(owner, time, "thesis", 30)
    assert np.flatnonzero(fold.test).tolist() == list(range(3, 100, 4))
    assert (fold.validation == fold.test).all()


def wander(generator, length=700):
    return lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], generator.normal(size=length))


def judged(seed, predict, length=700):
    generator = np.random.default_rng(seed)
    truths = [wander(generator, length) for _ in range(3)]
    folds = [results.Tested(true, predict(true, generator), 0 * true) for true in truths]
    return results.score([folds])


def test_a_real_signal_is_found():
    score = judged(0, lambda true, generator: 0.5 * (true + wander(generator)))
    assert score.verdict == "learned"
    assert score.gain_interval[0] < 1 - np.sqrt(0.5) < score.gain_interval[1]


def test_slow_noise_is_seldom_called_learning_and_intervals_cover_the_truth():
    found = [judged(seed, lambda _, generator: 0.01 * wander(generator)) for seed in range(100)]
    assert sum(one.verdict == "learned" for one in found) <= 6
    assert sum(one.rmse_interval[0] < 1 < one.rmse_interval[1] for one in found) >= 85


def test_a_lucky_offset_beats_zeror_but_is_not_learning():
    generator = np.random.default_rng(0)
    true = 3 + wander(generator)
    score = results.score([[results.Tested(true, 3 + 0.01 * wander(generator), 0 * true)]])
    assert score.gain_interval[0] > 0.5
    assert score.verdict == "nothing"


def test_a_short_test_gets_no_verdict():
    assert judged(0, lambda true, _: true, length=20).verdict == "too little"


def test_participants_weigh_the_same_and_their_spread_widens_the_interval():
    def person(error, length):
        return [results.Tested(np.full(length, error), np.zeros(length), np.ones(length))]

    score = results.score([person(error, 100 * error) for error in range(1, 6)])
    assert (score.mae, score.rmse, score.zeror_mae) == pytest.approx((3, 3, 2))
    assert score.rmse_interval[0] < 2.2 < 3.8 < score.rmse_interval[1]
