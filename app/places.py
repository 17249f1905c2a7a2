"""Asking for files and folders without blocking, and showing them in other programs."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QWidget

from app.widgets import show_message


class _Chooser(QFileDialog):
    """It starts in the folder of the last choice, or at first in the user's own."""

    _last = ""

    def __init__(self, parent: QWidget, title: str, kind: str = "") -> None:
        super().__init__(parent, title, self._last or str(Path.home()), kind)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def ask(self, chosen: Callable[[list[Path]], object]) -> None:
        def answer(names: list[str]) -> None:
            paths = [Path(name) for name in names]
            _Chooser._last = str(paths[0] if paths[0].is_dir() else paths[0].parent)
            chosen(paths)

        self.filesSelected.connect(answer)
        self.open()


def choose_folder(parent: QWidget, title: str, chosen: Callable[[Path], object]) -> None:
    """Ask for a folder that exists."""
    dialog = _Chooser(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.ask(lambda paths: chosen(paths[0]))


def choose_files(parent: QWidget, title: str, chosen: Callable[[list[Path]], object]) -> None:
    """Ask for one or more files that exist."""
    dialog = _Chooser(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.ask(chosen)


def choose_file(parent: QWidget, title: str, kind: str, chosen: Callable[[Path], object]) -> None:
    """Ask for one file that exists. `kind` is, say, "Sweep files (*.toml)"."""
    dialog = _Chooser(parent, title, kind)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.ask(lambda paths: chosen(paths[0]))


def choose_new_file(
    parent: QWidget, title: str, name: str, save: Callable[[Path], object], *others: str
) -> None:
    """Ask where to save, proposing `name`, whose suffix says what kind of file it is.

    `others` are the suffixes of further kinds to choose from.
    """
    suffixes = Path(name).suffix, *others
    kinds = {f"{suffix[1:].upper()} files (*{suffix})": suffix for suffix in suffixes}
    dialog = _Chooser(parent, title, ";;".join(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffixes[0])
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    dialog.selectFile(name)
    dialog.ask(lambda paths: save(paths[0]))


def open_outside(parent: QWidget, path: Path, program: str = "") -> None:
    """Show a folder in the file manager or a file in its program, or else say where it is."""
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
        program = program or ("a file manager" if path.is_dir() else "a program of your choice")
        show_message(parent, "No program opened it", f"Open {path} in {program}.")
