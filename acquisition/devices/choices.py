"""The units picked in the Devices dialog, remembered on this computer."""

from pydantic import BaseModel, ConfigDict

from acquisition.machine import recall, remember

_NAME = "devices"


class Unit(BaseModel):
    """One physical device or stream, as a scan found it."""

    model_config = ConfigDict(frozen=True)

    driver: str
    address: str
    """What its driver needs to find this very unit again."""
    label: str
    """What the operator calls it, and the `name` of its device."""


class DeviceChoices(BaseModel):
    """What sessions on this computer record from."""

    wristband: Unit | None = None
    """None for the only wristband that the study's driver finds."""
    extras: tuple[Unit, ...] = ()
    """Further LSL streams."""
    camera: str = ""
    """The camera's address; empty for the first camera."""
    delays: dict[str, float] = {}
    """Measured transport delays in seconds, by device name."""


def load_choices() -> DeviceChoices:
    """The remembered choices."""
    return recall(_NAME, DeviceChoices)


def choose(wristband: Unit | None, extras: tuple[Unit, ...], camera: str) -> None:
    """Remember which units to record from."""
    delays = load_choices().delays
    remember(_NAME, DeviceChoices(wristband=wristband, extras=extras, camera=camera, delays=delays))


def set_delay(device_name: str, seconds: float) -> None:
    """Remember a device's constant transport delay, for sessions from now on."""
    choices = load_choices()
    choices.delays[device_name] = seconds
    remember(_NAME, choices)
