"""A webcam through OpenCV."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol

os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")  # or opening takes seconds
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # a missing camera is reported with a remedy

import cv2

from acquisition.clock import host_less, now
from acquisition.devices.base import Frame, Health, Sink
from acquisition.devices.camera_list import BACKEND, find_camera
from protocol.errors import LabError
from protocol.study import DeviceSettings

_RETRY = 0.5
_MAX_AGE = 1.0
_DRAIN = 0.2  # seconds in which a driver hands over the pictures that it had buffered
_REMEDY = (
    "Plug the camera into the same socket, close other programs that use it, and allow this one "
    "to use it. Or pick another in Devices."
)
_WITHOUT = " For a study without video, turn it off in the study's editor (camera = false)."


class Capture(Protocol):
    """The part of `cv2.VideoCapture` that the driver uses."""

    def isOpened(self) -> bool: ...
    def set(self, propId: int, value: float) -> bool: ...
    def get(self, propId: int) -> float: ...
    def grab(self) -> bool: ...
    def retrieve(self) -> tuple[bool, Any]: ...
    def release(self) -> None: ...


class Camera:
    """Delivers pictures, and finds the same camera again after it was unplugged."""

    def __init__(
        self,
        settings: DeviceSettings,
        address: str = "",
        connect: Callable[[], Capture | None] | None = None,
    ) -> None:
        self._settings, self._address = settings, address
        self._connect = connect or self._find
        self._health = Health("searching", "Looking for the camera.")
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def name(self) -> str:
        """What the operator calls it."""
        return "Camera"

    def open(self, sink: Sink) -> None:
        """Start delivering."""
        self._thread = threading.Thread(target=self._run, args=(sink,), name="camera", daemon=True)
        self._thread.start()

    def health(self) -> Health:
        """The state right now."""
        return Health("closed") if self._stop.is_set() else self._health

    def close(self) -> None:
        """Let go of the camera. No picture is delivered after this."""
        self._stop.set()
        if self._thread:
            self._thread.join(3)  # a driver may hang in a read

    def _find(self) -> Capture | None:
        if (camera := find_camera(self._address)) is None:
            return None
        self._address = camera.exact_address  # never swap to another, which may face someone else
        return cv2.VideoCapture(camera.index, BACKEND)

    def _run(self, sink: Sink) -> None:
        while not self._stop.is_set():
            detail = ""
            try:
                if capture := self._connect():
                    try:
                        self._deliver(capture, sink)
                    finally:
                        capture.release()
            except LabError as error:
                self._health = Health("unavailable", error.cause, error.remedy)
                self._stop.wait(_RETRY)
                continue
            except (cv2.error, OSError) as error:
                logging.getLogger(__name__).exception("The camera failed")
                detail = f" {error}"
            if self._health.state in ("connected", "lost"):
                self._health = Health("lost", "The camera has stopped." + detail, _REMEDY)
            else:
                wanted = f"The camera “{self._address}”" if self._address else "A camera"
                self._health = Health(
                    "unavailable", f"{wanted} cannot be opened.{detail}", _REMEDY + _WITHOUT
                )
            self._stop.wait(_RETRY)

    def _deliver(self, capture: Capture, sink: Sink) -> None:
        if not capture.isOpened():
            return
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # raw is often slower
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._settings.camera_width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._settings.camera_height)
        capture.set(cv2.CAP_PROP_FPS, self._settings.camera_rate)
        previous, arrival, stale_until = 0.0, math.inf, 0.0
        while not self._stop.is_set() and capture.grab():
            earlier, arrival = arrival, now()
            if arrival - earlier > _MAX_AGE + 1 / self._settings.camera_rate:
                stale_until = arrival + _DRAIN
            if arrival < stale_until:
                continue  # taken at some time before or during a freeze
            # V4L2 stamps each buffer on the monotonic clock. Other backends count from their own
            # start, or not at all, and so never fall in this window.
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 + host_less(time.monotonic)
            previous = stamp if max(previous, arrival - _MAX_AGE) < stamp <= arrival else arrival
            decoded, picture = capture.retrieve()
            if decoded and not self._stop.is_set():
                self._health = Health("connected")
                sink.frame(Frame(picture, previous, arrival))
