"""Whether a search's arousal beats its controls on players whom it did not follow."""

from collections.abc import Sequence

import numpy as np

from analysis.formatting import count
from analysis.learning.blend.judging import FEWEST_JUDGES, over_players
from analysis.learning.blend.results import TableRow

_ONLY_A_FIT = "Ra shows only how well a search fits the traces that it followed."


def verdict(rows: Sequence[TableRow]) -> str:
    """On the highest λ. It is empty without human traces or a finished search."""
    humans = [row for row in rows if row.agent == "human"]
    searches = [row for row in rows if row.agent == "search" and len(row.values)]
    if not (humans and searches):
        return ""
    varied = {"weight": 0, "seed": 0}
    alike = {(row.family, row.settings.model_copy(update=varied)) for row in searches}
    if len(alike) > 1:
        return "A verdict needs runs that differ only in λ and seed."
    top = searches[-1]
    if not (margins := top.margins):
        return f"{_why_no_judge(top, players=len(humans[0].values))} {_ONLY_A_FIT}"
    gaps = {"the constant": list(margins.values())}
    for row in rows:
        shared = margins.keys() & row.margins.keys()
        if row.agent == "random" and row.family == top.family and shared:
            gaps["the random agent"] = [margins[who] - row.margins[who] for who in shared]
    lead = f"On {count(len(margins), 'held-out player')}, Ra at λ = {top.settings.weight:g}"
    if len(margins) < FEWEST_JUDGES:
        sizes = " and ".join(f"from {name} by {np.mean(gap):+.3f}" for name, gap in gaps.items())
        return (
            f"No verdict: it takes {FEWEST_JUDGES} held-out players to tell a gain from chance. "
            f"{lead} differs {sizes}."
        )
    ways = {name: _way(gap) for name, gap in gaps.items()}
    said = " and ".join(
        f"{('is below', 'does not clearly beat', 'beats')[way + 1]} {name} ({size})"
        for name, (way, size) in ways.items()
    )
    beats_all = all(way > 0 for way, _ in ways.values())
    shown = "carries over" if beats_all else "is not shown to carry over"
    return f"The arousal {shown} to other players. {lead} {said}.{_trend(searches)}"


def _why_no_judge(row: TableRow, players: int) -> str:
    if players < 2:
        return "No verdict: one player is too few to hold one out."
    if row.settings.follow_all:
        return "No verdict: every player was followed, and none held out."
    if row.settings.affect_model:
        return "No verdict: no player could judge it whom the affect model had not learned from."
    return "No verdict: no held-out player has a trace as early as its trajectories."


def _trend(searches: Sequence[TableRow]) -> str:
    """From each player's own slope."""
    margins = [row.margins for row in searches]
    players = set(margins[0]).intersection(*margins)
    if len(searches) < 2 or len(players) < FEWEST_JUDGES:
        return ""
    weights = [row.settings.weight for row in searches]
    slopes = np.polyfit(weights, [[row[who] for who in players] for row in margins], 1)[0]
    way, size = _way(slopes.tolist())
    return f" It {('falls', 'does not clearly change', 'rises')[way + 1]} with λ (slope {size})."


def _way(gaps: list[float]) -> tuple[int, str]:
    """1 or −1 if the players' mean is clearly above or below 0, otherwise 0; and it in words."""
    found = over_players(np.array(gaps)[:, None])
    mean, reach = found.mean[0], found.high[0] - found.mean[0]
    size = f"{mean:+.3f}" + f" ± {reach:.3f}" * bool(np.isfinite(reach))
    return int(mean > reach) - int(mean < -reach), size
