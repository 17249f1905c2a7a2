"""The average response around deaths, flags and power-ups."""

import numpy as np
from PySide6.QtWidgets import QGridLayout, QWidget

from analysis.signals.derive import EVENTS
from analysis.signals.estimates import Estimate
from analysis.signals.masks import runs
from analysis.signals.summary import AROUND_EVENTS, OFFSETS
from analysis.signals.wording import measure_title
from analysis.words import count
from app.training.plot import GREY, Curve, Plot
from app.widgets import column, label


class EventPlots(QWidget):
    """A plot for each measure (down) and event (across)."""

    def __init__(self) -> None:
        super().__init__()
        self.plots = {(event, name): Plot("") for event in EVENTS for name in AROUND_EVENTS}
        self._caption = label("", "muted", wrap=True)
        grid = QGridLayout()
        grid.setSpacing(10)
        for (event, name), plot in self.plots.items():
            across, down = list(EVENTS).index(event), AROUND_EVENTS.index(name)
            grid.addWidget(plot, down, across)
            grid.setColumnStretch(across, 1)
            grid.setRowStretch(down, 1)
            plot.canvas.setXRange(OFFSETS[0], OFFSETS[-1], padding=0.02)
        layout = column(self._caption, grid)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_responses(
        self, responses: dict[tuple[str, str], Estimate], units: dict[str, str], counted: str
    ) -> None:
        """`counted` is what each mean is over: "event" or "participant"."""
        self._caption.setText(
            f"Change from the {-OFFSETS[0]:.0f} s before the event, against seconds after it. "
            f"Lines are means over {counted}s; bands are 95% intervals, which need at least two."
        )
        for (event, name), plot in self.plots.items():
            response = responses[event, name]
            most = int(response.count.max())
            number = count(most, counted) if most else "none usable"
            title = f"{EVENTS[event]}: {measure_title(name, units[name])} ({number})"
            plot.title.setText(title)
            plot.canvas.setAccessibleName(title)
            plot.canvas.getAxis("left").setStyle(showValues=bool(most))
            plot.show_curves(_curves(response, AROUND_EVENTS.index(name)) if most else [])


def _curves(response: Estimate, colour: int) -> list[Curve]:
    """The mean, its band wherever it has one, and a cross through no change at the event."""
    mean, low, high = response.mean, response.low, response.high
    reach = np.r_[0, mean, low, high]
    cross = [OFFSETS[0], OFFSETS[-1], 0, 0, 0], [0, 0, np.nan, np.nanmin(reach), np.nanmax(reach)]
    pieces = [slice(a, b) for a, b in runs(np.isfinite(low)) if b - a > 1]
    return [
        Curve("", *cross, GREY, dashed=True),
        *(Curve("", OFFSETS[k], mean[k], colour, band=(low[k], high[k])) for k in pieces),
        Curve("", OFFSETS, mean, colour),
    ]
