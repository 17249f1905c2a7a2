"""The cells that say where in a study a table's row belongs."""

from typing import Any, get_args

from acquisition.segments import Level, Segment
from acquisition.storage.session import PlannedPhase

type Row = dict[str, Any]

LEVELS: tuple[Level, ...] = get_args(Level.__value__)


def describe_phase(phase: PlannedPhase) -> Row:
    """A phase's cells, by column."""
    return {
        "phase": phase.name,
        "condition": phase.condition or None,
        "position": phase.position or None,
        "practice": phase.practice,
    }


def describe_segment(segment: Segment) -> Row:
    """A segment's cells, by column."""
    cells = {name: getattr(segment, name) for name in ("level", "name", "start", "end", "seconds")}
    cells |= {name: getattr(segment, name) or None for name in ("stage", "attempt", "outcome")}
    return cells | describe_phase(segment.phase)
