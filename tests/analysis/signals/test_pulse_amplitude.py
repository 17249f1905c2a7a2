import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

from acquisition.e4_export import read_e4_export
from analysis.signals.pulse_amplitude import pulse_amplitude
from tests.synthetic import wristband


def by_the_letter(bvp):
    scaled = np.where(bvp > 0, bvp / bvp.max(), bvp / -bvp.min())
    amplitude, accepted, start = np.empty(len(bvp)), 0.1, 0
    for peak in find_peaks(scaled, distance=40)[0]:
        accepted = scaled[peak] if scaled[peak] >= 0.1 else accepted
        amplitude[start : peak + 1] = accepted
        start = peak + 1
    amplitude[start:] = accepted
    return amplitude


@given(st.integers(0, 10_000))
def test_it_is_the_published_recipe_on_the_play_period(seed):
    bvp, random = wristband(30)["bvp"], np.random.default_rng(seed)
    bvp.values = (bvp.values + random.normal(-5, 1, 1920)) * random.lognormal(0, 1.5, 30).repeat(64)
    bvp.values[10] = 1e9
    during = slice(5 * 64, 25 * 64)
    found = pulse_amplitude(bvp, (5, 25), bvp.time[during] + 0.001)
    assert np.array_equal(found, by_the_letter(bvp.values[during]))


def test_no_wave_gives_no_label():
    bvp = wristband(10)["bvp"]
    assert np.isnan(pulse_amplitude(bvp, (20, 30), np.array([25.0]))).all()
    assert np.isnan(pulse_amplitude(replace(bvp, values=0 * bvp.values), (0, 9), bvp.time)).all()


@pytest.mark.parametrize("name", ["participant_0", "participant_4"])
def test_real_sessions_give_the_published_zeror_errors(data, name):
    folder = data / "toadstool" / "participants" / name
    session = json.loads((folder / f"{name}_session.json").read_text())
    gaps = json.loads((folder / f"{name}_gap_info.json").read_text())
    e4 = read_e4_export(folder / f"{name}_sensor_raw")
    play = session["start_time"] - e4.start_unix, session["stop_time"] - e4.start_unix
    frames = np.arange(session["obs_n"] // 60 * 60)
    lost = (
        np.searchsorted(gaps["indices"], frames, "right") * gaps["missing"] / len(gaps["indices"])
    )

    labels = pulse_amplitude(e4.streams["bvp"], play, play[0] + (frames + lost) / 60)

    seconds = labels.reshape(-1, 60).mean(axis=1)
    folds = np.array_split(np.arange(len(seconds)), 3)
    errors = [seconds[fold] - np.delete(seconds, fold).mean() for fold in folds]
    found = {
        "mae": np.mean([np.abs(each).mean() for each in errors]),
        "rmse": np.mean([np.sqrt((each**2).mean()) for each in errors]),
    }
    expected = json.loads((data / "toadstool" / "expected.json").read_text())[name]["zeror"]
    assert found == pytest.approx(expected, abs=0.00025)
