"""Who did what to a study, and when: a line of JSON for each act, only ever added to."""

import getpass
import platform
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

HISTORY_FILE = "history.jsonl"
COLUMNS = ("When", "Who", "Computer", "Action", "Participants", "Details")

type Deed = Literal[
    "recorded",
    "imported",
    "included",
    "excluded",
    "realigned",
    "confirmed wearer",
    "denied wearer",
    "allowed video",
    "noted refusal of video",
    "exported",
    "analysed",
    "withdrawn",
    "video withdrawn",
    "removed",
    "kept",
    "repaired",
    "merged",
    "restored",
    "unreadable",
]


def account() -> str:
    """The name under which the user is logged in."""
    try:
        return getpass.getuser()
    except OSError:
        return "unknown"


class Act(BaseModel):
    """One thing that was done. It holds no recorded data and nobody's words."""

    model_config = ConfigDict(frozen=True)

    unix: float = Field(default_factory=time.time)
    who: str = Field(default_factory=account)
    computer: str = Field(default_factory=platform.node)
    action: Deed
    participants: tuple[str, ...] = ()
    details: str = ""

    def cells(self) -> list[str]:
        """Its row under `COLUMNS`, in local time."""
        when = datetime.fromtimestamp(self.unix).astimezone().isoformat(" ", "seconds")
        people = ", ".join(self.participants)
        return [when, self.who, self.computer, self.action, people, self.details]


def read_history(folder: Path, *, with_gaps: bool = False) -> list[Act]:
    """The acts noted in a folder, oldest first. `with_gaps` adds one for each unreadable line."""
    acts, path = [], folder / HISTORY_FILE
    with suppress(FileNotFoundError):
        lines = path.read_text("utf-8-sig", errors="replace").split("\n")
        for number, line in enumerate(lines, 1):
            try:
                acts.append(Act.model_validate_json(line))
            except ValidationError:
                gap = Act(
                    action="unreadable", who="", computer="", details=f"{path}, line {number}"
                )
                acts += [gap] * bool(with_gaps and line.strip())
    return sorted(dict.fromkeys(acts), key=lambda act: act.unix)


def add_acts(folder: Path, acts: Iterable[Act]) -> None:
    """Add to the history in a folder."""
    if lines := "".join(f"\n{act.model_dump_json()}" for act in acts):
        with (folder / HISTORY_FILE).open("ab") as file:
            file.write(lines.encode() if file.tell() else lines[1:].encode())


def join_history(folder: Path, acts: list[Act], labels: Mapping[str, str] | None = None) -> None:
    """Add those acts that a folder's history lacks, under the IDs that `labels` gives."""
    held, new = {(act.unix, act.action, act.details) for act in read_history(folder)}, []
    for act in acts:
        if (act.unix, act.action, act.details) not in held:
            people = tuple((labels or {}).get(label, label) for label in act.participants)
            new.append(act.model_copy(update={"participants": people}))
    add_acts(folder, new)
