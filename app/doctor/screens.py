"""The child process that starts Qt and tells of the displays."""

import os

from acquisition.processes.pipe import Failure, ProcessPipe


def main(pipe: ProcessPipe) -> None:
    """Post each display's size, or a `Failure` with Qt's first complaint."""
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        pipe.post(Failure(f"Qt cannot be loaded: {error}."))
        return
    complaints: list[str] = []

    def note(kind: QtMsgType, _: object, message: str) -> None:
        complaints.append(message.strip().rstrip(".") + ".")
        if kind == QtMsgType.QtFatalMsg:
            pipe.post(Failure(f"Qt says: {complaints[0]}"))
            pipe.finish(1)
            os._exit(1)  # before Qt aborts, which the system would report as a crash

    qInstallMessageHandler(note)
    for screen in QApplication([]).screens():
        pipe.post(f"{screen.size().width()} x {screen.size().height()}")
