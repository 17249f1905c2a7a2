"""Plain verdicts on the signals, live and afterwards. docs/signal-quality.md lists the rules."""

from acquisition.quality.assessment import assess
from acquisition.quality.summary import coverage, note_coverage, share_of
from acquisition.quality.verdict import Verdict

__all__ = ["Verdict", "assess", "coverage", "note_coverage", "share_of"]
