"""What the user tells an import, and what it shows them first. It loads no format."""

from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from acquisition.storage.files import write_text
from acquisition.storage.second_places import IMPORT_CHOICES
from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import SignalKind
from protocol.errors import LabError


class StreamChoice(BaseModel):
    """What a stream is, whatever it declares."""

    kind: SignalKind
    unit: str = ""
    """Empty to keep its own."""
    declared: list[str] = []
    """What the streams that it was made for declared. Another device's may have the same name."""
    remembered: bool = False

    def applies_to(self, declared: str) -> bool:
        """A new choice takes note of each stream that it meets; a remembered one keeps to those."""
        if not self.remembered and declared not in self.declared:
            self.declared.append(declared)
        return declared in self.declared


class KeptChoices(BaseModel):
    """The choices that hold for a study's later imports too. None takes one back."""

    streams: dict[str, StreamChoice | None] = {}
    """By the stream's name in its file."""
    intervals: dict[str, tuple[str, str] | None] = {}
    """By an interval's name, the markers that start and end it."""


class ImportChoices(KeptChoices):
    """All that can be chosen for one import."""

    wearers: dict[str, str] = {}
    """Each device's participant ID; empty to leave the device out."""
    start_unix: float | None = None
    """When a recording began, if its file does not say so or is wrong."""

    def over(self, study: StudyFolder) -> "ImportChoices":
        """These choices, with those that the study remembers where they make none."""
        path = study.path / IMPORT_CHOICES
        try:
            kept = KeptChoices.model_validate_json(path.read_bytes() if path.exists() else "{}")
        except ValidationError:
            raise LabError(f"{path} is damaged.", "Delete it, and choose again.") from None
        merged = {name: getattr(kept, name) | getattr(self, name) for name in vars(kept)}
        given = {name: {k: v for k, v in made.items() if v} for name, made in merged.items()}
        return self.model_copy(update=given)

    def remember(self, study: StudyFolder) -> None:
        """Keep those of streams and intervals for the study."""
        if self.streams or self.intervals:
            for choice in filter(None, self.streams.values()):
                choice.remembered = True
            kept = self.over(study).model_dump_json(include={*KeptChoices.model_fields}, indent=2)
            write_text(study.path / IMPORT_CHOICES, kept)


class StreamTaken(NamedTuple):
    """What an import takes a stream for."""

    title: str
    device: str
    shape: str
    """Its type, channels and rate, in words."""
    kind: SignalKind
    unit: str
    chosen: bool
    """Whether the user said so."""


class Survey(NamedTuple):
    """What an import would make of the sources whose streams describe themselves."""

    streams: list[StreamTaken]
    wearers: dict[str, str]
    """The devices that different people may have worn, each with the ID that it would get."""
    markers: list[str]
    intervals: dict[str, tuple[str, str] | None]
