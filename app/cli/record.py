"""`toadstool record`: a whole session from the terminal."""

import signal
import time
from argparse import Namespace

from acquisition.clock import now
from acquisition.devices.rig import assemble
from acquisition.game.process import GameProcess
from acquisition.recording.conductor import Conductor
from acquisition.recording.view import Pause, SessionView
from acquisition.storage.journal import Unwritten
from acquisition.storage.study_folder import StudyFolder, check_id
from app.cli.custody import offer_to_delete_video
from app.cli.operators import Operator, SimulatedOperator
from app.cli.terminal import ask, ask_yes_or_no, can_ask, progress_bar, tell
from protocol.errors import LabError
from protocol.roles import WRISTBAND
from protocol.stages import FRAME_RATE

_FIND_SECONDS = 20.0
_GAME_SECONDS = 60.0


def record(options: Namespace) -> int:
    """Run the session, save it and print its folder. Ctrl+C aborts, and saves what there is."""
    participant, presses = check_id(options.participant), None
    if options.actions:
        from analysis.importing.formats.toadstool_session import read_presses

        presses = read_presses(options.actions)
    study = StudyFolder.open_or_create(options.study)
    definition = study.definition()
    if options.simulate:
        waits = (
            phase.kind for phase in definition.phases if phase.seconds and phase.kind != "play"
        )
        definition = definition.with_seconds(**dict.fromkeys(waits, 1))
    if options.play_seconds:
        definition = definition.with_seconds(play=options.play_seconds)

    by_program = options.simulate or presses is not None
    game = GameProcess(
        definition.game,
        definition.text,
        display=None if options.headless and by_program else 0,
        player=presses if presses is not None else "simulated" if options.simulate else "human",
    )
    rig = assemble(
        definition.devices,
        simulate=options.simulate,
        real=options.real,
        e4=options.e4,
        wristband=options.wristband,
    )
    conductor = Conductor(
        study,
        participant,
        rig,
        game,
        definition=definition,
        simulated=by_program,
        visit=options.visit,
        operator=options.operator,
    )
    operator = SimulatedOperator(conductor) if options.simulate else Operator(conductor)
    for stop in (signal.SIGINT, signal.SIGTERM):  # a background job may inherit SIGINT ignored
        signal.signal(stop, signal.default_int_handler)
    try:
        if options.e4 and not conductor.view().consent:
            operator.take_consent()  # first, so that the export is stored from its first sample
        rig.play_export()
        real = {*options.real, *[WRISTBAND] * bool(options.wristband)}
        needed = [s.name for s in rig.sensors if s.role.role in real or not options.simulate]
        _wait_for_devices(conductor, needed)
        _run(conductor, operator, len(presses) if presses and not options.play_seconds else 0)
    except KeyboardInterrupt:
        conductor.abort("stopped at the terminal")
        raise
    finally:
        _save(conductor)
    return 0


def _save(conductor: Conductor) -> None:
    waiting = False
    try:
        while True:
            try:
                with progress_bar() as progress:
                    saved = conductor.finish(progress)
                break
            except LabError as error:
                if can_ask():
                    ask(f"{error}\nPress Enter to save again.")
                elif isinstance(error, Unwritten):  # to exit now would lose them
                    tell([] if waiting else [f"{error} Waiting for room."])
                    waiting = True
                    time.sleep(1)
                else:
                    raise
    except KeyboardInterrupt:
        tell([f"Saving was stopped. Complete it with `toadstool recover {conductor.study.path}`."])
        raise
    tell(saved.notices if saved else ["Nothing was stored."])
    if saved:
        print(saved.folder)
        offer_to_delete_video(conductor.study, conductor.participant)


def _wait_for_devices(conductor: Conductor, needed: list[str]) -> None:
    deadline = now() + _FIND_SECONDS
    while now() < deadline:
        devices = conductor.view().devices
        if devices and all(device.state != "waiting" for device in devices):
            break
        time.sleep(0.05)
    for device in conductor.view().devices:
        if device.name in needed and device.state in ("waiting", "fault"):
            raise LabError(f"{device.name}: {device.message}", device.remedy)


def _run(conductor: Conductor, operator: Operator, presses: int) -> None:
    """Follow the steps. Play is extended, if need be, until `presses` frames are played."""
    shown: set[tuple[str, str]] = set()
    settled = {""}
    step, cue, started, alive = "", "", False, now()
    while not (view := conductor.view()).ended:
        alarms = {(alarm.source, alarm.remedy): alarm.message for alarm in view.alarms}
        for source, remedy in alarms.keys() - shown:  # once, even if its message counts up
            tell([f"{source}: {alarms[source, remedy]} {remedy}"])
        shown = set(alarms)
        for doubt in {alarm.doubt for alarm in view.alarms} - settled if can_ask() else ():
            conductor.confirm_wearer(doubt, ask_yes_or_no("Is it the same wearer?"))
            settled.add(doubt)
        if view.game.frames and not started:
            print("play started", flush=True)
            started = True
        if view.key != step:
            operator.begin(view.phase)
            step, cue = view.key, view.phase.participant
        if view.cue != cue:
            tell([cue := view.cue])
        if view.phase.kind != "play":
            operator.attend(view)
            alive = now()
        else:
            if view.game.state in ("countdown", "playing", "paused") or (
                view.paused and not view.held
            ):
                alive = now()
            elif now() - alive > _GAME_SECONDS:
                raise LabError(
                    f"The game does not run. {view.game.fault}", "Reinstall, then retry."
                )
            _attend_play(conductor, view, presses)
        time.sleep(0.05)


def _attend_play(conductor: Conductor, view: SessionView, presses: int) -> None:
    no_one_plays = conductor.simulated and view.paused is Pause.AFTER_FREEZE
    if (no_one_plays or view.paused is Pause.AFTER_BREAK) and view.game.state == "paused":
        conductor.resume()
    if view.game.state != "playing":  # its figures may be the last block's
        return
    left = view.seconds_left or 0
    if presses and left < 5 and (short := (presses - view.game.frames) / FRAME_RATE - left) > 0.5:
        conductor.extend(round(short + 1))
