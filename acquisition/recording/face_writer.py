"""Encodes camera pictures into the journal, on a thread of its own."""

import logging
import os
import queue
import sys
import threading
from contextlib import suppress

from acquisition.devices.base import Frame
from acquisition.recording.records import FACE, pack_face
from acquisition.storage.journal import MAX_BACKLOG, Journal
from acquisition.storage.video import Encoder
from protocol.study import DeviceSettings

_QUEUE_FRAMES = 60


class FaceWriter:
    """Stores frames in order, and counts those it has to drop."""

    def __init__(self, journal: Journal, origin: float, settings: DeviceSettings) -> None:
        self.dropped = 0
        self.starved = False
        """Set when the disk is nearly full: video gives way to the signals and the game."""
        self.error = ""
        self._journal, self._origin, self._settings = journal, origin, settings
        self._frames: queue.Queue[Frame] = queue.Queue(_QUEUE_FRAMES)
        self._thread = threading.Thread(target=self._encode, name="face-video", daemon=True)
        self._thread.start()

    def put(self, frame: Frame) -> None:
        """Queue a frame without waiting."""
        try:
            self._frames.put_nowait(frame)
        except queue.Full:
            self.dropped += 1
        except queue.ShutDown:
            pass

    def close(self) -> None:
        """Encode what is queued, and stop."""
        self._frames.shutdown()
        self._thread.join()

    def _encode(self) -> None:
        if sys.platform == "linux":  # the same share of time, but waking interrupts no game frame
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        settings, encoder = self._settings, None
        while True:
            try:
                frame = self._frames.get()
            except queue.ShutDown:
                return
            # Dropping before encoding leaves no later frame without the one it builds on.
            if self.starved or self._journal.backlog > MAX_BACKLOG // 2:
                self.dropped += 1
                continue
            try:
                encoder = encoder or Encoder.for_face(
                    settings.camera_width, settings.camera_height, settings.camera_rate
                )
                packet = encoder.encode(frame.picture)
            except Exception as error:  # start again from a keyframe; the alarm shows the cause
                logging.getLogger(__name__).exception("A picture cannot be encoded")
                self.error, encoder = str(error), None
                self.dropped += 1
                continue
            self.error = ""
            data = pack_face(frame.arrival - self._origin, packet)
            self._journal.append(FACE, frame.time - self._origin, data)
