"""The plots of the reports. Each is None if there is nothing to draw."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from acquisition.events import DEVIATIONS, MARKERS
from acquisition.spans import runs, touching
from acquisition.storage.session import SessionData
from acquisition.streams import Floats, Stream
from analysis.annotations import Mark, Trace, mark_spans
from analysis.report.drawing import COLOURS, outline, shortened, stacked, svg
from analysis.report.facts import Pace
from analysis.signals.pulse_amplitude import pulse_amplitude
from analysis.signals.sampling import single_channel
from analysis.words import ordered_streams, stream_title

MOST_STREAMS, MOST_CHANNELS, MOST_BARS = 10, 6, 40
_MINUTES = "Minutes on the session clock"
_PALETTE = tuple(COLOURS.values())
_NO_GAPS = np.empty((0, 2))
_ROLES = {"success": "green", "setback": "red", "bonus": "blue"}
_LAB_ROWS = {
    "Marker": (MARKERS, "violet"),
    "Deviation": (DEVIATIONS, "amber"),
    "Fault": (("fault",), "red"),
}


def timeline(
    session: SessionData, heart: Stream | None, marks: list[Mark], traces: list[Trace]
) -> Markup | None:
    """Phases, events, signals and traces over one time axis."""
    streams = [
        s for name, s in ordered_streams(session).items() if name not in ("hr", "ibi", "battery")
    ]
    streams = [s for s in streams if len(s.time) and s.values.dtype.kind not in "OU"][:MOST_STREAMS]
    if heart:
        streams.insert(min(1, len(streams)), heart)
    kinds = session.info.rules.about.key_events.items()
    game_rows = [(kind.title, ((name,), _ROLES[kind.role])) for name, kind in kinds]
    rows = {
        label: (times, COLOURS[colour])
        for label, (names, colour) in [*game_rows, *_LAB_ROWS.items()]
        if (times := [event.time / 60 for event in session.events if event.name in names])
    }
    play = session.phases().get(session.study.play.name)
    bvp = single_channel(session.streams, "bvp")

    parts: list[tuple[float, Callable[[Axes], None]]] = []
    if session.phases():
        parts.append((0.26, partial(_phases, session)))
    if rows:
        parts.append((0.17 * len(rows), partial(_events, rows)))
    parts += [(0.85, partial(_signal, each, marks)) for each in streams]
    if bvp and play:
        parts.append((0.85, partial(_amplitude, bvp, play, marks)))
    if traces:
        parts.append((0.85, partial(_traces, traces)))
    if not parts:
        return None
    figure, panels = stacked([height for height, _ in parts], _MINUTES)
    start = min([0, *(each.time[0] for each in streams)])
    panels[0].set_xlim(start / 60, max(session.info.duration, start + 1) / 60)
    for panel, (_, draw) in zip(panels, parts, strict=True):
        draw(panel)
    return svg(figure)


def residuals(streams: list[Stream]) -> Markup | None:
    """How long after its aligned time each sample was stamped."""
    fitted = [(s, s.residuals) for s in streams if s.residuals is not None and s.residuals.any()]
    if not (fitted := fitted[:MOST_STREAMS]):
        return None
    figure, panels = stacked([0.6] * len(fitted), _MINUTES)
    for panel, (stream, seconds) in zip(panels, fitted, strict=True):
        panel.set_title(shortened(f"{stream.spec.name}: stamp less aligned time, ms"))
        panel.plot(*outline(stream.time, 1000 * seconds, stream.gaps), color=COLOURS["grey"])
    return svg(figure)


def intervals(paces: dict[str, Pace]) -> Markup | None:
    """Histograms of the time between frames."""
    if not paces:
        return None
    longest = 3000 * max(each.nominal for each in paces.values())
    figure, panels = stacked(
        [0.9] * len(paces), f"Interval, ms; the last bar holds all of {longest:.0f} ms or more"
    )
    for panel, (title, each) in zip(panels, paces.items(), strict=True):
        counts, edges = np.histogram(np.clip(1000 * each.intervals, 0, longest), 200, (0, longest))
        panel.set_title(f"{title}: number of intervals")
        panel.set(yscale="log", ylim=(0.5, 2 * counts.max(initial=5)))
        panel.yaxis.set_major_formatter("{x:,.0f}")
        panel.minorticks_off()
        panel.stairs(counts, edges, fill=True, color=COLOURS["blue"])
        panel.axvline(1000 * each.nominal, color=COLOURS["grey"], linestyle=":")
    return svg(figure)


def scores(points: dict[str, int]) -> Markup | None:
    """A bar for each participant or, where they are many, a histogram."""
    if len(points) < 2:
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


def _phases(session: SessionData, panel: Axes) -> None:
    titles = {phase.name: phase.title for phase in session.study.phases}
    panel.set_title("Phases")
    panel.set(yticks=[], ylim=(0, 1))
    panel.grid(False)
    letters_a_second = 140 / 60 / np.ptp(panel.get_xlim())
    for number, (name, (start, end)) in enumerate(session.phases().items()):
        colour = COLOURS["blue" if name == session.study.play.name else "grey"]
        panel.axvspan(start / 60, end / 60, color=colour, alpha=0.2 + number % 2 / 8, linewidth=0)
        if (room := int((end - start) * letters_a_second)) >= 4:
            title = shortened(titles.get(name, name), room)
            panel.text((start + end) / 120, 0.45, title, ha="center", va="center")


def _events(rows: dict[str, tuple[list[float], str]], panel: Axes) -> None:
    panel.set_title("Events")
    panel.set_yticks(range(len(rows)), list(rows), fontsize=8)
    panel.set_ylim(len(rows) - 0.4, -0.6)
    for row, (times, colour) in enumerate(rows.values()):
        apart = np.unique(np.round(times, 3))
        panel.plot(apart, np.full(len(apart), row), "|", color=colour, markersize=8)


def _signal(stream: Stream, marks: list[Mark], panel: Axes, title: str = "") -> None:
    channels = stream.values.reshape(len(stream.time), -1).T
    if len(channels) > MOST_CHANNELS:
        title = f"{stream_title(stream.spec)} (the first {MOST_CHANNELS} channels)"
    elif stream.fit.method == "computed":
        title = f"{stream_title(stream.spec)}, computed from BVP where that shows a pulse"
    panel.set_title(shortened(title or stream_title(stream.spec)))
    lines = [
        panel.plot(*outline(stream.time, values, stream.gaps), color=colour)[0]
        for values, colour in zip(channels[:MOST_CHANNELS], _PALETTE, strict=False)
    ]
    if len(lines) > 1 and len(stream.spec.channels) == len(channels):
        names = [shortened(name, 8) for name in stream.spec.channels[:MOST_CHANNELS]]
        panel.legend(lines, names, ncols=len(lines), loc="lower right", bbox_to_anchor=(1, 0.9))
    _shade(panel, stream.gaps, "red")
    _shade(panel, mark_spans(marks), "amber")


def _amplitude(bvp: Stream, play: tuple[float, float], marks: list[Mark], panel: Axes) -> None:
    time = bvp.time[slice(*bvp.time.searchsorted(play))]
    title = "Pulse amplitude by the Toadstool recipe, 0 to 1 (low is read as aroused)"
    if len(time):
        label = replace(bvp, time=time, values=pulse_amplitude(bvp, play, time))
        _signal(label, marks, panel, title)
    else:
        panel.set_title("Pulse amplitude: there is no pulse wave during play")
    panel.set_ylim(0, 1.05)


def _traces(traces: list[Trace], panel: Axes) -> None:
    panel.set_title("Annotated arousal, each trace scaled from its lowest to its highest")
    for number, trace in enumerate(each for each in traces if len(each.time)):
        curve = outline(trace.time, trace.scaled(), _NO_GAPS)
        panel.plot(*curve, color=_PALETTE[number % len(_PALETTE)], drawstyle="steps-post")


def _shade(panel: Axes, spans: Floats, colour: str) -> None:
    """Tint spans of seconds, in a bounded number of shapes. A short one still shows."""
    edges = np.linspace(*panel.get_xlim(), 1001)
    changes = edges[runs(touching(edges[:-1], edges[1:], spans / 60))]
    panel.broken_barh(
        [(start, end - start) for start, end in changes],
        (0, 1),
        transform=panel.get_xaxis_transform(),
        facecolor=COLOURS[colour],
        alpha=0.28,
    )
