"""A drawn face behind OpenCV's capture interface, so that the real camera driver runs on it."""

import math
import time

import cv2
import numpy as np

from acquisition.devices.base import Picture
from acquisition.devices.camera import Camera
from protocol.study import DeviceSettings

_SWAY = 24


class SimulatedCamera(Camera):
    """A camera that can be unplugged, or slowed as in dim light."""

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings, connect=lambda: _Capture(self))
        self.plugged_in = True
        self.rate: float = settings.camera_rate
        self.size = settings.camera_width, settings.camera_height
        """What it gives, whatever it is asked for: a real one answers with its nearest size."""

    @property
    def name(self) -> str:
        """What the operator calls it."""
        return "Simulated camera"


class _Capture:
    """Behaves as V4L2 does: frames come on the camera's own beat, stamped at their exposure."""

    def __init__(self, camera: SimulatedCamera) -> None:
        self._camera = camera
        self._width, height = camera.size
        self._scene = _draw_scene(self._width + 2 * _SWAY, height)
        self._exposed = time.monotonic()

    def isOpened(self) -> bool:
        return self._camera.plugged_in

    def set(self, propId: int, value: float) -> bool:
        return True

    def get(self, propId: int) -> float:
        return self._exposed * 1000 if propId == cv2.CAP_PROP_POS_MSEC else 0

    def grab(self) -> bool:
        period = 1 / self._camera.rate
        missed = max(
            0, int((time.monotonic() - self._exposed) / period) - 4
        )  # the driver has four buffers
        self._exposed += (1 + missed) * period
        time.sleep(max(0, self._exposed + 0.005 - time.monotonic()))
        return self._camera.plugged_in

    def retrieve(self) -> tuple[bool, Picture]:
        left = round(_SWAY * (1 + math.sin(self._exposed * 0.8)))
        picture = self._scene[:, left : left + self._width].copy()
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(picture, "SIMULATED", (12, 30), font, 0.8, (255, 255, 255), 2, cv2.LINE_AA)
        return True, picture

    def release(self) -> None:
        pass


def _draw_scene(width: int, height: int) -> Picture:
    scene = np.empty((height, width, 3), np.uint8)
    scene[:] = np.linspace((128, 112, 96), (84, 72, 62), height)[:, None]

    def oval(x: float, y: float, across: float, down: float, colour: tuple[int, int, int]) -> None:
        centre = (round(width / 2 + x * height), round(y * height))
        axes = (round(across * height), round(down * height))
        cv2.ellipse(scene, centre, axes, 0, 0, 360, colour, -1, cv2.LINE_AA)

    oval(0, 1.08, 0.42, 0.3, (96, 64, 48))  # shoulders
    oval(0, 0.74, 0.08, 0.1, (130, 155, 195))  # neck
    oval(0, 0.41, 0.215, 0.26, (36, 44, 60))  # hair
    oval(0, 0.48, 0.19, 0.25, (160, 188, 228))  # face
    for side in (-1, 1):
        oval(side * 0.08, 0.425, 0.055, 0.032, (122, 146, 186))  # eye socket
        oval(side * 0.08, 0.38, 0.052, 0.01, (50, 60, 80))  # brow
        oval(side * 0.08, 0.43, 0.036, 0.016, (215, 220, 225))
        oval(side * 0.08, 0.43, 0.017, 0.017, (44, 36, 32))
    oval(0, 0.55, 0.036, 0.012, (112, 136, 178))  # nose
    oval(0, 0.625, 0.062, 0.016, (96, 100, 170))  # mouth
    return np.asarray(cv2.GaussianBlur(scene, (0, 0), height / 300), np.uint8)
