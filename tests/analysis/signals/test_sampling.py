import numpy as np

from acquisition.streams import Stream, StreamSpec
from analysis.signals.sampling import values_at


def stream(rate, time, gaps=()):
    spec = StreamSpec(name="eda", unit="µS", nominal_rate=rate, source="test")
    time = np.array(time, float)
    return Stream(spec, time, 10 * time, gaps=np.array(gaps, float).reshape(-1, 2))


def test_nothing_is_made_up_in_a_gap_or_beyond_the_ends():
    found = values_at(stream(1, [1, 2, 6, 7], [(2, 6)]), np.array([0.9, 1.5, 2, 4, 6, 7.5, 8.1]))
    assert np.array_equal(found, [np.nan, 15, 20, np.nan, 60, 70, np.nan], equal_nan=True)


def test_a_long_silence_of_an_irregular_stream_is_a_gap():
    found = values_at(stream(0, [1, 3, 20]), np.array([2.0, 10.0]))
    assert np.array_equal(found, [20, np.nan], equal_nan=True)


def test_an_empty_stream_has_no_values():
    assert np.isnan(values_at(stream(4, []), np.zeros(2))).all()
