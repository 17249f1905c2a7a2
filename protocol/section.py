"""What all tables of the study file share."""

from collections.abc import Hashable, Iterable
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema
from pydantic_core.core_schema import literal_schema

type Place = tuple[int | str, ...]
"""The keys and list positions that lead to a value."""
type Key = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
"""A name that stands in the data."""


class Section(BaseModel):
    """A table of the study file. Unknown keys are mistakes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class BrokenRule(ValueError):
    """Values that do not go together. `place` leads from the checked table to the one to change."""

    def __init__(self, rule: str, *place: int | str) -> None:
        super().__init__(rule)
        self.place = place


def require(holds: object, rule: str, *place: int | str) -> None:
    """Raise `BrokenRule` unless it holds."""
    if not holds:
        raise BrokenRule(rule, *place)


def require_distinct(tables: Iterable[Section], key: str, noun: str, *place: int | str) -> None:
    """Raise `BrokenRule` at the first of these tables that repeats another's `key`."""
    seen: set[Hashable] = set()
    for at, table in enumerate(tables):
        value = getattr(table, key)
        require(value not in seen, f"every {noun} needs a `{key}` of its own", *place, at, key)
        seen.add(value)


def one_of(names: Iterable[str]) -> GetPydanticSchema:
    """Has a field checked, and its mistakes worded, as a `Literal` of a registry's names."""
    return GetPydanticSchema(lambda *_: literal_schema(list(names)))
