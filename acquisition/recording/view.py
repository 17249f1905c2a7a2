"""A running session as a screen shows it. Every view is a snapshot that never changes."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from acquisition.events import Event
from acquisition.game.messages import GameStatus
from acquisition.quality import Verdict
from protocol.forms import Consent, Form
from protocol.study import ScheduledPhase


class Pause(StrEnum):
    """Why a step is paused, in words that follow “Paused:”."""

    BY_OPERATOR = "by the operator"
    AFTER_BREAK = "after an interruption"
    AFTER_FREEZE = "after the computer froze"
    FOR_CAMERA = "waiting for the camera"
    FOR_JOYPAD = "waiting for the joypad"
    FOR_KEYBOARD = "waiting for the keyboard"


@dataclass(frozen=True)
class Alarm:
    """Something that is wrong right now. It goes away by itself when it is put right."""

    source: str
    message: str
    remedy: str
    expected: bool = False
    """True for what is normal at this step, such as a link that drops during warm-up."""
    doubt: str = ""
    """Set if it stands until `Conductor.confirm_wearer` is given this."""


@dataclass(frozen=True)
class DeviceView:
    """One device's state.

    `recording` means that fresh data are reaching the disk, `live` that they arrive and are not
    meant to be stored yet, and `off` that the device is not in use.
    """

    name: str
    state: Literal["recording", "live", "waiting", "fault", "off"]
    message: str
    remedy: str = ""


@dataclass(frozen=True)
class StepView:
    """One row of the step list."""

    phase: ScheduledPhase
    key: str
    state: Literal["done", "skipped", "current", "ahead"]


@dataclass(frozen=True)
class SessionView:
    """Where a session stands."""

    steps: tuple[StepView, ...]
    phase: ScheduledPhase
    key: str
    """What the session calls this step. It may name a condition, so no participant may see it."""
    form: Form | None
    """The form that waits for `answer`."""
    for_participant: bool
    """Whether the participant gets the screen when there is only one."""
    countdown: float | None
    """Seconds until play starts, while the game's window counts them down."""
    cue: str
    """What the phase has the participant read now."""
    seconds: float
    """The session clock."""
    seconds_left: float | None
    """In a timed step; at 0 it waits for `advance`, unless it is play or advances by itself."""
    can_advance: bool
    """Whether the step has had its time or its form, so that `advance` loses nothing."""
    can_skip: bool
    blockers: tuple[Verdict, ...]
    """Failing checks that `override` must accept before play can start."""
    paused: Pause | None
    held: bool
    """Whether only `resume` ends the pause; False while play merely waits for a device."""
    coaching: bool
    controls_test: bool
    """Whether the game's window is up for the controls test."""
    consent: Consent | None
    ended: Literal["completed", "aborted", "refused"] | None
    """Once this is set, only `finish` is left to do."""
    devices: tuple[DeviceView, ...]
    alarms: tuple[Alarm, ...]
    verdicts: tuple[Verdict, ...]
    game: GameStatus
    stored_bytes: int
    events: tuple[Event, ...]
    """The latest few, oldest first."""
