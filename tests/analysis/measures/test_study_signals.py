import csv
import json

import neurokit2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from acquisition.busy import announce_recording
from acquisition.spans import touching
from acquisition.storage.withdrawal import withdraw
from analysis.measures.study import analyse_study
from analysis.measures.tables import save_tables, summary_tables
from analysis.session import Session
from analysis.signals.estimates import estimate
from analysis.signals.steps import amplitude_steps
from app.cli import main
from protocol.errors import LabError
from protocol.progress import Cancelled
from tests.awkward import cut, oddities, stream_of
from tests.physiology import PLAY, add_session, beat_times, pulse, skin, wrist
from tests.synthetic import make_session

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

DEATHS = np.arange(80, 220, 25)


def session_signals(folder):
    return Session.open(folder).derived()


def only(study, recipe="default"):
    (summary,) = analyse_study(study, recipe).summaries
    return summary


def breathing(time):
    return 70 + 5 * np.sin(time * 1.4)


def test_play_is_set_against_the_baseline(study):
    def step(before, after):
        return lambda time: np.interp(time, [66, 69], [before, after])

    eda = skin(DEATHS + 1, level=step(2, 3))
    add_session(study, "1", pulse(step(60, 90), step(60, 30)), eda, wrist())
    summary = only(study)
    levels = summary.levels
    assert summary.notices == []
    assert (levels["heart_rate"].baseline, levels["heart_rate"].change) == pytest.approx(
        (60, 30), 0.01
    )
    assert levels["amplitude"].percent == pytest.approx(-50, abs=3)
    assert levels["eda_tonic"].change == pytest.approx(1, abs=0.03)
    assert levels["response_rate"].baseline == 0
    assert levels["response_rate"].play == pytest.approx(len(DEATHS) / (160 / 60))
    assert levels["response_size"].play == pytest.approx(0.3, abs=0.05)
    assert session_signals(summary.entry.folder).eda.responses[:, 0] == pytest.approx(
        DEATHS + 1, abs=0.5
    )

    published = only(study, "toadstool")
    assert np.isnan(published.levels["amplitude"].change)
    assert "play only" in published.notices[0]


def test_an_import_says_that_it_has_no_baseline(study):
    add_session(study, "1", pulse(), skin(), wrist(), baseline=False)
    summary = only(study)
    assert "no baseline phase (imports have none)" in summary.notices[0]
    assert all(np.isnan(level.change) for level in summary.levels.values())
    assert summary.levels["heart_rate"].play == pytest.approx(72, abs=0.2)


def test_variability_is_neurokits_from_a_wave_and_from_a_strap(study):
    beats = beat_times(breathing)
    add_session(study, "wave", pulse(breathing))
    add_session(study, "strap", stream_of("ibi", 0, beats[1:], np.diff(beats), "s"))
    played = np.diff(beats[(beats >= PLAY[0]) & (beats <= PLAY[1])])
    expected = neurokit2.hrv_time({"RRI": 1000 * played}).iloc[0]
    for summary in analyse_study(study).summaries:
        strap = summary.participant == "strap"
        found = summary.levels["rmssd"].play, summary.levels["sdnn"].play
        close = 1e-6 if strap else 0.05
        assert found == pytest.approx((expected.HRV_RMSSD, expected.HRV_SDNN), close)
        assert np.isnan(summary.levels["amplitude"].play) == strap


def test_no_change_of_interval_is_taken_across_a_gap_or_a_missed_beat(study):
    beats = np.delete(np.r_[np.arange(1, 140.0), np.arange(150, 240, 0.9)], 100)
    ibi = stream_of("ibi", 0, beats[1:], np.diff(beats), "s")
    add_session(study, "1", cut(ibi, 139.5, 150.5))
    summary = only(study)
    assert summary.levels["rmssd"].play == pytest.approx(0, abs=1e-6)
    signals = session_signals(summary.entry.folder)
    assert np.isnan(signals.series()["heart_rate"][signals.time.searchsorted([101, 145])]).all()


def test_a_strap_without_intervals_gives_only_a_heart_rate(study):
    add_session(
        study, "1", stream_of("hr", 0, np.arange(240), np.r_[[0.0] * 9, [80.0] * 231], "bpm")
    )
    levels = only(study).levels
    assert (levels["heart_rate"].baseline, levels["heart_rate"].play) == (80, 80)
    assert np.isnan(levels["rmssd"].play)


def test_a_jolt_or_dry_skin_is_no_response(study):
    eda = skin(level=lambda time: np.where(time < 150, 2, 0.01))
    eda.values[400] = 50
    signals = session_signals(add_session(study, "1", eda))
    assert len(signals.eda.responses) == 0
    assert np.nanmax(np.abs(signals.eda.phasic)) < 0.01
    assert np.isnan(signals.eda.tonic[signals.time >= 150]).all()


def test_uncalibrated_eda_is_never_in_microsiemens_nor_pooled_with_it(study):
    raw = skin(DEATHS, calibrated=False)
    raw.values *= 1e-3
    add_session(study, "raw", raw, deaths=DEATHS)
    rows = [row for table in summary_tables(analyse_study(study)).values() for row in table]
    assert "µS" not in json.dumps(rows, ensure_ascii=False)
    assert only(study).levels["response_rate"].play == pytest.approx(len(DEATHS) / (160 / 60))
    assert np.isnan(only(study).levels["eda_tonic"].percent)

    add_session(study, "calibrated", skin())
    (pooled,) = analyse_study(study).pooled
    assert (pooled.units["eda_tonic"], pooled.levels["eda_tonic"].count[1]) == ("µS", 1)
    assert pooled.levels["response_rate"].count[1] == 2


def test_the_studys_curve_weighs_participants_by_their_evidence(study):
    def wavering(time):
        return 2 + 0.01 * np.sin(time / 1.7) + 0.01 * np.sin(time / 2.9)

    for name, deaths, size in (("a", DEATHS, 0.1), ("b", DEATHS[:1], 0.12)):
        add_session(study, name, skin(deaths + 1, size, wavering), deaths=deaths)
    add_session(study, "robot", skin(DEATHS + 1, 9), deaths=DEATHS, simulated=True)
    result = analyse_study(study)
    (many,), (one,), (pooled,) = (own.responses for own in [*result.summaries[:2], *result.pooled])
    top = pooled.offsets.searchsorted(2.25)
    assert many.curve.mean[top] == pytest.approx(0.1, rel=0.2)
    assert np.isfinite(many.curve.low).all() and np.isnan([one.curve.low, pooled.curve.low]).all()
    apart = [np.abs(pooled.curve.mean - own.curve.mean).mean() for own in (many, one)]
    assert apart[0] < apart[1] / 2
    assert (pooled.curve.count[top], pooled.curve.events[top]) == (2, len(DEATHS) + 1)
    assert result.excluded == ["Left out of means as simulated: 1 participant."]


@given(st.integers(0, 10_000))
def test_estimates_leave_missing_values_out(seed):
    random = np.random.default_rng(seed)
    rows = np.where(random.random((5, 4)) < 0.5, np.nan, random.normal(size=(5, 4)))
    found = estimate(rows)
    for k, column in enumerate(rows.T):
        known = column[np.isfinite(column)]
        many = len(known) > 1
        interval = stats.ttest_1samp(known, 0).confidence_interval() if many else [np.nan] * 2
        assert [found.low[k], found.high[k]] == pytest.approx(list(interval), nan_ok=True)


SPANS = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)).map(sorted), max_size=6)


@given(SPANS, SPANS)
def test_touching_is_overlap(stretches, spans):
    start, end = np.array(stretches, float).reshape(-1, 2).T
    expected = [any(a <= d and c <= b for c, d in spans) for a, b in stretches]
    assert touching(start, end, np.array(spans, float).reshape(-1, 2)).tolist() == expected


@pytest.mark.parametrize("recipe", ["default", "toadstool"])
def test_missing_tiny_and_odd_streams_give_notices_and_tables(study, tmp_path, recipe):
    make_session(study, "odd", frames=70, video=False, edit=oddities)
    add_session(study, "nothing", baseline=False, game=False)
    for samples in (0, 1, 33):
        time = np.arange(samples) / 4
        for kind, values in (("flat", 0 * time), ("nan", np.nan * time), ("ramp", time)):
            names = ("bvp", "eda", "acc", "ibi", "hr")
            add_session(study, f"{kind}{samples}", *(stream_of(n, 64, time, values) for n in names))
            add_session(study, f"{kind}{samples}-strap", stream_of("ibi", 0, time, values))
    result = analyse_study(study, recipe)
    assert (len(result.summaries), result.problems) == (20, [])
    assert all(each.notices for each in result.summaries)
    assert (save_tables(study, result, tmp_path / "out") / "summary.csv").exists()


@pytest.mark.parametrize("recipe", ["default", "toadstool"])
def test_the_last_stage_is_the_label(study, recipe):
    bvp = pulse(height=lambda time: 50 + 20 * np.sin(time / 9))
    session = Session.open(add_session(study, "1", bvp, wrist((100, 105))))
    signals = session.derived()
    stages = amplitude_steps(session.streams, signals, recipe)
    time, label = stages[-1].lines[""].T
    during = slice(*signals.time.searchsorted(PLAY))
    expected = signals.series(recipe)["amplitude"][during]
    assert np.array_equal(label[time.searchsorted(signals.time[during])], expected, equal_nan=True)


def test_the_command_prints_json_and_saves_tables(study, tmp_path, capsys):
    add_session(study, "=1+1", pulse(), skin(DEATHS), wrist((100, 105)), deaths=DEATHS)
    add_session(study, "2", pulse(90))
    out = tmp_path / "tables"
    assert main(["signals", str(study.path), "--json", "--out", str(out)]) == 0
    printed = json.loads(capsys.readouterr().out)
    (pooled,) = (
        row
        for row in printed["study_summary"]
        if (row["measure"], row["period"]) == ("heart_rate", "play")
    )
    assert (pooled["participants"], pooled["mean"]) == (2, pytest.approx(81, abs=0.2))

    def table(name):
        with (out / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    for name in ("summary", "responses", "signals", "beats", "eda_responses", "labels"):
        assert "'=1+1" in {row["participant"] for row in table(name)}
    assert [row["play"] for row in table("summary")] == [
        "" if row["play"] is None else str(row["play"]) for row in printed["summary"]
    ]
    (moving,) = (r for r in table("signals") if (r["participant"], r["time"]) == ("'=1+1", "102.0"))
    assert moving["rmssd"] == moving["amplitude"] == moving["eda_tonic"] == ""
    assert float(moving["heart_rate"]) == pytest.approx(72, abs=1)

    assert main(["signals", str(study.path), "--out", str(out)]) == 1
    assert "already exists" in capsys.readouterr().err
    assert main(["signals", str(study.path), "--participant", "2", "--labels", "toadstool"]) == 0
    text = capsys.readouterr().out
    assert "Participant 2" in text
    assert "=1+1" not in text
    assert main(["signals", str(study.path), "--participant", "3"]) == 1
    assert "no participant “3”" in capsys.readouterr().err
    assert [use.path for use in withdraw(study, "2").uses] == [str(out.resolve())]


def test_one_damaged_session_does_not_stop_the_others(study):
    add_session(study, "1", skin())
    (add_session(study, "2", skin()) / "marks.json").write_text("{")
    (add_session(study, "3", skin()) / "session.h5").write_text("junk")
    result = analyse_study(study)
    assert [each.participant for each in result.summaries] == ["1"]
    assert len(result.problems) == 2
    with pytest.raises(LabError, match="damaged"):
        analyse_study(study, participant="2")


def test_refusals_and_cancelling_leave_nothing(study, tmp_path):
    def cancel(share, text):
        raise Cancelled

    with pytest.raises(LabError, match="no session"):
        analyse_study(study)
    add_session(study, "1", skin())
    with pytest.raises(Cancelled):
        save_tables(study, analyse_study(study), tmp_path / "out", cancel)
    assert ([each.name for each in tmp_path.iterdir()], study.registry().uses) == (["study"], [])
    recording = announce_recording("test")
    with pytest.raises(LabError, match="recording"):
        analyse_study(study)
    recording.release()
