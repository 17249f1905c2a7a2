import numpy as np
import pytest

from acquisition.spans import as_spans
from analysis.session import Session
from analysis.signals.heart import Cycles
from analysis.signals.spectrum import BANDS, band_power
from analysis.signals.summary import measures_of
from tests.awkward import stream_of
from tests.physiology import PLAY, SECONDS, add_session, pulse, skin, wrist


def derived(study, *streams):
    return Session.open(add_session(study, "1", *streams)).derived()


def in_play(signals):
    return measures_of(signals, as_spans(PLAY))


def clock(rate):
    return np.arange(SECONDS * rate) / rate


def strap(missing=(), seconds=600):
    """Intervals with 800 ms² at 0.1 Hz and 200 ms² at 0.27 Hz."""
    beats = [0.0]
    while (now := beats[-1]) < seconds:
        beats.append(now + 0.85 + np.dot([0.04, 0.02], np.sin(np.r_[0.1, 0.27] * 2 * np.pi * now)))
    ends, intervals = (np.delete(rows, missing) for rows in (beats[1:], np.diff(beats)))
    return Cycles.of_intervals(stream_of("ibi", 0, ends, intervals, "s"), as_spans())


@pytest.mark.parametrize("missing", [[], [n + k for n in range(20, 680, 45) for k in range(3)]])
def test_each_band_has_the_power_that_was_put_in(missing):
    cycles = strap(missing)
    low, high = (band_power(cycles, as_spans([5, 595]), band) for band in BANDS.values())
    assert (low[0], high[0]) == pytest.approx((800, 200), rel=0.12 if missing else 0.03)
    assert low[1] > 0.9


def test_a_band_needs_a_long_and_clean_window():
    def known(cycles, *spans):
        return [np.isfinite(band_power(cycles, as_spans(spans), b)[0]) for b in BANDS.values()]

    assert known(strap(), (10, 69), (70, 129)) == [False, False]
    assert known(strap(), (10, 70)) == [False, True]
    assert known(strap(), (10, 130)) == [True, True]
    assert known(strap(np.arange(0, 700, 5)), (5, 595)) == [False, False]


def test_what_was_not_recorded_goes_unmentioned(study):
    signals = derived(study, pulse(), skin(), wrist())
    assert signals.notices == []
    assert not {"skin_temperature", "pupil_size", "breathing_rate"} & set(signals.series())
    assert np.isnan(in_play(signals)["pupil_size"].value)


@pytest.mark.parametrize(("unit", "value"), [("°C", 33), ("degF", 91.4), ("K", 306.15)])
def test_skin_temperature_leaves_out_what_no_skin_has(study, unit, value):
    values = np.where((clock(4) > 100) & (clock(4) < 140), 382, value)
    found = in_play(derived(study, stream_of("temp", 4, clock(4), values * 1.0, unit)))
    assert found["skin_temperature"] == pytest.approx((33, 0.75), abs=0.01)


@pytest.mark.parametrize("lost", [0, -1, np.nan])
def test_pupil_size_is_moved_by_neither_blinks_nor_the_loss_of_an_eye(study, lost):
    time = clock(120)
    lid = np.interp(time % 4, [0, 0.08, 0.25, 0.33], [1, 0.5, 0.5, 1])
    left, right = (np.where(lid > 0.5, size * lid, lost) for size in (3.0, 4.0))
    right[time > 150] = lost
    labels = ("x", "left_pupil_diameter", "left_pupil_validity", "right_pupil_diameter")
    spec = {"channels": labels, "channel_units": ("", "mm", "", "mm"), "kind": "gaze"}
    values = np.c_[time % 1, left, lid, right]
    signals = derived(study, stream_of("eyes", 120, time, values, "", role="eyes", **spec))
    sizes = signals.series()["pupil_size"]
    assert sizes[np.isfinite(sizes)] == pytest.approx(3.5)
    assert in_play(signals)["pupil_size"].usable > 0.8
    assert signals.title("pupil_size") == "Pupil size, mm"


def belt(values, unit="a.u."):
    return stream_of("belt", 25, clock(25), values, unit, kind="respiration", role="belt")


@pytest.mark.parametrize("rate", [6, 15, 40])
def test_breaths_are_counted(study, rate):
    time, noise = clock(25), np.random.default_rng(0).normal(0, 0.2, SECONDS * 25)
    chest = np.sin(2 * np.pi * rate / 60 * time + np.sin(time / 7)) + time / 50 + noise
    found = in_play(derived(study, belt(chest)))["breathing_rate"]
    assert found.value == pytest.approx(rate, rel=0.03)
    assert found.usable > 0.9


@pytest.mark.parametrize("shape", [np.asarray, np.cumsum, np.zeros_like])
def test_a_loose_belt_gives_no_rate(study, shape):
    noise = np.random.default_rng(0).normal(size=SECONDS * 25)
    assert "breathing_rate" not in derived(study, belt(shape(noise))).series()


def test_the_study_sets_the_motion_threshold_and_the_eda_method(study):
    session = Session.open(add_session(study, "1", skin([90, 190]), wrist((120, 160))))
    before = session.derived()
    text = study.text().replace("motion_threshold = 0.08", "motion_threshold = 0.5")
    (study.path / "study.toml").write_text(text.replace('= "median"', '= "highpass"'), "utf-8")
    after = session.derived()
    usable = [in_play(signals)["eda_phasic"].usable for signals in (before, after)]
    assert usable == pytest.approx([0.75, 1], abs=0.02)
    assert np.nanmin(after.eda.phasic) < -0.03 < np.nanmin(before.eda.phasic)
    assert after.eda.responses[:, 0] == pytest.approx([90, 190], abs=0.5)
    assert "0.5 g" in after.method and "0.05 Hz" in after.method
    assert session.signals().attrs["settings"]["eda_method"] == "highpass"
