"""Fields of the settings models from which forms and command-line options are built."""

from typing import Any

from pydantic import Field


def choice(default: str, title: str, description: str, /, **titles: str) -> Any:
    """A field whose values are the keys of `titles`."""
    extra: dict[str, Any] = {"enum": list(titles), "titles": list(titles.values())}
    return Field(default, title=title, description=description, json_schema_extra=extra)


def number(
    default: float, low: float, high: float, title: str, description: str, *, zero: str = ""
) -> Any:
    """A field from `low` to `high`. `zero` says in a word or two what 0 stands for."""
    extra: dict[str, Any] = {"zero": zero} if zero else {}
    return Field(
        default, ge=low, le=high, title=title, description=description, json_schema_extra=extra
    )
