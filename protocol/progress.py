"""How long work tells its caller where it stands, and how it is cancelled."""

from collections.abc import Callable, Iterator, Sequence

type Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and what is happening. It may raise `Cancelled`."""


class Cancelled(Exception):
    """Raised by a `Progress` callback to stop the work, which then leaves nothing behind."""


def silent(share: float, text: str) -> None:
    """Progress that goes nowhere."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """Map a sub-task's progress onto `start`..`end` of the whole."""
    return lambda share, text: progress(start + share * (end - start), text)


def shares[T](items: Sequence[T], progress: Progress) -> Iterator[tuple[T, Progress]]:
    """Each item with an equal part of the progress."""
    for done, item in enumerate(items):
        yield item, part(progress, done / len(items), (done + 1) / len(items))
