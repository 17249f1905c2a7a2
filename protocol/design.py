"""A study's conditions and visits, and the orders in which participants get the conditions."""

from typing import Literal

from pydantic import Field

from protocol.games.base import RuleChanges
from protocol.section import Key, Section

type Order = tuple[str, ...]
"""A participant's conditions by name. Between subjects it has only one."""


class Design(Section):
    """How conditions and visits are arranged."""

    conditions: Literal["within", "between", "across-visits"] = "within"
    order: Literal["balanced", "random", "fixed"] = "balanced"
    visits: int = Field(1, ge=1, le=100)
    days_between_visits: int = Field(0, ge=0, le=3650)
    """The next visit is due this long after the last."""


class Condition(Section):
    """One of the things compared. Participants never see its name."""

    name: Key
    game: RuleChanges = RuleChanges()


def williams_rows(names: Order) -> tuple[Order, ...]:
    """Orders in which each name stands equally often in each place, and right after each other.

    That takes as many orders as names if their number is even, and twice as many if it is odd.
    """
    count = len(names)
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    rows = [tuple(names[(step + shift) % count] for step in zigzag) for shift in range(count)]
    mirrored = [row[::-1] for row in rows] if count % 2 and count > 1 else []
    return (*rows, *mirrored)
