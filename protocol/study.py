"""What a study file defines, and what follows from it for one participant and visit."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from protocol.design import Condition, Design, Order, williams_rows
from protocol.errors import LabError
from protocol.forms import ConsentForm, Form
from protocol.phases import MAX_PHASE_MINUTES as MAX_PHASE_MINUTES
from protocol.phases import PHASE_KINDS
from protocol.phases import Phase as Phase
from protocol.phases import ScheduledPhase as ScheduledPhase
from protocol.responses import ResponseSettings
from protocol.roles import MAX_ROLES, NO_WRISTBAND, WRISTBAND, DeviceRole
from protocol.section import Key, Section, one_of, require, require_distinct
from protocol.stages import GameRules
from protocol.wristbands import WRISTBANDS


class StudyDetails(Section):
    """The study's name and housekeeping."""

    title: str
    contact: str
    license: str
    participant_prefix: str = Field(max_length=20)
    backup_folder: str = Field(pattern=r"^[^\x00-\x1f]*$")
    consent_backup_folder: str = Field("", pattern=r"^[^\x00-\x1f]*$")
    """A second place for the signed forms."""
    target_participants: int = Field(0, ge=0)
    show_training: bool = True
    """Whether the window has the tabs that train models and agents."""


class DeviceSettings(Section):
    """Which kinds of device the study uses. The units themselves are chosen per computer."""

    wristband: Annotated[str, one_of([*WRISTBANDS, NO_WRISTBAND])]
    roles: tuple[DeviceRole, ...] = Field((), max_length=MAX_ROLES)
    lsl_scope: Literal["machine", "link", "site"]
    lsl_peers: tuple[str, ...]
    lsl_markers: bool
    e4_server: str = Field(pattern=r"^\S+:\d{1,5}$")
    camera: bool
    camera_width: int = Field(ge=160, le=1920, multiple_of=2)
    camera_height: int = Field(ge=120, le=1080, multiple_of=2)
    camera_rate: int = Field(ge=5, le=60)

    @model_validator(mode="after")
    def _has_each_role_once(self) -> Self:
        require_distinct(self.roles, "role", "device", "roles")
        return self

    @property
    def all_roles(self) -> tuple[DeviceRole, ...]:
        """Every sensor, the wristband first. A role of that name replaces the key `wristband`."""
        worn = self.wristband != NO_WRISTBAND
        main = [DeviceRole(role=WRISTBAND, driver=self.wristband)] if worn else []
        return tuple({role.role: role for role in (*main, *self.roles)}.values())


class AnnotationSettings(Section):
    """Whether participants annotate their own feeling, and what they are told."""

    after_play: bool
    dimension: Key = "arousal"
    title: str
    instructions: str
    estimate_lag: bool = True
    lag_seconds: float = Field(0, ge=0, le=10)
    """The reaction lag that is taken off a trace, unless its own is estimated."""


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
    get_ready: str = "Get ready"
    play: str = "Play"
    pause: str = "Pause"
    printed_name: str = "Your full name"
    countersignature: str = "Signature of the researcher"
    needed_to_take_part: str = "You can take part only if you agree to this."
    declined: str = "Thank you for your time. Nothing has been stored."
    choose_any: str = "Choose all that apply."
    ambiguous_number: str = "Type thousands without a separator, or end decimals with a further 0."


class ScreenSettings(Section):
    """The participant's screen. It has one background throughout: brightness moves the pupil."""

    background: str = Field("#000000", pattern=r"^#[0-9a-fA-F]{6}$")

    @property
    def dark(self) -> bool:
        """Whether white text has more contrast on the background than black, as WCAG measures."""
        red, green, blue = ((level / 255) ** 2.2 for level in bytes.fromhex(self.background[1:]))
        return bool(0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.179)


type EdaMethod = Literal["median", "highpass"]


class SignalSettings(Section):
    """Where the derived measures come from. Changes apply to recorded sessions too."""

    heart_source: Literal["auto", "ecg", "intervals", "pulse", "device"] = "auto"
    role: str = Field("", max_length=100)
    """The device that is taken for every kind of signal that it has."""
    motion_threshold: float = Field(0.08, ge=0.01, le=10)
    """The RMS acceleration within a second, in g, above which a wrist counts as moving."""
    eda_method: EdaMethod = "median"


class MarkerKey(Section):
    """A digit with which the operator logs a marker with this label."""

    key: int = Field(ge=1, le=9)
    label: str = Field(min_length=1, max_length=100)


class StudyDefinition(Section):
    """A whole study definition. What version 1.0.0 did not store has a default."""

    study: StudyDetails
    design: Design = Design()
    conditions: tuple[Condition, ...] = Field((), max_length=20)
    phases: tuple[Phase, ...] = Field(max_length=100)
    consent: ConsentForm
    questionnaire: Form
    forms: dict[Key, Form] = Field({}, max_length=100)
    game: GameRules
    devices: DeviceSettings
    annotation: AnnotationSettings
    markers: tuple[MarkerKey, ...] = ()
    screen: ScreenSettings = ScreenSettings()
    signals: SignalSettings = SignalSettings()
    responses: ResponseSettings = ResponseSettings()
    text: ParticipantText

    @model_validator(mode="after")
    def _has_a_workable_order(self) -> Self:
        kinds = [phase.kind for phase in self.phases]
        for kind, rules in PHASE_KINDS.items():
            many = "at least" if rules.repeatable else "exactly" if rules.required else "at most"
            few_enough = rules.repeatable or kinds.count(kind) < 2
            rule = f"there must be {many} one phase of kind “{kind}”"
            require(few_enough and (kind in kinds or not rules.required), rule, "phases")
        early = " or ".join(f"“{kind}”" for kind, r in PHASE_KINDS.items() if r.before_consent)
        for at, phase in enumerate(self.phases[: kinds.index("consent")]):
            rule = f"only phases of kind {early} may come before consent"
            require(phase.rules.before_consent, rule, "phases", at, "kind")
        require(kinds[-1] == "wrapup", "the phase of kind “wrapup” must come last", "phases")
        require_distinct(self.phases, "name", "phase", "phases")
        return self

    @model_validator(mode="after")
    def _has_what_it_refers_to(self) -> Self:
        design = self.design
        require_distinct(self.conditions, "name", "condition", "conditions")
        require_distinct(self.markers, "key", "marker", "markers")
        for at, phase in enumerate(self.phases):
            rule = f"there is no form named “{phase.form}”"
            require(not phase.form or phase.form in self.forms, rule, "phases", at, "form")
            rule = f"the design's last visit is number {design.visits}"
            require(max(phase.visits, default=1) <= design.visits, rule, "phases", at, "visits")
            rule = "the study has no conditions"
            require(self.conditions or not phase.per_condition, rule, "phases", at, "per_condition")
        if self.conditions and design.conditions == "within":
            rule = "conditions within subjects need a phase that runs once for each condition"
            require(any(phase.per_condition for phase in self.phases), rule, "phases")
        if design.conditions == "across-visits":
            rule = f"{len(self.conditions)} conditions across visits need at least as many `visits`"
            require(design.visits >= len(self.conditions), rule, "design", "visits")
        return self

    @property
    def orders(self) -> tuple[Order, ...]:
        """The orders that are handed out in equal numbers, unless the design's order is random."""
        names = tuple(condition.name for condition in self.conditions)
        if names and self.design.conditions == "between":
            return tuple((name,) for name in names)
        return williams_rows(names) if names and self.design.order == "balanced" else (names,)

    @property
    def shown_forms(self) -> tuple[Form, ...]:
        """The forms that phases show, each once, in the order in which they first come."""
        return tuple(
            dict.fromkeys(self.form_of(p) for p in self.phases if p.kind == "questionnaire")
        )

    def form_of(self, phase: Phase) -> Form:
        """The form that a questionnaire phase shows."""
        return self.forms[phase.form] if phase.form else self.questionnaire

    def schedule(self, order: Sequence[str] = (), visit: int = 1) -> tuple[ScheduledPhase, ...]:
        """The phases of one session. Without an `order`, conditions come as the file lists them."""
        conditions = {condition.name: condition for condition in self.conditions}
        if unknown := [name for name in order if name not in conditions]:
            raise LabError(
                f"The study no longer has this participant's condition “{unknown[0]}”.",
                "Put it back in the study's design, under that name.",
            )
        if not 1 <= visit <= self.design.visits:
            raise LabError(
                f"The study has no visit {visit}: its last is number {self.design.visits}.",
                "Choose an earlier visit, or raise the number of visits in the study's design.",
            )
        blocks: list[tuple[int, Condition | None]]
        blocks = [(at, conditions[name]) for at, name in enumerate(order or conditions, 1)]
        outside: list[tuple[int, Condition | None]] = [(0, None)]
        if blocks and self.design.conditions != "within":
            turn = (visit - 1) % len(blocks) if self.design.conditions == "across-visits" else 0
            blocks = outside = [blocks[turn]]
        scheduled = []
        for repeated, neighbours in groupby(self.phases, attrgetter("per_condition")):
            due = [phase for phase in neighbours if not phase.visits or visit in phase.visits]
            for position, condition in blocks if repeated else outside:
                kept = (p for p in due if not p.only_between or position != blocks[-1][0])
                scheduled += [self._scheduled(phase, condition, position) for phase in kept]
        return tuple(scheduled)

    def with_seconds(self, **seconds_by_kind: float) -> Self:
        """This study with other lengths for some kinds of timed phase, such as `rest=1`."""
        phases = tuple(
            Phase(**phase.model_dump() | {"minutes": seconds_by_kind[phase.kind] / 60})
            if phase.kind in seconds_by_kind
            else phase
            for phase in self.phases
        )
        return self.model_copy(update={"phases": phases})

    def _scheduled(self, phase: Phase, condition: Condition | None, at: int) -> ScheduledPhase:
        rules = condition.game.applied_to(self.game) if condition else self.game
        rules = phase.game.applied_to(rules)
        name = condition.name if condition else ""
        return ScheduledPhase(**dict(phase), condition=name, position=at, game_rules=rules)


def assign_order(
    definition: StudyDefinition, orders_in_use: Iterable[Sequence[str]], rng: random.Random
) -> Order:
    """The next participant's order: the least used, so that it fills any place left open.

    `orders_in_use` has one order for each participant who still counts: none for someone who
    refused, withdrew or was excluded. A balanced design breaks ties by chance.
    """
    orders = definition.orders
    if definition.design.order == "random":
        names = rng.choice(orders)
        return tuple(rng.sample(names, len(names)))
    uses = Counter(map(tuple, orders_in_use))
    fewest = min(uses[order] for order in orders)
    rarest = [order for order in orders if uses[order] == fewest]
    return rarest[0] if definition.design.order == "fixed" else rng.choice(rarest)
