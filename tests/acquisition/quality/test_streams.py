import numpy as np
import pytest

from acquisition.clock import now
from acquisition.devices.base import Block
from acquisition.devices.simulators import wearer
from acquisition.live import Live
from acquisition.quality import assess, coverage
from acquisition.quality.measures import ecg_rate
from acquisition.spans import as_spans
from acquisition.stream_set import StreamSet
from acquisition.streams import Stream, StreamSpec
from tests.synthetic import wristband

TIME = np.arange(12 * 250) / 250


def spec_of(kind, channels=(), rate=250):
    about = {"unit": "", "source": "", "packet_interval": 1.0 * bool(rate)}
    return StreamSpec(
        name="lab_x", role="lab", kind=kind, nominal_rate=rate, channels=channels, **about
    )


def judged(spec, values, seconds=12, ago=0):
    live, ends = Live(), now() - ago + np.linspace(-seconds, 0, 61)[1:]
    for rows, arrival in zip(np.array_split(values, len(ends)), ends, strict=True):
        live.samples(Block(spec, rows, arrival))
    found = assess(live, camera_rate=None, free_bytes=10, needed_bytes=1)
    return {verdict.key: (verdict.level, verdict.message) for verdict in found}


def eeg(change=lambda values: None):
    change(values := wearer.eeg(TIME))
    return judged(spec_of("other", (*wearer.ELECTRODES[:7], "Trig1")), values)["stream:lab_x"]


def test_flat_empty_and_clipped_channels_are_named_and_a_trigger_line_is_not():
    assert eeg(lambda values: values[:, 7].fill(0)) == ("good", "250 a second, 100% numbers.")
    assert eeg(lambda values: values[:, 1].fill(3)) == ("warn", "Flat or empty: C3.")
    assert eeg(lambda values: values[:, 0].fill(np.nan)) == ("warn", "Flat or empty: Fz.")
    assert eeg(lambda v: np.minimum(v[:, 2], 5, out=v[:, 2])) == ("warn", "Clipped: Cz.")
    assert eeg(lambda values: values.fill(0)) == ("fail", "The signal is flat.")


@pytest.mark.parametrize(("seconds", "level"), [(12.2, "good"), (15, "warn"), (30, "fail")])
def test_the_rate_is_that_of_the_arrivals(seconds, level):
    assert judged(spec_of("ecg"), wearer.ecg(TIME), seconds)["stream:lab_x"][0] == level


@pytest.mark.parametrize("rate", [250, 0])
def test_an_eye_tracker_may_blink_but_fails_without_numbers_whatever_else_it_sends(rate):
    spec = spec_of("gaze", ("x", "y", "pupil", "device_time_stamp"), rate)
    values = np.c_[wearer.eyes(TIME), TIME]
    play = as_spans([1, 11])

    def share():
        streams = wristband(12) | {"lab_x": Stream(spec, TIME, values)}
        return coverage(StreamSet.of(streams, play), play)

    assert judged(spec, values)["stream:lab_x"][0] == "good"
    assert share() == pytest.approx(0.97, abs=0.005)
    values[:, :3] = np.nan
    assert judged(spec, values)["stream:lab_x"] == ("fail", "0% of its samples hold numbers.")
    assert share() == 0


@pytest.mark.parametrize(
    ("kind", "columns", "flat_from", "share"),
    [
        ("other", 3, 0, 0),
        ("gaze", 3, 0, 0),
        ("ecg", 1, 20, 0.5),
        ("ecg", 1, 35, 1),  # too short
        ("other", 1, 0, 1),  # it may be a trigger line
        ("temp", 1, 0, 1),
    ],
)
def test_what_fails_as_flat_is_not_covered(kind, columns, flat_from, share):
    time, play = np.arange(40 * 250) / 250, as_spans([1, 39])
    values = np.random.default_rng(0).normal(size=(len(time), columns))
    values[time >= flat_from] = 0.5
    if kind == "gaze":
        values[::100], values[:, 2] = np.nan, time
    spec = spec_of(kind, ("x", "y", "time") if columns > 1 else ())
    streams = wristband(40) | {"lab_x": Stream(spec, time, values.squeeze())}
    assert coverage(StreamSet.of(streams, play), play) == pytest.approx(share, abs=0.001)


def test_silence_fails_gaze_without_a_rate_and_never_markers():
    gaze = judged(spec_of("gaze", ("x", "y", "pupil"), 0), wearer.eyes(TIME), ago=20)
    cues = judged(spec_of("markers", rate=0), np.array(["go"] * 60, object), ago=20)
    assert (gaze["stream:lab_x"][0], cues["stream:lab_x"][0]) == ("fail", "good")


def test_an_ecg_gives_the_live_heart_rate():
    level, message = judged(spec_of("ecg"), wearer.ecg(TIME))["lab:pulse"]
    beats = 6 * np.diff(wearer.beats(np.array([2.0, 12])))[0]
    assert (level, int(message.split()[0])) == ("good", pytest.approx(beats, abs=2))


@pytest.mark.parametrize("rate", [130, 1000])
@pytest.mark.parametrize("pace", [0.6, 1, 2.4])
def test_the_ecgs_rate_survives_hum_drift_and_swapped_leads(rate, pace):
    time = np.arange(10 * rate) / rate
    lead = -wearer.ecg(pace * time) + 300 * np.sin(2 * np.pi * 50 * time) + 400 * time
    beats = 6 * np.diff(wearer.beats(np.array([0, 10.0 * pace])))[0]
    assert ecg_rate(lead, rate) == pytest.approx(beats, rel=0.04)


def test_noise_hum_and_a_flat_line_have_no_heart_rate():
    hum = np.sin(2 * np.pi * 50 * np.arange(2500) / 250)
    noise = np.random.default_rng(0).normal(size=(100, 2500))
    assert not any(ecg_rate(lead, 250) for lead in (*noise, hum, 0 * hum))
