from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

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
