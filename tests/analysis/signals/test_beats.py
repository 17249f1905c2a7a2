import numpy as np
import pytest

from acquisition.e4_export import read_e4_export
from analysis.signals.beats import heart_streams
from tests.awkward import cut, stream_of


def bvp(values, rate=64):
    return stream_of("bvp", rate, np.arange(len(values)) / rate, np.asarray(values, float))


def pulse(bpm, seconds=60, rate=64):
    phase = 2 * np.pi * bpm / 60 * np.arange(seconds * rate) / rate
    return bvp(np.sin(phase) + 0.3 * np.sin(2 * phase), rate)


@pytest.mark.parametrize(("bpm", "rate"), [(45, 64), (72, 25), (170, 64)])
def test_a_steady_pulse_gives_its_rate(bpm, rate):
    ibi, hr = heart_streams(pulse(bpm, rate=rate))
    assert len(ibi.time) >= bpm - 4
    assert ibi.values == pytest.approx(60 / bpm, abs=0.02)
    assert hr.time.tolist() == list(range(10, 60))
    assert hr.values == pytest.approx(bpm, abs=0.5)


def test_nothing_is_computed_in_or_across_a_gap():
    """The short gap is exactly one beat long, so that an interval across it would look right."""
    ibi, hr = heart_streams(cut(cut(pulse(60), 15.5, 16.5), 30, 45))
    for start, end in ((15.5, 16.5), (30, 45)):
        assert not np.any((ibi.time > start) & (ibi.time - ibi.values < end))
        assert not np.any((hr.time >= start) & (hr.time < end))
    assert len(ibi.time) > 30
    assert len(hr.gaps) == 2


NOISE = np.random.default_rng(1).normal(size=64 * 600)


@pytest.mark.parametrize(
    "values",
    [[], [1], NOISE[:30], [3.3] * 999, [np.nan] * 999, np.arange(999), NOISE, NOISE.cumsum()],
    ids=["empty", "single", "tiny", "flat", "nan", "ramp", "noise", "wander"],
)
def test_no_pulse_gives_no_beats(values):
    assert [len(stream.time) for stream in heart_streams(bvp(values))] == [0, 0]


def test_real_beats_agree_with_empaticas(data):
    real = read_e4_export(data / "e4" / "toadstool-participant-0.zip").streams
    ibi, hr = heart_streams(real["bvp"])

    def found(lag):
        theirs = real["ibi"].time + lag
        return np.mean(ibi.time.searchsorted(theirs + 0.15) > ibi.time.searchsorted(theirs - 0.15))

    assert max(map(found, np.arange(-2, 2, 0.05))) > 0.75
    theirs = np.interp(hr.time, real["hr"].time, real["hr"].values)
    assert np.median(np.abs(hr.values - theirs)) < 5
