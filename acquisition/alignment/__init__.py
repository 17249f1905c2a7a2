"""Putting every device's samples on the session clock. docs/timing.md explains the method."""

from acquisition.alignment.aligner import align

__all__ = ["align"]
