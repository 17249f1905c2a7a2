from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.cbook import get_sample_data

from acquisition.clock import now
from acquisition.devices.base import Frame
from acquisition.devices.simulators.camera import SimulatedCamera
from acquisition.live import Live
from acquisition.quality import assess, coverage, picture
from acquisition.quality.measures import pulse_rate
from acquisition.spans import as_spans
from acquisition.stream_set import StreamSet
from acquisition.streams import Stream, StreamSpec
from tests.playback import live_at
from tests.synthetic import wristband


def judge(live, **changes):
    settings = {"camera_rate": None, "free_bytes": 10**10, "needed_bytes": 10**9} | changes
    verdicts = assess(live, **settings)
    assert all(each.remedy for each in verdicts if each.level in ("warn", "fail"))
    return {each.key: each for each in verdicts}


def levels(live, **changes):
    return {key: each.level for key, each in judge(live, **changes).items()}


def irregular(name, time, values, **spec):
    spec = StreamSpec(name=name, unit="", nominal_rate=0, source="", **spec)
    return {name: Stream(spec, np.asarray(time, float), np.asarray(values, float))}


def test_too_little_data_is_unknown():
    for live in (Live(), live_at(wristband(1), 1)):
        found = levels(live, camera_rate=30)
        assert found.pop("disk") == "good"
        assert set(found.values()) == {"unknown"}


def test_a_stream_that_has_stopped_is_unknown():
    found = levels(live_at(wristband(100), 190))
    assert found["pulse"] == found["motion"] == found["eda"] == "unknown"


@given(st.floats(40, 180), st.sampled_from([25, 64, 135]), st.sampled_from([-3000, 0.01]))
def test_the_pulse_is_found_in_raw_light_of_any_rate_scale_and_sign(bpm, rate, scale):
    time = np.arange(10 * rate) / rate
    phase = 2 * np.pi * bpm / 60 * time
    wave = np.sin(phase) + 0.4 * np.sin(2 * phase + 1) + 3 * np.sin(time) + 5 * time + 900
    assert pulse_rate(scale * wave, rate) == pytest.approx(bpm, rel=0.02)


def test_noise_hardly_ever_has_a_pulse():
    noise = np.random.default_rng(0).normal(size=(100, 640))
    assert sum(bool(pulse_rate(span, 64)) for span in [*noise, *noise.cumsum(axis=1)]) <= 2


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_dead_sensors_are_never_good(value):
    streams = {
        name: replace(stream, values=np.full(stream.values.shape, float(value)))
        for name, stream in wristband(200).items()
    }
    found = levels(live_at(streams, 200))
    assert (found["pulse"], found["eda"], found["motion"]) == ("fail", "fail", "unknown")


def covered(streams, *play):
    return coverage(StreamSet.of(streams, as_spans(play)), as_spans(play))


@pytest.mark.parametrize(("name", "value"), [("hr", 75), ("ibi", 0.8)])
def test_a_heart_rate_strap_is_judged_on_what_it_has(name, value):
    strap = irregular(name, np.arange(200), np.full(200, value))
    found = judge(live_at(strap, 200))
    assert {key: each.level for key, each in found.items()} == dict.fromkeys(
        ("pulse", "baseline", "disk"), "good"
    )
    assert "75 beats" in found["pulse"].message
    assert covered(strap, 100, 300) == pytest.approx(0.495)


def test_a_falling_heart_rate_has_not_settled():
    strap = irregular("hr", np.arange(200), np.linspace(120, 80, 200))
    assert judge(live_at(strap, 200))["baseline"].message == "The heart rate is still falling."


@pytest.mark.parametrize("slope", [0, 0.00001, 0.01])
def test_uncalibrated_eda_is_never_shown_in_microsiemens_and_never_fails(slope):
    eda = wristband(200)["eda"]
    spec = eda.spec.model_copy(update={"calibrated": False, "unit": "uncalibrated"})
    verdict = judge(live_at({"eda": Stream(spec, eda.time, 0.02 + slope * eda.time)}, 200))["eda"]
    assert "µS" not in verdict.message
    assert verdict.level == ("good" if slope == 0.00001 else "warn")


@pytest.mark.parametrize(
    ("charge", "calibrated", "level"),
    [(0.9, True, "good"), (0.15, True, "warn"), (0.02, True, "fail"), (0.02, False, "unknown")],
)
def test_battery(charge, calibrated, level):
    battery = irregular("battery", [0, 10], [1, charge], calibrated=calibrated)
    assert levels(live_at(battery, 190))["battery"] == level


@pytest.mark.parametrize(("free", "level"), [(3e9, "good"), (1.5e9, "warn"), (5e8, "fail")])
def test_disk_space(free, level):
    assert levels(Live(), free_bytes=int(free))["disk"] == level


@pytest.fixture
def film(monkeypatch):
    """Show one picture for some seconds of a clock that does not wait, and judge the last."""
    live, clock = Live(), [0.0]
    monkeypatch.setattr(picture, "now", lambda: clock[0])

    def show(image, seconds=2, rate=30):
        for _ in range(seconds * rate):
            clock[0] += 1 / rate
            live.frame(Frame(image, clock[0], clock[0]))
        return judge(live, camera_rate=30)

    return show


def room(light=1.0, person=True):
    scene = np.full((480, 640, 3), 90, np.uint8)
    if person:
        portrait = cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
        scene[120:, 160:467] = cv2.resize(portrait, (307, 360))
    return (scene * light).astype(np.uint8)


def test_a_real_face_is_found_and_only_a_long_absence_fails(film):
    assert film(room(0.3))["face"].level == "good"
    away = [film(room(person=False), seconds)["face"].level for seconds in (2, 8, 15)]
    assert away == ["good", "warn", "fail"]
    assert "lens" in film(room(0.03, person=False))["face"].remedy
    assert film(room())["face"].level == "good"


@pytest.mark.parametrize(("rate", "level"), [(30, "good"), (15, "warn"), (6, "fail")])
def test_dim_light_shows_in_the_camera_rate(film, rate, level):
    assert film(room(), 4, rate)["camera_rate"].level == level


def test_an_old_picture_says_nothing():
    live = Live()
    live.frame(Frame(room(), now() - 10, now() - 10))
    assert levels(live, camera_rate=30)["face"] == "unknown"


def test_the_simulated_cameras_face_is_found(qtbot, study):
    live, camera = Live(), SimulatedCamera(study.definition().devices)
    camera.open(live)
    try:
        qtbot.waitUntil(lambda: levels(live, camera_rate=30)["face"] == "good", timeout=30_000)
    finally:
        camera.close()


def test_completeness_is_that_of_the_least_complete_signal():
    streams = wristband(100)
    assert covered(streams, 10, 90) == pytest.approx(1)
    streams["eda"].gaps = np.array([[20.0, 40.0]])
    assert covered(streams, 10, 90) == pytest.approx(0.75)
    streams["bvp"] = replace(streams["bvp"], time=np.empty(0), values=np.empty(0))
    assert covered(streams, 10, 90) == 0
    assert covered({}, 10, 90) is None
