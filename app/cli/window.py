"""The commands that open the application."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from protocol.errors import LabError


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


def _launch(study: Path | None, *, demo: bool) -> int:
    shown_by = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, shown_by)):
        raise LabError(
            "There is no display to open the window on.",
            "Run this on a desktop, or see `toadstool --help` for the commands that need none.",
        )
    try:
        from app.launch import run
    except ImportError as error:
        raise LabError(
            f"Qt cannot be loaded: {error}.", "Install the libraries that the README lists."
        ) from error
    return run(study, demo=demo)
