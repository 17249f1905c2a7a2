"""Talking to a person at the terminal. Results go to standard output, all else to error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from protocol.errors import LabError
from protocol.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that shows only on a terminal. Ctrl+C cancels the work."""
    layout = "{percentage:3.0f}% |{bar:25}| {remaining} left  {desc}"
    with tqdm(total=1.0, bar_format=layout, disable=None, leave=False, miniters=0) as bar:

        def progress(share: float, text: str) -> None:
            bar.set_description_str(text, refresh=False)
            bar.update(min(share, 1) - bar.n)

        yield progress


def tell(notices: Iterable[str]) -> None:
    """Pass notices on."""
    for notice in notices:
        print(notice, file=sys.stderr, flush=True)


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
