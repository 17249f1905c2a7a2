"""The verdicts on real E4 recordings, against Empatica's own beats and what is known of them."""

from functools import cache

import numpy as np
import pytest

from acquisition.quality import assess
from acquisition.quality.measures import pulse_rate
from acquisition.readers.e4_export import read_e4_export
from tests.playback import live_at

RECORDINGS = {
    "0": "toadstool/participants/participant_0/participant_0_sensor_raw",
    "4": "toadstool/participants/participant_4/participant_4_sensor_raw",
    "S01": "e4/stress-predict-S01",
    "on a table": "e4/devicely",
}
read = cache(read_e4_export)


@pytest.fixture
def streams(data):
    return lambda name: read(data / RECORDINGS[name]).streams


def verdicts(streams, key, moments):
    sensors = {name: stream for name, stream in streams.items() if name not in ("hr", "ibi")}
    return [
        verdict
        for moment in moments
        for verdict in assess(
            live_at(sensors, moment), camera_rate=None, free_bytes=9, needed_bytes=1
        )
        if verdict.key == key
    ]


def share(found, level):
    return np.mean([verdict.level == level for verdict in found])


@pytest.mark.parametrize("name", ["0", "4", "S01"])
def test_the_pulse_agrees_with_empaticas_beats(streams, name):
    bvp, ibi = streams(name)["bvp"], streams(name)["ibi"]
    rows = []
    for start in range(0, len(bvp.time) - 640, 640):
        beats = ibi.values[(ibi.time > bvp.time[start]) & (ibi.time < bvp.time[start + 640])]
        rate = pulse_rate(bvp.values[start : start + 640], 64) or np.nan
        rows.append((rate, beats.sum() / 10, 60 / beats.mean() if len(beats) else np.nan))
    ours, covered, theirs = np.array(rows).T
    found = ~np.isnan(ours)
    errors = np.abs(ours - theirs)[found & (covered > 0.3)]
    assert found[covered > 0.7].mean() > 0.95
    assert np.mean(errors < 5) > 0.9
    assert np.median(errors) < 2


@pytest.mark.parametrize("name", ["0", "4", "S01"])
def test_a_worn_wristband_never_fails_the_pulse_check(streams, name):
    assert share(verdicts(streams(name), "pulse", range(60, 3200, 30)), "fail") == 0


def test_a_wristband_on_a_table_fails_pulse_and_contact(streams):
    table = streams("on a table")
    assert share(verdicts(table, "pulse", range(12, 32)), "good") == 0
    assert [verdicts(table, key, [32])[0].level for key in ("pulse", "eda")] == ["fail", "fail"]


def test_stairs_are_motion_and_a_resting_hand_is_not(streams):
    assert share(verdicts(streams("0"), "motion", range(100, 650, 20)), "warn") == 1
    assert share(verdicts(streams("0"), "motion", range(1600, 3600, 50)), "good") > 0.95
    assert share(verdicts(streams("4"), "motion", range(900, 1450, 20)), "good") > 0.9


def test_skin_conductance_is_flat_then_climbs_then_is_good(streams):
    flat, climbing, playing = (
        verdicts(streams("0"), "eda", moments)
        for moments in (range(60, 480, 30), range(630, 750, 20), range(1500, 3600, 50))
    )
    assert all(each.level == "fail" and "flat" in each.message for each in flat)
    assert all("climbing" in each.message and "warm-up" in each.remedy for each in climbing)
    assert share(playing, "good") > 0.9


def test_the_baseline_settles_only_some_minutes_after_the_stairs(streams):
    assert share(verdicts(streams("4"), "baseline", range(200, 850, 30)), "good") == 0
    assert share(verdicts(streams("4"), "baseline", range(1050, 1480, 30)), "good") > 0.9
