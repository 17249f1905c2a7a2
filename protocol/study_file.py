"""Reading `study.toml`, with mistakes reported by key."""

import tomllib
from importlib.resources import files
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from protocol.errors import LabError
from protocol.forms import Section
from protocol.games import GAMES, MARIO
from protocol.study import StudyDefinition

MAX_CHARACTERS = 1_000_000
_REMEDY = "Correct study.toml and open the study again."
_PATTERNS = {
    "stages": "a stage from “1-1” to “8-4”",
    "backup_folder": "a path; put one with backslashes in single quotes, as in 'D:\\backup'",
    "e4_server": "host:port, such as “127.0.0.1:28000”",
}


def default_text() -> str:
    """The commented study file of the Toadstool protocol."""
    return files("resources").joinpath("study.toml").read_text(encoding="utf-8")


def parse_study(text: str) -> StudyDefinition:
    """Read a study file's text. A key that it leaves out takes the default's value."""
    if len(text) > MAX_CHARACTERS:
        raise LabError(f"study.toml is longer than {MAX_CHARACTERS:,} characters.", _REMEDY)
    try:
        given = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise LabError(f"study.toml is not valid TOML: {error}.", _REMEDY) from None
    merged: dict[str, Any] = tomllib.loads(default_text())
    for key, value in given.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_tables else value
    try:
        return reword(StudyDefinition.model_validate(merged))
    except ValidationError as error:
        mistakes = "".join(f"\n  {_describe(mistake)}" for mistake in error.errors()[:10])
        raise LabError(f"study.toml has a mistake:{mistakes}", _REMEDY) from None


def reword(study: StudyDefinition) -> StudyDefinition:
    """`study` with its own game's title, consent information and instructions.

    Only a text that is still some game's default is replaced: what someone wrote stays as it is.
    """
    default = tomllib.loads(default_text())
    (told,) = (each["participant"] for each in default["phases"] if each["kind"] == "instructions")
    title, information = default["study"]["title"], default["consent"]["information"]
    texts = {
        name: [
            game.instructions or told,
            title.replace(GAMES[MARIO].title, game.title),
            information.replace(GAMES[MARIO].title, game.title.rstrip(".") + "."),  # ends a line
        ]
        for name, game in GAMES.items()
    }
    own = texts[study.game.name]
    swap = {old: new for each in texts.values() for old, new in zip(each, own, strict=True)}

    def swapped[T: Section](section: T, key: str) -> T:
        text = getattr(section, key)
        return section.model_copy(update={key: swap.get(text, text)})

    return study.model_copy(
        update={
            "study": swapped(study.study, "title"),
            "consent": swapped(study.consent, "information"),
            "phases": tuple(swapped(phase, "participant") for phase in study.phases),
        }
    )


def expected_pattern(place: tuple[int | str, ...]) -> str:
    """What the text at this place in the file must look like, in words."""
    name = next(part for part in reversed(place) if isinstance(part, str))
    return _PATTERNS.get(name, "lower-case letters, digits and _, a letter first")


def _describe(mistake: ErrorDetails) -> str:
    place = mistake["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    match mistake["type"]:
        case "extra_forbidden":
            return f"{key}: no such key; check its spelling"
        case "missing":
            return f"{key}: this key is required"
        case "value_error":
            return f"{key}: {mistake['ctx']['error']}"
        case "string_pattern_mismatch":
            expected = expected_pattern(place)
        case "tuple_type":
            expected = "a list in square brackets"
        case "model_type":
            expected = "a table"
        case _:
            expected = mistake["msg"].removeprefix("Input should be ")
    return f"{key}: expected {expected}; found {mistake['input']!r:.80}"
