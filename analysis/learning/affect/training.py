"""An affect run from start to finish. ZeroR passes through here without loading PyTorch."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from acquisition.storage.files import remove_file
from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import Floats
from analysis.learning.affect.context.fitting import Regressions
from analysis.learning.affect.context.regression import Regression
from analysis.learning.affect.dataset import Samples
from analysis.learning.affect.models import CONTEXT, ZEROR, Model, load_model
from analysis.learning.affect.results import (
    AffectResults,
    Predictions,
    judge,
    load_predictions,
)
from analysis.learning.affect.saved_models import model_file, remember_study
from analysis.learning.affect.selection import (
    LabelledSession,
    Labeller,
    by_model,
    choose_sessions,
    reload_sessions,
)
from analysis.learning.affect.settings import KIND, AffectSettings
from analysis.learning.affect.splits import Fold, folds_of, wanted_guard
from analysis.learning.affect.tables import RUN_COLUMNS, run_row
from analysis.learning.affect.verdicts import corrected
from analysis.learning.learner import Learner, RunPlan
from analysis.learning.runs import Results, Run
from analysis.learning.sources import RunSource, participants_of, visit_title
from analysis.measures.labels import labels_of
from protocol.errors import LabError
from protocol.progress import Progress, part, silent

if TYPE_CHECKING:
    from analysis.learning.affect.fitting import Fit

_READING = 0.2
"""The share of the work that decoding frames takes, for progress."""


def plan_run(
    study: StudyFolder,
    settings: AffectSettings,
    progress: Progress = silent,
    labeller: Labeller = labels_of,
) -> list[RunPlan]:
    """The one run, with everyone who is wanted and has the data."""
    visits, left_out = choose_sessions(study, settings, labeller, progress)
    sources = [RunSource.of(visit.session, with_video=settings.needs_faces) for visit in visits]
    settings = settings.model_copy(update={"participants": tuple(participants_of(sources))})
    return [RunPlan(settings, sources, left_out=left_out, work=partial(_train, settings, visits))]


def train_in(
    folder: Path,
    settings: AffectSettings,
    cores: int,
    progress: Progress,
    labeller: Labeller = labels_of,
) -> Results:
    """Go on with a stopped or failed run, to the results it would have had without the stop."""
    run = Run(folder)
    return _train(settings, reload_sessions(run, settings, labeller, progress), run, progress)


AFFECT = Learner(
    KIND, AffectSettings, plan_run, f"{__name__}:train_in", RUN_COLUMNS, run_row, sweeps=False
)


def _caveats(settings: AffectSettings, guards: list[tuple[int, int]]) -> list[str]:
    """`guards` are each model's, in seconds: the one that it had, and the one that was wanted."""
    caveats = []
    if settings.chosen_split == "thesis":
        caveats.append(
            "Optimistic: the neighbours of every test second were trained on, and the best epoch "
            "was chosen on the seconds reported."
        )
        return caveats
    if settings.chosen_split == "paper":
        caveats.append("The paper's folds have no guard between training and test.")
    if cut := [(guard, wanted) for guard, wanted in guards if guard < wanted]:
        guard, wanted = min(cut)
        caveats.append(
            f"So that a short session keeps its data, the guard is as low as {guard} s, "
            f"not {wanted} s."
        )
    return caveats


def _train(
    settings: AffectSettings, visits: list[LabelledSession], run: Run, progress: Progress
) -> Results:
    furthest = 0.0

    def onward(share: float, text: str) -> None:  # a fit that improves finds it has more to do
        nonlocal furthest
        furthest = max(furthest, share)
        progress(furthest, text)

    onward(0, "Loading the model")
    shared = by_model(visits, settings)
    groups = [_ModelTraining(run, settings, number, theirs) for number, theirs in enumerate(shared)]
    predictions: dict[str, list[Predictions]] = {}
    guards = [(group.guard, wanted_guard(group.visits, settings)) for group in groups]
    while groups:
        group = groups.pop(0)  # and let go of its pictures afterwards
        group.work(part(onward, group.number / len(shared), (group.number + 1) / len(shared)))
        for visit, theirs in zip(group.visits, group.predictions, strict=True):
            predictions.setdefault(visit.participant, []).append(theirs)
    judged = partial(judge, baseline=settings.model == ZEROR)
    # Version 1 noted who was left out in the results, as the run began.
    notices = [*run.info().results.get("notices", ()), *_caveats(settings, guards)]
    results = AffectResults(
        overall=judged(list(predictions.values())),
        participants={who: judged([theirs]) for who, theirs in predictions.items()},
        guard_seconds={
            visit.participant: guard
            for theirs, (guard, _) in zip(shared, guards, strict=True)
            for visit in theirs
            if settings.chosen_split == "guarded"
        },
        notices=list(dict.fromkeys(notices)),
        games={visit.participant: visit.session.info.rules.name for visit in visits},
    )
    return corrected(run.study, results).model_dump()


class _ModelTraining:
    """One model of a run: a fit for each fold, and a last one on all its visits."""

    def __init__(
        self, run: Run, settings: AffectSettings, number: int, visits: list[LabelledSession]
    ) -> None:
        self._run, self._settings, self.number, self.visits = run, settings, number, visits
        self._who = "" if settings.pooling == "all" else visits[0].participant
        self._visit = np.repeat(range(len(visits)), [len(visit.time) for visit in visits])
        self._truth = np.concatenate([visit.truth for visit in visits])
        self._folds, self._last = folds_of(visits, settings)
        self.guard = self._last.guard
        self.predictions = list(map(self._so_far, visits))

    def work(self, progress: Progress) -> None:
        """Do whatever has not been done."""
        settings, folds = self._settings, self._folds
        keeps = settings.model != ZEROR and not settings.evaluate_only
        self._reading = part(progress, 0, _READING)
        edges = np.linspace(_READING, 1, len(folds) + keeps + 1).tolist()
        tested = np.concatenate([theirs.fold for theirs in self.predictions]) >= 0
        for k, fold in enumerate(folds):
            if not tested[fold.test].all():
                self._test(k, fold, part(progress, edges[k], edges[k + 1]))
        if keeps and not model_file(self._run, self.number).exists():
            self._keep(part(progress, edges[-2], 1))
        self._drop_checkpoints()

    def _so_far(self, visit: LabelledSession) -> Predictions:
        found = load_predictions(self._run, visit.session.folder)
        if found is None:
            blank = np.full(len(visit.time), np.nan)
            fold = np.full(len(blank), -1)
            found = Predictions(
                visit.time, visit.first_frame, visit.truth, blank, blank.copy(), fold
            )
            found.save(self._run, visit.session.folder)
        elif found.true.shape != visit.truth.shape or not np.allclose(found.true, visit.truth):
            raise LabError(
                f"{visit_title(visit.session.info)}'s labels have changed since this run began.",
                "Start a new run.",
            )
        return found

    def _test(self, number: int, fold: Fold, progress: Progress) -> None:
        title, model = f"fold {number + 1} of {len(self._folds)}", self._settings.model
        zeror = np.full(fold.test.sum(), self._truth[fold.known].mean())
        found = {"predicted": zeror, "zeror": zeror, "ridge": self._regressions.ridge(fold)}
        if model == CONTEXT:
            history = self._regressions.history
            regression = self._regress(fold, title, part(progress, 0, 0.5))
            found["predicted"] = regression.predict(history.contents[fold.test])
            wrist = self._named(title, part(progress, 0.5, 1))
            found["motion"], found["with_motion"] = self._regressions.with_wrist(fold, wrist)
        elif model != ZEROR:
            found["predicted"] = self._fit(number, fold, title, progress)[1]
        for k, (visit, theirs) in enumerate(zip(self.visits, self.predictions, strict=True)):
            if (rows := fold.test[self._visit == k]).any():
                for name, values in found.items():
                    getattr(theirs, name)[rows] = values[self._visit[fold.test] == k]
                if model == CONTEXT and (theirs.fold[rows] < 0).all():
                    theirs.inputs = np.array(history.titles)
                    theirs.responses = np.array([*theirs.responses, regression.responses()])
                theirs.fold[rows] = number
                theirs.save(self._run, visit.session.folder)
        self._drop_checkpoints()

    def _keep(self, progress: Progress) -> None:
        from analysis.learning.affect.predictor import ModelInfo, save_context, save_model

        low, high = np.percentile(self._truth, [1, 99])
        about = partial(
            ModelInfo,
            model=self._settings.model,
            inputs=self._settings.inputs,
            game_frames=self._settings.game_frames,
            facial_features=self._settings.facial_features,
            game=self.visits[0].session.info.rules.name,
            target=self._settings.target,
            recipe=self._settings.labels,
            simulated=any(visit.session.info.simulated for visit in self.visits),
            low=low,
            high=high,
            sessions=[visit.session.info.session_id for visit in self.visits],
        )
        file = model_file(self._run, self.number)
        remember_study(self._run.study)
        if self._settings.model == CONTEXT:
            regression = self._regress(self._last, "last fit", progress)
            titles, usual, contents = self._regressions.history
            mean = regression.predict(contents).mean()
            save_context(file, regression, titles, usual, about(mean_prediction=mean))
        else:
            fit, predicted = self._fit(len(self._folds), self._last, "last fit", progress)
            scale = {"offset": fit.mean, "scale": fit.spread, "mean_prediction": predicted.mean()}
            save_model(file, fit.network, about(**scale))

    def _regress(self, fold: Fold, title: str, progress: Progress) -> Regression:
        errors = dict(vars(self._regressions.context(fold, self._named(title, progress))))
        regression: Regression = errors.pop("regression")
        self._run.metrics.append(who=self._who, fit=title, epoch=1, **errors)
        return regression

    def _named(self, title: str, progress: Progress) -> Progress:
        name = f"Participant {self._who}, {title}" if self._who else title.capitalize()
        return lambda share, text: progress(share, f"{name}: {text}")

    def _fit(self, number: int, fold: Fold, title: str, progress: Progress) -> "tuple[Fit, Floats]":
        """Train, and predict the test seconds; the last fit has none, and predicts its own."""
        from analysis.learning.affect.fitting import Fit
        from analysis.learning.hardware import note_device

        note_device(self._run.folder)
        named = self._named(title, progress)
        checkpoint = self._run.folder / f"checkpoint-{self.number + 1}-{number + 1}.safetensors"
        fit = Fit(self._model, self._samples, fold, [self._settings.seed, number])
        fit.train(
            checkpoint, self._run.metrics, {"who": self._who, "fit": title}, part(named, 0, 0.95)
        )
        return fit, fit.predict(fold.test if fold.test.any() else fold.known, part(named, 0.95, 1))

    def _drop_checkpoints(self) -> None:
        for file in self._run.folder.glob(f"checkpoint-{self.number + 1}-*"):
            remove_file(file)

    @cached_property
    def _model(self) -> Model:
        model = load_model(self._settings.model)
        return replace(model, epochs=self._settings.epochs or model.epochs)

    @cached_property
    def _regressions(self) -> Regressions:
        return Regressions(self.visits, self._settings, self._reading)

    @cached_property
    def _samples(self) -> Samples:
        return Samples(self.visits, self._model, self._settings.inputs, self._reading)
