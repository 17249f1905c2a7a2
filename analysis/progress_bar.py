"""Progress as a bar, in a terminal or a notebook."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from protocol.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that stays out of redirected output. Ctrl+C cancels the work."""
    layout = "{percentage:3.0f}% |{bar:25}| {remaining} left  {desc}"
    hidden = False if "ipykernel" in sys.modules else None  # None asks whether it is a terminal
    with tqdm(total=1.0, bar_format=layout, disable=hidden, leave=False, miniters=0) as bar:

        def progress(share: float, text: str) -> None:
            bar.set_description_str(text, refresh=False)
            bar.update(min(share, 1) - bar.n)

        yield progress
