"""Each source tells another heart rate here, so the result shows which was taken."""

import csv
import json

import neurokit2
import numpy as np
import pytest

from analysis.session import Session
from analysis.signals.summary import measures_of
from app.cli import main
from tests.awkward import stream_of
from tests.physiology import PLAY, SECONDS, add_session, beat_times, pulse

RATES = {"ecg": 60, "intervals": 72, "pulse": 84, "device": 96}


def ecg(seconds=SECONDS, sign=1):
    """NeuroKit2's model of a chest lead, at a Polar strap's rate."""
    wave = neurokit2.ecg_simulate(seconds, sampling_rate=130, heart_rate=60, method="simple")
    time = np.arange(len(wave)) / 130
    return stream_of("chest_ecg", 130, time, sign * 1000 * wave, "µV", kind="ecg", role="chest")


def source(name):
    beats = beat_times(RATES["intervals"])
    return {
        "ecg": ecg,
        "intervals": lambda: stream_of(
            "chest_ibi", 0, beats[1:], np.diff(beats), "s", kind="ibi", role="chest"
        ),
        "pulse": lambda: pulse(RATES["pulse"]),
        "device": lambda: stream_of("hr", 1, np.arange(SECONDS), [96.0] * SECONDS, "bpm"),
    }[name]()


def rate_in_play(folder):
    return measures_of(Session.open(folder).derived(), np.array([PLAY]))["heart_rate"].value


@pytest.mark.parametrize("best", range(4))
def test_the_best_source_that_was_recorded_gives_the_heart_rate(study, best):
    names = list(RATES)[best:]
    folder = add_session(study, "1", *map(source, names))
    assert rate_in_play(folder) == pytest.approx(RATES[names[0]], abs=0.5)


def test_an_ecg_with_swapped_electrodes_gives_the_same_rate(study):
    assert rate_in_play(add_session(study, "1", ecg(sign=-1))) == pytest.approx(60, abs=0.5)


def test_a_better_source_that_covers_little_of_play_is_passed_over(study):
    folder = add_session(study, "1", ecg(seconds=90), source("pulse"))
    assert rate_in_play(folder) == pytest.approx(84, abs=0.5)


def test_the_study_overrules_the_ranking_also_after_the_recording(study):
    folder = add_session(study, "1", source("intervals"), source("pulse"))
    assert rate_in_play(folder) == pytest.approx(72, abs=0.5)
    text = study.text().replace('heart_source = "auto"', 'heart_source = "pulse"')
    (study.path / "study.toml").write_text(text, "utf-8")
    assert rate_in_play(folder) == pytest.approx(84, abs=0.5)


def test_the_table_and_signals_agree_and_the_devices_own_rate_is_named(study, tmp_path, capsys):
    add_session(study, "1", source("pulse"), source("device"))
    assert main(["signals", str(study.path), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)["summary"]
    (told,) = (row["play"] for row in summary if row["measure"] == "heart_rate")
    out = tmp_path / "out"
    assert main(["export", str(study.path), str(out), "--format", "table"]) == 0
    with (out / "table.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["phase"] == "play" and row["heart_rate"]]
    assert told == pytest.approx(84, abs=0.5)
    assert np.mean([float(row["heart_rate"]) for row in rows]) == pytest.approx(told, abs=0.05)
    assert {float(row["device_hr"]) for row in rows} == {96}
