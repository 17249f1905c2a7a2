import numpy as np
import pytest

from acquisition.streams import Stream, StreamSpec
from analysis.signals.beats import find_beats, heart_streams, pulse_wave
from benchmarks import known_beats
from benchmarks.beats import default_cycles, distance, play_of, published_cycles, score
from tests import physiology, xdf_files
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


@pytest.mark.parametrize("rate", [25, 64, 130])
@pytest.mark.parametrize("bpm", [40, 60, 96, 140, 180, lambda t: 40 + 140 * t / 120])
def test_every_beat_is_found_from_40_to_180_bpm(bpm, rate):
    beats = find_beats(pulse_wave(physiology.pulse(bpm, rate=rate, seconds=120)))
    true = physiology.beat_times(bpm, 120)
    assert distance(true[(true > 3) & (true < 116)], beats.start[beats.clear]).max() < 0.04
    assert distance(beats.start[beats.clear], true).max() < 0.04


@pytest.mark.parametrize("rate", [25, 64])
def test_raw_light_readings_give_the_same_beats(rate):
    filtered, raw = physiology.pulse(rate=rate), physiology.pulse(rate=rate)
    raw.values = 150_000 + 40 * raw.time + 300 * np.sin(raw.time / 1.5) - raw.values
    one, other = (find_beats(pulse_wave(each)) for each in (filtered, raw))
    assert other.clear.sum() > 280
    assert distance(other.start[other.clear], one.start).max() < 0.005
    assert np.median(other.height) == pytest.approx(np.median(one.height), rel=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_a_pulse_lost_in_noise_gives_its_own_rate_or_none(seed):
    weak = physiology.pulse(height=lambda time: 0.1 * seed)
    weak.values += np.random.default_rng(seed).normal(size=len(weak.time))
    cycles = default_cycles({"bvp": weak}, None)
    assert not (np.abs(60 / cycles.interval[cycles.usable] - 72) > 20).any()


@pytest.mark.parametrize(
    ("kind", "least", "most"),
    [
        ("two humps", 0.95, 1),
        ("restless", 0.5, 1),
        ("walking", 0.45, 0.52),
        ("slipping", 0.45, 0.52),
    ],
)
def test_beats_are_kept_through_motion_only_where_they_are_true(kind, least, most):
    found = known_beats.compare(kind, 1001)
    assert least < found["usable"] <= most
    assert found["false"] < 0.005
    assert abs(found["ours"] - found["true"]) < abs(found["NeuroKit2"] - found["true"]) / 2


def test_a_recovered_beat_counts_for_the_rate_but_not_for_variability():
    streams = {"bvp": physiology.pulse(), "acc": physiology.wrist()}
    streams["acc"].values[3200:4800] += np.random.default_rng(0).normal(0, 10, (1600, 3))
    cycles, moving = default_cycles(streams, None), np.arange(101.0, 149)
    assert cycles.heart_rate(moving) == pytest.approx(72, abs=1)
    assert np.isnan(cycles.precise().heart_rate(moving)).all()


@pytest.mark.parametrize("participant", ["0", "4"])
def test_real_beats_agree_with_empaticas(data, participant):
    streams, play = play_of(data, participant)
    ours = score(streams, play, default_cycles(streams, play))
    published = score(streams, play, published_cycles(streams, play))
    assert ours["found"] >= 0.95
    assert ours["usable"] >= 2 * ours["covered"]
    assert ours["false"] < 0.01 < published["false"]
    assert ours["hr_csv"] < 5 < published["hr_csv"]


def test_a_long_wave_gives_the_same_beats_in_pieces(monkeypatch):
    time = np.arange(400 * 25) / 25
    spec = StreamSpec(name="bvp", unit="", nominal_rate=25, source="")
    stream = Stream(spec, time, xdf_files.wave(time))
    whole = find_beats(pulse_wave(stream))
    monkeypatch.setattr("analysis.signals.sampling._PIECE_SECONDS", 100)
    pieced = find_beats(pulse_wave(stream))
    np.testing.assert_allclose(pieced.end, whole.end, atol=1e-4)
    assert np.array_equal(pieced.start[1:], pieced.end[:-1])
    assert np.array_equal(pieced.clear, whole.clear)


def test_the_same_beats_are_recovered_in_pieces(monkeypatch):
    streams = {"bvp": physiology.pulse(), "acc": physiology.wrist()}
    streams["acc"].values[3200:4800] += np.random.default_rng(0).normal(0, 10, (1600, 3))
    whole = default_cycles(streams, None).state
    monkeypatch.setattr("analysis.signals.recovery._PIECE", 25)
    assert len(set(whole)) > 1 and np.array_equal(default_cycles(streams, None).state, whole)
