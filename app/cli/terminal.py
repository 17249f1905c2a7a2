"""Talking to a person at the terminal. Results go to standard output, all else to error."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from analysis.progress_bar import progress_bar as progress_bar
from protocol.errors import LabError
from protocol.progress import Cancelled, Progress


@contextmanager
def stoppable_progress() -> Iterator[Progress]:
    """A bar for work that saves its place on `Cancelled`, which the first Ctrl+C becomes.

    SIGTERM does the same. Once the work has stopped, `KeyboardInterrupt` is raised.
    """
    asked = False

    def ask_to_stop(*_: object) -> None:
        nonlocal asked
        if asked:
            for worker in multiprocessing.active_children():
                worker.kill()
            raise KeyboardInterrupt
        asked = True

    def progress(share: float, text: str) -> None:
        if asked:
            tell(["Stopping and saving. Ctrl+C again ends at once."])
            raise Cancelled
        shown(share, text)

    before = {sign: signal.signal(sign, ask_to_stop) for sign in (signal.SIGINT, signal.SIGTERM)}
    try:
        with progress_bar() as shown:
            yield progress
    except Cancelled:
        raise KeyboardInterrupt from None
    finally:
        for sign, handler in before.items():
            signal.signal(sign, handler)


def print_table(
    columns: Sequence[str], rows: Sequence[Sequence[str]], *, figures: bool = False
) -> None:
    """In aligned columns. With `figures`, it is indented and all but the first align right."""
    first, *widths = (max(map(len, cells)) for cells in zip(columns, *rows, strict=True))
    for name, *cells in (columns, *rows):
        aligned = name.ljust(first), *map(str.rjust if figures else str.ljust, cells, widths)
        print("  " * figures + "  ".join(aligned).rstrip())


def tell(notices: Iterable[str]) -> None:
    """Pass notices on."""
    for notice in notices:
        print(notice, file=sys.stderr, flush=True)


def can_ask() -> bool:
    """Whether someone can answer. Windows calls `NUL` a terminal too, but can seek in it."""
    return bool(sys.stdin and sys.stdin.isatty()) and not (os.name == "nt" and sys.stdin.seekable())


def ask(question: str) -> str:
    """One typed line."""
    print(question, end=" ", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise LabError(
            "A question needs an answer, and there is no one at the terminal.",
            "Run this in a terminal, or see the command's --help for a way without questions.",
        )
    return line.strip()


def ask_yes_or_no(question: str, yes: str = "yes", no: str = "no") -> bool:
    """Ask until one of the two words is typed."""
    while True:
        answer = ask(f"{question} ({yes}/{no})").casefold()
        if answer in (yes.casefold(), no.casefold()):
            return answer == yes.casefold()
