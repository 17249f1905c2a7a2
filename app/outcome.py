"""What a job tells the operator when it ends. Jobs load this, so it loads no Qt."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    """What came of some work, for the operator."""

    title: str
    lines: list[str] = field(default_factory=list)
    level: str = "info"
    """A banner's role: info, warn or fail."""
    made: Path | None = None
    """A folder or page that the operator may want to open."""
