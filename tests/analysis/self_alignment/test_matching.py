from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.readers.e4_export import read_e4_export
from analysis.importing.formats.toadstool_session import read_presses
from analysis.self_alignment.jolts import Jolts, press_frames
from analysis.self_alignment.matching import Stages, find_match
from benchmarks.alignment import simulated_error
from tests.wrists import FRAMES, JOLTS, buttons, stalled_times, wrist

LAGS = (-660, 660)
TIME = np.arange(FRAMES) / 60


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize("jolt", JOLTS)
def test_two_minutes_of_play_give_the_clock_to_a_frame(jolt, staged):
    random = np.random.default_rng(5)
    assert np.max([simulated_error(random, jolt, staged=staged) for _ in range(3)]) < 1 / 60


@pytest.mark.parametrize("rate", [25, 200])
def test_drift_is_followed_at_other_rates_and_across_a_gap(rate):
    random = np.random.default_rng(6)
    presses, time = press_frames(buttons(random, 36_000)), np.arange(36_000) / 60
    felt = wrist(random, time[presses], -20, 620, rate=rate)
    felt.values[200 * rate : 300 * rate] = np.nan
    jolts = Jolts(replace(felt, time=felt.time * (1 + 350e-6) - 77), -700, 1300)
    match = find_match(jolts, time, presses, LAGS)
    assert match.lag(np.array([0, 35_999])) == pytest.approx([-77, -77 + 0.21], abs=1 / 60)


def test_a_stall_is_found_and_a_stage_without_jolts_lies_between_its_neighbours():
    random, starts = np.random.default_rng(7), [0, 4800, 6000]
    presses = press_frames(buttons(random, 9600))
    true, spread = stalled_times(random, 9600, starts, [(2400, 0.3)])
    felt = wrist(random, true[presses[(presses < 4800) | (presses > 6000)]], -20, 200)
    match = find_match(Jolts(felt, -700, 900), spread, presses, LAGS, Stages(starts, [2400]))
    assert (match.starts, match.placed) == ([0, 2400, 4800, 6000], [True, True, False, True])
    placed = match.on_wrist(np.arange(9600))
    assert np.abs(np.delete(placed - true, range(4800, 6000))).max() < 1 / 30
    assert np.diff(placed).min() > 0.016


def test_presses_that_repeat_leave_the_lag_open():
    random = np.random.default_rng(8)
    presses = press_frames(np.tile(buttons(random, 600), 12))
    jolts = Jolts(wrist(random, TIME[presses], -20, 140), -700, 900)
    assert find_match(jolts, TIME, presses, LAGS) is None


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 70, 999, 9999]), st.booleans(), st.data())
def test_another_s_wrist_or_a_broken_one_corrects_nothing(seed, samples, staged, data):
    random = np.random.default_rng(seed)
    presses, others = (press_frames(buttons(random, FRAMES)) for _ in range(2))
    felt = wrist(random, TIME[others], -20, 300)
    time, values = felt.time[:samples], felt.values[:samples]
    values = data.draw(st.sampled_from([values, values[:, 0], 0 * values, values * np.nan]))
    time = data.draw(st.sampled_from([time, time.round(), 0 * time, time * 40]))
    jolts = Jolts(replace(felt, time=time, values=values), -700, 900)
    assert not find_match(jolts, TIME, presses, LAGS, Stages([0, 1, 3000], [9]) if staged else None)


def test_a_real_wrist_meets_its_own_play_and_no_other(data):
    folders = data / "toadstool" / "participants"
    e4 = read_e4_export(folders / "participant_4" / "participant_4_sensor_raw")
    jolts, found = Jolts(e4.streams["acc"], 0, 4000), {}
    for name in ("participant_4", "participant_0"):
        actions = np.frombuffer(read_presses(folders / name / f"{name}_session.json"), np.uint8)
        found[name] = find_match(jolts, TIME + 1583.748, press_frames(actions[:5160]), LAGS)
    assert found["participant_4"].lag(np.array([2500])) == pytest.approx(-0.01, abs=0.03)
    assert found["participant_0"] is None
