"""Searches' results as the window and the terminal write them."""

from collections.abc import Sequence

import numpy as np

from analysis.formatting import count
from analysis.learning.affect.saved_models import verdict_of_model
from analysis.learning.blend.humans import people_of
from analysis.learning.blend.results import (
    AROUSAL,
    BEHAVIOUR,
    BLEND,
    CLEARED,
    SECONDS,
    SearchResults,
    TableRow,
)
from analysis.learning.blend.settings import BlendSettings
from analysis.learning.learner import Cells
from analysis.learning.runs import Run, RunInfo
from protocol.games import MARIO

RUN_COLUMNS = "Run", "Sweep", "Game", "Search", "λ", "Seed", "Rb", "Ra", "State"
TABLE_COLUMNS = "", "n", "Rb (95%)", "Ra (95%)", "Rλ", "Cleared", "Seconds"
_SIGNALS = {
    "arousal": "annotated arousal",
    "amplitude": "inverted pulse amplitude",
    "eda": "skin conductance",
}


def run_row(run: Run, info: RunInfo) -> Cells:
    """Its cells under `RUN_COLUMNS`."""
    settings, arousal = BlendSettings(**info.settings), info.results.get("arousal")
    return (
        run.name,
        info.sweep,
        settings.where + " (simulated traces)" * info.simulated,
        settings.preset.capitalize(),
        "" if settings.preset == "random" else f"{settings.weight:g}",
        str(info.seed),
        f"{info.results['behaviour']:.2f}" if info.results else "",
        "" if not info.results else "absent" if arousal is None else f"{arousal:.3f}",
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
    rule = "Its rises and falls are" if settings.reward == "ordinal" else "Its level is"
    return (
        f"The agent's arousal comes from {own}. {rule} held against the mean "
        f"{_SIGNALS[settings.signal]} of {count(len(names), 'participant')}: {', '.join(names)}."
    )


def table_rows(rows: Sequence[TableRow]) -> list[Cells]:
    """The cells under `TABLE_COLUMNS`."""
    return [
        (
            row.title + " (simulated traces)" * (row.simulated and row.agent != "human"),
            str(len(row.values)),
            _cell(row, BEHAVIOUR, ".2f", interval=True),
            _cell(row, AROUSAL, ".3f", interval=True) or "absent" * bool(len(row.values)),
            _cell(row, BLEND, ".3f"),
            _cell(row, CLEARED, ".0%"),
            _cell(row, SECONDS, ".0f"),
        )
        for row in rows
    ]


def _cell(row: TableRow, measure: int, form: str, *, interval: bool = False) -> str:
    """An interval is cut to what a reward can be."""
    found = row.found
    mean, low, high = found.mean[measure], found.low[measure], found.high[measure]
    if np.isnan(mean):
        return ""
    span = f" ({max(0, low):{form}}–{min(1, high):{form}})" if interval and low <= high else ""
    return f"{mean:{form}}{span}"


def verdict(rows: Sequence[TableRow]) -> str:
    """Whether Ra rises with λ and stands clear of the random agent, where the rows can tell."""

    def known(row: TableRow) -> np.ndarray:
        return row.values[np.isfinite(row.values[:, AROUSAL]), AROUSAL]

    alike = {
        row.settings.model_copy(update={"weight": 0, "seed": 0, "preset": "default"})
        for row in rows
    }
    searches = [row for row in rows if row.agent == "search" and len(known(row)) > 1]
    weights = [row.settings.weight for row in searches]
    if len(alike) > 1 or not searches or len(set(weights)) < len(weights):
        return ""
    from scipy import stats

    said, samples = [], [known(row) for row in searches]
    if len(searches) > 1:
        x = np.repeat(weights, list(map(len, samples)))
        fit = stats.linregress(x, np.concatenate(samples))
        reach = stats.t.ppf(0.975, len(x) - 2) * fit.stderr
        way = _way(fit.slope, reach, "rises", "falls", "does not clearly change")
        said.append(f"Ra {way} with λ (slope {fit.slope:+.3f} ± {reach:.3f}).")
    for chance in (known(row) for row in rows if row.agent == "random" and len(known(row)) > 1):
        if np.ptp(chance) or np.ptp(samples[-1]):
            low, high = stats.ttest_ind(samples[-1], chance, equal_var=False).confidence_interval()
            gap, reach = (high + low) / 2, (high - low) / 2
            way = _way(gap, reach, "stands clear of", "is below", "does not stand clear of")
            said.append(
                f"At λ = {weights[-1]:g}, Ra {way} the random agent's ({gap:+.3f} ± {reach:.3f})."
            )
    return " ".join(said)


def _way(value: float, reach: float, up: str, down: str, neither: str) -> str:
    return up if value > reach else down if value < -reach else neither
