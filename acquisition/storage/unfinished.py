"""A session that has begun and is not yet saved.

Its folder in the study holds only a marker. Its data lie in a journal folder on the local disk,
because a study may be on a network share, where SQLite is unsafe and the link may drop.
"""

import platform
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from acquisition.machine import home
from acquisition.storage.earlier_formats import session_id
from acquisition.storage.files import remove_file, remove_folder, sweep, whole_folder, write_text
from acquisition.storage.holdings import UNFINISHED_MARKER as _MARKER
from acquisition.storage.holdings import search
from acquisition.storage.journal import current_path
from acquisition.storage.study_folder import StudyFolder
from protocol.errors import LabError
from protocol.forms import Consent, Signature
from protocol.study import ScheduledPhase, StudyDefinition

_HEADER = "opening.json"


class SessionHeader(BaseModel):
    """What is known once a participant has consented. Nothing is stored before it."""

    participant: str
    start_unix: float
    session_id: str = Field(
        default_factory=lambda header: session_id(header["participant"], header["start_unix"])
    )
    """A journal of format 1 or 2 has none, and gets the one that its saved session would."""
    study_path: Path
    study: StudyDefinition
    study_file: str
    simulated: bool
    consent: Consent
    signature: Signature
    signed_unix: float
    consent_reused: bool = False
    """Whether the consent is an earlier visit's, so that nothing was signed."""
    visit: int = 1
    order: tuple[str, ...] = ()
    operator: str = ""

    @property
    def schedule(self) -> tuple[ScheduledPhase, ...]:
        """The session's phases."""
        return self.study.schedule(self.order, self.visit)


class _Marker(BaseModel):
    participant: str
    computer: str
    journal: Path


@dataclass(frozen=True)
class Unfinished:
    """The two folders of an unfinished session."""

    folder: Path
    journal: Path
    participant: str
    computer: str

    @classmethod
    def begin(cls, study: StudyFolder, participant: str, journal: Path | None = None) -> Self:
        """Reserve a session folder. The caller holds the study's lock."""
        journal = journal or _journals() / uuid.uuid4().hex
        marker = _Marker(participant=participant, computer=platform.node(), journal=journal)
        folder = study.new_session_path(participant)
        with whole_folder(folder) as temporary:
            write_text(temporary / _MARKER, marker.model_dump_json(indent=2))
        return cls(folder, **marker.model_dump())

    @property
    def streams_path(self) -> Path:
        """The recorder's journal."""
        return current_path(self.journal / "streams.sqlite", self.refuge)

    def game_journal(self, block: int) -> Path:
        """Where the game's journal begins for the play phase that comes after `block` others."""
        return self.journal / (f"game-{block + 1}.sqlite" if block else "game.sqlite")

    def game_path(self, block: int = 0) -> Path:
        """Where that journal is now."""
        return current_path(self.game_journal(block), self.refuge)

    @property
    def refuge(self) -> Path:
        """Where, in the study, a journal moves if the local disk refuses its last records."""
        return self.folder / "journal"

    @property
    def reachable(self) -> bool:
        """Whether the session's folder in the study can be seen right now."""
        return (self.folder / _MARKER).exists()

    def open(self, header: SessionHeader) -> None:
        """Create the journal folder, closed to other accounts."""
        self.journal.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_text(self.journal / _HEADER, header.model_dump_json())

    def check_reach(self) -> None:
        """Raise `LabError` if the journal belongs to another computer, account or study."""
        elsewhere = self.computer != platform.node() and not self.journal.exists()
        if elsewhere or self.journal.parent != _journals():
            raise LabError(
                f"{self.folder.name} was recorded on {self.computer}, and its journal is in "
                f"{self.journal.parent} there.",
                "Recover it on that computer, in the account that recorded it. If that journal "
                "is gone for good, delete the session's folder.",
            )
        if original := self._original():
            raise LabError(
                f"{self.folder.name} was copied before it was saved.",
                f"Recover it in the original study, {original}.",
            )

    def header(self) -> SessionHeader | None:
        """None if there is no journal: consent was never given, or the session is saved."""
        self.check_reach()
        return _read_header(self.journal)

    def drop(self) -> None:
        """Remove the journal and the marker, and the folder too if nothing else is in it."""
        if self.journal.parent == _journals():
            remove_folder(self.journal)
            sweep(self.journal.parent)
        if self.reachable:
            remove_folder(self.refuge)
            sweep(self.folder)
            if [path.name for path in self.folder.iterdir()] == [_MARKER]:
                remove_folder(self.folder)
            else:
                remove_file(self.folder / _MARKER)

    def _original(self) -> Path | None:
        """The study that this one was copied from, if that still waits for the same journal."""
        with suppress(LabError, OSError, ValidationError):
            if header := _read_header(self.journal):
                twin = header.study_path / self.folder.name
                marker = _Marker.model_validate_json((twin / _MARKER).read_bytes())
                if marker.journal == self.journal and not twin.samefile(self.folder):
                    return header.study_path
        return None


def unfinished_sessions(study: StudyFolder) -> list[Unfinished]:
    """The study's unfinished sessions. The caller holds its lock, so none is being recorded.

    A journal whose marker is gone, as after restoring the study from a backup, gets a new one.
    """
    found = []
    for path in (folder / _MARKER for folder in search(study.path)[0]):
        if not path.exists():
            continue
        try:
            marker = _Marker.model_validate_json(path.read_bytes())
        except ValidationError:
            remove_file(path)  # its journal is found again below
            continue
        found.append(Unfinished(path.parent, **marker.model_dump()))
    claimed = {session.journal for session in found}
    for journal in sorted(set(_journals().glob("[!.]*")) - claimed):
        with suppress(LabError):  # a damaged journal is reported in the study that has its marker
            if (header := _read_header(journal)) and header.study_path == study.path:
                found.append(Unfinished.begin(study, header.participant, journal))
    return found


def _journals() -> Path:
    return home().resolve() / "journals"


def _read_header(journal: Path) -> SessionHeader | None:
    try:
        return SessionHeader.model_validate_json((journal / _HEADER).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise LabError(
            f"{journal / _HEADER} is damaged, or from another version of Toadstool Lab.",
            "Recover the session with the version that recorded it.",
        ) from None
