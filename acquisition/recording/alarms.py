"""Turns the state of the devices, the disks and the clock into device states and alarms."""

import time
from collections.abc import Iterable

from acquisition.clock import host_less, now
from acquisition.devices.base import Device
from acquisition.devices.link import Link
from acquisition.game.messages import GameStatus
from acquisition.quality import Verdict
from acquisition.recording import records
from acquisition.recording.checks import Checks
from acquisition.recording.recorder import Recorder, Tap
from acquisition.recording.room import RESERVE
from acquisition.recording.view import Alarm, DeviceView

STALL_GRACE = 2.0
"""Seconds past its next expected packet after which a stream counts as stalled."""
_CAMERA_GRACE = 1.5
_SLOW_DISK = 1.0
_SHOWN_FOR = 10.0  # how long an alarm about a passing event stays up


def sensor_view(
    device: Link, tap: Tap, recorder: Recorder, verdicts: Iterable[Verdict] = ()
) -> DeviceView:
    """A sensor is well only while every regular stream of it is fresh, and none fails its check."""
    health, live, journal = device.health(), recorder.live, recorder.journal
    if not tap.streams:
        message = health.message or "No data yet."
        remedy = health.remedy or "Switch it on, and check it in the Devices dialog."
        hopeless = health.state == "unavailable"
        return DeviceView(device.name, "fault" if hopeless else "waiting", message, remedy)
    allowed = {
        name: interval + STALL_GRACE
        for name in sorted(tap.streams)
        if (interval := live.specs[name].packet_interval)
    }
    silent = [name for name, wait in allowed.items() if now() - live.arrivals[name] > wait]
    if silent or health.state in ("lost", "unavailable"):
        names = ", ".join(name.removeprefix(f"{device.role.role}_") for name in silent)
        stalled = f"No {names.upper()} samples are arriving."
        message = stalled if health.state == "connected" else health.message or stalled
        remedy = health.remedy or "Bring it into range, and check that it is on and charged."
        return DeviceView(device.name, "fault", message, remedy)
    for verdict in verdicts:
        if verdict.level == "fail" and verdict.role == device.role.role:
            message = f"{verdict.title}: " * (len(tap.streams) > 1) + verdict.message
            return DeviceView(device.name, "fault", message, verdict.remedy)
    skipped = f" {health.malformed} unreadable packets were skipped." if health.malformed else ""
    stored = journal and all(
        now() - journal.stored_at.get(records.SAMPLES + name, -1e9) < wait
        for name, wait in allowed.items()
    )
    if journal and stored and not journal.error and journal.lag < _SLOW_DISK:
        return DeviceView(device.name, "recording", "Recording." + skipped)
    return DeviceView(device.name, "live", "Live, not being stored." + skipped)


def camera_view(camera: Device, recorder: Recorder) -> DeviceView:
    """The camera is well while pictures arrive."""
    health, frame, journal = camera.health(), recorder.live.last_frame, recorder.journal
    if frame is None and health.state in ("searching", "connected"):
        return DeviceView(camera.name, "waiting", "No picture yet.", health.remedy)
    if frame is None or now() - frame.arrival > _CAMERA_GRACE or health.state == "lost":
        message = health.message or "No pictures are arriving."
        return DeviceView(camera.name, "fault", message, health.remedy or "Plug it in again.")
    stored_at = journal.stored_at.get(records.FACE, -1e9) if journal else -1e9
    if recorder.filming and now() - stored_at < _CAMERA_GRACE:
        return DeviceView(camera.name, "recording", "Recording.")
    return DeviceView(camera.name, "live", "Live; stored during play only.")


def controller_view(game: GameStatus) -> DeviceView:
    """The game process and what it is played with."""
    name = game.controller or "Game"
    if game.state == "dead":
        message = f"The game stopped. {game.fault}".strip()
        return DeviceView("Game", "fault", message, "It restarts at the frame it had reached.")
    if game.controller_missing:
        return DeviceView(
            "Joypad", "fault", "The joypad is unplugged.", "Plug it in again, or press a game key."
        )
    if game.keyboard_lost:
        remedy = "Click on the game, or press Resume (F10)."
        return DeviceView("Keyboard", "fault", "The keys no longer reach the game.", remedy)
    if game.fault:
        remedy = "Close other programs, and check that this computer's disk has room."
        return DeviceView("Game", "fault", game.fault, remedy)
    if game.state in ("starting", "loading"):
        return DeviceView("Game", "waiting", "Starting.")
    if game.state == "playing" and now() - game.stored_at < 2 * _SLOW_DISK:
        return DeviceView(name, "recording", "Recording.")
    return DeviceView(name, "live", "Paused." if game.state == "paused" else "Ready.")


class AlarmMonitor:
    """Checks the disks and the wall clock, and logs every alarm as it comes and goes."""

    def __init__(self, recorder: Recorder, checks: Checks, saved_bytes: int) -> None:
        """`saved_bytes` is the room that the saved session may need in the study."""
        self.current: dict[str, Alarm] = {}
        self._recorder, self._checks, self._saved_bytes = recorder, checks, saved_bytes
        self._passing: dict[str, tuple[float, Alarm]] = {}
        self._wall_offset = host_less(time.time)
        self._drops_logged = 0
        self._bad_stamps: dict[Device, int] = {}

    def flash(self, alarm: Alarm) -> None:
        """Show an alarm about something that is already over, for a few seconds."""
        self._passing[alarm.source] = (now() + _SHOWN_FOR, alarm)

    def check_stamps(self, device: Device) -> None:
        """Show an alarm each time that a device's own stamps go wrong."""
        if (count := device.health().bad_stamps) > self._bad_stamps.get(device, 0):
            self._bad_stamps[device] = count
            message = "Its timestamps jumped or stand still."
            remedy = "Its samples are timed by their arrival instead. Check its program afterwards."
            self.flash(Alarm(f"Clock of {device.name}", message, remedy))

    def update(self, device_alarms: list[Alarm]) -> None:
        """Work out which alarms stand now."""
        self._check_wall_clock()
        self._check_video()
        if who := self._checks.turned_away:
            self._checks.turned_away = ""
            message = f"Another Toadstool Lab ({who}) tried to use this study, and was refused."
            self.flash(Alarm("Second instance", message, "This recording is not affected."))
        passing = [alarm for until, alarm in self._passing.values() if now() < until]
        current = {alarm.source: alarm for alarm in passing + device_alarms + self._disk_alarms()}
        for name, these, others in (
            ("fault_cleared", self.current, current),
            ("fault", current, self.current),
        ):
            for source, alarm in these.items():  # another remedy means another kind of fault
                if source not in others or alarm.remedy != others[source].remedy:
                    self._recorder.event(name, f"{source}: {alarm.message}", now())
        self.current = current

    def _disk_alarms(self) -> list[Alarm]:
        alarms, journal = [], self._recorder.journal
        if self._checks.folder_lost:
            remedy = "Recording goes on, on this computer. Reconnect it before you save."
            alarms.append(Alarm("Study folder", "The study's folder cannot be reached.", remedy))
        elif self._checks.study_free_bytes < self._saved_bytes:
            remedy = "Recording goes on, on this computer. Free some space there before you save."
            message = "The study's disk may have no room for this session."
            alarms.append(Alarm("Study folder", message, remedy))
        if journal and journal.error:
            remedy = "Free some space now. New data wait in memory until then."
            alarms.append(Alarm("Disk", f"Writing fails: {journal.error}.", remedy))
        elif self._checks.free_bytes < RESERVE:
            remedy = "Free some space now. Face video is dropped until then."
            alarms.append(Alarm("Disk", "This computer's disk is almost full.", remedy))
        elif journal and journal.lag > _SLOW_DISK:
            remedy = "Close programs that use the disk. New data wait in memory."
            alarms.append(Alarm("Disk", "The disk is too slow to keep up.", remedy))
        return alarms

    def _check_wall_clock(self) -> None:
        offset = host_less(time.time)
        step, self._wall_offset = self._wall_offset - offset, offset
        if abs(step) > 0.5:
            self._recorder.event("clock_step", f"{step:+.3f} s", now())
            message = f"The computer's date and time jumped by {step:+.1f} s."
            remedy = "The recording has its own clock, and is not affected."
            self.flash(Alarm("Clock", message, remedy))

    def _check_video(self) -> None:
        if (face := self._recorder.face) is None:
            return
        face.starved = self._checks.free_bytes < RESERVE
        if (dropped := face.dropped) > self._drops_logged:
            self._recorder.event("video_dropped", str(dropped - self._drops_logged), now())
            self._drops_logged = dropped
            message = f"{dropped} frames of face video were dropped. {face.error}".strip()
            self.flash(Alarm("Video", message, "Close other programs, and check the disk."))
