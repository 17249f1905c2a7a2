"""What each column of the tables for statistics means, and its unit."""

from collections.abc import Sequence

from analysis.facial_features import PREFIX, meaning_of
from analysis.measures.observations import (
    TABLES,
    Observations,
    RowsTable,
    answer_columns,
    face_columns,
    table_of_observations,
)
from analysis.signals.derive import MEASURES
from protocol.study import StudyDefinition

_MEANINGS = {
    "participant": ("", "The participant's ID"),
    "visit": ("", "The visit, from 1"),
    "phase": ("", "The phase's name"),
    "condition": ("", "The condition; empty outside any"),
    "position": ("", "The condition's place in the participant's order, from 1"),
    "stage": ("", "The stage's name"),
    "attempt": ("", "The attempt at the stage, from 1"),
    "outcome": ("", "cleared, died, timed out or unfinished"),
    "name": ("", "The interval's name"),
    "start": ("s", "When it began, on the session clock"),
    "seconds": ("s", "Its duration, without pauses, freezes and interruptions"),
    "distance": ("pixels", "How far into its area the player was when the attempt ended"),
    "points": ("", "The game's score in this phase"),
    "baseline": ("", "Whether it is the session's baseline"),
    "practice": ("", "Whether it is practice, which no test takes"),
    "eda_unit": ("", "The unit of this row's skin conductance"),
    "game": ("", "What was played"),
    "simulated": ("", "Whether the session is simulated"),
    "event": ("", "The event's name, or a marker's label"),
    "detail": ("", "The label, where all markers are taken together"),
    "time": ("s", "When it happened, on the session clock"),
    "measure": ("", "What responded"),
    "unit": ("", "The unit of size and mean_change"),
    "size": ("see unit", "The largest change from the mean before the event; for EDA, the peak"),
    "latency": ("s", "From the event to that change"),
    "mean_change": ("see unit", "The mean after the event, less the mean before it"),
    "usable": ("share", "How much of the window was usable"),
    "since_last": ("s", "Since the last chosen event or key event of the game"),
    "since_same": ("s", "Since the last event of this name"),
    "isolated": ("", "Whether its window holds no other event and no earlier response"),
}


def codebook(sessions: Sequence[Observations], definition: StudyDefinition) -> RowsTable:
    """A row per column, with the tables that have it."""
    meanings = dict(_MEANINGS)
    for name, measure in MEASURES.items():
        unit = " or ".join(dict.fromkeys(session.units[name] for session in sessions))
        meanings[name] = unit, f"{measure.title}, over the usable part of the active time"
        meanings[f"{name}_usable"] = "share", f"How much of the active time {name} rests on"
    for name in face_columns(sessions):
        unit, what = meaning_of(name.removeprefix(PREFIX)) or ("share", "")
        meanings[name] = unit, f"Mean {what}" if what else "How much of the time shows the face"
    forms = {p.name: definition.form_of(p) for p in definition.phases if p.kind == "questionnaire"}
    for (phase, key), name in answer_columns(sessions).items():
        form = forms.get(phase, definition.questionnaire)
        meanings[name] = "", f"The answer or score “{key}” of the phase “{phase}”"
        for question in (question for question in form.questions if question.key == key):
            codes = enumerate(question.choices if question.kind == "likert" else (), 1)
            meanings[name] = "", "; ".join([question.text, *(f"{n} = {word}" for n, word in codes)])
    columns = {by: table_of_observations(sessions, by).columns for by in TABLES}
    rows = [
        {"column": name, "unit": unit, "meaning": meaning}
        | {"tables": " ".join(by for by in TABLES if name in columns[by])}
        for name, (unit, meaning) in meanings.items()
    ]
    return RowsTable(
        ["column", "unit", "meaning", "tables"], [row for row in rows if row["tables"]]
    )
