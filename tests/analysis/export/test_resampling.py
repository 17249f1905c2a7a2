import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from acquisition.streams import ClockFit
from analysis.export.resampling import at_nominal_rate
from analysis.text_files import number_lines
from tests.awkward import cut, stream_of

rates = st.sampled_from([1, 4, 7.5, 32, 64])


def counting(rate, count, start=0.0, ppm=0.0):
    time = start + np.arange(count) / rate * (1 + ppm / 1e6)
    return stream_of("count", rate, time, np.arange(count, dtype=float))


@given(rates, st.integers(1, 3000), st.floats(-1e4, 1e4), st.floats(-300, 300))
def test_a_stream_that_keeps_its_rate_comes_out_unchanged(rate, count, start, ppm):
    regular = at_nominal_rate(counting(rate, count, start, ppm))
    assert regular.values.tolist() == list(range(count))
    assert (regular.start, len(regular.gaps())) == (start, 0)


@given(rates, st.floats(-1e4, 1e4), st.integers(1, 100), st.integers(1, 50))
def test_lost_samples_are_held_and_listed_exactly(rate, start, first, lost):
    whole = counting(rate, 200, start)
    regular = at_nominal_rate(cut(whole, whole.time[first], whole.time[first + lost]))
    expected = whole.values.copy()
    expected[first : first + lost] = first - 1
    assert regular.values.tolist() == expected.tolist()
    np.testing.assert_allclose(regular.gaps(), [whole.time[[first - 1, first + lost]]], atol=1e-9)


def test_only_a_recorded_stream_is_resampled_for_its_drift():
    stream = counting(64, 100_000, ppm=-100)
    assert len(at_nominal_rate(stream).values) == 99_990
    stream.fit = ClockFit(origin="imported")
    assert len(at_nominal_rate(stream).values) == 100_000


@given(st.lists(st.floats(allow_infinity=False), min_size=1), st.sampled_from([0, 2, 6]))
def test_printed_numbers_read_back_the_same(numbers, decimals):
    lines = number_lines(np.array(numbers), ",", decimals)
    np.testing.assert_array_equal([float(line) for line in lines], numbers)
