import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from analysis.statistics.differences import corrected, difference

A, B = np.random.default_rng(0).normal([[0], [1]], [[1], [2]], (2, 9))


def named(values, prefix=""):
    return {f"{prefix}{number}": value for number, value in enumerate(values)}


@pytest.mark.parametrize("paired", [True, False])
def test_it_agrees_with_scipy(paired):
    found = difference(named(A), named(B, "" if paired else "other"))
    expected = stats.ttest_rel(B, A) if paired else stats.ttest_ind(B, A, equal_var=False)
    assert found.paired == paired
    assert (found.t, found.p, found.freedom) == pytest.approx((*expected, expected.df))
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval())
    assert found.effect_low < found.effect < found.effect_high
    if paired:
        assert stats.nct.sf(found.t, 8, 3 * found.effect_low) == pytest.approx(0.025)


def test_too_few_people_or_no_variation_give_individuals_and_no_interval():
    few = difference(named([1, 2, np.nan]), named([2, 5, 7]))
    assert (few.first, few.second, few.mean) == ({"0": 1, "1": 2}, {"0": 2, "1": 5}, 2)
    same = difference(named(A), named(A + 0.1))
    assert np.isnan([few.low, few.p, few.effect, same.low, same.p]).all()
    assert difference(named([np.nan]), named([1])) is None


def test_tests_that_were_not_made_do_not_count_in_the_correction():
    assert corrected([0.01, np.nan, 0.04]) == pytest.approx([0.02, np.nan, 0.04], nan_ok=True)
    p = np.random.default_rng(0).uniform(0, 0.3, 9)
    assert corrected(p) == pytest.approx(multipletests(p, method="holm")[1])
