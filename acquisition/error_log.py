"""`error.log`: the tracebacks of all the application's processes, which users are never shown."""

import logging
import threading
import time
import traceback
from contextlib import suppress

from filelock import FileLock

from acquisition.machine import home
from acquisition.storage.files import move
from protocol.errors import LabError, explain

MAX_BYTES = 1_000_000
"""Past this, the log becomes `error.old.log`, in place of the one before."""
_QUIET_SECONDS = 60.0
_LOCK_SECONDS = 0.1
_LAYOUT = "%(asctime)s %(levelname)s %(name)s (process %(process)d, %(threadName)s)\n%(message)s"


class _ErrorLog(logging.Handler):
    """Opens the file for each record, because Windows cannot rename one that is open elsewhere.

    A failure that recurs at one place in the code is written once a minute.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter(_LAYOUT))
        self._quiet_until: dict[tuple[object, ...], float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        kind, _, trace = record.exc_info or (None, None, None)
        calls = ((frame.f_code, line) for frame, line in traceback.walk_tb(trace))
        place = (record.pathname, record.lineno, kind, *calls)
        if time.monotonic() < self._quiet_until.get(place, 0):
            return
        self._quiet_until[place] = time.monotonic() + _QUIET_SECONDS
        with suppress(Exception):  # a full disk may be the very failure, and no one else is to hear
            path = home() / "error.log"
            with FileLock(path.with_suffix(".lock"), _LOCK_SECONDS):
                with path.open("a", encoding="utf-8", errors="backslashreplace") as log:
                    log.write(self.format(record)[-MAX_BYTES // 10 :] + "\n\n")
                if path.stat().st_size > MAX_BYTES:
                    move(path, path.with_name("error.old.log"))


_HANDLER = _ErrorLog()


def start_error_log() -> None:
    """Send this process's log records, warnings and threads' uncaught exceptions to the log."""
    logging.getLogger().addHandler(_HANDLER)
    logging.captureWarnings(True)
    if threading.excepthook is threading.__excepthook__:  # a program that calls ours keeps its own
        threading.excepthook = lambda failure: logging.getLogger(__name__).error(
            "A thread failed", exc_info=failure.exc_value
        )


def explain_and_log(error: BaseException) -> str:
    """The failure in words. One that no remedy was written for is logged too."""
    if not isinstance(error, LabError):
        logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    return explain(error)
