"""Starts the application, and keeps tracebacks away from its users."""

import gc
import pkgutil
import sys
import threading
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from acquisition.clock import SHORTEST_TURN
from acquisition.error_log import explain_and_log
from app import launcher, theme
from app.tabs import LOADER, TABS
from app.window import MainWindow

PRELOADED = (
    "app.session.running",
    "app.study_editor.editor",
    "app.devices.dialog",
    *TABS.values(),
    "acquisition.form_pdf",
)
"""What is imported on a thread once the window is up, in the order in which it is needed."""
_QUIET_MILLISECONDS = 200


def run(study: Path | None, *, demo: bool) -> int:
    """Show the main window until it is closed."""
    _window = start(study, demo=demo)
    status = QApplication.exec()
    LOADER.shutdown(cancel_futures=True)
    return status


def start(study: Path | None, *, demo: bool) -> MainWindow:
    """Set the application up and show its window. The caller runs the event loop."""
    sys.setswitchinterval(SHORTEST_TURN)  # painting asks for the interpreter at every widget
    gc.freeze()  # a collection stops every thread, and need not visit the libraries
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
    QTimer.singleShot(_QUIET_MILLISECONDS, window, lambda: LOADER.submit(_preload, *PRELOADED))
    return window


def _preload(name: str, *others: str) -> None:
    """One at a time, so that a tab that is clicked meanwhile comes next."""
    with suppress(ImportError):  # it is met again, and shown, when the screen is opened
        pkgutil.resolve_name(name)
    gc.freeze()
    if others:
        LOADER.submit(_preload, *others)


def report(window: MainWindow, error: BaseException | None) -> None:
    """Show an uncaught failure from any thread in words, and keep its traceback in `error.log`."""
    if isinstance(error, KeyboardInterrupt):
        window.close()
    elif error:
        window.failed.emit(explain_and_log(error))
