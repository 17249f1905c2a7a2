"""The slow checks of a running session, on threads that may wait without holding it up."""

import math
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy.ma  # noqa: F401 (the first median would load it, and hold the camera up meanwhile)
from wakepy import keep

from acquisition.clock import now
from acquisition.error_log import explain_and_log
from acquisition.live import Live
from acquisition.machine import home
from acquisition.quality import Verdict, assess
from acquisition.storage.files import remove_file
from acquisition.storage.study_folder import TURNED_AWAY, instance
from acquisition.storage.unfinished import Unfinished

_INTERVAL = 2.0
_MAY_SLEEP = Verdict(
    key="awake",
    title="Sleep",
    level="warn",
    message="This computer did not agree to stay awake.",
    remedy="Turn off sleep and the screen lock in its settings.",
)


class Checks:
    """Assesses signal quality, checks the disks and keeps the computer awake."""

    def __init__(
        self, live: Live, session: Unfinished, camera_rate: int | None, needed: Callable[[], int]
    ) -> None:
        self.verdicts: tuple[Verdict, ...] = ()
        self.free_bytes = shutil.disk_usage(home()).free
        self.study_free_bytes = math.inf
        self.camera_rate = camera_rate
        """None while no camera is wanted."""
        self.turned_away = ""
        """Another instance that tried to take the study; whoever reports it clears it."""
        self._live, self._session, self._needed = live, session, needed
        self._folder_seen = now()
        self._sleep: tuple[Verdict, ...] = ()
        self._stop = threading.Event()
        for work in (self._assess, self._check_folder, self._stay_awake):
            threading.Thread(target=work, name=f"checks{work.__name__}", daemon=True).start()

    @property
    def folder_lost(self) -> bool:
        """Whether the study's folder has gone, or has stopped answering."""
        return now() - self._folder_seen > 3

    def stop(self) -> None:
        """End the checks, and let the computer sleep again."""
        self._stop.set()

    def _assess(self) -> None:
        while True:
            try:
                self.free_bytes = shutil.disk_usage(home()).free
                verdicts = assess(
                    self._live,
                    camera_rate=self.camera_rate,
                    free_bytes=self.free_bytes,
                    needed_bytes=self._needed(),
                )
            except Exception as error:  # a check that cannot run is itself worth a verdict
                verdicts = [Verdict("checks", "Quality checks", "warn", explain_and_log(error), "")]
            self.verdicts = (*verdicts, *self._sleep)
            if self._stop.wait(_INTERVAL):
                return

    def _check_folder(self) -> None:
        note = self._session.folder.parent / TURNED_AWAY
        while not self._stop.wait(0.5):
            with suppress(OSError, ValueError):
                if self._session.reachable:
                    self._folder_seen = now()
                    self.study_free_bytes = shutil.disk_usage(self._session.folder).free
                if (who := note.read_text(encoding="utf-8")[:200]) not in ("", instance()):
                    remove_file(note)
                    self.turned_away = who

    def _stay_awake(self) -> None:
        with keep.presenting(on_fail="pass") as mode:
            self._sleep = () if mode.active else (_MAY_SLEEP,)
            self._stop.wait()
