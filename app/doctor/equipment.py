"""Checks that open the equipment as a session does, and read the Session tab's views of it."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from acquisition.clock import now
from acquisition.devices.base import Device
from acquisition.devices.bluetooth.link import Radio
from acquisition.devices.link import Link
from acquisition.devices.lsl.discovery import find_adverts
from acquisition.devices.wristbands import ble_hr
from acquisition.game.messages import KEYBOARD, Orders, PlayPlan
from acquisition.game.process import GameProcess
from acquisition.machine import home
from acquisition.quality import Verdict
from acquisition.quality.picture import camera_verdicts
from acquisition.quality.streams import stream_verdicts
from acquisition.recording.alarms import camera_view, controller_view, sensor_view
from acquisition.recording.recorder import Recorder, Tap
from acquisition.recording.view import DeviceView
from acquisition.storage.files import scratch_folder, temporary_beside
from analysis.formatting import count
from protocol.errors import LabError
from protocol.study import DeviceSettings, StudyDefinition

_DEVICE_SECONDS = 20.0
_GAME_SECONDS = 60.0
_SIGNAL_SECONDS = 5.0
_FRAMES = 30
_PICTURE_SECONDS = 2.0  # time for the exposure, and with it the rate, to settle


def game(study: StudyDefinition) -> list[Verdict]:
    """Play half a second in the game's own process, which also sees the joypads."""
    process = GameProcess(study.game, study.text, display=None, player=bytes(_FRAMES))
    with scratch_folder(temporary_beside(home() / "doctor")) as folder, closing(process):
        process.start()
        process.order(Orders(PlayPlan(folder / "journal", now(), _GAME_SECONDS)))
        _wait(lambda: process.status.state in ("finished", "dead"), _GAME_SECONDS)
        status = process.status
    if status.frames < _FRAMES:
        raise LabError(
            f"The game does not run. {controller_view(status).message}",
            "Close other programs and try again. If it still fails, reinstall Toadstool Lab.",
        )
    ran = Verdict("game", "Emulator", "good", f"{study.game.about.title} runs.")
    if status.controller != KEYBOARD:
        return [ran, Verdict("joypad", "Joypad", "good", f"{status.controller} is plugged in.")]
    remedy = "Plug one in, and try its buttons in Devices. The keyboard works without."
    return [ran, Verdict("joypad", "Joypad", "warn", "None is plugged in.", remedy)]


def camera(device: Device | None, settings: DeviceSettings) -> list[Verdict]:
    """Whether pictures arrive, how often, and with a face in them."""
    if device is None:
        return [Verdict("camera", "Camera", "unknown", "This study records no face video.")]
    recorder = Recorder(now(), run=0)
    with closing(device):
        device.open(recorder)
        _wait(lambda: camera_view(device, recorder).state != "waiting", _DEVICE_SECONDS)
        if (view := camera_view(device, recorder)).state != "live":
            return [_failing(view)]
        time.sleep(_PICTURE_SECONDS)
        pictures = camera_verdicts(recorder.live, settings.camera_rate)
    return [Verdict("camera", "Camera", "good", "Pictures arrive."), *pictures]


def bluetooth(settings: DeviceSettings) -> list[Verdict]:
    """Start a scan, as every Bluetooth driver does first."""
    ble_hr.LINK.scan(settings, Radio(scan_seconds=0))
    return [Verdict("bluetooth", "Bluetooth", "good", "It is on, and may be used.")]


def lsl(settings: DeviceSettings) -> list[Verdict]:
    """Look for streams, no further than the study allows."""
    found = count(len(find_adverts(settings)), "stream")
    return [Verdict("lsl", "LSL", "good", f"It works, and finds {found}.")]


def sensors(devices: list[Link]) -> list[Verdict]:
    """Whether each role's device delivers."""
    recorder = Recorder(now(), run=0)
    taps = [(device, Tap(recorder)) for device in devices]
    with ExitStack() as opened:
        for device, tap in taps:
            opened.enter_context(closing(device)).open(tap)
        # A driver names a remedy once its first search has failed.
        _wait(lambda: all(t.streams or d.health().remedy for d, t in taps), _DEVICE_SECONDS)
        live = recorder.live
        _wait(lambda: all(v.level != "unknown" for v in stream_verdicts(live)), _SIGNAL_SECONDS)
        verdicts = stream_verdicts(live)
        views = [sensor_view(device, tap, recorder, verdicts) for device, tap in taps]
    return [
        Verdict(view.name, device.role.title, "good", f"{device.unit.label} delivers data.")
        if view.state == "live" and device.unit
        else _failing(view, device.role.title)
        for view, device in zip(views, devices, strict=True)
    ] + [verdict for verdict in verdicts if verdict.level == "warn"]


def _failing(view: DeviceView, title: str = "") -> Verdict:
    return Verdict(view.name, title or view.name, "fail", view.message, view.remedy)


def _wait(condition: Callable[[], bool], seconds: float) -> None:
    deadline = now() + seconds
    while not condition() and now() < deadline:
        time.sleep(0.05)
