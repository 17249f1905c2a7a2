import time

import av
import cv2
import numpy as np
import pytest

from acquisition.devices import camera_list
from acquisition.devices.camera import Camera
from acquisition.devices.camera_list import CameraInfo, find_camera, list_cameras
from acquisition.devices.simulators.camera import SimulatedCamera
from acquisition.live import Live
from acquisition.storage.video import Encoder
from protocol.errors import LabError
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


@pytest.fixture
def plugged(monkeypatch):
    cameras = []
    monkeypatch.setattr(camera_list, "_plugged_in", lambda: list(cameras))
    return cameras


@pytest.mark.parametrize("twin_from_the_start", [True, False])
def test_an_identical_camera_never_stands_in(plugged, monkeypatch, twin_from_the_start):
    ours, opened = SimulatedCamera(SETTINGS), []

    def capture(index, backend):
        opened.append(next(camera.socket for camera in plugged if camera.index == index))
        return ours._connect()

    monkeypatch.setattr(cv2, "VideoCapture", capture)
    plugged += [CameraInfo("C270", 0, "usb1"), CameraInfo("C270", 1, "usb2")][
        : 1 + twin_from_the_start
    ]
    camera = Camera(SETTINGS, next(iter(list_cameras())))
    camera.open(Live())
    until(lambda: camera.health().state == "connected")
    plugged[:], ours.plugged_in = [CameraInfo("C270", 0, "usb2")], False
    until(lambda: camera.health().state == "lost")
    ours.plugged_in = True
    time.sleep(0.7)
    assert camera.health().state == "lost"
    plugged.append(CameraInfo("C270", 1, "usb1"))
    until(lambda: camera.health().state == "connected")
    camera.close()
    assert opened == ["usb1", "usb1"]


def test_the_first_camera_is_the_lowest_in_colour_and_twins_must_be_picked(plugged):
    plugged += [
        CameraInfo("Webcam", 4, "usb2"),
        colour := CameraInfo("Integrated", 2, "usb1 2"),
        CameraInfo("Integrated", 0, "usb1 0", infrared=True),
    ]
    assert find_camera("") == find_camera("Integrated") == colour
    plugged.append(CameraInfo("Webcam", 6, "usb3"))
    with pytest.raises(LabError, match="Several cameras"):
        find_camera("Webcam")


@pytest.mark.parametrize("size", [(1280, 720), (480, 640), (320, 240)])
def test_a_camera_that_answers_with_another_shape_is_not_squashed(size):
    camera, live = SimulatedCamera(SETTINGS), Live()
    camera.size = size
    camera.open(live)
    picture = until(lambda: live.last_frame).picture
    camera.close()
    assert picture.shape[1::-1] == size
    cv2.circle(picture, (size[0] // 2, size[1] // 2), 100, (0, 255, 0), -1)
    packet = Encoder.for_face(640, 480, 30).encode(picture)
    decoder = av.CodecContext.create("h264", "r")
    (frame,) = decoder.decode(av.Packet(packet.data)) + decoder.decode()
    stored = frame.to_ndarray(format="bgr24").astype(int)
    rows, columns = np.nonzero(stored[..., 1] - stored[..., 0] > 150)
    assert stored.shape == (480, 640, 3)
    assert np.ptp(columns) == pytest.approx(np.ptp(rows), abs=3)
