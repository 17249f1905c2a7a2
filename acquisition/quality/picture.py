"""Verdicts on the camera's picture and rate."""

from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import cv2
import cv2.data
import numpy as np

from acquisition.clock import now
from acquisition.devices.base import Frame
from acquisition.live import Live
from acquisition.quality.verdict import Verdict

_ROWS = 120  # the cascade needs 20 of them, so it finds faces from a sixth of the height
_FRESH = 3  # seconds
_GLANCE, _ABSENCE = 5, 20  # seconds without a face that mean nothing, and that mean trouble
_DARK = 25  # of 255, in the picture's brightest parts


class _FaceWatch:
    """Remembers when one camera last showed a face, since single pictures often mislead."""

    def __init__(self, time: float) -> None:
        self.since = time
        """When the last face was seen, or the watch began; on the host clock."""
        self.seen = False
        # OpenCV cannot open a path with non-Latin letters on Windows, so Python reads the file.
        text = Path(cv2.data.haarcascades, "haarcascade_frontalface_alt2.xml").read_text("utf-8")
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        self._cascade = cv2.CascadeClassifier()
        self._cascade.read(storage.getFirstTopLevelNode())

    def look(self, grey: cv2.typing.MatLike, time: float) -> None:
        if len(self._cascade.detectMultiScale(grey, scaleFactor=1.15, minNeighbors=2)):
            self.since, self.seen = time, True


_watches = WeakKeyDictionary[Live, _FaceWatch]()


def camera_verdicts(live: Live, wanted_rate: int) -> list[Verdict]:
    """Whether a face is in the picture, and whether pictures come as often as the study asks."""
    frame = live.last_frame
    if frame and now() - frame.arrival > _FRESH:
        frame = None
    return [_face(live, frame), _rate(live.camera_rate() if frame else None, wanted_rate)]


def _face(live: Live, frame: Frame | None) -> Verdict:
    verdict = partial(Verdict, "face", "Face in picture")
    if frame is None:
        _watches.pop(live, None)
        return verdict("unknown", "Waiting for a picture.")
    if live not in _watches:
        _watches[live] = _FaceWatch(frame.arrival)
    watch = _watches[live]
    height, width = frame.picture.shape[:2]
    grey = cv2.cvtColor(frame.picture, cv2.COLOR_BGR2GRAY)
    grey = cv2.resize(grey, (_ROWS * width // height, _ROWS), interpolation=cv2.INTER_AREA)
    watch.look(grey, frame.arrival)

    absent = frame.arrival - watch.since
    if watch.seen and absent < _GLANCE:
        return verdict("good", "A face is in view.")
    message = "No face is in view."
    remedy = "Aim the camera at the seated participant, and light the face from the front."
    if np.percentile(np.asarray(grey, float), 99) < _DARK:
        message, remedy = "The picture is black.", "Uncover the lens, and switch on the light."
    return verdict("fail" if absent > _ABSENCE else "warn", message, remedy)


def _rate(rate: float | None, wanted: int) -> Verdict:
    verdict = partial(Verdict, "camera_rate", "Camera rate")
    if rate is None:
        return verdict("unknown", "Waiting for pictures.")
    if rate >= 0.85 * wanted:
        return verdict("good", f"{rate:.0f} frames a second.")
    return verdict(
        "fail" if rate < 0.3 * wanted else "warn",
        f"Only {rate:.0f} of {wanted} frames a second.",
        "Add light: cameras slow down in dim rooms. Or turn off its low-light compensation.",
    )
