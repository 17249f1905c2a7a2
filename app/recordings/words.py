"""The wording in `analysis.words`, under the name that the Session tab imports."""

from analysis.words import clock, count, date, event_text, stream_title

__all__ = ["clock", "count", "date", "event_text", "stream_title"]
