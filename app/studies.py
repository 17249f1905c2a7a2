"""Choosing a study: the recent ones, the demo, and the page shown while none is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pydantic import BaseModel
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QFileDialog, QRadioButton, QWidget

from acquisition.machine import home, recall, remember
from acquisition.storage.study_folder import StudyFolder
from app import theme
from app.widgets import button, column, label, primary_button, row, tooltip
from protocol.study_file import TEMPLATES, default_text

_RECENT = 6
_DEMO_MINUTES = {"warmup": 0.2, "rest": 0.25, "play": 1}


class _Recent(BaseModel):
    paths: list[Path] = []


def recent_studies() -> list[Path]:
    """The studies last opened on this computer, latest first."""
    return recall("studies", _Recent).paths


def note_opened(study: StudyFolder) -> None:
    """Put a study first among the recent ones."""
    others = [path for path in recent_studies() if path != study.path]
    remember("studies", _Recent(paths=[study.path, *others][:_RECENT]))


def demo_study() -> StudyFolder:
    """The Toadstool protocol cut to two minutes, kept with this computer's settings."""
    from protocol.study_draft import Draft

    draft = Draft(default_text())
    draft.values["study"]["title"] = "Demo study"
    for phase in draft.values["phases"]:
        phase["minutes"] = _DEMO_MINUTES.get(phase["kind"])
        phase["coaching_minutes"] = 0.25 if phase.get("coaching_minutes") else None
    return StudyFolder.open_or_create(home() / "demo", draft.text())


def ask_for_folder(parent: QWidget, chosen: Callable[[Path], object], *, new: bool) -> None:
    """Let the operator name a new study's folder, or pick an existing one."""
    caption = "Name the new study's folder" if new else "Choose the study's folder"
    dialog = QFileDialog(parent, caption, str(Path.home()))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if new:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.setLabelText(QFileDialog.DialogLabel.Accept, "Create")
        dialog.setLabelText(QFileDialog.DialogLabel.FileName, "Study name:")
        dialog.selectFile("My study")
    else:
        dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.fileSelected.connect(lambda path: chosen(Path(path)))
    dialog.open()


class TemplateDialog(QDialog):
    """Asks what a new study in `path` starts from."""

    def __init__(self, parent: QWidget, path: Path, create: Callable[[str], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Toadstool Lab")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        choices = {name: QRadioButton(words) for name, words in TEMPLATES.items()}
        choices["toadstool"].setChecked(True)
        self.accepted.connect(lambda: create(next(n for n in choices if choices[n].isChecked())))
        layout = column(
            label("Create a study here?", "heading"),
            label(
                f"{path} is not a study yet. Choose what to start from.",
                wrap=True,
            ),
            *choices.values(),
            row(None, primary_button("Create study", self.accept), button("Cancel", self.reject)),
            spacing=12,
        )
        layout.setContentsMargins(20, 20, 20, 20)
        self.setLayout(layout)


class Welcome(QWidget):
    """The first page: create a study, open one, or try the demo."""

    create_asked = Signal()
    open_asked = Signal()
    restore_asked = Signal()
    demo_asked = Signal()
    help_asked = Signal()
    chosen = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        mark = label()
        mark.setPixmap(theme.icon().pixmap(96))
        texts = (
            mark,
            label("Toadstool Lab", "display"),
            label(
                "Record wristband, face and play on one clock.\n"
                "A study is a folder that holds its protocol and every participant's session.",
                "muted",
            ),
        )
        for text in texts:
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        actions = row(
            None,
            primary_button("Create a study…", self.create_asked.emit),
            button("Open a study…", self.open_asked.emit),
            button("Restore a study…", self.restore_asked.emit),
            button("Try the demo", self.demo_asked.emit),
            button("Help", self.help_asked.emit),
            None,
        )
        recent = column(spacing=4)
        for path in recent_studies():
            if recent.isEmpty():
                recent.addWidget(label("Recent studies", "small"))
            entry = button(path.name, partial(self.chosen.emit, path))
            entry.setToolTip(tooltip(str(path)))
            entry.setMinimumWidth(380)
            recent.addWidget(entry)
        self.setLayout(column(None, *texts, actions, row(None, recent, None), None, spacing=16))
