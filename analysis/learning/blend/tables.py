"""Searches' results as the window, the terminal and a CSV file give them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from acquisition.storage.files import whole_file
from analysis.formatting import count
from analysis.learning.affect.saved_models import verdict_of_model
from analysis.learning.blend.humans import people_of
from analysis.learning.blend.results import (
    AROUSAL,
    BEHAVIOUR,
    BLEND,
    CLEARED,
    HELD_OUT,
    JUDGEMENTS,
    MEASURES,
    OVER_CONSTANT,
    SECONDS,
    SearchResults,
    TableRow,
)
from analysis.learning.blend.settings import BlendSettings
from analysis.learning.blend.verdict import verdict
from analysis.learning.learner import Cells
from analysis.learning.run_files import rounded
from analysis.learning.runs import Run, RunInfo, note_results
from analysis.signals.estimates import Estimate
from analysis.text_files import write_rows
from protocol.games import MARIO

RUN_COLUMNS = (
    *("Run", "Sweep", "Game", "Search", "Reward", "λ", "Seed"),
    *("Rb", "Ra followed", "Ra held out", "State"),
)
TABLE_COLUMNS = (
    *("", "n", "Rb (95%)", "Ra followed", "Ra held out", "Over constant (95%)"),
    *("Rλ", "Cleared", "Seconds"),
)
_SIGNALS = {
    "arousal": "annotated arousal",
    "amplitude": "inverted pulse amplitude",
    "eda": "skin conductance",
}


def run_row(run: Run, info: RunInfo) -> Cells:
    """Its cells under `RUN_COLUMNS`."""
    settings, arousal = BlendSettings(**info.settings), info.results.get("arousal")
    scores = [score["arousal"] for score in info.results.get("held_out", ())]
    return (
        run.name,
        info.sweep,
        settings.where + " (simulated traces)" * info.simulated,
        settings.preset.capitalize(),
        settings.reward.capitalize() * (settings.signal != "none"),
        "" if settings.preset == "random" else f"{settings.weight:g}",
        str(info.seed),
        f"{info.results['behaviour']:.2f}" if info.results else "",
        "" if not info.results else "absent" if arousal is None else f"{arousal:.3f}",
        f"{np.mean(scores):.3f}" if scores else "",
        info.state.capitalize(),
    )


def run_title(run: Run, info: RunInfo) -> str:
    """Such as "blend-3: Mario 1-1, λ = 0.5, seed 0"."""
    settings = BlendSettings(**info.settings)
    who = "random agent" if settings.preset == "random" else f"λ = {settings.weight:g}"
    return f"{run.name}: {settings.where}, {who}, seed {info.seed}"


def outcome(info: RunInfo) -> str:
    """A run in a sentence or two."""
    if not info.results:
        return info.state_text
    settings, found = BlendSettings(**info.settings), SearchResults(**info.results)
    who = "The random agent" if settings.preset == "random" else "The best trajectory"
    did = "reaches the end" if found.cleared else "stops short of the end"
    if settings.game == MARIO and found.cleared:
        did = "clears the stage"
    arousal = "absent" if found.arousal is None else f"{found.arousal:.3f}"
    if scores := [(score.arousal, score.constant) for score in found.held_out]:
        held_out, constant = np.mean(scores, axis=0)
        arousal += (
            f" on those it followed and {held_out:.3f} on {count(len(scores), 'held-out player')}, "
            f"where a constant gets {constant:.3f}"
        )
    return (
        f"{who} {did} after {found.seconds:.1f} s of {settings.where}: Rb {found.behaviour:.2f}, "
        f"Ra {arousal}."
    ) + f" It took {count(found.iterations, 'iteration')}." * (settings.preset != "random")


def basis(run: Run, info: RunInfo) -> str:
    """Where a run's arousal came from."""
    settings, people = BlendSettings(**info.settings), people_of(run)
    if not people:
        return "Arousal is absent: the run has no human traces."
    names = {source.participant + " (simulated)" * source.simulated: None for source in people}
    own = "the nearest player's state"
    if settings.affect_model:
        own = f"{settings.affect_model} (verdict: {verdict_of_model(run, info)})"
    rule = "Its rises and falls are" if settings.ordinal else "Its level is"
    return (
        f"The agent's arousal comes from {own}. {rule} held against the mean "
        f"{_SIGNALS[settings.signal]} of {count(len(names), 'participant')}: {', '.join(names)}."
    )


def table_rows(rows: Sequence[TableRow]) -> list[Cells]:
    """The cells under `TABLE_COLUMNS`."""
    return [_cells(row) for row in rows]


def _cells(row: TableRow) -> Cells:
    found, judged = row.found, row.judged
    absent = "absent" * bool(row.entries and len(row.values))
    return (
        row.title + " (simulated traces)" * (row.simulated and row.agent != "human"),
        str(len(row.values)),
        _cell(found, BEHAVIOUR, ".2f", "–", least=0),
        _cell(found, AROUSAL, ".3f") or absent,
        _cell(judged, HELD_OUT, ".3f"),
        _cell(judged, OVER_CONSTANT, "+.3f", " to ") * (row.agent != "constant"),
        _cell(found, BLEND, ".3f"),
        _cell(found, CLEARED, ".0%"),
        _cell(found, SECONDS, ".0f"),
    )


def _cell(found: Estimate, column: int, form: str, dash: str = "", least: float = -1) -> str:
    """With a `dash` it has its interval, cut to what is possible."""
    mean, low, high = found.mean[column], found.low[column], found.high[column]
    if np.isnan(mean):
        return ""
    span = f" ({max(least, low):{form}}{dash}{min(1, high):{form}})" if dash and low <= high else ""
    return f"{mean:{form}}{span}"


def records(rows: Sequence[TableRow]) -> list[dict[str, object]]:
    """The table for CSV and JSON. Unknown numbers are None."""
    made = []
    for row in rows:
        settings = row.settings
        record: dict[str, object] = {
            "row": row.title,
            "agent": row.agent,
            "where": settings.where,
            "signal": settings.signal,
            "reward": settings.reward,
            "weight": settings.weight if row.agent == "search" else None,
            "simulated": row.simulated,
            "count": len(row.values),
        }
        for names, found in ((MEASURES, row.found), (JUDGEMENTS, row.judged)):
            ends = {"": found.mean, "_low_95": found.low, "_high_95": found.high}
            for column, name in enumerate(names):
                record |= {name + end: rounded(values[column]) for end, values in ends.items()}
        made.append(record | {"held_out_players": len(row.judgements)})
    return made


def save_table(rows: Sequence[TableRow], path: Path) -> Path:
    """Write a CSV file, whole or not at all. Its last column repeats the verdict."""
    made, said = records(rows), verdict(rows)
    with whole_file(path) as temporary:
        write_rows(temporary, [[*made[0], "verdict"], *([*row.values(), said] for row in made)])
        note_results(path, [entry for row in rows for entry in row.entries])
    return path
