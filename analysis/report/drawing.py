"""Matplotlib figures as inline SVG that suits a light and a dark page alike."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from acquisition.streams import Floats

COLOURS = {
    "blue": "#3b86d6",
    "red": "#dc5348",
    "green": "#1f9d74",
    "amber": "#cf8a12",
    "violet": "#a868b8",
    "grey": "#868e9b",
}
"""Each stands out on white and on near-black. The style sheet colours the text."""
SHADES = {"gap": COLOURS["amber"], "bad": COLOURS["red"], "break": COLOURS["grey"]}
"""The tints of stretches of time, in the colours that review gives them."""

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 10.0, 0.8, 0.15, 0.3, 0.5  # inches
_BINS = 700
_LONGEST_TITLE = 110
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "lines.linewidth": 0.9,
    "axes.edgecolor": COLOURS["grey"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titley": 1,
    "axes.titlepad": 5,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": COLOURS["grey"],
    "grid.alpha": 0.2,
    "xtick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "savefig.transparent": True,
}


@contextmanager
def report_style() -> Iterator[None]:
    """Draw within this, whatever the user's own Matplotlib settings are."""
    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield  # the browser draws the text, with its own fonts


def stacked(heights: list[float], x_label: str) -> tuple[Figure, list[Axes]]:
    """Panels of these heights in inches, one above the other, over one x axis."""
    height = sum(heights) + _TOP * len(heights) + _BOTTOM
    figure, top = Figure((_WIDTH, height)), height
    panels: list[Axes] = []
    for inches in heights:
        top -= _TOP + inches
        box = (_LEFT / _WIDTH, top / height, 1 - (_LEFT + _RIGHT) / _WIDTH, inches / height)
        panels.append(figure.add_axes(box, sharex=panels[0] if panels else None))
        panels[-1].locator_params(axis="y", nbins=4)
    for panel in panels[:-1]:
        panel.tick_params(labelbottom=False)
    panels[-1].set_xlabel(x_label)
    return figure, panels


def shortened(text: str, length: int = _LONGEST_TITLE) -> str:
    """One line of at most `length` characters."""
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


def outline(time: Floats, values: Floats, gaps: Floats) -> tuple[Floats, Floats]:
    """A curve in minutes that keeps every extreme in few points, and breaks at the gaps."""
    values = np.where(np.isfinite(values), values, np.nan)
    if len(time) > 2 * _BINS:
        firsts = np.unique(time.searchsorted(np.linspace(time[0], time[-1], _BINS, endpoint=False)))
        values = np.c_[np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)].ravel()
        time = time[firsts].repeat(2)
    breaks = time.searchsorted(gaps[:, 0], "right")
    return np.insert(time / 60, breaks, np.nan), np.insert(values, breaks, np.nan)


def svg(figure: Figure) -> Markup:
    """The figure as an element of a page. Matplotlib escapes the text in it."""
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    document = text.getvalue()
    return Markup(document[document.index("<svg") :])
