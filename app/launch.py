"""Starts the application, and keeps tracebacks away from its users."""

import sys
import threading
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from PySide6.QtWidgets import QApplication

from acquisition.machine import home
from app import launcher, theme
from app.window import MainWindow
from protocol.errors import explain


def run(study: Path | None, *, demo: bool) -> int:
    """Show the main window until it is closed."""
    app = QApplication(sys.argv[:1])
    app.setApplicationName(launcher.NAME)
    app.setDesktopFileName(launcher.ID)  # by which Wayland finds the window's icon
    theme.apply(app)
    window = MainWindow()
    sys.excepthook = lambda kind, error, trace: report(window, error)
    threading.excepthook = lambda failure: report(window, failure.exc_value)
    if demo:
        window.open_demo()
    elif study:
        window.open_study(study)
    window.show_fitted()
    return app.exec()


def report(window: MainWindow, error: BaseException | None) -> None:
    """Show an uncaught failure from any thread in words, and keep its traceback in `error.log`."""
    if isinstance(error, KeyboardInterrupt):
        window.close()
    elif error:
        with suppress(OSError):  # a full disk may be the very failure
            details = "".join(traceback.format_exception(error))
            (home() / "error.log").write_text(f"{datetime.now()}\n{details}", encoding="utf-8")
        window.failed.emit(explain(error))
