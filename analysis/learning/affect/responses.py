"""What a context model has learned: the label's response to each of its inputs."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acquisition.streams import Floats
from analysis.figures.chart import Chart, Curve, range_around
from analysis.learning.affect.context.regression import LAGS
from analysis.learning.affect.results import Predictions, load_predictions
from analysis.learning.learner import Cells
from analysis.learning.runs import Run, RunInfo, note_results
from analysis.learning.sources import find_sessions
from protocol.errors import LabError

COLUMNS = "Input", "Peak", "After"
X_TITLE, Y_TITLE = "Seconds after the input", "Change of the label"
MEANING = (
    "A curve is what one event, or one second of a state, adds to average play. Its band spans "
    "the folds' fits. Inputs that go together share their effect, so a curve is no proof of cause."
)
_ACROSS = 3


class InputResponse(NamedTuple):
    """To one input."""

    title: str
    folds: Floats
    """Each fit's, at `LAGS`."""

    @property
    def peak(self) -> tuple[float, float]:
        """Where their mean is furthest from zero: its value, and the seconds."""
        mean = self.folds.mean(axis=0)
        return float(mean[furthest := abs(mean).argmax()]), float(LAGS[furthest])

    def cells(self) -> Cells:
        """Under `COLUMNS`."""
        return self.title, f"{self.peak[0]:+z.4f}", f"{self.peak[1]:.1f} s"

    def curve(self, name: str, colour: int) -> Curve:
        """Their mean, within their range."""
        band = self.folds.min(axis=0), self.folds.max(axis=0)
        return Curve(name, LAGS, self.folds.mean(axis=0), colour, band=band)


def responses_in(visits: Sequence[Predictions]) -> list[InputResponse]:
    """By the fits that were tested on one participant's visits, the largest first."""
    if not (tested := [visit for visit in visits if len(visit.responses)]):
        return []
    fits = np.unique(np.concatenate([visit.responses for visit in tested]), axis=0)
    found = map(InputResponse, tested[0].inputs.tolist(), fits.swapaxes(0, 1))
    return sorted(found, key=lambda response: -abs(response.peak[0]))


def run_responses(run: Run, info: RunInfo) -> dict[str, list[InputResponse]]:
    """By participant. There are none after a withdrawal, or of another model."""
    visits: dict[str, list[Predictions]] = {}
    for source, session in zip(info.sources, find_sessions(run.study, info.sources), strict=True):
        if session and (found := load_predictions(run, session.folder)):
            visits.setdefault(source.participant, []).append(found)
    return {who: own for who, theirs in visits.items() if (own := responses_in(theirs))}


def save_responses(run: Run, info: RunInfo, path: Path) -> Path:
    """A figure with a panel for each input and a curve for each participant, and its data."""
    from analysis.figures.saving import FigureOrigin, save_figure

    curves: dict[str, list[Curve]] = {}
    for colour, (who, theirs) in enumerate(run_responses(run, info).items()):
        for response in theirs:
            curve = response.curve(f"Participant {who}", colour)
            curves.setdefault(response.title, []).append(curve)
    if not curves:
        raise LabError(f"{run.name} has no response curves.", "Train the context model.")
    scale = range_around([edge for own in curves.values() for c in own for edge in c.band or ()])
    charts = (
        Chart(title, X_TITLE, Y_TITLE, own, y_range=scale, zero="y")
        for title, own in curves.items()
    )
    origin = FigureOrigin(lambda file: note_results(file, [(run, info)]), info.simulated)
    return save_figure(list(batched(charts, _ACROSS, strict=False)), path, origin)
