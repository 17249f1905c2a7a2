"""Whether a step is paused, and why."""

from acquisition.recording.equipment import Equipment

BY_OPERATOR = "Paused by the operator."
AFTER_BREAK = "Paused after an interruption."
FOR_CAMERA = "Waiting for the camera."
FOR_JOYPAD = "Waiting for the joypad."


class Pauses:
    """Joins the operator's pauses with play's waits for a device, and logs each as it happens."""

    def __init__(self, equipment: Equipment) -> None:
        self.held = ""
        """The reason for a pause that only the operator ends."""
        self.reason = ""
        """Why the step stood still at the last `update`; empty if it ran."""
        self._equipment = equipment
        self._without_camera = False

    def hold(self, reason: str) -> None:
        """Pause until `release`."""
        self.held = self.held or reason

    def release(self) -> None:
        """End a held pause or, failing that, stop waiting for the camera."""
        if not self.held and self.reason == FOR_CAMERA and not self._without_camera:
            self.do_without_camera()
            self._equipment.log("override", "Play goes on without the camera.")
        self.held = ""

    def do_without_camera(self) -> None:
        """Do not wait for a camera that is missing now, until it has been back."""
        self._without_camera = self._equipment.camera_missing

    def update(self, *, in_play: bool) -> None:
        """Work out whether the step stands still now."""
        equipment, reason = self._equipment, self.held
        self._without_camera &= equipment.camera_missing
        if in_play and not reason:
            if equipment.camera_missing and not self._without_camera:
                reason = FOR_CAMERA
            elif equipment.game.status.controller_missing:
                reason = FOR_JOYPAD
        if bool(reason) != bool(self.reason):
            equipment.log("paused" if reason else "resumed", reason)
        self.reason = reason

    def clear(self) -> None:
        """End any pause, because its step is over."""
        self.held = ""
        self.update(in_play=False)
