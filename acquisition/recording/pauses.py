"""When a step stands still: pauses, and freezes of the computer."""

from acquisition.game.messages import FREEZE_SECONDS, LONG_FREEZE_SECONDS, Freeze
from acquisition.recording.equipment import Equipment
from acquisition.recording.view import Alarm, Pause


class Pauses:
    """Joins the operator's pauses with play's waits for a device, and logs each as it happens."""

    def __init__(self, equipment: Equipment) -> None:
        self.held: Pause | None = None
        """A pause that only the operator ends."""
        self.reason: Pause | None = None
        """Why the step stood still at the last `update`."""
        self._equipment = equipment
        self._without_camera = False
        self._freezes: list[Freeze] = []

    def hold(self, reason: Pause) -> None:
        """Pause until `release`."""
        self.held = self.held or reason

    def release(self) -> None:
        """End a held pause or, failing that, stop waiting for the camera."""
        if not self.held and self.reason is Pause.FOR_CAMERA and not self._without_camera:
            self.do_without_camera()
            self._equipment.log("override", "Play goes on without the camera.")
        self.held = None

    def do_without_camera(self) -> None:
        """Do not wait for a camera that is missing now, until it has been back."""
        self._without_camera = self._equipment.camera_missing

    def update(self, *, in_play: bool) -> None:
        """Work out whether the step stands still now."""
        equipment, reason = self._equipment, self.held
        self._without_camera &= equipment.camera_missing
        if in_play and not reason:
            if equipment.camera_missing and not self._without_camera:
                reason = Pause.FOR_CAMERA
            elif equipment.game.status.controller_missing:
                reason = Pause.FOR_JOYPAD
            elif equipment.game.status.keyboard_lost:
                reason = Pause.FOR_KEYBOARD
        if bool(reason) != bool(self.reason):
            equipment.log("paused" if reason else "resumed", reason or "")
        self.reason = reason

    def clear(self) -> None:
        """End any pause, because its step is over."""
        self.held = None
        self.update(in_play=False)

    def take_freeze(self, freeze: Freeze, *, in_play: bool) -> None:
        """Log a freeze. A long one raises an alarm, and pauses play."""
        parts = [freeze]
        for logged in self._freezes[-10:]:  # the game and the conductor both notice a sleep
            before = [Freeze(start, min(end, logged.start)) for start, end in parts]
            after = [Freeze(max(start, logged.end), end) for start, end in parts]
            parts = [part for part in before + after if part.seconds > FREEZE_SECONDS]
        for part in parts:
            self._equipment.log("frozen", f"{part.seconds:.2f} s", part.start)
            self._equipment.log("unfrozen", at=part.end)
        self._freezes += parts
        if freeze.seconds > LONG_FREEZE_SECONDS:
            message = f"The computer froze or slept for {freeze.seconds:.0f} s, which do not count."
            remedy = "Check the devices and the participant."
            if in_play:
                self.hold(Pause.AFTER_FREEZE)
                remedy += " Then resume play (F10)."
            self._equipment.alarms.flash(Alarm("Computer", message, remedy))
