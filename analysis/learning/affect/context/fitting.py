"""One model's regressions, fold by fold: the ridge of every run, and the context model."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from acquisition.streams import Floats
from analysis.learning.affect.context.history import (
    PlayHistory,
    further_readers,
    history_of,
    play_inputs,
    wrist_inputs,
)
from analysis.learning.affect.context.regression import Fitted, fit_context, predict_by_ridge
from analysis.learning.affect.selection import LabelledSession
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.splits import Fold, clock_of
from protocol.progress import Progress


class Regressions:
    """Each input is read when it is first needed, under `reading`."""

    def __init__(
        self, visits: Sequence[LabelledSession], settings: AffectSettings, reading: Progress
    ) -> None:
        self._visits, self._settings, self._reading = visits, settings, reading
        self._truth = np.concatenate([visit.truth for visit in visits])
        self._clock = clock_of(visits)

    @cached_property
    def history(self) -> PlayHistory:
        """Of the context model's inputs."""
        further = history_of(self._visits, further_readers(self._settings), self._reading)
        if self._settings.inputs == "face":
            return further
        return PlayHistory(
            self._play.titles + further.titles,
            np.r_[self._play.usual, further.usual],
            np.concatenate([self._play.contents, further.contents], axis=1),
        )

    def ridge(self, fold: Fold) -> Floats:
        """The baseline's predictions of the test seconds."""
        contents, known = self._play.contents, fold.known
        data = contents[known], self._truth[known], self._clock[known]
        return predict_by_ridge(*data, fold.guard, contents[fold.test])

    def context(self, fold: Fold, progress: Progress) -> Fitted:
        """The context model."""
        return self._fit(self.history.contents, fold, progress)

    def with_wrist(self, fold: Fold, progress: Progress) -> list[Floats]:
        """The test seconds by wrist motion alone, and by it and the model's inputs; else NaN."""
        if not (wrist := self._wrist.contents).any():
            return [self._truth[fold.test] * np.nan] * 2
        return [
            self._fit(contents, fold, progress).regression.predict(contents[fold.test])
            for contents in (wrist, np.concatenate([wrist, self.history.contents], axis=1))
        ]

    def _fit(self, contents: Floats, fold: Fold, progress: Progress) -> Fitted:
        known = fold.known
        data = contents[known], self._truth[known], self._clock[known]
        return fit_context(*data, fold.guard, progress)

    @cached_property
    def _play(self) -> PlayHistory:
        return history_of(self._visits, [play_inputs], self._reading)

    @cached_property
    def _wrist(self) -> PlayHistory:
        return history_of(self._visits, [wrist_inputs], self._reading)
