"""Every stream as it arrives, drawn within a small budget.

The time axis stands still and the value axis seldom moves, so that only curves are redrawn.
"""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QScrollBar, QTabBar, QWidget

from acquisition.clock import now
from acquisition.live import Live
from acquisition.streams import WRISTBAND, Floats, SignalKind, StreamSpec
from analysis.formatting import stream_title
from app.controls import named
from app.plot import Canvas, Curve
from app.widgets import EmptyState, column, label, row, scrolling, tooltip
from protocol.roles import role_title

REDRAWS_A_SECOND = 12
_MAX_POINTS = 700
_GAP_SECONDS = 2
_OVERLAID = 3
"""More channels of one unit than this are drawn one below the other."""
_TRACE_PIXELS, _MOST_TRACES = 16, 16
_LEAST_PIXELS, _AXIS_PIXELS = 34, 22


class LiveScale(NamedTuple):
    """How a kind of signal is plotted."""

    seconds: int
    every: int
    """It is drawn on every so-manyth redraw."""
    least_span: float
    """The value axis spans at least this, so that noise looks like noise."""
    colour: int
    digits: int | None = None
    """Decimals of the latest value, if that is worth showing."""


SCALES: dict[SignalKind, LiveScale] = {
    "ppg": LiveScale(10, 1, 1e-3, 0),
    "ecg": LiveScale(5, 3, 1e-6, 0),
    "hr": LiveScale(100, 12, 10, 0, 0),
    "ibi": LiveScale(100, 12, 0.1, 1, 2),
    "eda": LiveScale(50, 6, 0.1, 1, 2),
    "acc": LiveScale(10, 3, 0.5, 2),
    "temp": LiveScale(100, 12, 0.5, 3, 1),
    "gaze": LiveScale(10, 3, 0.1, 2),
    "pupil": LiveScale(10, 3, 0.1, 1),
    "respiration": LiveScale(50, 6, 1e-6, 3),
    "markers": LiveScale(100, 12, 1, 4),
    "other": LiveScale(5, 4, 1e-6, 1),
}


class LivePlot(QWidget):
    """The channels of one stream that share a unit, under its name and that unit."""

    def __init__(self, spec: StreamSpec, columns: list[int]) -> None:
        super().__init__()
        self.spec, self._columns = spec, columns
        slow = spec.kind == "other" and spec.nominal_rate < 10
        self.scale = scale = SCALES["respiration" if slow else spec.kind]
        self._heading = stream_title(spec.model_copy(update={"unit": spec.units[columns[0]]}))
        if spec.channel_units and len(columns) <= _OVERLAID:
            self._heading += f" ({', '.join(spec.channels[at] for at in columns)})"
        self.title = label(self._heading, "strong")
        self.title.setMinimumWidth(1)
        self.setToolTip(tooltip(f"{spec.source}\n{spec.note}".strip()))
        self.latest = label(role="strong")
        self.canvas = Canvas("smooth", axis_width=48)
        self.canvas.getAxis("left").setStyle(hideOverlappingLabels=3)  # those cut by more pixels
        self._span = label(f"{scale.seconds} s", "small")
        self.canvas.setXRange(-scale.seconds, 0.04 * scale.seconds, padding=0)
        ticks = (-0.8 * scale.seconds, -0.4 * scale.seconds, 0)
        self.canvas.getAxis("bottom").setTicks(
            [[(tick, f"{-tick:g} s ago" if tick else "now") for tick in ticks]]
        )
        self.first = named(QScrollBar(Qt.Orientation.Vertical), f"Channels of {spec.title}")
        self._range, self._spacing = (math.inf, -math.inf), 0.0
        self._stacked: list[int] = []
        heading = row(self.title, self.latest, self._span)
        heading.setStretch(0, 1)
        self.setLayout(column(heading, row(self.canvas, self.first, spacing=0), spacing=0))
        self.first.hide()

    def set_compact(self, compact: bool) -> None:
        """Leave the time axis out, and only say how long it is."""
        self.canvas.showAxis("bottom", not compact)
        self.canvas.setMinimumHeight(_LEAST_PIXELS + _AXIS_PIXELS * (not compact))
        self._span.setVisible(compact)

    def draw(self, live: Live) -> None:
        """Show the latest samples, with the present at the right edge."""
        stacks = len(self._columns) > _OVERLAID
        columns = self._in_view() if stacks else self._columns
        window = live.window(self.spec.name, self.scale.seconds, columns)
        if window is None or window.spec != self.spec:
            return
        time, channels = _thinned(window.time - now()), _thinned(window.values).T
        known = np.isfinite(channels)
        channels = np.where(known, channels, np.nan)
        fresh = len(time) and time[-1] > -max(_GAP_SECONDS, 2 * self.spec.packet_interval)
        said = live.texts.get(self.spec.name, "")[:40]
        if not known.any():
            said = "no numbers" if len(time) else ""
        elif stacks:
            channels = self._stack(channels, columns)
            said = f"{self._spacing:g} apart"
        else:
            self._fit(channels[known])
            if self.scale.digits is not None and fresh and known[0, -1]:
                said = f"{channels[0, -1]:.{self.scale.digits}f}"
        self.latest.setText(said)
        breaks = np.flatnonzero(np.diff(time) >= max(_GAP_SECONDS, self.scale.seconds / 20))
        gaps = np.column_stack([time[breaks], time[breaks + 1]])
        dots = 5 * (self.spec.kind in ("markers", "other") and not self.spec.nominal_rate)
        self.canvas.move_lines(
            [
                Curve("", time, y, self.scale.colour + at * (not stacks), gaps=gaps, dot_size=dots)
                for at, y in enumerate(channels)
            ]
        )

    def _in_view(self) -> list[int]:
        room = int(self.canvas.getViewBox().height()) // _TRACE_PIXELS
        count = min(max(room, 2), _MOST_TRACES, len(self._columns))
        self.first.setMaximum(len(self._columns) - count)
        self.first.setPageStep(count)
        self.first.setVisible(count < len(self._columns))
        return self._columns[self.first.value() :][:count]

    def _stack(self, channels: Floats, columns: list[int]) -> Floats:
        """Each channel about its own middle, a round spacing below the one before."""
        low, high = np.fmin.reduce(channels, axis=1), np.fmax.reduce(channels, axis=1)
        span = max(float(np.nanmedian(high - low)), self.scale.least_span)
        if not span <= self._spacing <= 4 * span:
            decade = 10.0 ** math.floor(math.log10(span))
            self._spacing = next(step * decade for step in (2, 5, 10, 20) if step * decade >= span)
        places = -np.arange(len(columns))
        if columns != self._stacked:
            self._stacked, names = columns, [self.spec.channels[at][:6] for at in columns]
            self.canvas.getAxis("left").setTicks([list(zip(places, names, strict=True))])
            self.canvas.setYRange(0.3 - len(columns), 0.7, padding=0)
            shown = f"{self.first.value() + 1}–{self.first.value() + len(columns)}"
            self.title.setText(f"{self._heading} ({shown} of {len(self._columns)})")
        swing = (channels - ((low + high) / 2)[:, None]) / self._spacing
        return np.asarray(swing.clip(-1, 1) + places[:, None])

    def _fit(self, values: Floats) -> None:
        low, high = float(values.min()), float(values.max())
        span = max(high - low, self.scale.least_span, 1e-9 * abs(high))
        bottom, top = self._range
        if low < bottom or high > top or top - bottom > 3 * span:
            middle = (low + high) / 2
            self._range = (middle - 0.7 * span, middle + 0.7 * span)
            self.canvas.setYRange(*self._range, padding=0)


def _thinned(rows: Floats) -> Floats:
    """The means of neighbouring rows, since picking every so-manyth would show false waves."""
    size = len(rows) // _MAX_POINTS + 1
    groups = rows[len(rows) % size :].reshape(len(rows) // size, size, *rows.shape[1:])
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(groups.mean(axis=1))


class LivePlots(QWidget):
    """A plot for each unit of each stream. Nothing is drawn that cannot be seen.

    Several devices get a tab each, and an overview with the first plot of every one.
    """

    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live
        self._specs: dict[str, StreamSpec] = {}
        self.plots: dict[str, LivePlot] = {}
        """By the stream's name, which for a further unit ends in `/1`, `/2` and so on."""
        self.tabs = named(QTabBar(expanding=False, drawBase=False), "Devices")
        self.tabs.addTab("All")
        self.tabs.currentChanged.connect(self._show_tab)
        self._empty = EmptyState("No signals yet", "They appear here as soon as a device sends.")
        self._column = column(self._empty, spacing=4)
        self.setLayout(column(self.tabs, scrolling(self._column), spacing=4))
        self.tabs.hide()
        self._roles: list[str] = []
        self._redraws = 0
        self._timer = QTimer(self, interval=1000 // REDRAWS_A_SECOND)
        self._timer.timeout.connect(self._redraw)

    def showEvent(self, event: QShowEvent) -> None:
        self._timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def _redraw(self) -> None:
        self._redraws += 1
        if self._live.specs is not self._specs:
            self._specs = self._live.specs
            self._arrange()
        for order, plot in enumerate(self.plots.values()):
            if not plot.isHidden() and not (self._redraws + order) % plot.scale.every:
                plot.draw(self._live)

    def _arrange(self) -> None:
        specs = sorted(
            self._specs.values(),
            key=lambda spec: (spec.role != WRISTBAND, spec.role, list(SCALES).index(spec.kind)),
        )
        with_pulse = {spec.role for spec in specs if spec.kind == "ppg"}
        old, self.plots = self.plots, {}
        for spec in specs:
            if spec.is_battery or (spec.kind in ("hr", "ibi") and spec.role in with_pulse):
                continue
            for number, unit in enumerate(dict.fromkeys(spec.units)):
                key = f"{spec.name}/{number}" if number else spec.name
                columns = [at for at, other in enumerate(spec.units) if other == unit]
                kept = key in old and old[key].spec == spec
                self.plots[key] = old.pop(key) if kept else LivePlot(spec, columns)
                self._column.insertWidget(len(self.plots) - 1, self.plots[key], 1)
            if spec.role not in self._roles:
                place = len({plot.spec.role for plot in self.plots.values()}) - 1
                self._roles.insert(place, spec.role)
                self.tabs.insertTab(place + 1, role_title(spec.role))
        for plot in old.values():
            plot.deleteLater()
        self._empty.setVisible(not self.plots)
        self.tabs.setVisible(len(self._roles) > 1)
        self._show_tab()

    def _show_tab(self) -> None:
        tab, led = self.tabs.currentIndex(), set()
        for plot in self.plots.values():
            role = plot.spec.role
            leads = len(self._roles) == 1 or role not in led or plot.spec.name == "eda"
            led.add(role)
            plot.set_compact(not tab and len(self._roles) > 1)
            plot.setVisible(role == self._roles[tab - 1] if tab else leads)
            if not plot.isHidden():
                plot.draw(self._live)
