"""Evaluating and training one model. ZeroR passes through here without loading PyTorch."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from acquisition.streams import Floats
from analysis.learning.affect.dataset import Samples
from analysis.learning.affect.models import ZEROR, Model, load_model
from analysis.learning.affect.results import Predictions, load_predictions
from analysis.learning.affect.saved_models import model_file
from analysis.learning.affect.selection import LabelledSession
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.splits import Fold, make_folds
from analysis.learning.runs import Run
from protocol.errors import LabError
from protocol.progress import Progress, part

if TYPE_CHECKING:
    from analysis.learning.affect.fitting import Fit

_READING = 0.2
"""The share of the work that decoding frames takes, for progress."""


class Group:
    """The players who share one model: a fit for each fold, and a last one on all their data."""

    def __init__(
        self, run: Run, settings: AffectSettings, number: int, players: list[LabelledSession]
    ) -> None:
        self._run, self._settings, self.number, self.players = run, settings, number, players
        pooled = settings.pooling == "all"
        self._who = "" if pooled else players[0].listed.info.participant
        self._owner = np.repeat(range(len(players)), [len(each.time) for each in players])
        self._truth = np.concatenate([each.truth for each in players])
        time = np.concatenate([each.time for each in players])
        self._folds, self._last = make_folds(
            self._owner, time, settings.chosen_split, settings.guard_seconds
        )
        self.predictions = [self._so_far(each) for each in players]

    def work(self, progress: Progress) -> None:
        """Do whatever has not been done."""
        settings, folds = self._settings, self._folds
        keeps = settings.model != ZEROR and not settings.evaluate_only
        self._reading = part(progress, 0, _READING)
        edges = np.linspace(_READING, 1, len(folds) + keeps + 1).tolist()
        tested = np.concatenate([each.fold for each in self.predictions]) >= 0
        for k, fold in enumerate(folds):
            if not tested[fold.test].all():
                self._test(k, fold, part(progress, edges[k], edges[k + 1]))
        if keeps and not model_file(self._run, self.number).exists():
            self._keep(part(progress, edges[-2], 1))
        self._drop_checkpoints()

    def _so_far(self, player: LabelledSession) -> Predictions:
        found = load_predictions(self._run, player.listed.folder)
        if found is None:
            blank = np.full(len(player.time), np.nan)
            fold = np.full(len(blank), -1)
            found = Predictions(
                player.time, player.first_frame, player.truth, blank, blank.copy(), fold
            )
            found.save(self._run, player.listed.folder)
        elif found.true.shape != player.truth.shape or not np.allclose(found.true, player.truth):
            raise LabError(
                f"Participant {player.listed.info.participant}'s labels have changed since this "
                "run began.",
                "Start a new run.",
            )
        return found

    def _test(self, number: int, fold: Fold, progress: Progress) -> None:
        zeror = self._truth[fold.known].mean()
        predicted = np.full(len(self._truth), zeror)
        if self._settings.model != ZEROR:
            title = f"fold {number + 1} of {len(self._folds)}"
            predicted[fold.test] = self._fit(number, fold, title, progress)[1]
        for k, (player, theirs) in enumerate(zip(self.players, self.predictions, strict=True)):
            if (rows := fold.test[self._owner == k]).any():
                theirs.predicted[rows] = predicted[self._owner == k][rows]
                theirs.zeror[rows], theirs.fold[rows] = zeror, number
                theirs.save(self._run, player.listed.folder)
        self._drop_checkpoints()

    def _keep(self, progress: Progress) -> None:
        from analysis.learning.affect.predictor import ModelInfo, save_model

        fit, predicted = self._fit(len(self._folds), self._last, "last fit", progress)
        low, high = np.percentile(self._truth, [1, 99])
        about = ModelInfo(
            model=self._settings.model,
            inputs=self._settings.inputs,
            game=self.players[0].listed.info.rules.name,
            target=self._settings.target,
            recipe=self._settings.labels,
            simulated=any(each.listed.info.simulated for each in self.players),
            offset=fit.mean,
            scale=fit.spread,
            mean_prediction=predicted.mean(),
            low=low,
            high=high,
        )
        save_model(model_file(self._run, self.number), fit.network, about)

    def _fit(self, number: int, fold: Fold, title: str, progress: Progress) -> "tuple[Fit, Floats]":
        """Train, and predict the test seconds; the last fit has none, and predicts its own."""
        from analysis.learning.affect.fitting import Fit

        name = f"Participant {self._who}, {title}" if self._who else title.capitalize()
        checkpoint = self._run.folder / f"checkpoint-{self.number + 1}-{number + 1}.safetensors"

        def named(share: float, text: str) -> None:
            progress(share, f"{name}: {text}")

        fit = Fit(self._model, self._samples, fold, [self._settings.seed, number])
        fit.train(
            checkpoint, self._run.metrics, {"who": self._who, "fit": title}, part(named, 0, 0.95)
        )
        return fit, fit.predict(fold.test if fold.test.any() else fold.known, part(named, 0.95, 1))

    def _drop_checkpoints(self) -> None:
        for file in self._run.folder.glob(f"checkpoint-{self.number + 1}-*"):
            file.unlink()

    @cached_property
    def _model(self) -> Model:
        model = load_model(self._settings.model)
        return replace(model, epochs=self._settings.epochs or model.epochs)

    @cached_property
    def _samples(self) -> Samples:
        return Samples(self.players, self._model, self._settings.inputs, self._reading)
