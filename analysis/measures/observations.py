"""Tables with a row per observation, joined to the ratings and scores that go with each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isfinite, nan
from typing import NamedTuple

from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.session import PlannedPhase, SessionInfo, StoredAnswer
from analysis.cells import LEVELS, Row
from analysis.facial_features import PREFIX
from analysis.signals.derive import MEASURES
from protocol.errors import LabError

TABLES = (*LEVELS, "event")
_PLACE = "participant visit phase condition position"
_MEASURED = " ".join(f"{name} {name}_usable" for name in MEASURES) + " eda_unit game simulated"
_COLUMNS = {
    "phase": f"{_PLACE} seconds {_MEASURED} start baseline practice points",
    "stage": f"{_PLACE} stage outcome seconds {_MEASURED} start",
    "attempt": f"{_PLACE} stage attempt outcome seconds {_MEASURED} start distance",
    "interval": f"{_PLACE} name start seconds {_MEASURED} baseline",
    "event": f"{_PLACE} stage attempt event detail time measure unit size latency mean_change "
    "usable since_last since_same isolated game simulated",
}


class RowsTable(NamedTuple):
    """A row lacks the cells that are empty, and may have further ones."""

    columns: list[str]
    rows: list[Row]


@dataclass(frozen=True)
class Observations:
    """One session's rows, by the name of their table."""

    entry: SessionEntry
    units: dict[str, str]
    rows: dict[str, list[Row]]


def common_unit(units: Sequence[str]) -> str:
    """The unit that pooled values are in; values in any other are left out."""
    counts = Counter(units)
    return max(counts, key=lambda unit: (unit != "uncalibrated", counts[unit]), default="")


def table_of_observations(sessions: Sequence[Observations], by: str) -> RowsTable:
    """The table of phases, stages, attempts, intervals or events.

    A row has the answers given in its condition, and those given outside any. What a participant
    was asked in an earlier visit only, such as their age, holds for the later ones.
    """
    if by not in TABLES:
        raise LabError(f"Measures cannot be given by “{by}”.", f"Choose {', '.join(LEVELS)}.")
    names, rows = answer_columns(sessions), list[Row]()
    earlier: dict[str, Row] = defaultdict(dict)
    for session in sessions:
        info = session.entry.info
        given: dict[str | None, Row] = defaultdict(dict)
        for phase, answer in answers_of(info):
            given[phase.condition or None][names[phase.name, answer.key]] = answer.value
        asked = {phase.name for phase in info.phases}
        carried = earlier[info.participant]
        lasting = {
            name: carried[name]
            for (phase, _), name in names.items()
            if phase not in asked and name in carried
        }
        carried |= {name: value for own in given.values() for name, value in own.items()}
        whose = {"participant": info.participant, "visit": info.visit, "game": info.rules.name}
        whose |= {"simulated": info.simulated, "eda_unit": session.units["eda_tonic"]}
        whose |= lasting | given[None]
        rows += [whose | given[row["condition"]] | row for row in session.rows[by]]
    optional = (name for name, measure in MEASURES.items() if measure.optional)
    absent = {name for name in optional if not any(isfinite(row.get(name, nan)) for row in rows)}
    columns = [name for name in _COLUMNS[by].split() if name.removesuffix("_usable") not in absent]
    return RowsTable([*columns, *face_columns(sessions, by), *names.values()], rows)


def face_columns(sessions: Sequence[Observations], by: str = "phase") -> list[str]:
    """The measures of those facial features that any of the sessions has."""
    names = (name for own in sessions for row in own.rows[by][:1] for name in row)
    return sorted({name for name in names if name.startswith(PREFIX)})


def answers_of(info: SessionInfo) -> Iterator[tuple[PlannedPhase, StoredAnswer]]:
    """Its answers and scores with their phases. Free text could identify someone."""
    phases = {phase.key: phase for phase in info.phases}
    for answer in info.form_answers:
        if not answer.free_text:
            unplanned = PlannedPhase(name=answer.phase or "form", kind="", title="")
            yield phases.get(answer.phase, unplanned), answer


def answer_columns(sessions: Sequence[Observations]) -> dict[tuple[str, str], str]:
    """By phase and key: the key, or `phase.key` if it is asked twice or names another column."""
    asked = dict.fromkeys(
        (phase.name, answer.key) for own in sessions for phase, answer in answers_of(own.entry.info)
    )
    uses = Counter([key for _, key in asked] + " ".join(_COLUMNS.values()).split())
    uses.update(("level", "kind", "end", *face_columns(sessions)))
    return {(phase, key): key if uses[key] == 1 else f"{phase}.{key}" for phase, key in asked}
