"""Keeps heavy work from starting on this computer while it records."""

from filelock import FileLock, Timeout

from acquisition.machine import home
from protocol.errors import LabError


def announce_recording(name: str) -> FileLock:
    """Hold the returned lock while recording. A crash releases it."""
    lock = FileLock(home() / f"recording-{name}.lock", thread_local=False)
    lock.acquire()
    return lock


def refuse_while_recording(work: str) -> None:
    """Raise `LabError` if a session is being recorded. `work` is, say, "An export"."""
    for path in home().glob("recording-*.lock"):
        try:
            with FileLock(path, timeout=0.2):
                pass
        except Timeout:
            raise LabError(
                f"{work} cannot start while this computer is recording a session.",
                "Try again when the session has been saved.",
            ) from None
        path.unlink(missing_ok=True)
