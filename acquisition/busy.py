"""Keeps heavy work from starting on this computer while it records."""

from collections.abc import Callable

from filelock import FileLock, Timeout

from acquisition.machine import home
from acquisition.storage.files import remove_file
from protocol.errors import LabError
from protocol.progress import Progress


def announce_recording(name: str) -> FileLock:
    """Hold the returned lock while recording. A crash releases it."""
    lock = FileLock(home() / f"recording-{name}.lock", thread_local=False)
    lock.acquire()
    return lock


def refuse_while_recording(work: str) -> None:
    """Raise `LabError` if a session is being recorded. `work` is, say, "Exporting"."""
    for path in home().glob("recording-*.lock"):
        try:
            with FileLock(path, timeout=0.2):
                pass
        except Timeout:
            raise LabError(
                f"{work} cannot start while this computer is recording a session.",
                "Try again when the session has been saved.",
            ) from None
        remove_file(path)


def do_unless_recording[R](name: str, work: Callable[..., R], progress: Progress) -> R:
    """Call `work` with the keyword `progress`, unless `refuse_while_recording` does."""
    refuse_while_recording(name)
    return work(progress=progress)
