"""The average response around a game's key events, such as deaths."""

import numpy as np
from PySide6.QtWidgets import QGridLayout, QWidget

from acquisition.spans import runs
from analysis.measures.responses import Response
from analysis.measures.wording import event_title, response_basis
from analysis.signals.derive import measure_title
from analysis.signals.summary import AROUND_EVENTS
from app.plot import GREY, Curve, Plot
from app.widgets import column, label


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

    def show_responses(self, responses: list[Response]) -> None:
        """Show these in place of the last."""
        self._caption.setText(
            "Change from the seconds before the event, against seconds after it. "
            "Bands are 95% intervals for the whole curve at once."
        )
        for plot in self.plots.values():
            self._grid.removeWidget(plot)
            plot.deleteLater()
        self.plots, events = {}, list(dict.fromkeys(response.event for response in responses))
        for response in responses:
            event, name, offsets = response.event, response.measure, response.offsets
            self.plots[event, name] = plot = Plot("", x_range=(offsets[0], offsets[-1]))
            title = f"{event_title(event)}: {measure_title(name, response.unit)}"
            plot.title.setText(f"{title} ({response_basis(response)})")
            plot.show_curves(_curves(response, down := AROUND_EVENTS.index(name)))
            self._grid.addWidget(plot, down, events.index(event))


def _curves(response: Response, colour: int) -> list[Curve]:
    """The mean, its band wherever it has one, and a cross through no change at the event."""
    curve, offsets = response.curve, response.offsets
    mean, low, high = curve.mean, curve.low, curve.high
    reach = np.r_[0, mean, low, high]
    cross = [offsets[0], offsets[-1], 0, 0, 0], [0, 0, np.nan, np.nanmin(reach), np.nanmax(reach)]
    pieces = [slice(a, b) for a, b in runs(np.isfinite(low)) if b - a > 1]
    return [
        Curve("", *cross, GREY, dashed=True),
        *(Curve("", offsets[k], mean[k], colour, band=(low[k], high[k])) for k in pieces),
        Curve("", offsets, mean, colour),
    ]
