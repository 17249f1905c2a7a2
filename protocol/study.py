"""What a study file defines."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from protocol.forms import ConsentForm, Questionnaire, Section, one_of
from protocol.phases import PHASE_KINDS, PhaseKind
from protocol.stages import GameRules
from protocol.wristbands import WRISTBANDS

MAX_PHASE_MINUTES = 600


class About(Section):
    """The study's name and housekeeping."""

    title: str
    contact: str
    license: str
    participant_prefix: str = Field(max_length=20)
    backup_folder: str = Field(pattern=r"^[^\x00-\x1f]*$")


class Phase(Section):
    """One step of a session."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    kind: Annotated[str, one_of(PHASE_KINDS)]
    title: str
    operator: str = ""
    participant: str = ""
    minutes: float | None = Field(None, gt=0, le=MAX_PHASE_MINUTES)
    coaching_minutes: float = Field(0, ge=0)
    baseline: bool = False
    """Whether the analysis compares play with this phase."""

    @model_validator(mode="after")
    def _timed_as_its_kind(self) -> Self:
        if self.rules.timed and self.minutes is None:
            raise ValueError(f"a phase of kind “{self.kind}” needs `minutes`")
        if not self.rules.timed and self.minutes is not None:
            raise ValueError(f"a phase of kind “{self.kind}” takes no `minutes`")
        return self

    @property
    def rules(self) -> PhaseKind:
        """What its kind decides."""
        return PHASE_KINDS[self.kind]

    @property
    def seconds(self) -> float | None:
        """The planned length, or None for a step that the operator ends."""
        return None if self.minutes is None else self.minutes * 60


class DeviceSettings(Section):
    """Which kinds of device the study uses. The units themselves are chosen per computer."""

    wristband: Annotated[str, one_of(WRISTBANDS)]
    lsl_scope: Literal["machine", "link", "site"]
    lsl_peers: tuple[str, ...]
    lsl_markers: bool
    e4_server: str = Field(pattern=r"^\S+:\d{1,5}$")
    camera: bool
    camera_width: int = Field(ge=160, le=1920, multiple_of=2)
    camera_height: int = Field(ge=120, le=1080, multiple_of=2)
    camera_rate: int = Field(ge=5, le=60)


class AnnotationSettings(Section):
    """Whether participants annotate their own arousal, and what they are told."""

    after_play: bool
    title: str
    instructions: str


class ParticipantText(Section):
    """Short texts on the participant's screen."""

    yes: str
    no: str
    next: str
    signature: str
    typed_name: str
    clear: str
    date: str
    unanswered: str
    please_wait: str
    controls_test: str
    paused: str
    finished: str


class StudyDefinition(Section):
    """A whole study definition."""

    study: About
    phases: tuple[Phase, ...] = Field(max_length=100)
    consent: ConsentForm
    questionnaire: Questionnaire
    game: GameRules
    devices: DeviceSettings
    annotation: AnnotationSettings
    text: ParticipantText

    @field_validator("phases")
    @classmethod
    def _in_a_workable_order(cls, phases: tuple[Phase, ...]) -> tuple[Phase, ...]:
        kinds = [phase.kind for phase in phases]
        for kind, rules in PHASE_KINDS.items():
            repeated = not rules.repeatable and kinds.count(kind) > 1
            if rules.required and (repeated or kind not in kinds):
                many = "at least" if rules.repeatable else "exactly"
                raise ValueError(f"there must be {many} one phase of kind “{kind}”")
            if repeated:
                raise ValueError(f"there may be only one phase of kind “{kind}”")
        if not all(phase.rules.before_consent for phase in phases[: kinds.index("consent")]):
            early = (f"“{kind}”" for kind, rules in PHASE_KINDS.items() if rules.before_consent)
            raise ValueError(f"only phases of kind {' or '.join(early)} may come before consent")
        if kinds[-1] != "wrapup":
            raise ValueError("the phase of kind “wrapup” must come last")
        if len({phase.name for phase in phases}) < len(phases):
            raise ValueError("every phase needs a `name` of its own")
        return phases

    @property
    def play(self) -> Phase:
        """The phase in which the game is played."""
        return next(phase for phase in self.phases if phase.kind == "play")

    def with_seconds(self, **seconds_by_kind: float) -> Self:
        """This study with other lengths for some kinds of timed phase, such as `rest=1`."""
        phases = tuple(
            Phase(**phase.model_dump() | {"minutes": seconds_by_kind[phase.kind] / 60})
            if phase.kind in seconds_by_kind
            else phase
            for phase in self.phases
        )
        return self.model_copy(update={"phases": phases})
