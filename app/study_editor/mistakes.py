"""What is wrong with a draft, in the words of the form rather than of the file."""

from dataclasses import dataclass

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from acquisition.devices.lsl.library import configuration
from protocol.errors import LabError
from protocol.section import Place
from protocol.study_draft import Draft
from protocol.study_file import expected_pattern, place_of
from protocol.typed_numbers import readings

_NUMBER = "Enter a number, such as 2.5."
_WHOLE = "Enter a whole number."
_WORDS = {
    "float_parsing": _NUMBER,
    "float_type": _NUMBER,
    "finite_number": _NUMBER,
    "int_parsing": _WHOLE,
    "int_from_float": _WHOLE,
    "greater_than": "Enter more than {gt:g}.",
    "greater_than_equal": "Enter {ge:g} or more.",
    "less_than_equal": "Enter {le:g} or less.",
    "multiple_of": "Enter a multiple of {multiple_of}.",
    "string_too_long": "Use at most {max_length} characters.",
    "string_too_short": "Enter a text.",
    "too_long": "There may be at most {max_length}.",
    "too_short": "Give at least {min_length}.",
}


@dataclass(frozen=True)
class Mistake:
    """What is wrong, and where."""

    place: Place
    message: str


def find_mistakes(draft: Draft) -> list[Mistake]:
    """Everything that would keep a session from starting with this draft."""
    try:
        configuration(draft.study().devices)
    except ValidationError as error:
        return [_worded(found) for found in error.errors()]
    except LabError:
        return [Mistake(("devices", "lsl_peers"), "Enter computers' names or IPv4 addresses.")]
    return []


def _worded(error: ErrorDetails) -> Mistake:
    place, given = place_of(error), error["input"]
    if error["type"] == "value_error":
        rule = str(error["ctx"]["error"])
        return Mistake(place, f"{rule[0].upper()}{rule[1:].replace('`', '')}.")
    if error["type"] == "string_pattern_mismatch":
        return Mistake(place, f"“{given:.40}” will not do. Enter {expected_pattern(place)}.")
    if isinstance(given, str) and len(meant := readings(given)) > 1:
        remedy = "Leave the separator out for thousands, or add a final 0 for decimals."
        return Mistake(place, f"This can mean {meant[0]:g} or {meant[1]:g}. {remedy}")
    if words := _WORDS.get(error["type"]):
        return Mistake(place, words.format(**error.get("ctx", {})))
    return Mistake(place, f"{error['msg']}.")
