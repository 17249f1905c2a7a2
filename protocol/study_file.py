"""Reading `study.toml`, with mistakes reported by key."""

import tomllib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from protocol.errors import LabError
from protocol.forms import Section
from protocol.games import GAMES
from protocol.stages import GameRules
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


def parse_study(text: str, game: str = "") -> StudyDefinition:
    """The study that a file's text defines, with another `game` if one is named."""
    return for_its_game(read_as_written(text, game))


def read_as_written(text: str, game: str = "") -> StudyDefinition:
    """The study with its placeholders. A key that the text leaves out takes the default's value."""
    if len(text) > MAX_CHARACTERS:
        raise LabError(f"study.toml is longer than {MAX_CHARACTERS:,} characters.", _REMEDY)
    try:
        given = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise LabError(f"study.toml is not valid TOML: {error}.", _REMEDY) from None
    merged: dict[str, Any] = tomllib.loads(default_text())
    placeholders = [merged["study"]["title"], merged["consent"]["information"], "{instructions}"]
    for key, value in given.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_tables else value
    if game:
        merged["game"]["name"] = game
    try:
        return _lifted(StudyDefinition.model_validate(merged), placeholders)
    except ValidationError as error:
        mistakes = "".join(f"\n  {_describe(mistake)}" for mistake in error.errors()[:10])
        raise LabError(f"study.toml has a mistake:{mistakes}", _REMEDY) from None


def for_its_game(study: StudyDefinition) -> StudyDefinition:
    """`study` with its placeholders filled in."""
    return _with_texts(study, lambda text: filled_in(text, study.game))


def filled_in(text: str, rules: GameRules) -> str:
    """`text` with the game's title for {game}, and its instructions for {instructions}."""
    game = rules.about
    text = text.replace("{game}.", game.title.rstrip(".") + ".").replace("{game}", game.title)
    return text.replace("{instructions}", game.instructions.format_map(dict(rules)))


def _lifted(study: StudyDefinition, defaults: list[str]) -> StudyDefinition:
    """Version 1.0.0 had no placeholders: it wrote the default texts out for one of the games."""
    written = {filled_in(text, GameRules(name=name)): text for text in defaults for name in GAMES}
    return _with_texts(study, lambda text: written.get(text, text))


def _with_texts(study: StudyDefinition, change: Callable[[str], str]) -> StudyDefinition:
    def changed[T: Section](section: T, key: str) -> T:
        return section.model_copy(update={key: change(getattr(section, key))})

    return study.model_copy(
        update={
            "study": changed(study.study, "title"),
            "consent": changed(study.consent, "information"),
            "phases": tuple(changed(phase, "participant") for phase in study.phases),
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
