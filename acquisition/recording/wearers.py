"""Asking whether a source that came back after a long silence is on the same person."""

import json
import threading
from pathlib import Path

from acquisition.events import OTHER_WEARER, SAME_WEARER
from acquisition.recording import records
from acquisition.recording.view import Alarm
from acquisition.storage.journal import last_records, read_records


def read_answers(journal: Path) -> dict[str, str]:
    """The event that answered each doubt."""
    events = records.read_events(journal)
    return {e.detail: e.name for e in events if e.name in (SAME_WEARER, OTHER_WEARER)}


class Doubts:
    """The questions that the operator has still to answer. Safe from any thread."""

    def __init__(self) -> None:
        self._sources: dict[str, str] = {}
        self._answered: set[str] = set()
        self._lock = threading.Lock()

    def note(self, doubt: str, source: str) -> None:
        """Take a stream's `doubt`, which is usually empty."""
        if doubt:
            with self._lock:
                self._sources.setdefault(doubt, source)

    def recall(self, journal: Path) -> None:
        """Take up the questions from before an interruption."""
        self._answered.update(read_answers(journal))
        for channel in last_records(journal):
            if channel.startswith(records.SPEC):
                for spec in (json.loads(row.data) for row in read_records(journal, channel)):
                    self.note(spec.get("doubt", ""), spec["source"])

    def settle(self, doubt: str) -> None:
        """Stop asking."""
        self._answered.add(doubt)

    def alarms(self) -> list[Alarm]:
        """The oldest question, if there is one."""
        with self._lock:
            waiting = [pair for pair in self._sources.items() if pair[0] not in self._answered]
        return [
            Alarm(
                "Wearer",
                f"{source} is back after a long silence. Is it still the participant's?",
                "Have them move and watch its signals. It is being recorded apart, and is analysed "
                "only if you confirm.",
                doubt=doubt,
            )
            for doubt, source in waiting[:1]
        ]
