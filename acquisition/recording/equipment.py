"""The equipment of a running session: devices, game and recorder, and how they are doing."""

import threading

from acquisition.clock import now
from acquisition.devices.lsl.markers import MarkerOutlet
from acquisition.devices.rig import Rig
from acquisition.game.messages import Orders
from acquisition.game.process import GameProcess
from acquisition.quality import Verdict
from acquisition.recording.alarms import AlarmMonitor, camera_view, controller_view, sensor_view
from acquisition.recording.checks import Checks
from acquisition.recording.recorder import Recorder, Tap
from acquisition.recording.room import session_bytes
from acquisition.recording.view import Alarm, DeviceView
from acquisition.storage.unfinished import Unfinished
from protocol.errors import LabError
from protocol.phases import PhaseKind
from protocol.study import StudyDefinition

_CONNECT_GRACE = 10.0  # seconds in which a device that has not delivered yet is no alarm
_PUBLISHED = ("phase_start", "phase_end", "marker", "paused", "resumed", "countdown")


class Equipment:
    """Opens the equipment, checks it and closes it."""

    def __init__(
        self,
        study: StudyDefinition,
        session: Unfinished,
        recorder: Recorder,
        rig: Rig,
        game: GameProcess,
        shares_screen: bool,
    ) -> None:
        self.recorder, self.game = recorder, game
        self.session = session
        self.shares_screen = shares_screen
        """Whether operator and participant have one display."""
        self.devices: tuple[DeviceView, ...] = ()
        self.camera_missing = False
        """Whether the camera is wanted, has worked, and has stopped."""
        self._settings, self._rig, self._camera = study.devices, rig, rig.camera
        self._taps = [(sensor, Tap(recorder)) for sensor in rig.sensors]
        self._opened = now()
        self._planned_bytes = session_bytes(study)
        self._markers: MarkerOutlet | None = None
        self._inputs: list[DeviceView] = []
        rate = study.devices.camera_rate if rig.camera else None
        self.checks = Checks(recorder.live, session, rate, self._needed_bytes)
        self.alarms = AlarmMonitor(recorder, self.checks, self._planned_bytes)

    def open(self, *, camera: bool) -> None:
        """Start the game process and the devices."""
        self.game.start()
        for sensor, tap in self._taps:
            sensor.open(tap)
        if self._camera and camera:
            self._camera.open(self.recorder)
        else:
            self.close_camera()
        try:
            self._markers = MarkerOutlet(self._settings)
        except LabError as error:
            self.alarms.flash(Alarm("LSL markers", error.cause, error.remedy))

    def close_camera(self) -> None:
        """Close the camera for the rest of the session, without waiting for it."""
        camera, self._camera = self._camera, None
        self.checks.camera_rate = None

        def close() -> None:
            if camera:
                camera.close()
            self.recorder.live.forget_camera()

        threading.Thread(target=close, name="camera-close", daemon=True).start()

    def start_filming(self) -> None:
        """Store face video from now on, if the camera is still allowed."""
        if self._camera and not self.recorder.filming:
            self.recorder.start_filming(self._settings)

    def log(self, name: str, detail: str = "", at: float | None = None) -> None:
        """Log an event, at a time on the host clock."""
        at = now() if at is None else at
        self.recorder.event(name, detail, at)
        if name in _PUBLISHED:
            self.publish(name, detail, at)

    def publish(self, name: str, detail: str, at: float) -> None:
        """Send a marker over LSL, if the study asks for that."""
        if self._markers:
            self._markers.push(f"{name} {detail}".strip(), at)

    def failing(self) -> list[Verdict]:
        """The checks that fail, devices that deliver nothing included."""
        silent = [
            Verdict(f"device:{device.name}", device.name, "fail", device.message, device.remedy)
            for device in self._inputs
            if device.state in ("fault", "waiting")
        ]
        verdicts = self.checks.verdicts
        return silent + [found for found in verdicts if found.level == "fail" and not found.role]

    def update(self, kind: PhaseKind) -> None:
        """Look at everything once, during a phase of this kind."""
        verdicts = self.checks.verdicts
        sensors = [sensor_view(sensor, tap, self.recorder, verdicts) for sensor, tap in self._taps]
        camera = [camera_view(self._camera, self.recorder)] if self._camera else []
        game = controller_view(self.game.status)
        self._inputs = sensors + camera
        off = [] if camera else [DeviceView("Camera", "off", "Not in use.")]
        self.devices = (*sensors, *camera, *off, game)
        has_worked = self.recorder.live.last_frame is not None
        self.camera_missing = has_worked and any(device.state == "fault" for device in camera)

        overdue = self.recorder.journal and now() - self._opened > _CONNECT_GRACE
        alarms = [
            Alarm(
                device.name,
                device.message,
                device.remedy,
                expected=kind.may_drop_out == "anything"
                or (kind.may_drop_out == "sensors" and device in sensors),
            )
            for device in (*self._inputs, game)
            if device.state == "fault"
            or (device.state == "waiting" and overdue and device is not game)
        ]
        for sensor, _ in self._taps:
            self.alarms.check_stamps(sensor)
        self.alarms.update(alarms + self.recorder.doubts.alarms())

    def close(self) -> None:
        """Stop the devices, once they have delivered what had arrived, and the game."""
        self.checks.stop()
        self.game.order(Orders())
        self.recorder.filming = False
        self._rig.close()
        if self._markers:
            self._markers.close()
            self._markers = None
        self.game.close()

    def _needed_bytes(self) -> int:
        return max(self._planned_bytes - self.recorder.stored_bytes, 0)
