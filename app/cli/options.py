"""Command-line options made from the same settings model that a dialog is built from."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from pydantic import BaseModel, ValidationError

from protocol.errors import LabError

_MOST_LISTED = 8


def add_options(parser: ArgumentParser, model: type[BaseModel], *, but: str = "") -> None:
    """Add an option for each of the model's fields, except the one named `but`."""
    schema = model.model_json_schema()
    for name, own in schema["properties"].items():
        if name == but:
            continue
        field = schema.get("$defs", {}).get(own.get("$ref", "").rpartition("/")[2], {}) | own
        how: dict[str, Any] = {"help": f"{field['description']} (default: {field['default']})"}
        if field["type"] == "boolean":
            how = {"action": "store_true", "help": field["description"]}
        elif "enum" in field:
            how["choices"] = field["enum"]
            if len(field["enum"]) > _MOST_LISTED:
                how["metavar"] = name.upper()
        elif field["type"] == "string":
            how = {"help": field["description"], "metavar": name.rpartition("_")[2].upper()}
        else:
            how |= {"type": whole if field["type"] == "integer" else decimal, "metavar": "N"}
        parser.add_argument(_flag(name), default=SUPPRESS, **how)


def read_options[T: BaseModel](options: Namespace, model: type[T]) -> T:
    """The settings that were given, with the model's defaults for the rest."""
    try:
        return model(**{key: vars(options)[key] for key in model.model_fields if key in options})
    except ValidationError as error:
        mistake = error.errors()[0]
        where = "".join(f"{_flag(str(name))}: " for name in mistake["loc"][:1])
        cause = f"{where}{mistake['msg'].removeprefix('Value error, ')}."
        raise LabError(cause, "See the command's --help.") from None


def whole(text: str) -> int:
    """An option's type for whole numbers."""
    try:
        return int(text)
    except ValueError:
        raise ArgumentTypeError(
            f"“{text:.40}” is not a whole number; write digits only, as in 50000"
        ) from None


def decimal(text: str) -> float:
    """An option's type for other numbers."""
    try:
        return float(text)
    except ValueError:
        raise ArgumentTypeError(
            f"“{text:.40}” is not a number; write it with a point and no comma, as in 0.5"
        ) from None


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
