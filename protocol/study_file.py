"""Reading `study.toml`, with mistakes reported by key."""

import tomllib
from importlib.resources import files
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from protocol.errors import LabError
from protocol.study import Study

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


def parse_study(text: str) -> Study:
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
        return Study.model_validate(merged)
    except ValidationError as error:
        mistakes = "".join(f"\n  {_describe(mistake)}" for mistake in error.errors()[:10])
        raise LabError(f"study.toml has a mistake:{mistakes}", _REMEDY) from None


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
            name = next(part for part in reversed(place) if isinstance(part, str))
            expected = _PATTERNS.get(name, "lower-case letters, digits and _, a letter first")
        case "tuple_type":
            expected = "a list in square brackets"
        case "model_type":
            expected = "a table"
        case _:
            expected = mistake["msg"].removeprefix("Input should be ")
    return f"{key}: expected {expected}; found {mistake['input']!r:.80}"
