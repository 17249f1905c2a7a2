import numpy as np
import pytest

from acquisition.alignment.delay import LiveWithMotion, clear_hits, measure_delay
from protocol.errors import LabError
from tests.key_hits import KEYS, feel


@pytest.mark.parametrize("delay", [0.0, 0.085, 0.6])
@pytest.mark.parametrize("stored", [0, 0.25])
def test_a_known_delay_is_found_whatever_was_stored_before(delay, stored):
    tap = LiveWithMotion()
    feel(tap, KEYS, delay=delay, stored=stored)
    measured = measure_delay(tap.acceleration(), KEYS)
    assert measured.seconds == pytest.approx(delay, abs=0.01)
    assert measured.spread < 0.015
    assert measured.agreeing == len(KEYS)


def test_two_stray_hits_are_left_out():
    tap = LiveWithMotion()
    feel(tap, KEYS + 0.4 * np.isin(np.arange(10), [2, 7]), delay=0.085)
    measured = measure_delay(tap.acceleration(), KEYS)
    assert (measured.seconds, measured.agreeing) == (pytest.approx(0.085, abs=0.01), 8)


def test_jolts_that_do_not_follow_the_keys_are_refused():
    tap = LiveWithMotion()
    feel(tap, KEYS + np.linspace(0, 0.7, 10), delay=0.085)
    with pytest.raises(LabError, match="disagree"):
        measure_delay(tap.acceleration(), KEYS)


def test_hits_with_the_other_hand_are_refused():
    tap = LiveWithMotion()
    feel(tap, KEYS[:0], delay=0.085)
    with pytest.raises(LabError, match="only 0 of 10"):
        measure_delay(tap.acceleration(), KEYS)


def test_real_wrist_movement_without_hits_gives_no_delay(data):
    from acquisition.readers.e4_export import read_e4_export

    acceleration = read_e4_export(data / "e4" / "e4tools-partial.zip").streams["acc"]
    for start in range(0, 1170, 10):
        with pytest.raises(LabError):
            measure_delay(acceleration, KEYS + start)


def test_hits_in_quick_succession_do_not_count():
    assert list(clear_hits([1, 3, 3.5, 6])) == [1, 6]
    assert not len(clear_hits([]))
