"""Affect runs and their results as the tab and the command line write them.

The text is ASCII apart from IDs, since a redirected Windows terminal takes little else.
"""

from collections.abc import Sequence

from analysis.learning.affect.results import VERDICTS, AffectResults, Interval, Score
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.learner import Cells
from analysis.learning.runs import Run, RunEntry, RunInfo
from analysis.learning.sweeps.grid import differing_settings

SCORE_COLUMNS = (
    *("Participant", "Seconds", "MAE (95%)", "ZeroR", "RMSE (95%)", "ZeroR"),
    *("RMSE cut (95%)", "Verdict"),
)
RUN_COLUMNS = (
    *("Run", "Participants", "Model", "Inputs", "Target", "Labels", "Split"),
    *("RMSE", "ZeroR", "Outcome"),
)


def _within(value: float, interval: Interval, form: str) -> str:
    return f"{value:{form}} ({interval[0]:{form}} to {interval[1]:{form}})"


def score_cells(score: Score) -> Cells:
    """`SCORE_COLUMNS` after the first."""
    return (
        f"{score.seconds:,}",
        _within(score.mae, score.mae_interval, ".3f"),
        f"{score.zeror_mae:.3f}",
        _within(score.rmse, score.rmse_interval, ".3f"),
        f"{score.zeror_rmse:.3f}",
        _within(score.gain, score.gain_interval, "z.1%"),
        VERDICTS[score.verdict],
    )


def score_rows(results: AffectResults) -> list[Cells]:
    """A row for each participant, and their mean if there are several."""
    rows = [(who, *score_cells(score)) for who, score in results.participants.items()]
    if results.overall and len(rows) > 1:
        rows.append(("Mean", *score_cells(results.overall)))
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
        case _ if score.gain_interval[0] > 0:
            reason = f"The model {cut}, but follows the signal no better than chance {follows}."
        case _ if score.gain_interval[1] < 0:
            reason = f"The model's RMSE is {-score.gain:.1%} worse than ZeroR's."
        case _:
            reason = f"The model {cut}, which may be no cut at all."
    return f"{VERDICTS[score.verdict]}. {reason}"


def run_row(run: Run, info: RunInfo) -> Cells:
    """A run under `RUN_COLUMNS`."""
    settings, score = AffectSettings(**info.settings), AffectResults(**info.results).overall
    people = info.participants
    who = ", ".join(people) if len(people) <= 3 else f"{len(people)} people"
    return (
        run.name,
        who + ", pooled" * (settings.pooling == "all") + ", simulated" * info.simulated,
        *(settings.model, settings.inputs, settings.target, settings.labels),
        settings.chosen_split + " (optimistic)" * (settings.chosen_split == "thesis"),
        f"{score.rmse:.3f}" if score else "",
        f"{score.zeror_rmse:.3f}" if score else "",
        VERDICTS[score.verdict] if score else info.state.capitalize(),
    )


def comparison_rows(entries: Sequence[RunEntry]) -> list[Cells]:
    """With a cell for each run: their results, then the settings on which they differ."""
    headings = "Test seconds", "MAE (95%)", "ZeroR's MAE", "RMSE (95%)", "ZeroR's RMSE"
    columns: list[Cells] = [(*headings, *SCORE_COLUMNS[-2:])]
    for _, info in entries:
        score = AffectResults(**info.results).overall
        unfinished = (*[""] * (len(headings) + 1), info.state.capitalize())
        columns.append(score_cells(score) if score else unfinished)
    rows = list(zip(*columns, strict=True))
    for name, values in differing_settings([info for _, info in entries]).items():
        rows.append((name.replace("_", " ").capitalize(), *map(_setting_text, values)))
    return rows


def _setting_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, list) else str(value)
