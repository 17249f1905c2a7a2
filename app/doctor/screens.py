"""The child process that starts Qt and tells of the displays."""

import os

from acquisition.game.link import Failure, Link


def main(link: Link) -> None:
    """Post each display's size, or a `Failure` with Qt's first complaint."""
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        link.post(Failure(f"Qt cannot be loaded: {error}."))
        return
    complaints: list[str] = []

    def note(kind: QtMsgType, _: object, message: str) -> None:
        complaints.append(message.strip().rstrip(".") + ".")
        if kind == QtMsgType.QtFatalMsg:
            link.post(Failure(f"Qt says: {complaints[0]}"))
            link.finish(1)
            os._exit(1)  # before Qt aborts, which the system would report as a crash

    qInstallMessageHandler(note)
    for screen in QApplication([]).screens():
        link.post(f"{screen.size().width()} x {screen.size().height()}")
