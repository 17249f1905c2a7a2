"""Reading `study.toml`, with mistakes reported by key."""

import re
import tomllib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from protocol.errors import LabError
from protocol.forms import ConsentForm, Form
from protocol.games import GAMES, MARIO
from protocol.recorded import naming
from protocol.section import BrokenRule, Place, Section
from protocol.stages import GameRules
from protocol.study import StudyDefinition

MAX_CHARACTERS = 1_000_000
TEMPLATES = {
    "toadstool": "Toadstool: a baseline, then 35 minutes of Super Mario Bros.",
    "two-conditions": "Two conditions: easy against hard stages, each followed by ratings",
    "endless": "Endless: the Toadstool protocol with a two-lane runner",
}
"""What a new study can start from, by name."""
_WITH_PLACEHOLDERS = (
    ("study", "title"),
    ("consent", "information"),
    ("annotation", "instructions"),
)
"""Besides each phase's text for the participant."""
_ABOUT_VIDEO = re.compile(
    r"(?<=with a wristband) and a camera$| and, if you agree, a video of your face while you play"
    r"| You can be recognised in a video of your face\.|(?<=your recordings) or only the video"
)
"""What the templates' texts say only if the study has a camera."""
_DIRECTIONS = {"arousal": ("more tense or excited", "calmer"), "valence": ("better", "worse")}
_REMEDY = "Correct study.toml and open the study again."
_PATTERNS = {
    "stages": "a stage from “1-1” to “8-4”",
    "backup_folder": "a path; put one with backslashes in single quotes, as in 'D:\\backup'",
    "consent_backup_folder": "a path; put one with backslashes in single quotes",
    "background": "a colour such as “#808080”",
    "e4_server": "host:port, such as “127.0.0.1:28000”",
}


def default_text() -> str:
    """The commented study file of the Toadstool protocol."""
    return _resource("study.toml")


def template_text(name: str) -> str:
    """The study file with which one of the `TEMPLATES` starts."""
    if name == "two-conditions":
        return _resource("two_conditions.toml")
    game = {"toadstool": MARIO, "endless": "endless"}[name]
    return default_text().replace(f'name = "{MARIO}"', f'name = "{game}"')


def built_in_forms() -> dict[str, Form]:
    """The forms that a phase can name without the study defining them."""
    tables = tomllib.loads(_resource("forms.toml"))
    return {name: Form.model_validate(table) for name, table in tables.items()}


def _resource(name: str) -> str:
    return files("resources").joinpath(name).read_text(encoding="utf-8")


def parse_study(text: str, game: str = "") -> StudyDefinition:
    """The study that a file's text defines, with another `game` if one is named."""
    return filled_in(read_as_written(text, game))


def read_as_written(text: str, game: str = "") -> StudyDefinition:
    """The study with its placeholders. A key that the text leaves out takes the default's value."""
    if len(text) > MAX_CHARACTERS:
        raise LabError(f"study.toml is longer than {MAX_CHARACTERS:,} characters.", _REMEDY)
    try:
        given = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise LabError(f"study.toml is not valid TOML: {error}.", _REMEDY) from None
    merged: dict[str, Any] = tomllib.loads(default_text())
    placeholders = [merged[table][key] for table, key in _WITH_PLACEHOLDERS] + ["{instructions}"]
    for key, value in given.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_tables else value
    if game:
        merged["game"]["name"] = game
    try:
        return _lifted(validated(merged), placeholders)
    except ValidationError as error:
        mistakes = "".join(f"\n  {_describe(mistake)}" for mistake in error.errors()[:10])
        raise LabError(f"study.toml has a mistake:{mistakes}", _REMEDY) from None


def validated(values: dict[str, Any]) -> StudyDefinition:
    """The study of these tables, with the built-in forms it names. Raises `ValidationError`."""
    phases, forms = values["phases"], values.get("forms", {})
    if isinstance(phases, list) and isinstance(forms, dict):
        named = [phase.get("form") for phase in phases if isinstance(phase, dict)]
        built_in = built_in_forms() if any(named) else {}
        forms = {name: form for name, form in built_in.items() if name in named} | forms
    return StudyDefinition.model_validate(values | {"forms": forms})


def filled_in(study: StudyDefinition) -> StudyDefinition:
    """`study` with its placeholders replaced by what they stand for."""
    study = study.model_copy(update={"consent": _naming_the_devices(study)})
    if not study.devices.camera:
        study = _with_texts(study, lambda text: _ABOUT_VIDEO.sub("", text))
    return _with_texts(study, lambda text: _filled(text, study.game, study.annotation.dimension))


def _naming_the_devices(study: StudyDefinition) -> ConsentForm:
    """Only a text that is still a template's, word for word, follows the devices."""
    own, named = study.consent, naming(study.devices.all_roles, study.consent)
    if named == own:
        return own
    templates = [tomllib.loads(template_text(name))["consent"] for name in TEMPLATES]
    default = {key for table in templates for key in table if table[key] == getattr(own, key)}
    return own.model_copy(update={key: getattr(named, key) for key in default})


def directions(dimension: str) -> tuple[str, str]:
    """How someone feels when a trace of this dimension goes up, and when it goes down."""
    feeling = dimension.replace("_", " ")
    return _DIRECTIONS.get(dimension, (f"more {feeling}", f"less {feeling}"))


def _filled(text: str, rules: GameRules, dimension: str) -> str:
    game, (up, down) = rules.about, directions(dimension)
    meanings = {
        "{game}.": game.title.rstrip(".") + ".",
        "{game}": game.title,
        "{instructions}": game.instructions.format_map(dict(rules)),
        "{up}": up,
        "{down}": down,
    }
    for placeholder, meaning in meanings.items():
        text = text.replace(placeholder, meaning)
    return text


def _lifted(study: StudyDefinition, defaults: list[str]) -> StudyDefinition:
    """Version 1.0.0 had no placeholders: it wrote the default texts out for one of the games."""
    games = [GameRules(name=name) for name in GAMES]
    written = {_filled(text, rules, "arousal"): text for text in defaults for rules in games}
    return _with_texts(study, lambda text: written.get(text, text))


def _with_texts(study: StudyDefinition, change: Callable[[str], str]) -> StudyDefinition:
    def changed(section: Section, key: str) -> Section:
        text = change(getattr(section, key))
        return section if text == getattr(section, key) else section.model_copy(update={key: text})

    tables = {table: changed(getattr(study, table), key) for table, key in _WITH_PLACEHOLDERS}
    phases = tuple(changed(phase, "participant") for phase in study.phases)
    return study.model_copy(update={**tables, "phases": phases})


def place_of(mistake: ErrorDetails) -> Place:
    """Where in the file a mistake is."""
    rule = mistake.get("ctx", {}).get("error")
    place = tuple(part for part in mistake["loc"] if part != "[key]")
    return place + rule.place if isinstance(rule, BrokenRule) else place


def expected_pattern(place: Place) -> str:
    """What the text at this place in the file must look like, in words."""
    name = next(part for part in reversed(place) if isinstance(part, str))
    return _PATTERNS.get(name, "lower-case letters, digits and _, a letter first")


def _describe(mistake: ErrorDetails) -> str:
    place = place_of(mistake)
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    match mistake["type"]:
        case "extra_forbidden" if place[-2:] == ("game", "name"):
            return f"{key}: a study has one game; name it in [game]"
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
        case "model_type" | "dict_type":
            expected = "a table"
        case _:
            expected = mistake["msg"].removeprefix("Input should be ")
    return f"{key}: expected {expected}; found {mistake['input']!r:.80}"
