"""Affect runs and their results as the tab and the command line write them.

The text is ASCII apart from IDs, since a redirected Windows terminal takes little else.
"""

from collections.abc import Sequence

from analysis.learning.affect.results import VERDICTS, AffectResults, Interval, Score
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.verdicts import results_of
from analysis.learning.learner import Cells
from analysis.learning.runs import Run, RunEntry, RunInfo
from analysis.learning.sweeps.grid import differing_settings

SCORE_COLUMNS = (
    *("Participant", "MAE (95%)", "ZeroR", "RMSE (95%)", "ZeroR", "Ridge"),
    *("RMSE cut (95%)", "Verdict"),
)
CONTROL_COLUMNS = (
    *("Participant", "Seconds", "Guard", "Targets tried"),
    *("Ridge's cut", "Cut beyond wrist motion (95%)"),
)
RUN_COLUMNS = (
    *("Run", "Participants", "Model", "Inputs", "Target", "Labels", "Split"),
    *("RMSE", "ZeroR", "Ridge", "Outcome"),
)


def _within(value: float, interval: Interval, form: str) -> str:
    return f"{value:{form}} ({interval[0]:{form}} to {interval[1]:{form}})"


def _figure(value: float | None, form: str = ".3f") -> str:
    return "" if value is None else format(value, form)


def score_cells(score: Score) -> Cells:
    """`SCORE_COLUMNS` after the first."""
    return (
        _within(score.mae, score.mae_interval, ".3f"),
        f"{score.zeror_mae:.3f}",
        _within(score.rmse, score.rmse_interval, ".3f"),
        f"{score.zeror_rmse:.3f}",
        _figure(score.ridge_rmse),
        _within(score.gain, score.gain_interval, "z.1%"),
        VERDICTS[score.verdict],
    )


def _scores(results: AffectResults) -> list[tuple[str, Score]]:
    mean = [("Mean", results.overall)] if results.overall and len(results.participants) > 1 else []
    return [*results.participants.items(), *mean]


def score_rows(results: AffectResults) -> list[Cells]:
    """A row for each participant, and their mean if there are several."""
    return [(who, *score_cells(score)) for who, score in _scores(results)]


def control_rows(results: AffectResults) -> list[Cells]:
    """The same under `CONTROL_COLUMNS`."""
    rows: list[Cells] = []
    for who, score in _scores(results):
        guard, interval = results.guard_seconds.get(who), score.gain_beyond_motion_interval
        beyond = _within(score.gain_beyond_motion or 0, interval, "z.1%") if interval else ""
        basis = f"{score.seconds:,}", f"{guard} s" if guard else "", str(score.targets_tried)
        rows.append((who, *basis, _figure(score.ridge_gain, "z.1%"), beyond))
    return rows


def conclusion(score: Score) -> str:
    """The verdict and its reason."""
    cut = f"cuts ZeroR's RMSE by {_within(score.gain, score.gain_interval, 'z.1%')}"
    chance = "p < 0.001" if score.chance < 0.001 else f"p = {score.chance:.3f}"
    follows = f"(r = {score.correlation:z.2f}, {chance})"
    match score.verdict:
        case "baseline":
            reason = "It predicts the training mean, and any model has to beat it."
        case "too little":
            reason = f"A verdict needs five minutes of test data, and there are {score.seconds} s."
        case "learned":
            reason = f"The model {cut}, and follows the signal's rises and falls {follows}."
        case _ if score.gain_interval[0] > 0 and score.chance < 0.05:
            reason = f"The model {cut}, which may be luck among {score.targets_tried} targets."
        case _ if score.gain_interval[0] > 0:
            reason = f"The model {cut}, but follows the signal no better than chance {follows}."
        case _ if score.gain_interval[1] < 0:
            reason = f"The model's RMSE is {-score.gain:.1%} worse than ZeroR's."
        case _:
            reason = f"The model {cut}, which may be no cut at all."
    return f"{VERDICTS[score.verdict]}. {reason}"


def run_conclusion(results: AffectResults) -> str:
    """That of a finished run's mean, which must not hide a participant for whom it went better."""
    assert results.overall
    learned = sum(score.verdict == "learned" for score in results.participants.values())
    if not learned or results.overall.verdict == "learned":
        return conclusion(results.overall)
    some = f"{learned} of the {len(results.participants)} participants"
    return f"{conclusion(results.overall)} Taken alone, {some} passed."


def run_row(run: Run, info: RunInfo) -> Cells:
    """A run under `RUN_COLUMNS`."""
    settings, score = AffectSettings(**info.settings), results_of(run, info).overall
    people = info.participants
    who = ", ".join(people) if len(people) <= 3 else f"{len(people)} people"
    return (
        run.name,
        who + ", pooled" * (settings.pooling == "all") + ", simulated" * info.simulated,
        *(settings.model, settings.inputs, settings.target, settings.labels),
        settings.chosen_split + " (optimistic)" * (settings.chosen_split == "thesis"),
        *map(_figure, (score.rmse, score.zeror_rmse, score.ridge_rmse) if score else [None] * 3),
        VERDICTS[score.verdict] if score else info.state.capitalize(),
    )


def comparison_rows(entries: Sequence[RunEntry]) -> list[Cells]:
    """With a cell for each run: their results, then the settings on which they differ."""
    headings = "Test seconds", "MAE (95%)", "ZeroR's MAE", "RMSE (95%)", "ZeroR's RMSE", "Ridge's"
    columns: list[Cells] = [(*headings, *SCORE_COLUMNS[-2:])]
    for run, info in entries:
        score = results_of(run, info).overall
        unfinished = (*[""] * (len(headings) + 1), info.state.capitalize())
        columns.append((f"{score.seconds:,}", *score_cells(score)) if score else unfinished)
    rows = list(zip(*columns, strict=True))
    for name, values in differing_settings([info for _, info in entries]).items():
        rows.append((name.replace("_", " ").capitalize(), *map(_setting_text, values)))
    return rows


def _setting_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, list) else str(value)
