"""The units picked in the Devices dialog, remembered on this computer."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from acquisition.machine import recall, remember
from protocol.errors import LabError
from protocol.roles import LSL_STREAM, WRISTBAND, DeviceRole

_NAME = "devices"


class Unit(BaseModel):
    """One physical device or stream, as a scan found it."""

    model_config = ConfigDict(frozen=True)

    driver: str
    address: str
    """What its driver needs to find this very unit again."""
    label: str
    """What the operator calls it."""
    name: str = ""
    """What a single LSL stream declares, as do the fields that follow."""
    type: str = ""
    channels: int = 0
    rate: float = 0
    audio: bool = False

    def suits(self, role: DeviceRole) -> bool:
        """Whether the study lets it fill this role."""
        name, kind = role.name.strip().casefold(), role.type.strip().casefold()
        if self.driver != LSL_STREAM:
            return self.driver == role.driver and name in self.label.casefold()
        return (
            self.driver == role.driver
            and name in ("", self.name.strip().casefold())
            and kind in ("", self.type.strip().casefold())
            and role.channels in (0, self.channels)
            and (not role.rate or abs(role.rate - self.rate) < 0.001 * role.rate)
            and (not self.audio or role.audio or kind == "audio")
        )


class DeviceChoices(BaseModel):
    """What sessions on this computer record from, as far as their study allows."""

    units: dict[str, tuple[Unit, ...]] = {}
    """By role, the latest first: studies may use one role's name for unlike devices."""
    camera: str = ""
    """The camera's address; empty for the first camera."""
    delays: dict[str, float] = {}
    """Measured transport delays in seconds, by the unit's label."""

    @model_validator(mode="before")
    @classmethod
    def _with_roles(cls, stored: Any) -> Any:
        """Version 1.0.0 remembered one wristband."""
        if isinstance(stored, dict) and stored.get(WRISTBAND):
            return stored | {"units": {WRISTBAND: (stored[WRISTBAND],)}}
        return stored

    def unit_for(self, role: DeviceRole) -> Unit | None:
        """The unit that was picked for a role, if there is one that suits it."""
        return next((unit for unit in self.units.get(role.role, ()) if unit.suits(role)), None)


def load_choices() -> DeviceChoices:
    """The remembered choices."""
    return recall(_NAME, DeviceChoices)


def choose(units: Mapping[DeviceRole, Unit | None], camera: str = "") -> None:
    """Remember which unit fills each of these roles, and which camera is used."""
    choices, picked = load_choices(), [unit for unit in units.values() if unit]
    if twice := [unit for unit in picked if picked.count(unit) > 1]:
        raise LabError(f"{twice[0].label} is picked for two roles.", "Give each a unit of its own.")
    for role, unit in units.items():
        others = tuple(old for old in choices.units.get(role.role, ()) if not old.suits(role))
        choices.units[role.role] = (unit, *others) if unit else others
    choices.camera = camera
    remember(_NAME, choices)


def set_delay(label: str, seconds: float) -> None:
    """Remember a unit's constant transport delay, for sessions from now on."""
    choices = load_choices()
    choices.delays[label] = seconds
    remember(_NAME, choices)
