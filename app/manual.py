"""Help and About: the manual in a window of its own."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextDocument
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

import resources
from acquisition.machine import home
from app.controls import named
from app.widgets import button, column, row, show_message

_RESOURCES = Path(resources.__file__).parent
_PLACES = (_RESOURCES / "docs", _RESOURCES.parent / "docs")
"""In an installation, and in the source tree."""
_PICTURE_WIDTH = 860


class _ManualText(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        found = super().loadResource(kind, name)
        if kind == QTextDocument.ResourceType.ImageResource.value and found:
            picture = QImage.fromData(found)
            width = min(picture.width(), _PICTURE_WIDTH)
            return picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        return found


class Manual(QDialog):
    """Opens at the operator's guide, whose links lead to the other pages."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Toadstool Lab help")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text = named(_ManualText(openLinks=False), "Manual")
        self.text.document().setDocumentMargin(20)
        self.text.anchorClicked.connect(self._follow)
        actions = row(button("Back", self.text.backward), None, button("Close", self.reject))
        layout = column(self.text, actions)
        layout.setContentsMargins(12, 12, 12, 12)
        self.setLayout(layout)
        self.resize(_PICTURE_WIDTH + 100, min(900, parent.height() - 40))
        folder = next(place for place in _PLACES if place.is_dir())
        self._follow(QUrl.fromLocalFile(folder / "operator-guide.md"))

    def _follow(self, link: QUrl) -> None:
        target = self.text.source().resolved(link)
        if not target.isLocalFile():
            QDesktopServices.openUrl(target)
        elif Path(target.toLocalFile()).is_file():
            self.text.setSource(target)
            self._scroll_to(target.fragment())

    def _scroll_to(self, anchor: str) -> None:
        """Qt's Markdown gives headings no anchors."""
        document, wanted = self.text.document(), "".join(filter(str.isalnum, anchor))
        for block in map(document.findBlockByNumber, range(document.blockCount())):
            words = "".join(filter(str.isalnum, block.text().lower()))
            if block.blockFormat().headingLevel() and words == wanted:
                top = document.documentLayout().blockBoundingRect(block).top()
                self.text.verticalScrollBar().setValue(round(top))


def show_about(parent: QWidget) -> None:
    """Say which version this is, and where a bug report's details are."""
    text = (
        "Records wristband, face and play on one clock. Free software under the MIT licence."
        f"\n\nThis computer's settings and error.log are in {home()}."
    )
    show_message(parent, f"Toadstool Lab {version('toadstool-lab')}", text)
