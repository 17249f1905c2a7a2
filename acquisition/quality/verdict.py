"""What a check tells the operator."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Verdict:
    """One check's result. A `fail` blocks play until it is overridden."""

    key: str
    title: str
    level: Literal["good", "warn", "fail", "unknown"]
    message: str
    remedy: str = ""
    role: str = ""
    """The device that is at fault, and raises an alarm, while this fails."""
