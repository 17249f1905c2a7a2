"""What a search keeps, and the paper's table: Rb and Ra for each λ, beside chance and humans."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from acquisition.storage.files import whole_file
from acquisition.streams import Bytes, Floats
from analysis.learning.blend.arousal import ArousalTarget
from analysis.learning.blend.humans import make_game, people_of, traces_of
from analysis.learning.blend.settings import BlendSettings
from analysis.learning.run_files import load_arrays, rounded
from analysis.learning.runs import RunEntry, note_results
from analysis.learning.sweeps.grid import conditions, differing_settings
from analysis.signals.estimates import Estimate, estimate
from analysis.text_files import write_rows
from protocol.stages import FRAME_RATE

FOUND = "search.npz"
MEASURES = "behaviour", "arousal", "blend", "cleared", "seconds"
BEHAVIOUR, AROUSAL, BLEND, CLEARED, SECONDS = range(len(MEASURES))


class SearchResults(BaseModel):
    """The best trajectory's figures, and what it took to find it."""

    behaviour: float
    arousal: float | None
    """None without human traces, or if they cover none of its windows."""
    blend: float
    cleared: bool
    """Whether it reaches the flag, or the end of Endless's two minutes."""
    seconds: float
    """Its length in game time."""
    iterations: int
    frames: int
    """Played by the whole search."""
    cells: int


@dataclass(frozen=True)
class SearchOutcome:
    """The best trajectory and the archive, renewed each second. None of it is a participant's."""

    buttons: Bytes
    """One per frame."""
    seconds: Floats
    """This and the next four have a row per action; times are from the attempt's start."""
    path: Floats
    behaviour: Floats
    arousal: Floats
    """Ra so far, or NaN."""
    blend: Floats
    spots: Floats
    """This and the next have a row per cell."""
    visits: Floats
    scenery: Bytes
    """The stage as RGB, black where it has not been seen. Empty if the game has no map."""


def load_found(folder: Path) -> SearchOutcome | None:
    """None before the search has begun."""
    return load_arrays(folder / FOUND, SearchOutcome)


@dataclass(frozen=True)
class TableRow:
    """Runs that differ only in their seed, or the people whose traces they had."""

    title: str
    agent: str
    """"search", "random" or "human"."""
    settings: BlendSettings
    simulated: bool
    values: Floats
    """The `MEASURES` of each finished run, or of each player; NaN where there is none."""
    entries: Sequence[RunEntry] = ()

    @property
    def found(self) -> Estimate:
        """Their means, with 95% intervals."""
        return estimate(self.values)


def make_table(entries: Sequence[RunEntry]) -> list[TableRow]:
    """Rows for these runs. Runs on different people, games or rewards are never pooled."""
    families: dict[str, list[RunEntry]] = {}
    for run, info in sorted(entries, key=lambda entry: entry[1].created_unix):
        shared = [info.settings[name] for name in ("game", "stage", "signal", "reward")]
        learned_from = sorted({source.session_id or source.session for source in info.sources})
        families.setdefault(repr([shared, learned_from]), []).append((run, info))
    rows = []
    for family in families.values():
        settings = BlendSettings(**family[0][1].settings)
        prefix = f"{settings.where} ({family[0][0].name}): " * (len(families) > 1)
        searches = [info for _, info in family if info.settings["preset"] != "random"]
        differing = [n for n in differing_settings(searches) if n not in ("seed", "weight")]
        own = [_agents(group, prefix, differing) for group in conditions(family)]
        rows += sorted(own, key=lambda row: (row.agent == "random", row.settings.weight))
        rows += _humans(family[0], prefix)
    return rows


def _agents(group: list[RunEntry], prefix: str, differing: list[str]) -> TableRow:
    first = group[0][1]
    settings = BlendSettings(**first.settings)
    results = [SearchResults(**info.results) for _, info in group if info.results]
    values = np.array([[vars(result)[name] for name in MEASURES] for result in results], float)
    values = values.reshape(-1, len(MEASURES))
    agent, title = "search", f"λ = {settings.weight:g}"
    title += "".join(f", {name.replace('_', ' ')} {first.settings[name]}" for name in differing)
    if settings.preset == "random":
        agent, title, values[:, BLEND] = "random", "Random agent", np.nan
    return TableRow(prefix + title, agent, settings, first.simulated, values, group)


def _humans(entry: RunEntry, prefix: str) -> list[TableRow]:
    """A player's h is their own trace, and their figures are the means over their attempts."""
    run, info = entry
    settings = BlendSettings(**info.settings)
    if not (traces := traces_of(run, settings)):
        return []
    game = make_game(settings)
    target, values = ArousalTarget(game, traces, ordinal=settings.reward == "ordinal"), []
    for trace in traces:
        attempts = trace.attempts()
        values.append(
            [
                _mean(trace.behaviour),
                _mean(np.array([_mean(target.rewards(attempt)) for attempt in attempts])),
                np.nan,
                np.nan if game.timed else _mean(trace.behaviour == 1),
                len(trace.window) / len(attempts) * game.action_frames / FRAME_RATE,
            ]
        )
    simulated = any(source.simulated for source in people_of(run))
    title = "Players, with simulated ones" if simulated else "Humans"
    return [TableRow(prefix + title, "human", settings, simulated, np.array(values))]


def _mean(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else np.nan


def records(rows: Sequence[TableRow]) -> list[dict[str, object]]:
    """The table for CSV and JSON. Unknown numbers are None."""
    made = []
    for row in rows:
        found, settings = row.found, row.settings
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
        for column, name in enumerate(MEASURES):
            for end, values in (("", found.mean), ("_low_95", found.low), ("_high_95", found.high)):
                record[name + end] = rounded(values[column])
        made.append(record)
    return made


def save_table(rows: Sequence[TableRow], path: Path) -> Path:
    """Write a CSV file, whole or not at all."""
    made = records(rows)
    with whole_file(path) as temporary:
        write_rows(temporary, [made[0], *(record.values() for record in made)])
        note_results(path, [entry for row in rows for entry in row.entries])
    return path
