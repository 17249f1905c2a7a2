"""What the editor shows of each list of tables, and in which words."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from app.study_editor.entries import EntryList
from app.study_editor.fields import Field, Scope
from app.study_editor.inputs import Lines, Number, Numbers, Paragraphs, Pick, Tick, Ticks, Words
from protocol.design import Condition
from protocol.forms import CHOSEN, PICTORIAL, SCORABLE, ConsentItem, Question, ScoreRule
from protocol.games import MARIO
from protocol.phases import PHASE_KINDS, Phase, takes
from protocol.roles import DRIVERS, LSL_STREAM, DeviceRole
from protocol.study import MarkerKey
from protocol.study_draft import Values


def when(key: str, *values: object) -> Callable[[Scope], bool]:
    """For a field that applies while another key of its table has one of these values."""
    return lambda scope: scope.table[key] in values


def unused(stem: str, taken: Iterable[str]) -> str:
    """A numbered name that is not taken."""
    taken = set(taken)
    names = (f"{stem}_{number}" for number in itertools.count(len(taken) + 1))
    return next(name for name in names if name not in taken)


def form_titles(scope: Scope) -> dict[str, str]:
    """The title of each form, by the name with which a phase refers to it."""
    forms = {"": scope.study["questionnaire"], **scope.study["forms"]}
    return {name: form["title"] for name, form in forms.items()}


def _in_mario(scope: Scope) -> bool:
    return bool(scope.study["game"]["name"] == MARIO)


_AFTER_LAST = {
    "continue": "On from 1-1, in the game's own order",
    "repeat": "The same stages again",
}
RULES = tuple(
    Field(key, title, make, hint, _in_mario)
    for key, title, make, hint in (
        ("stages", "Stage order", Words, ""),
        ("after_last", "After the last stage", partial(Pick, _AFTER_LAST), ""),
        (
            "stage_frame_limit",
            "Frames per stage",
            Number,
            "After this many, at 60 a second, the next lost life moves on.",
        ),
        ("clear_points", "Points for a stage", Number, ""),
        ("death_penalty", "Less for each lost life", Number, ""),
        ("minimum_points", "But never under", Number, ""),
    )
)
_stages, _after_last, *_numbers = (replace(field, key=f"game.{field.key}") for field in RULES)
_CHANGED_RULES = (
    replace(_stages, make=partial(Words, 1), hint="Such as 8-1, 8-2. An empty rule is unchanged."),
    replace(_after_last, make=partial(Pick, {"": "Unchanged"} | _AFTER_LAST)),
    *_numbers,
)
CONDITIONS = EntryList(
    "conditions",
    "condition",
    Condition,
    (
        Field("name", "Name", hint="It stands in the data. Participants never see it."),
        *_CHANGED_RULES,
    ),
    lambda condition: condition["name"],
    lambda conditions, _: {"name": unused("condition", (other["name"] for other in conditions))},
)


def _if_its_kind_takes_it(field: Field) -> Field:
    key = field.key.partition(".")[0]
    return replace(
        field, applies=lambda scope: takes(scope.table["kind"], key) and field.applies(scope)
    )


def _describe_phase(phase: Values) -> str:
    minutes, visits = phase.get("minutes"), ", ".join(map(str, phase.get("visits") or ()))
    length = f", {minutes:g} min" if isinstance(minutes, int | float) else ""
    repeated = ", each condition" if phase.get("per_condition") else ""
    repeated = ", between conditions" if phase.get("only_between") else repeated
    return f"{phase['title']}{length}{repeated}" + f", visit {visits}" * bool(visits)


def _new_phase(phases: list[Values], picked: int) -> Values:
    name = unused("phase", (phase["name"] for phase in phases))
    in_block = (picked >= 0 and phases[picked].get("per_condition")) or None
    return {
        "name": name,
        "kind": "rest",
        "title": "New phase",
        "minutes": 1,
        "per_condition": in_block,
    }


def _room_for_phase(phases: list[Values], at: int) -> int:
    consent = next((index for index, phase in enumerate(phases) if phase["kind"] == "consent"), -1)
    return max(min(at, len(phases) - 1), consent + 1)


_KINDS = {name: f"{name}: {kind.summary}" for name, kind in PHASE_KINDS.items()}
_ADVANCE = {"operator": "The operator goes on", "automatic": "The next phase starts by itself"}
_PHASE = (
    Field("title", "Title", hint="For the operator. Only an instructions phase shows it too."),
    Field("kind", "Kind", partial(Pick, _KINDS)),
    Field("name", "Name in the data", hint="Events, tables and exports call the phase this."),
    Field("form", "Form", Pick, "Write and preview forms on the Forms page.", options=form_titles),
    Field("minutes", "Minutes", Number),
    Field(
        "advance",
        "When time is up",
        partial(Pick, _ADVANCE),
        applies=lambda scope: scope.table["kind"] != "play",
    ),
    Field(
        "per_condition", "Once for each condition, with its neighbours that are ticked too", Tick
    ),
    Field(
        "only_between",
        "Only between conditions: not after the last",
        Tick,
        applies=lambda scope: bool(scope.table.get("per_condition")),
    ),
    Field("baseline", "It is the baseline that play is compared with", Tick),
    Field("practice", "It is practice", Tick),
    Field("visits", "Only in visits", Numbers, "Such as 1, or 2, 3. Empty for every visit."),
    Field("operator", "The operator reads", partial(Paragraphs, 3)),
    Field(
        "participant",
        "The participant reads",
        partial(Paragraphs, 6),
        "{instructions} stands for the game's own, in English. Start a heading "
        "with ## and a list's item with -, and put ** round bold words.",
    ),
    Field("countdown_seconds", "Countdown in seconds", Number, "0 for none."),
    Field(
        "coaching_minutes",
        "Minutes of coaching",
        Number,
        "They are the first minutes of play, and count towards the score.",
        when("kind", "play"),
    ),
    *_CHANGED_RULES,
)
PHASES = EntryList(
    "phases",
    "phase",
    Phase,
    tuple(map(_if_its_kind_takes_it, _PHASE)),
    _describe_phase,
    _new_phase,
    _room_for_phase,
)


def _new_question(questions: list[Values], picked: int) -> Values:
    """It is on the picked question's scale, as the items of a rating form are."""
    key = unused("question", (question["key"] for question in questions))
    new = {"key": key, "text": "New question", "kind": "text"}
    if picked >= 0 and questions[picked]["kind"] in ("likert", "slider"):
        scale = ("kind", "choices", "minimum", "maximum", "step", "ends")
        return new | {name: questions[picked].get(name) for name in scale}
    return new


def _give_a_scale(question: Values) -> None:
    if question["kind"] == "slider" and question.get("maximum") is None:
        question["maximum"] = 100


_ANSWERS = {
    "number": "A number",
    "choice": "One of several choices",
    "multiple": "Any of several choices",
    "text": "Free text",
    "likert": "A Likert scale, coded from 1",
    "slider": "A slider",
    "valence": "Nine pictures of valence",
    "arousal": "Nine pictures of arousal",
}
_KEY = Field(
    "key", "Key", hint="Answers are stored under it. Change it only if the meaning changes."
)
QUESTIONS = EntryList(
    "questions",
    "question",
    Question,
    (
        Field("text", "Question", partial(Paragraphs, 2)),
        Field("kind", "Answer", partial(Pick, _ANSWERS), then=_give_a_scale),
        Field("choices", "Choices", partial(Lines, 5), "One on each line.", when("kind", *CHOSEN)),
        Field("minimum", "Minimum", Number, applies=when("kind", "number", "slider")),
        Field("maximum", "Maximum", Number, applies=when("kind", "number", "slider")),
        Field("step", "Step", Number, applies=when("kind", "slider")),
        Field(
            "ends",
            "Words at the ends",
            partial(Lines, 2),
            "The low end, and the high end below it.",
            when("kind", "slider", *PICTORIAL),
        ),
        _KEY,
        Field("required", "It must be answered", Tick),
        Field("column", "Column in exports", hint="Empty to use the key."),
    ),
    lambda question: question["text"],
    _new_question,
)


def _scorable(scope: Scope) -> dict[str, str]:
    questions = scope.owner["questions"]
    return {asked["key"]: asked["text"] for asked in questions if asked["kind"] in SCORABLE}


def _counted(scope: Scope) -> dict[str, str]:
    return {key: text for key, text in _scorable(scope).items() if key in scope.table["items"]}


def _reverse_only_items(score: Values) -> None:
    score["reversed"] = [
        key for key in score.get("reversed") or () if key in score["items"]
    ] or None


SCORES = EntryList(
    "scores",
    "score",
    ScoreRule,
    (
        replace(_KEY, hint="The score is stored under it."),
        Field("method", "Method", partial(Pick, {"sum": "Sum", "mean": "Mean"})),
        Field("items", "Of these answers", Ticks, options=_scorable, then=_reverse_only_items),
        Field("reversed", "Reversed", Ticks, "These count from the other end.", options=_counted),
    ),
    lambda score: score["key"],
    lambda scores, _: {"key": unused("score", (score["key"] for score in scores)), "items": []},
)
CONSENT_ITEMS = EntryList(
    "items",
    "consent item",
    ConsentItem,
    (
        Field("text", "Question", partial(Paragraphs, 3)),
        Field("required", "Whoever says no cannot take part", Tick),
        _KEY,
    ),
    lambda item: item["text"],
    lambda items, _: {"key": unused("item", (item["key"] for item in items)), "text": "New item"},
)


def _new_marker(markers: list[Values], picked: int) -> Values:
    taken = [marker["key"] for marker in markers]
    return {
        "key": next(key for key in itertools.count(1) if key not in taken),
        "label": "New marker",
    }


MARKERS = EntryList(
    "markers",
    "marker",
    MarkerKey,
    (Field("label", "Label"), Field("key", "Key", Number, "A digit from 1 to 9.")),
    lambda marker: f"{marker['label']} (key {marker['key']})",
    _new_marker,
)
_STREAMED = when("driver", LSL_STREAM)
ROLES = EntryList(
    "roles",
    "device",
    DeviceRole,
    (
        Field("role", "Role", hint="Such as chest, eyes or eeg. Its streams' names start with it."),
        Field("driver", "Driver", partial(Pick, DRIVERS)),
        Field(
            "name",
            "Name",
            hint="An LSL stream's name, or a part of another unit's. If exactly one has it, it is "
            "taken without asking. Empty to pick in Devices.",
        ),
        Field("type", "Type", hint="Such as ECG, EEG or Gaze. Empty for any.", applies=_STREAMED),
        Field("channels", "Channels", Number, "Empty for any number.", _STREAMED),
        Field("rate", "Samples a second", Number, "Empty for any rate.", _STREAMED),
        Field("audio", "It may carry sound", Tick, "The consent form must say so.", _STREAMED),
    ),
    lambda device: device["role"],
    lambda roles, _: {
        "role": unused("device", (other["role"] for other in roles)),
        "driver": LSL_STREAM,
    },
)
