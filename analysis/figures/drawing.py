"""Drawing with Matplotlib: charts as figures, and figures as parts of a page."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from acquisition.streams import Floats
from analysis.colours import CURVE_COLOURS
from analysis.figures.chart import Chart, ChartRows, Curve

COLOURS = dict(zip(("red", "blue", "green", "amber", "violet", "grey"), CURVE_COLOURS, strict=True))
SHADES = {"gap": COLOURS["amber"], "bad": COLOURS["red"], "break": COLOURS["grey"]}
"""The tints of stretches of time, in the colours that review gives them."""

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 10.0, 0.8, 0.15, 0.3, 0.5  # inches
_BINS = 700
_LETTERS_AN_INCH = 12
_MOST_LABELS = 32
_MOST_VECTOR_DOTS = 5000
_LONGEST_TITLE = 110
_STYLE = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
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
    "axes.xmargin": 0.02,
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
def figure_style() -> Iterator[None]:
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


def figure_of(rows: ChartRows, *, captions: bool = True) -> Figure:
    """Charts side by side and one below the other. Call it within `figure_style`."""
    across = max(map(len, rows))
    stack = across == 1 and len(rows) > 2
    width = _WIDTH if stack or across > 1 or not captions or rows[0][0].categories[12:] else 7
    captioned = captions and any(chart.caption for row in rows for chart in row)
    height = 1.6 if stack and not (captioned or rows[0][0].categories) else 3.1 + 0.8 * captioned
    figure = Figure((width, height * len(rows)), layout="constrained")
    grid = figure.add_gridspec(len(rows), across)
    for down, row in enumerate(rows):
        for place, chart in enumerate(row):
            panel, letters = (
                figure.add_subplot(grid[down, place]),
                width / across * _LETTERS_AN_INCH,
            )
            _draw_chart(panel, chart, int(letters) - 6)
            if captions and chart.caption:
                words = textwrap.fill(shortened(chart.caption, 400), int(letters * 1.2))
                under = {
                    "xycoords": ("axes fraction", panel.xaxis.label),
                    "textcoords": "offset points",
                }
                panel.annotate(words, (0, 0), (0, -6), va="top", fontsize=7.5, **under)  # type: ignore[arg-type]
    return figure


def _draw_chart(panel: Axes, chart: Chart, letters: int) -> None:
    panel.set_title(textwrap.fill(shortened(chart.title, 200), letters))
    panel.set(xlabel=shortened(chart.x_title, letters), ylabel=textwrap.fill(chart.y_title, 36))
    panel.locator_params(axis="y", nbins=5)
    for axis in chart.zero:
        line = panel.axvline if axis == "x" else panel.axhline
        line(0, color=COLOURS["grey"], linestyle="--", linewidth=0.8)
    drawn = [(_draw_curve(panel, curve), curve) for curve in chart.curves]
    named = [(mark, shortened(curve.name, 80)) for mark, curve in drawn if curve.in_legend]
    if named and not chart.levels:
        marks, words = zip(*named, strict=True)
        if len(chart.title) + sum(len(name) + 6 for name in words) < letters:  # beside the title
            panel.legend(
                marks,
                words,
                ncols=len(words),
                loc="lower right",
                bbox_to_anchor=(1, 1),
                borderaxespad=0,
            )
        else:
            panel.legend(marks, words, fontsize=8)
    if names := chart.categories:
        step = 1 + (len(names) - 1) // _MOST_LABELS
        room = max(letters * step // len(names), 4)
        crowded = max(map(len, names)) * len(names) > letters * step
        labels = [shortened(name, max(room, 24 * crowded)) for name in names[::step]]
        panel.set_xticks(range(0, len(names), step), labels, rotation=90 * crowded)
        panel.grid(False, axis="x")
    if chart.levels:
        panel.set_yticks(range(len(chart.levels)), [shortened(name, 20) for name in chart.levels])
    panel.set(xlim=chart.x_range or panel.get_xlim(), ylim=chart.y_range or panel.get_ylim())
    (left, right), along = panel.get_xlim(), panel.get_xaxis_transform()
    for number, (label, first, last) in enumerate(chart.stretches):
        start, end = max(first, left), min(last, right)
        if start < end:
            panel.axvspan(start, end, color=COLOURS["grey"], alpha=0.1 + number % 2 / 12, lw=0)
        if (end - start) / (right - left) * letters * 1.3 > len(label):
            panel.text((start + end) / 2, 1, label, transform=along, ha="center", va="top", size=7)


def _draw_curve(panel: Axes, curve: Curve) -> Artist | BarContainer:
    x, y = np.asarray(curve.x, float), np.asarray(curve.y, float)
    colour, alpha = CURVE_COLOURS[curve.colour % len(CURVE_COLOURS)], 0.35 if curve.faint else 1
    if curve.bar_width:
        return panel.bar(x, y, curve.bar_width, color=colour)
    if curve.band is not None and curve.dot_size:
        panel.vlines(x, *curve.band, color=colour, linewidth=1.8)
    elif curve.band is not None:
        panel.fill_between(x, *curve.band, color=colour, alpha=0.2, linewidth=0)
    if size := curve.dot_size or 6 * (len(x) == 1):
        many = len(x) > _MOST_VECTOR_DOTS
        return panel.scatter(x, y, size**2 * 0.7, colour, alpha=alpha, lw=0, rasterized=many)
    if np.all(np.diff(x) >= 0):
        x, y = outline(x, y, curve.gaps)
    width = 0.8 if curve.faint or len(x) > _BINS else 1.6
    return panel.plot(x, y, "--" if curve.dashed else "-", color=colour, alpha=alpha, lw=width)[0]


def shortened(text: str, length: int = _LONGEST_TITLE) -> str:
    """One line of at most `length` characters."""
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


def outline(time: Floats, values: Floats, gaps: Floats) -> tuple[Floats, Floats]:
    """A curve that keeps every extreme in few points, and breaks at the gaps."""
    values = np.where(np.isfinite(values), values, np.nan)
    if len(time) > 2 * _BINS:
        firsts = np.unique(time.searchsorted(np.linspace(time[0], time[-1], _BINS, endpoint=False)))
        values = np.c_[np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)].ravel()
        time = time[firsts].repeat(2)
    breaks = time.searchsorted(gaps[:, 0], "right")
    return np.insert(time, breaks, np.nan), np.insert(values, breaks, np.nan)


def svg(figure: Figure) -> Markup:
    """The figure as an element of a page. Matplotlib escapes the text in it.

    The style sheet gives the text its colour, and the curves theirs on a dark page.
    """
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    document = text.getvalue()
    for number, colour in enumerate(CURVE_COLOURS):
        document = document.replace(f": {colour}", f": var(--curve-{number}, {colour})")
    return Markup(document[document.index("<svg") :])
