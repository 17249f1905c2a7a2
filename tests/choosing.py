"""Answers a file chooser as a user would."""

from PySide6.QtWidgets import QFileDialog


def press_and_choose(button, path):
    button.click()
    (chooser,) = (own for own in button.window().findChildren(QFileDialog) if own.isVisible())
    chooser.selectFile(str(path))
    chooser.accept()
