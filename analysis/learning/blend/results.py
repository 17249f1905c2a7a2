"""What a search keeps, and the paper's table: Rb and Ra for each λ, beside its controls."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from acquisition.streams import Bytes, Floats
from analysis.learning.blend.humans import panel_of, people_of
from analysis.learning.blend.judging import HeldOutScore, Panel, by_player, known_mean, over_players
from analysis.learning.blend.settings import BlendSettings
from analysis.learning.run_files import load_arrays
from analysis.learning.runs import RunEntry
from analysis.learning.sweeps.grid import conditions, differing_settings
from analysis.signals.estimates import Estimate, estimate
from protocol.stages import FRAME_RATE

FOUND = "search.npz"
MEASURES = "behaviour", "arousal", "blend", "cleared", "seconds"
BEHAVIOUR, AROUSAL, BLEND, CLEARED, SECONDS = range(len(MEASURES))
JUDGEMENTS = "held_out", "over_constant"
HELD_OUT, OVER_CONSTANT = range(len(JUDGEMENTS))
_SHARED = "game", "stage", "signal", "reward", "follow_all"


class SearchResults(BaseModel):
    """The best trajectory's figures, and what it took to find it."""

    behaviour: float
    arousal: float | None
    """On the players whom it followed. None without any, or if they cover none of its windows."""
    blend: float
    cleared: bool
    """Whether it reaches the flag, or the end of Endless's two minutes."""
    seconds: float
    """Its length in game time."""
    iterations: int
    frames: int
    """Played by the whole search."""
    cells: int
    held_out: list[HeldOutScore] = []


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
    """Runs that differ only in their seed, a constant in their place, or their players."""

    title: str
    agent: str
    """"search", "random", "constant" or "human"."""
    settings: BlendSettings
    simulated: bool
    values: Floats
    """The `MEASURES` of each finished run, or of each player; NaN where there is none."""
    judgements: dict[int, Floats] = field(default_factory=dict)
    """The `JUDGEMENTS` by each held-out player."""
    entries: Sequence[RunEntry] = ()
    family: int = 0
    """Rows of one family have the same players, game and reward."""

    @property
    def found(self) -> Estimate:
        """The means of `values`, with 95% intervals."""
        return estimate(self.values)

    @property
    def judged(self) -> Estimate:
        """The means of `judgements`, with 95% intervals."""
        return over_players(np.reshape([*self.judgements.values()], (-1, len(JUDGEMENTS))))

    @property
    def margins(self) -> dict[int, float]:
        """By how much it beats the constant on each held-out player."""
        return {player: row[OVER_CONSTANT] for player, row in self.judgements.items()}


def make_table(entries: Sequence[RunEntry]) -> list[TableRow]:
    """Rows for these runs. Runs on different people, games or rewards are never pooled."""
    families: dict[str, list[RunEntry]] = {}
    for run, info in sorted(entries, key=lambda entry: entry[1].created_unix):
        shared = [info.settings[name] for name in _SHARED]
        learned_from = [source.session_id or source.session for source in info.sources]
        families.setdefault(repr([shared, learned_from]), []).append((run, info))
    rows = []
    for number, family in enumerate(families.values()):
        run, info = family[0]
        settings = BlendSettings(**info.settings)
        panel = panel_of(run, settings)
        searches = [info for _, info in family if info.settings["preset"] != "random"]
        differing = [n for n in differing_settings(searches) if n not in ("seed", "weight")]
        own = [_agents(group, panel, differing) for group in conditions(family)]
        own.sort(key=lambda row: (row.agent == "random", row.settings.weight))
        if panel.traces:
            simulated = any(source.simulated for source in people_of(run))
            title = "Players, with simulated ones" if simulated else "Humans"
            constant = _constant(panel, sorted({info.seed for _, info in family}))
            own.append(TableRow("Constant", "constant", settings, simulated, *constant))
            own.append(TableRow(title, "human", settings, simulated, *_humans(panel)))
        prefix = f"{settings.where} ({run.name}): " * (len(families) > 1)
        rows += [replace(row, title=prefix + row.title, family=number) for row in own]
    return rows


def _agents(group: list[RunEntry], panel: Panel, differing: list[str]) -> TableRow:
    first = group[0][1]
    settings = BlendSettings(**first.settings)
    results = [SearchResults(**info.results) for _, info in group if info.results]
    values = np.array([[vars(result)[name] for name in MEASURES] for result in results], float)
    values = values.reshape(-1, len(MEASURES))
    scores = [score for result in results for score in result.held_out]
    scores = [score for score in scores if score.player in panel.traces]  # not if they withdrew
    agent, title = "search", f"λ = {settings.weight:g}"
    title += "".join(f", {name.replace('_', ' ')} {first.settings[name]}" for name in differing)
    if settings.preset == "random":
        agent, title, values[:, BLEND] = "random", "Random agent", np.nan
    return TableRow(title, agent, settings, first.simulated, values, by_player(scores), group)


def _constant(panel: Panel, seeds: Sequence[int]) -> tuple[Floats, dict[int, Floats]]:
    """For each seed, an h that stays at the level of the followed players for a whole attempt."""
    values, scores = np.full((len(seeds), len(MEASURES)), np.nan), []
    for row, seed in zip(values, seeds, strict=True):
        if followed := panel.without(panel.held_out(seed)):
            target = panel.target(followed)
            felt = np.full(target.length, target.level)
            row[AROUSAL] = known_mean(target.rewards(felt))
            scores += panel.judge_agent(seed, felt, target)
    return values, by_player(scores)


def _humans(panel: Panel) -> tuple[Floats, dict[int, Floats]]:
    """Means over each player's attempts. Their only Ra is the held-out one."""
    game, values = panel.game, np.full((len(panel.traces), len(MEASURES)), np.nan)
    for row, trace in zip(values, panel.traces.values(), strict=True):
        row[BEHAVIOUR] = known_mean(trace.behaviour)
        row[CLEARED] = np.nan if game.timed else known_mean(1.0 * (trace.behaviour == 1))
        row[SECONDS] = len(trace.window) / len(trace.attempts()) * game.action_frames / FRAME_RATE
    return values, by_player(panel.judge_humans())
