"""The commands that open the application, or put it among the system's."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from protocol.errors import LabError

QT_REMEDY = (
    "On Debian or Ubuntu, run: sudo apt install libegl1 libgl1 libglib2.0-0 libdbus-1-3 "
    "libfontconfig1 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
    if sys.platform == "linux"
    else "Run this on a desktop. If it still fails, reinstall Toadstool Lab."
)


def open_study(options: Namespace) -> int:
    """Open the application."""
    if options.study and not options.study.exists():
        raise LabError(
            f"“{options.study}” is neither a folder nor a command.",
            "See `toadstool --help`, or run `toadstool` alone to create a study.",
        )
    return _launch(options.study, demo=False)


def demo(options: Namespace) -> int:
    """Open the application with simulated devices."""
    return _launch(None, demo=True)


def launcher(options: Namespace) -> None:
    """Install or remove the desktop launcher, and print its path."""
    from app.launcher import install, remove

    if options.remove:
        print(f"Removed {path}" if (path := remove()) else "There is no launcher to remove.")
    else:
        with _loading_qt():
            print(install())


def require_display() -> None:
    """Raise `LabError` where there plainly is no display."""
    shown_by = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, shown_by)):
        raise LabError(
            "There is no display to open the window on.",
            "Run this on a desktop, or see `toadstool --help` for the commands that need none.",
        )


@contextmanager
def _loading_qt() -> Iterator[None]:
    # PySide inspects each module that is imported after it, which breaks pydantic's lazy imports.
    import_module("protocol.study")
    try:
        yield
    except ImportError as error:
        raise LabError(f"Qt cannot be loaded: {error}.", QT_REMEDY) from error


def _launch(study: Path | None, *, demo: bool) -> int:
    require_display()
    with _loading_qt():
        from app.launch import run
    return run(study, demo=demo)
