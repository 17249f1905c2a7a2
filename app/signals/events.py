"""The average response around a game's key events, such as deaths."""

import numpy as np
from PySide6.QtWidgets import QGridLayout, QWidget

from acquisition.spans import runs
from analysis.formatting import count
from analysis.signals.derive import measure_title
from analysis.signals.estimates import Estimate
from analysis.signals.summary import AROUND_EVENTS, OFFSETS
from app.plot import GREY, Curve, Plot
from app.widgets import column, label
from protocol.games import EVENTS


class EventPlots(QWidget):
    """A plot for each measure (down) and event (across)."""

    def __init__(self) -> None:
        super().__init__()
        self.plots: dict[tuple[str, str], Plot] = {}
        self._caption = label("", "muted", wrap=True)
        self._grid = QGridLayout()
        self._grid.setSpacing(10)
        layout = column(self._caption, self._grid)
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
        self._arrange(list(dict.fromkeys(event for event, _ in responses)))
        for (event, name), response in responses.items():
            plot = self.plots[event, name]
            most = int(response.count.max())
            number = count(most, counted) if most else "none usable"
            title = f"{EVENTS[event].plural}: {measure_title(name, units[name])} ({number})"
            plot.title.setText(title)
            plot.show_curves(_curves(response, AROUND_EVENTS.index(name)) if most else [])

    def _arrange(self, events: list[str]) -> None:
        """Show a column for each of these, which differ from game to game."""
        for event in events:
            if (event, AROUND_EVENTS[0]) not in self.plots:
                across = len(self.plots) // len(AROUND_EVENTS)
                for down, name in enumerate(AROUND_EVENTS):
                    self.plots[event, name] = plot = Plot("", x_range=(OFFSETS[0], OFFSETS[-1]))
                    self._grid.addWidget(plot, down, across)
                    self._grid.setRowStretch(down, 1)
        for number, ((event, _), plot) in enumerate(self.plots.items()):
            plot.setVisible(event in events)
            self._grid.setColumnStretch(number // len(AROUND_EVENTS), event in events)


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
