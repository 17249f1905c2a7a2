"""A reviewer's answers on who wore a source that came back after a long silence.

They lie beside `session.h5`, as marks do. Callers follow an answer with `storage.backup.back_up`.
"""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, FiniteFloat, TypeAdapter

from acquisition.storage.files import write_text
from acquisition.storage.study_folder import note_about
from acquisition.streams import StreamSpec
from analysis.formatting import clock
from protocol.errors import LabError

WEARERS_FILE = "wearers.json"


class _WearerAnswer(BaseModel):
    """The latest holds, so a merge of two studies only has to join their lists."""

    made_unix: FiniteFloat
    doubt: str
    same: bool


_ANSWERS = TypeAdapter(list[_WearerAnswer])


class WearerQuestion(NamedTuple):
    """The streams of one return of a source. `same` is None until someone answers."""

    doubt: str
    streams: list[str]
    source: str
    start: float
    same: bool | None

    def __str__(self) -> str:
        verdict = {
            None: "Nobody has confirmed its wearer, so it is not analysed",
            True: "Its wearer is confirmed, so it is analysed",
            False: "Someone else wore it, so it is not analysed",
        }[self.same]
        streams = ", ".join(self.streams)
        return f"{self.source}: it came back at {clock(self.start)}, as {streams}. {verdict}."


def wearer_answers(folder: Path) -> dict[str, bool]:
    """By doubt: whether the wearer was the same."""
    return {answer.doubt: answer.same for answer in _stored(folder)}


def as_answered(specs: Mapping[str, StreamSpec], folder: Path) -> dict[str, StreamSpec]:
    """A session's specs, without the doubts that a reviewer has lifted."""
    same = wearer_answers(folder) if any(spec.doubt for spec in specs.values()) else {}
    return {
        name: spec.model_copy(update={"doubt": ""}) if same.get(spec.doubt) else spec
        for name, spec in specs.items()
    }


def answer_wearer(folder: Path, question: WearerQuestion, same: bool) -> None:
    """Store an answer, in place of any earlier one."""
    earlier = _stored(folder)  # another computer's clock may have been ahead
    unix = max([time.time(), *(answer.made_unix + 1e-3 for answer in earlier)])
    answer = _WearerAnswer(made_unix=unix, doubt=question.doubt, same=same)
    write_text(folder / WEARERS_FILE, _ANSWERS.dump_json([*earlier, answer], indent=2).decode())
    note_about(folder, "confirmed wearer" if same else "denied wearer", ", ".join(question.streams))


def _stored(folder: Path) -> list[_WearerAnswer]:
    path = folder / WEARERS_FILE
    try:
        return sorted(_ANSWERS.validate_json(path.read_bytes()), key=lambda row: row.made_unix)
    except FileNotFoundError:
        return []
    except ValueError:
        raise LabError(f"{path} is damaged.", "Restore it from a backup, or delete it.") from None
