"""The plots of the reports. Each is None if there is nothing to draw."""

from collections.abc import Callable
from functools import partial

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from acquisition.events import MARKERS, Event
from acquisition.segments import Segment
from acquisition.spans import Spans, as_spans, runs, touching
from acquisition.streams import Floats, Stream
from analysis.annotations import Annotations, mark_spans
from analysis.colours import AMBER, CURVE_COLOURS, RED, ROLE_COLOURS, VIOLET
from analysis.figures.drawing import COLOURS, SHADES, outline, shortened, stacked, svg
from analysis.formatting import phase_title
from analysis.overview import DEPARTURES, PlotRow, derived_rows, stream_rows, trace_rows
from analysis.session import Session
from analysis.signals.derive import Signals
from protocol.games.base import Game

MOST_STREAMS, MOST_BARS = 10, 40
_MOST_LABELS = 9
_MINUTES = "Minutes on the session clock"
_LINE_COLOURS = CURVE_COLOURS[1:] + CURVE_COLOURS[:1]
"""Red comes last, since it tints bad stretches."""
_DERIVED = ("heart_rate", "amplitude")
"""The measures that a timeline draws."""


def timeline(
    session: Session, events: list[Event], signals: Signals | None, added: Annotations
) -> Markup | None:
    """Phases, events, signals and traces over one time axis."""
    streams = [
        stream
        for stream in session.streams.joined().values()
        if stream.spec.kind not in ("hr", "ibi") and stream.spec.name != "battery"
    ]
    rows = [row for stream in streams for row in stream_rows(stream)][:MOST_STREAMS]
    start = min([0, *(row.lines[0].time[0] for row in rows)])
    rows += _derived_rows(signals) if signals else []
    for row in trace_rows(added.traces):  # a page holds no rater's name
        rows.append(row._replace(lines=[line._replace(name="") for line in row.lines]))
    ticks = _ticks(events, session.info.rules.about)
    if not (rows or ticks or session.log):
        return None

    parts: list[tuple[float, Callable[[Axes], None]]] = []
    parts.append((0.26, partial(_phases, session.timeline.phases)))
    if ticks:
        parts.append((0.17 * len(ticks), partial(_events, ticks)))
    parts += [(0.85, partial(_signal, row, mark_spans(added.marks))) for row in rows]
    figure, panels = stacked([height for height, _ in parts], _MINUTES)
    panels[0].set_xlim(start / 60, max(session.duration, start + 1) / 60)
    for panel, (_, draw) in zip(panels, parts, strict=True):
        draw(panel)
        _shade_breaks(panel, session)
    return svg(figure)


def residuals(session: Session, stored: list[Stream]) -> Markup | None:
    """How long after its aligned time each sample of each stored stream was stamped."""
    fitted = [
        (stream, stream.residuals)
        for stream in stored
        if stream.residuals is not None and stream.residuals.any()
    ][:MOST_STREAMS]
    if not fitted:
        return None
    figure, panels = stacked([0.6] * len(fitted), _MINUTES)
    for panel, (stream, seconds) in zip(panels, fitted, strict=True):
        panel.set_title(shortened(f"{stream.spec.name}: stamp less aligned time, ms"))
        panel.plot(
            *outline(stream.time / 60, 1000 * seconds, stream.gaps / 60), color=COLOURS["blue"]
        )
    for panel in panels:
        _shade_breaks(panel, session)
    return svg(figure)


def intervals(paces: dict[str, tuple[Floats, float]]) -> Markup | None:
    """Histograms of the seconds between frames, each with the interval that was due."""
    if not paces:
        return None
    longest = 3000 * max(nominal for _, nominal in paces.values())
    figure, panels = stacked(
        [0.9] * len(paces), f"Interval, ms; the last bar holds all of {longest:.0f} ms or more"
    )
    for panel, (title, (seconds, nominal)) in zip(panels, paces.items(), strict=True):
        counts, edges = np.histogram(np.clip(1000 * seconds, 0, longest), 200, (0, longest))
        panel.set_title(f"{title}: number of intervals")
        panel.set(yscale="log", ylim=(0.5, 2 * counts.max(initial=5)))
        panel.yaxis.set_major_formatter("{x:,.0f}")
        panel.minorticks_off()
        panel.stairs(counts, edges, fill=True, color=COLOURS["blue"])
        panel.axvline(1000 * nominal, color=COLOURS["grey"], linestyle=":")
    return svg(figure)


def scores(points: dict[str, int]) -> Markup | None:
    """A bar for each participant or, where they are many, a histogram."""
    if len(points) < 2 or not any(points.values()):
        return None
    few = len(points) <= MOST_BARS
    figure, (panel,) = stacked([1.6], "Participant" if few else "Points")
    panel.set_title("Points" if few else "Number of participants")
    panel.grid(False, axis="x")
    if few:
        names = [shortened(name, max(3, 110 // max(len(points), 8))) for name in points]
        places = range(len(points))
        panel.bar(places, list(points.values()), 0.6, tick_label=names, color=COLOURS["blue"])
        panel.set_xlim(-0.6, max(len(points), 8) - 0.4)
    else:
        panel.hist(list(points.values()), 30, rwidth=0.9, color=COLOURS["blue"])
    return svg(figure)


def _derived_rows(signals: Signals) -> list[PlotRow]:
    rows = derived_rows(signals)
    return [
        rows[name]._replace(title=f"{rows[name].title}, from {signals.sources[name]}")
        for name in _DERIVED
        if name in rows
    ]


def _ticks(events: list[Event], game: Game) -> dict[str, tuple[list[float], str]]:
    """The minutes and the colour of each row of events. A marker's label has its own row."""
    rows = {name: (kind.title, ROLE_COLOURS[kind.role]) for name, kind in game.key_events.items()}
    rows |= dict.fromkeys(MARKERS, ("Marker", VIOLET))
    rows |= dict.fromkeys(DEPARTURES, ("Deviation", AMBER)) | {"fault": ("Fault", RED)}
    labels = {event.detail for event in events if event.name == "marker"}
    ticks: dict[str, tuple[list[float], str]] = {}
    for name, (title, colour) in rows.items():
        for event in (event for event in events if event.name == name):
            labelled = name == "marker" and event.detail and len(labels) <= _MOST_LABELS
            row = ticks.setdefault(event.detail if labelled else title, ([], CURVE_COLOURS[colour]))
            row[0].append(event.time / 60)
    return ticks


def _phases(phases: list[Segment], panel: Axes) -> None:
    panel.set_title("Phases")
    panel.set(yticks=[], ylim=(0, 1))
    panel.grid(False)
    letters_a_minute = 140 / np.ptp(panel.get_xlim())
    for number, segment in enumerate(phases):
        start, end = segment.start / 60, segment.end / 60
        colour = COLOURS["blue" if segment.phase.is_play else "green"]
        panel.axvspan(start, end, color=colour, alpha=0.15 + number % 2 / 8, linewidth=0)
        if (room := int((end - start) * letters_a_minute)) >= 4:
            title = shortened(phase_title(segment.phase), room)
            panel.text((start + end) / 2, 0.45, title, ha="center", va="center")


def _events(rows: dict[str, tuple[list[float], str]], panel: Axes) -> None:
    panel.set_title("Events")
    panel.set_yticks(range(len(rows)), [shortened(title, 12) for title in rows], fontsize=8)
    panel.set_ylim(len(rows) - 0.4, -0.6)
    for row, (times, colour) in enumerate(rows.values()):
        apart = np.unique(np.round(times, 3))
        panel.plot(apart, np.full(len(apart), row), "|", color=colour, markersize=8)


def _signal(row: PlotRow, marks: Spans, panel: Axes) -> None:
    panel.set_title(shortened(row.title))
    drawn = [
        panel.plot(*outline(line.time / 60, line.values, line.breaks / 60), color=colour)[0]
        for line, colour in zip(row.lines, _LINE_COLOURS, strict=False)
    ]
    if any(names := [shortened(line.name, 8) for line in row.lines]):
        panel.legend(drawn, names, ncols=len(drawn), loc="lower right", bbox_to_anchor=(1, 0.9))
    _shade(panel, row.gaps, "gap")
    _shade(panel, marks, "bad")


def _shade_breaks(panel: Axes, session: Session) -> None:
    _shade(panel, as_spans([part[:2] for part in session.timeline.breaks]), "break")


def _shade(panel: Axes, spans: Spans, kind: str) -> None:
    """Tint spans of seconds, in a bounded number of shapes. A short one still shows."""
    edges = np.linspace(*panel.get_xlim(), 1001)
    changes = edges[runs(touching(edges[:-1], edges[1:], spans / 60))]
    panel.broken_barh(
        [(start, end - start) for start, end in changes],
        (0, 1),
        transform=panel.get_xaxis_transform(),
        facecolor=SHADES[kind],
        alpha=0.28,
    )
