"""One look for every screen, following the system's light or dark setting."""

import os
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from analysis.colours import CURVE_COLOURS, DARK_CURVE_COLOURS


@dataclass(frozen=True)
class Colours:
    """The theme's colours as `#rrggbb`. A tint is a background for text of the usual colour."""

    window: str
    card: str
    text: str
    muted: str
    border: str
    hover: str
    accent: str
    on_accent: str
    good: str
    warn: str
    fail: str
    unknown: str
    accent_tint: str
    warn_tint: str
    fail_tint: str
    curves: tuple[str, ...]
    """Six colours for plots that colour-blind people can tell apart."""

    def level(self, level: str) -> str:
        """The colour of "good", "warn", "fail", "unknown" or "live" (seen, but not stored)."""
        known = {"good": self.good, "warn": self.warn, "fail": self.fail, "live": self.accent}
        return known.get(level, self.unknown)


LIGHT = Colours(
    window="#f2f3f5",
    card="#ffffff",
    text="#1b1f27",
    muted="#59616f",
    border="#cfd4dc",
    hover="#e7eaef",
    accent="#2458c5",
    on_accent="#ffffff",
    good="#17803d",
    warn="#a35f00",
    fail="#c22a2a",
    unknown="#858d9a",
    accent_tint="#e3ecfd",
    warn_tint="#fdf0d2",
    fail_tint="#fde3e1",
    curves=CURVE_COLOURS,
)
DARK = Colours(
    window="#16191f",
    card="#20242c",
    text="#e8eaee",
    muted="#a0a8b6",
    border="#3c434f",
    hover="#2e343f",
    accent="#7aa7ff",
    on_accent="#0d1526",
    good="#4fcb7c",
    warn="#f0b040",
    fail="#ff7b72",
    unknown="#7b8492",
    accent_tint="#22314e",
    warn_tint="#3f3318",
    fail_tint="#4a2325",
    curves=DARK_CURVE_COLOURS,
)

_SCHEMES = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
_SMALLEST_POINTS = 10


def colours(widget: QWidget | None = None) -> Colours:
    """The colours in force, for `widget` if given. A change sends a `PaletteChange` event."""
    while widget:
        if own := widget.property("colours"):
            return own  # type: ignore[no-any-return]
        widget = widget.parentWidget()
    forced = _SCHEMES.get(os.environ.get("TOADSTOOL_THEME", ""))
    scheme = forced or QGuiApplication.styleHints().colorScheme()
    return DARK if scheme == Qt.ColorScheme.Dark else LIGHT


def icon() -> QIcon:
    """The application's toadstool."""
    return QIcon(str(files("resources") / "icon.svg"))


def apply(app: QApplication) -> None:
    """Style the application. `TOADSTOOL_THEME=light` or `dark` overrides the system's choice."""
    app.setStyle("Fusion")
    app.setWindowIcon(icon())
    font = app.font()
    font.setPointSizeF(max(font.pointSizeF(), _SMALLEST_POINTS))
    app.setFont(font)
    _paint(app)
    app.styleHints().colorSchemeChanged.connect(lambda _: _paint(app))


def apply_background(widget: QWidget, background: str, *, dark: bool) -> None:
    """Give a widget and all in it one background, whatever the application's theme."""
    ink, base = ("#ffffff", DARK) if dark else ("#000000", LIGHT)
    theme = replace(
        base,
        window=background,
        card=background,
        on_accent=background,
        text=ink,
        accent=ink,
        muted=_mixed(background, ink, 0.8),
        unknown=_mixed(background, ink, 0.6),
        border=_mixed(background, ink, 0.3),
        hover=_mixed(background, ink, 0.1),
        accent_tint=_mixed(background, ink, 0.2),
        fail=_mixed(base.fail, ink, 0.2),
        fail_tint=_mixed(background, base.fail, 0.15),
    )
    widget.setProperty("colours", theme)
    widget.setPalette(_palette(theme))
    widget.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
    own = f"""
        QWidget {{ color: {ink}; }} QWidget:disabled {{ color: {theme.border}; }}
        {type(widget).__name__} {{ background: {background}; }}
    """
    widget.setStyleSheet(own + _style_sheet(theme))


def _mixed(colour: str, other: str, share: float) -> str:
    levels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(own + share * (theirs - own)) for own, theirs in levels).hex()


def _paint(app: QApplication) -> None:
    app.setPalette(_palette(colours()))
    app.setStyleSheet(_style_sheet(colours()))


def _palette(theme: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.card), QColor(theme.window))
    for colour, roles in (
        (theme.card, (role.Base, role.Button, role.ToolTipBase)),
        (theme.window, (role.AlternateBase,)),
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Accent, role.Link, role.LinkVisited)),
        (theme.on_accent, (role.HighlightedText,)),
    ):
        for part in roles:
            palette.setColor(part, QColor(colour))
    for part in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor(theme.unknown))
    return palette


def _style_sheet(theme: Colours) -> str:
    points = QApplication.font().pointSizeF()
    scales = {"small": 0.9, "heading": 1.1, "reading": 1.25, "title": 1.7, "display": 2.4}
    sizes = {name: f"{points * scale:.1f}pt" for name, scale in scales.items()}
    sheet = Template((files("resources") / "theme.qss").read_text(encoding="utf-8"))
    folder = Path(str(files("resources"))).as_posix()
    return sheet.substitute(asdict(theme) | sizes, resources=folder)
