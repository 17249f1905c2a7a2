"""A short session on the lab's own devices, which is measured and then deleted."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from acquisition.clock import now
from acquisition.devices.rig import assemble
from acquisition.game.messages import Player
from acquisition.game.process import GameProcess
from acquisition.machine import home
from acquisition.quality import Verdict
from acquisition.recording.alarms import controller_view
from acquisition.recording.conductor import Conductor
from acquisition.recording.view import Pause, SessionView
from acquisition.storage.files import remove_folder
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.unfinished import unfinished_sessions
from app.doctor.findings import PilotReport, report_on
from protocol.errors import LabError
from protocol.forms import Consent, Signature
from protocol.progress import Progress, part
from protocol.study import Phase, StudyDefinition
from protocol.study_file import parse_study

SECONDS = 120.0
_FIND_SECONDS = 20.0
_STALL_SECONDS = 60.0
_TAIL_SECONDS = 2.5  # in which the slowest packets bring the end of play
_COUNTDOWN = 3


def run_pilot(
    study: StudyDefinition,
    progress: Progress,
    *,
    seconds: float = SECONDS,
    display: int | None = 0,
    simulate: bool = False,
) -> PilotReport:
    """Record play with the study's game and devices. Without a `display`, a program plays."""
    definition = _shortened(study, seconds, _COUNTDOWN * (display is not None))
    by_program = simulate or display is None
    with _scratch_study() as scratch:
        rig = assemble(definition.devices, simulate=simulate)
        player: Player = "simulated" if by_program else "human"
        game = GameProcess(definition.game, definition.text, display=display, player=player)
        conductor = Conductor(
            scratch, "pilot", rig, game, definition=definition, simulated=by_program
        )
        try:
            checks = _record(conductor, seconds, part(progress, 0, 0.95))
            saved = conductor.finish(part(progress, 0.95, 1))
        except BaseException:
            conductor.leave()
            raise
        assert saved
        return report_on(saved.folder, checks, simulated=simulate, by_program=by_program)


def _shortened(study: StudyDefinition, seconds: float, countdown: int) -> StudyDefinition:
    phases = (
        Phase(name="consent", kind="consent", title="Consent"),
        Phase(name="check", kind="check", title="Check"),
        Phase(
            name="play",
            kind="play",
            title="Pilot",
            minutes=seconds / 60,
            countdown_seconds=countdown,
        ),
        Phase(name="wrapup", kind="wrapup", title="End"),
    )
    own = {key: getattr(study, key) for key in ("game", "devices", "screen", "text")}
    return parse_study("").model_copy(update={**own, "phases": phases})


@contextmanager
def _scratch_study() -> Iterator[StudyFolder]:
    """A study in this account's private folder. What a killed pilot left there goes first."""

    def wipe() -> None:
        scratch = StudyFolder.open_or_create(home() / "pilot")
        with scratch.locked():
            for session in unfinished_sessions(scratch):
                session.drop()
        remove_folder(scratch.path)

    wipe()
    try:
        yield StudyFolder.open_or_create(home() / "pilot")
    finally:
        wipe()


def _record(conductor: Conductor, seconds: float, progress: Progress) -> list[Verdict]:
    """Take the session to its last step, and give the live checks as they stood when play ended."""

    def look(share: float, text: str) -> SessionView:
        progress(share, text)
        time.sleep(0.1)
        return conductor.view()

    conductor.give_consent(Consent(data=True, video=True), Signature(typed="Pilot"))
    deadline = now() + _FIND_SECONDS
    while (view := look(0, "Looking for the devices")).phase.kind != "play":
        waiting = not view.devices or any(device.state == "waiting" for device in view.devices)
        if not waiting or now() > deadline:
            conductor.override("pilot")
            with suppress(LabError):  # a further check has failed meanwhile
                conductor.advance()
    left, moved = seconds, now()
    while view.phase.kind == "play":
        if view.seconds_left is not None and view.seconds_left < left:
            left, moved = view.seconds_left, now()
        elif now() - moved > _STALL_SECONDS and view.paused is not Pause.BY_OPERATOR:
            game = controller_view(view.game)
            raise LabError(f"The pilot's game does not go on. {game.message}", game.remedy)
        if view.paused in (Pause.AFTER_FREEZE, Pause.AFTER_BREAK, Pause.FOR_CAMERA):
            conductor.resume()
        doing = f"Paused: {view.paused}" if view.paused else "Recording play"
        view = look(1 - left / seconds, doing)
    faults = [
        Verdict("device", device.name, "fail", device.message, device.remedy)
        for device in view.devices
        if device.state in ("fault", "waiting")
    ]
    checks = [found for found in view.verdicts if not (found.role and found.level == "fail")]
    deadline = now() + _TAIL_SECONDS
    while now() < deadline:
        look(1, "Waiting for the last samples")
    return faults + checks
