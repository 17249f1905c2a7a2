"""What the editor shows of each table, and in which words."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from app.study_editor.entries import Listing
from app.study_editor.form import Field
from app.study_editor.inputs import Lines, Number, Paragraphs, Pick, Tick, Words
from protocol.games import GAMES, MARIO
from protocol.phases import PHASE_KINDS
from protocol.study_draft import Values
from protocol.wristbands import WRISTBANDS


@dataclass(frozen=True)
class Topic:
    """One table's fields, a list of tables, or a table that holds such a list."""

    title: str
    summary: str
    table: str
    fields: Sequence[Field] = ()
    listing: Listing | None = None
    listed: str = ""
    """The list's key within the table; empty if the table is the list."""


def _when(key: str, value: object) -> Callable[[Values], bool]:
    return lambda values: bool(values[key] == value)


def _unused(stem: str, entries: list[Values], key: str) -> str:
    taken = {each[key] for each in entries}
    names = (f"{stem}_{number}" for number in itertools.count(len(entries) + 1))
    return next(name for name in names if name not in taken)


def _timed(phase: Values) -> bool:
    return PHASE_KINDS[phase["kind"]].timed


def _describe_phase(phase: Values) -> str:
    minutes = phase.get("minutes")
    return f"{phase['title']}" + (f", {minutes:g} min" if isinstance(minutes, int | float) else "")


def _add_phase(phases: list[Values], at: int) -> int:
    consent = next((index for index, each in enumerate(phases) if each["kind"] == "consent"), -1)
    at = max(min(at, len(phases) - 1), consent + 1)
    name = _unused("phase", phases, "name")
    phases.insert(at, {"name": name, "kind": "rest", "title": "New phase", "minutes": 1})
    return at


def _add_question(questions: list[Values], at: int) -> int:
    key = _unused("question", questions, "key")
    questions.insert(at, {"key": key, "text": "New question", "kind": "text", "required": True})
    return at


_STUDY = (
    Field("title", "Title"),
    Field(
        "contact", "Contact", hint="Who answers participants' questions. It is on the consent form."
    ),
    Field("license", "Licence of the data", partial(Paragraphs, 2), "Exports state it."),
    Field(
        "participant_prefix", "ID prefix", hint="Proposed IDs are this and the next free number."
    ),
    Field(
        "backup_folder",
        "Second copy",
        hint="A folder on another disk that gets a verified copy of each session. Empty for none.",
    ),
)
_KINDS = {name: f"{name}: {kind.summary}" for name, kind in PHASE_KINDS.items()}
_PHASE = (
    Field("title", "Title"),
    Field("kind", "Kind", partial(Pick, _KINDS)),
    Field("minutes", "Minutes", Number, applies=_timed),
    Field(
        "coaching_minutes",
        "Minutes of coaching",
        Number,
        "They are the first minutes of play, and count towards the score.",
        _when("kind", "play"),
    ),
    Field("baseline", "It is the baseline", Tick, applies=_timed),
    Field("operator", "The operator reads", partial(Paragraphs, 4)),
    Field("participant", "The participant reads", partial(Paragraphs, 8)),
    Field("name", "Name in the data", hint="Events, tables and exports call the phase this."),
)
_CONSENT = (
    Field("title", "Heading"),
    Field("information", "Information", partial(Paragraphs, 13)),
    Field(
        "data_question",
        "Question about data",
        partial(Paragraphs, 2),
        "A refusal ends the session.",
    ),
    Field(
        "video_question",
        "Question about video",
        partial(Paragraphs, 2),
        "A refusal closes the camera.",
    ),
)
_ANSWERS = {"number": "A number", "choice": "One of several choices", "text": "Free text"}
_QUESTION = (
    Field("text", "Question", partial(Paragraphs, 2)),
    Field("kind", "Answer", partial(Pick, _ANSWERS)),
    Field("choices", "Choices", partial(Lines, 5), "One on each line.", _when("kind", "choice")),
    Field("minimum", "Minimum", Number, applies=_when("kind", "number")),
    Field("maximum", "Maximum", Number, applies=_when("kind", "number")),
    Field("required", "It must be answered", Tick),
    Field("column", "Column in exports", hint="Empty to use the key."),
    Field("key", "Key", hint="Answers are stored under it. Change it only if the meaning changes."),
)
_MARIO = _when("name", MARIO)
_GAME = (
    Field(
        "name",
        "Game",
        partial(Pick, {name: game.title for name, game in GAMES.items()}),
        "In texts, {game} stands for its title and {instructions} for its instructions.",
    ),
    Field(
        "stages",
        "Stage order",
        Words,
        "After the last one, play goes on from 1-1. The Toadstool dataset's scripts replay only "
        "the default order and frame limit.",
        _MARIO,
    ),
    Field(
        "stage_frame_limit",
        "Frames per stage",
        Number,
        "After this many, at 60 a second, the next lost life moves on.",
        _MARIO,
    ),
    Field("clear_points", "Points for a stage", Number, applies=_MARIO),
    Field("death_penalty", "Less for each lost life", Number, applies=_MARIO),
    Field("minimum_points", "But never under", Number, applies=_MARIO),
)
_SCOPES = {"machine": "On this computer", "link": "On its subnet", "site": "On the whole site"}
_FILMED = _when("camera", True)
_DEVICES = (
    Field(
        "wristband", "Wristband", partial(Pick, WRISTBANDS), "Used until one is picked in Devices."
    ),
    Field("camera", "Record face video", Tick),
    Field("camera_width", "Width in pixels", Number, applies=_FILMED),
    Field("camera_height", "Height in pixels", Number, applies=_FILMED),
    Field("camera_rate", "Frames a second", Number, applies=_FILMED),
    Field("lsl_scope", "LSL looks", partial(Pick, _SCOPES)),
    Field(
        "lsl_peers",
        "And on these computers",
        partial(Words, 1),
        "Names or addresses. Restart the application after changing where LSL looks.",
    ),
    Field("lsl_markers", "Publish phase and game markers over LSL", Tick),
    Field("e4_server", "E4 streaming server", hint="Its host and port."),
)
_ANNOTATION = (
    Field("after_play", "Participants annotate their own replay", Tick),
    Field("title", "Heading"),
    Field("instructions", "Instructions", partial(Paragraphs, 6)),
)
_TEXT = (
    Field("yes", "Agreeing"),
    Field("no", "Refusing"),
    Field("next", "Going on"),
    Field("signature", "Above the signature"),
    Field("typed_name", "Above the typed name"),
    Field("clear", "Erasing the signature"),
    Field("date", "The date's label"),
    Field("unanswered", "A missing answer"),
    Field("please_wait", "While waiting"),
    Field("controls_test", "In the controls test"),
    Field("paused", "While paused"),
    Field("finished", "When play is over"),
)

PAGES = (
    Topic(
        "Study",
        "Its name and housekeeping. Exports of earlier sessions use these too.",
        "study",
        _STUDY,
    ),
    Topic(
        "Phases",
        "A session's steps, in order. Keep one consent, one play and a final wrap-up.",
        "phases",
        listing=Listing("phase", _PHASE, _describe_phase, _add_phase),
    ),
    Topic("Consent", "What participants read and sign.", "consent", _CONSENT),
    Topic(
        "Questions",
        "The questionnaire, in the order asked.",
        "questionnaire",
        (Field("title", "Heading"),),
        Listing("question", _QUESTION, lambda question: question["text"], _add_question),
        "questions",
    ),
    Topic("Game", "What participants play, and by which rules.", "game", _GAME),
    Topic("Devices", "The units themselves are picked on each computer.", "devices", _DEVICES),
    Topic("Annotation", "An optional step after play.", "annotation", _ANNOTATION),
    Topic("Short texts", "The other words that participants see, for translation.", "text", _TEXT),
)
