"""The devices that a study declares."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from protocol.section import Key, Section, one_of, require
from protocol.wristbands import WRISTBANDS

WRISTBAND = "wristband"
"""The role of the main device, whose streams keep their plain names."""
CAMERA = "camera"
NO_WRISTBAND = "none"
LSL_STREAM = "lsl-stream"
DRIVERS = WRISTBANDS | {LSL_STREAM: "Any one LSL stream"}
"""What people call each driver that can fill a role."""
MAX_ROLES = 16
_INITIALS = ("ecg", "eda", "eeg", "emg", "eog", "gsr", "ppg")


class DeviceRole(Section):
    """A device that the study records. Only a unit that meets every key given can fill it."""

    role: Annotated[Key, Field(max_length=40)]
    driver: Annotated[str, one_of(DRIVERS)]
    name: str = Field("", max_length=200)
    """An LSL stream's whole name, or a part of what the Devices dialog calls another unit."""
    type: str = Field("", max_length=100)
    """An LSL stream's content type, such as `EEG`."""
    channels: int = Field(0, ge=0, le=1024)
    rate: float = Field(0, ge=0, le=200_000)
    audio: bool = False
    """Whether a stream of sound may fill it."""

    @model_validator(mode="after")
    def _suits_its_driver(self) -> Self:
        require(self.role != CAMERA, "the camera is no role; it has the key `camera`", "role")
        if self.driver == LSL_STREAM:
            require(self.role != WRISTBAND, "a single LSL stream needs another name", "role")
        else:
            for key in ("type", "channels", "rate", "audio"):
                require(not getattr(self, key), f"only the driver “{LSL_STREAM}” takes this", key)
        return self

    @property
    def title(self) -> str:
        """What the operator calls it."""
        return role_title(self.role)


def role_title(role: str) -> str:
    """A role's name as it starts a sentence."""
    words = " ".join(word.upper() if word in _INITIALS else word for word in role.split("_"))
    return words[:1].upper() + words[1:]
