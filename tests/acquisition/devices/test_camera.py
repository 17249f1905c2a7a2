import numpy as np

from acquisition.devices.camera import Camera
from acquisition.devices.simulators.camera import SimulatedCamera
from acquisition.live import Live
from protocol.study_file import parse_study
from tests.running import until

SETTINGS = parse_study("").devices


def test_frames_carry_the_drivers_stamps_and_survive_unplugging():
    camera, live, frames = SimulatedCamera(SETTINGS), Live(), []
    live.frame = frames.append
    camera.open(live)
    until(lambda: len(frames) > 15)
    assert abs(np.median(np.diff([frame.time for frame in frames])) - 1 / 30) < 1e-6
    assert all(frame.time <= frame.arrival for frame in frames)
    camera.plugged_in = False
    until(lambda: camera.health().state == "lost")
    camera.plugged_in, before = True, len(frames)
    until(lambda: len(frames) > before)
    camera.close()
    assert (np.diff([frame.time for frame in frames]) > 0).all()


def test_a_missing_camera_gives_a_remedy():
    camera = Camera(SETTINGS, "No such camera")
    camera.open(Live())
    until(lambda: camera.health().state == "unavailable")
    assert "No such camera" in camera.health().message
    assert camera.health().remedy
    camera.close()
