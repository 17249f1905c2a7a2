"""Small parts that every screen uses. Whatever text they are given stays plain text."""

import html
from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from app.theme import colours
from protocol.errors import explain

type Item = QWidget | QLayout | None
"""A part of a row or column; None is a stretch."""


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """A plain-text label. Roles: display, title, heading, strong, muted, small, error, badge."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    made.setProperty("role", role)
    return made


def button(text: str, on_click: Callable[[], object] | None = None, role: str = "") -> QPushButton:
    """A push button. Roles: primary, danger, quiet."""
    made = QPushButton(literal(text))
    made.setAutoDefault(True)  # Enter presses it while it has the focus
    made.setProperty("role", role)
    if on_click:
        made.clicked.connect(lambda: on_click())
    return made


def primary_button(text: str, on_click: Callable[[], object] | None = None) -> QPushButton:
    """The one button on a screen that moves things on."""
    return button(text, on_click, "primary")


class StepButton(QPushButton):
    """A primary button with which neither a double click nor a held key passes two steps."""

    def __init__(self, text: str, on_click: Callable[[], object]) -> None:
        super().__init__(literal(text), autoDefault=True)
        self.setProperty("role", "primary")
        self.clicked.connect(lambda: on_click())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        event.accept()


def literal(text: str) -> str:
    """Text for a button, tab or menu, where Qt would take `&` for a shortcut."""
    return text.replace("&", "&&")


def tooltip(text: str) -> str:
    """Text for `setToolTip`, where Qt would take `<b>` for mark-up."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def set_role(widget: QWidget, role: str) -> None:
    """Give a widget another of the theme's roles."""
    restyle(widget, "role", role)


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the theme's style sheet reads."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def row(*items: Item, spacing: int = 8) -> QHBoxLayout:
    """Lay things side by side."""
    return _filled(QHBoxLayout(), items, spacing)


def column(*items: Item, spacing: int = 8) -> QVBoxLayout:
    """Lay things one below the other."""
    return _filled(QVBoxLayout(), items, spacing)


def _filled[T: (QHBoxLayout, QVBoxLayout)](box: T, items: tuple[Item, ...], spacing: int) -> T:
    box.setContentsMargins(0, 0, 0, 0)
    box.setSpacing(spacing)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item)
        else:
            box.addWidget(item)
    return box


def card(layout: QLayout, role: str = "card", *, margin: int = 12) -> QFrame:
    """A framed panel. Roles: card, and info, warn or fail for a banner."""
    frame = QFrame()
    frame.setProperty("role", role)
    layout.setContentsMargins(margin, margin, margin, margin)
    frame.setLayout(layout)
    return frame


def centred(content: QLayout, width: int) -> QHBoxLayout:
    """Keep content in the middle, and no wider than `width` pixels."""
    sheet = QWidget()
    sheet.setMaximumWidth(width)
    sheet.setLayout(content)
    middle = row(None, sheet, None)
    middle.setStretch(1, 100)
    return middle


def scrolling(layout: QLayout) -> QScrollArea:
    """A page that scrolls when it does not fit."""
    page = QWidget()
    page.setObjectName("page")
    page.setLayout(layout)
    area = _PageScroller()
    area.setWidgetResizable(True)
    area.setWidget(page)
    area.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    return area


class _PageScroller(QScrollArea):
    """Tab stops here only to scroll what it cannot otherwise reach."""

    def __init__(self) -> None:
        super().__init__()
        self.verticalScrollBar().rangeChanged.connect(self._choose_focus_policy)

    def _choose_focus_policy(self, _: int, overflow: int) -> None:
        policy, page = Qt.FocusPolicy, self.widget()
        controls = page and any(
            child.focusPolicy() & policy.TabFocus for child in page.findChildren(QWidget)
        )
        self.setFocusPolicy(policy.StrongFocus if overflow and not controls else policy.ClickFocus)


def clear(layout: QLayout) -> None:
    """Delete the widgets in a layout."""
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()


class StatusDot(QWidget):
    """A state told by shape as well as colour: good, warn, fail, live (a ring) or unknown."""

    def __init__(self, level: str = "unknown") -> None:
        super().__init__()
        self.level = ""
        self.setFixedSize(16, 16)
        self.set_level(level)

    def set_level(self, level: str) -> None:
        """Show another state."""
        if level != self.level:
            self.level = level
            self.setAccessibleName(level)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = colours(self)
        colour = QColor(theme.level(self.level))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour, 3 if self.level == "live" else 1.5))
            if self.level != "live":
                painter.setBrush(colour)
            radius = 6 if self.level in ("live", *_DOT_STROKES) else 2.5
            painter.drawEllipse(QPointF(8, 8), radius, radius)
            painter.scale(0.5, 0.5)
            painter.setPen(QPen(QColor(theme.card), 3.4, c=Qt.PenCapStyle.RoundCap))
            for line in _DOT_STROKES.get(self.level, ()):
                painter.drawLine(*line)


_DOT_STROKES = {
    "good": ((10, 17, 14, 21), (14, 21, 22, 12)),
    "warn": ((16, 9, 16, 17), (16, 22, 16, 23)),
    "fail": ((11, 11, 21, 21), (21, 11, 11, 21)),
}


class Banner(QFrame):
    """A line of text across a screen, with buttons. Roles: info, warn, fail."""

    def __init__(self, role: str, text: str = "") -> None:
        super().__init__()
        self.setProperty("role", role)
        self.text = label(text, wrap=True)
        self._row = row(self.text)
        self._row.setStretch(0, 1)
        self._row.setContentsMargins(12, 7, 8, 7)
        self.setLayout(self._row)

    def add_action(self, action: QWidget) -> None:
        """Add a button after the text."""
        self._row.addWidget(action)

    def say(self, text: str) -> None:
        """Show this text, or hide the banner if there is none."""
        self.text.setText(text)
        self.setVisible(bool(text))


class EmptyState(QWidget):
    """What a screen shows while it has nothing: what belongs here, and how to get it."""

    def __init__(self, title: str, text: str, *actions: QWidget) -> None:
        super().__init__()
        self.title = label(title, "title", wrap=True)
        self.text = label(text, "muted", wrap=True)
        for words in (self.title, self.text):
            words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._texts = column(self.title, self.text, spacing=12)
        layout = column(None, self._texts, row(None, *actions, None), None, spacing=12)
        layout.setContentsMargins(32, 16, 32, 16)
        self.setLayout(layout)

    def add_below_text(self, part: QLayout) -> None:
        """Put something between the text and the actions."""
        self._texts.addLayout(part)

    def say(self, title: str, text: str) -> None:
        """Show other words."""
        self.title.setText(title)
        self.text.setText(text)


def discard(pages: QStackedWidget, page: QWidget | None) -> None:
    """Take a page away for good. It is hidden first, which lets it close what it has open."""
    if page is not None:
        page.hide()
        pages.removeWidget(page)
        page.deleteLater()


def confirm(
    parent: QWidget,
    question: str,
    detail: str,
    action: str,
    on_yes: Callable[[], object],
    *,
    role: str = "danger",
) -> QMessageBox:
    """Ask without blocking; `on_yes` runs if `action` is pressed. Enter and Escape cancel."""
    box = _box(parent, question, detail)
    set_role(box.addButton(literal(action), QMessageBox.ButtonRole.AcceptRole), role)
    no = box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(no)
    box.setEscapeButton(no)
    box.accepted.connect(lambda: on_yes())
    box.open()
    return box


def show_error(parent: QWidget | None, error: BaseException) -> QMessageBox:
    """Show a failure's cause and remedy, without blocking."""
    return show_message(parent, "That did not work", explain(error))


def show_message(parent: QWidget | None, title: str, text: str) -> QMessageBox:
    """Tell the user something, without blocking."""
    box = _box(parent, title, text)
    box.addButton("Close", QMessageBox.ButtonRole.RejectRole)
    box.open()
    return box


def _box(parent: QWidget | None, title: str, text: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setOption(QMessageBox.Option.DontUseNativeDialog)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("Toadstool Lab")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(title)
    box.setInformativeText(text)
    for words in box.findChildren(QLabel):
        words.setTextFormat(Qt.TextFormat.PlainText)
    return box
