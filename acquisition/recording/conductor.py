"""Runs one session from the device check to the saved file, with no window of its own."""

import threading
import time
from contextlib import ExitStack, suppress

from acquisition.busy import announce_recording
from acquisition.clock import now
from acquisition.devices.rig import Rig
from acquisition.error_log import explain_and_log
from acquisition.game.process import GameProcess
from acquisition.machine import home
from acquisition.recording.equipment import Equipment
from acquisition.recording.finish import Saved, finish
from acquisition.recording.recorder import Recorder
from acquisition.recording.records import Heartbeat
from acquisition.recording.recovery import Interrupted, pick_up
from acquisition.recording.room import prove_room
from acquisition.recording.steps import Steps
from acquisition.recording.view import Alarm, SessionView
from acquisition.storage.session import new_id
from acquisition.storage.study_folder import StudyFolder, check_id
from acquisition.storage.unfinished import SessionHeader, Unfinished
from protocol.errors import LabError
from protocol.forms import Answer, Consent, Signature
from protocol.progress import Progress, silent
from protocol.study import StudyDefinition

_TICK = 0.05
_HEARTBEAT = 0.2


class Conductor:
    """A running session. It keeps its own time, so a frozen window changes nothing.

    Commands may come from any thread and return at once; one that is not possible now raises
    `LabError`. Only making a conductor, `finish` and `leave` wait for disks and devices.

    It takes over `rig` and `game`, unopened, and closes them even if it cannot start. `session` is
    a participant's ID, or an interrupted session to resume, which starts paused. `definition`
    replaces the study file's. `shares_screen` says that operator and participant have one display.
    """

    definition: StudyDefinition
    simulated: bool
    _session: Unfinished
    _recorder: Recorder
    _beat: Heartbeat
    _consent: Consent | None
    _header: SessionHeader | None = None

    def __init__(
        self,
        study: StudyFolder,
        session: str | Interrupted,
        rig: Rig,
        game: GameProcess,
        *,
        definition: StudyDefinition | None = None,
        simulated: bool = False,
        shares_screen: bool = False,
    ) -> None:
        self.study = study
        self._lock = threading.RLock()
        self._stopping = threading.Event()
        with ExitStack() as undo:
            undo.callback(rig.close)
            undo.callback(game.close)
            self._study_lock = study.lock()
            undo.callback(self._study_lock.release)
            if isinstance(session, Interrupted):
                self._resume(session, simulated or rig.simulated)
            else:
                self._begin(check_id(session), definition, simulated or rig.simulated)
            undo.callback(self._recorder.close)
            self._busy = announce_recording(self._session.journal.name)
            undo.callback(self._busy.release)
            self._equipment = Equipment(
                self.definition, self._session, self._recorder, rig, game, shares_screen
            )
            undo.callback(self._equipment.checks.stop)
            self._steps = Steps(self.definition, self._equipment, self._beat.flow, self._consent)
            self._equipment.open(camera=self._consent is None or self._consent.video)
            undo.pop_all()
        self.participant = self._session.participant
        self.live = self._recorder.live
        """The recent samples and the camera's picture."""
        self._thread = threading.Thread(target=self._run, name="conductor", daemon=True)
        self._thread.start()

    def view(self) -> SessionView:
        """Where the session stands."""
        with self._lock:
            return self._steps.view()

    def give_consent(self, consent: Consent, signature: Signature) -> None:
        """Take the participant's answers: storing begins, or the session ends as refused."""
        with self._lock:
            if self._consent or self._steps.ended:
                return
            if consent.data:
                if not signature.given:
                    raise LabError("The form is not signed.", "Draw a signature or type a name.")
                header = SessionHeader(
                    participant=self.participant,
                    session_id=new_id(),
                    study_path=self.study.path,
                    study=self.definition,
                    study_file=self._study_file,
                    start_unix=self._beat.unix,
                    simulated=self.simulated,
                    consent=consent,
                    signature=signature,
                    signed_unix=time.time(),
                )
                self._session.open(header)
                self._recorder.start_storing(self._session.streams_path)
                self._header = header
            self._consent = consent
            self._steps.take_consent(consent)
            self._write_heartbeat()

    def answer(self, entries: dict[str, Answer]) -> None:
        """Take the filled-in questionnaire, by question key, and go on."""
        with self._lock:
            self._steps.take_answers(entries)

    def advance(self) -> None:
        """Go to the next step. From the last one, this ends the session."""
        with self._lock:
            self._steps.advance()

    def skip(self, reason: str = "") -> None:
        """Leave the step before it is complete."""
        with self._lock:
            self._steps.skip(reason)

    def extend(self, seconds: float) -> None:
        """Lengthen a timed step, also after its time is up."""
        with self._lock:
            self._steps.extend(seconds)

    def pause(self) -> None:
        """Stop the step's countdown, and the game. The signals keep being recorded."""
        with self._lock:
            self._steps.pause()

    def resume(self) -> None:
        """Go on after a pause. If play is waiting for the camera, go on without it."""
        with self._lock:
            self._steps.resume()

    def override(self, reason: str) -> None:
        """Accept the checks that fail now, so that play can start."""
        with self._lock:
            self._steps.override(reason)

    def test_controls(self, on: bool = True) -> None:
        """Put the controls test up. It goes away on the pause key or when all were tried."""
        with self._lock:
            self._steps.test_controls(on)

    def share_screen(self) -> None:
        """Note that only one display is left, so that a pause must take the game off it."""
        self._equipment.shares_screen = True

    def mark(self, text: str = "", at: float | None = None) -> None:
        """Drop a marker or, with text, a note; `at` is when its key was pressed (host clock)."""
        self._equipment.log("note" if text else "marker", text, at)

    def report_fault(self, alarm: Alarm) -> None:
        """Show and log a passing fault that only the caller can see, such as a closed window."""
        with self._lock:
            self._equipment.alarms.flash(alarm)

    def abort(self, reason: str = "") -> None:
        """End the session here. `finish` then saves what there is."""
        with self._lock:
            self._steps.abort(reason)

    def finish(self, progress: Progress = silent) -> Saved | None:
        """Close the devices and save; None if there was no consent. Repeat it after a failure."""
        with self._lock:
            self._steps.conclude()
        self._stop()
        saved = finish(self.study, self._session, progress)
        if self._steps.ended == "refused" and not self.simulated:
            with self.study.editing_registry() as registry:
                registry.refusals += 1
        self._release()
        return saved

    def leave(self) -> None:
        """Stop without saving. The session stays in its journal, to be resumed or recovered."""
        try:
            self._stop()
        finally:
            self._release()

    def resumable(self) -> str | Interrupted:
        """The `session` with which a new conductor takes over, once this one has left."""
        if self._header is None:
            return self.participant
        return Interrupted(self._session, self._header, self._steps.phase.title, can_resume=True)

    def _begin(self, participant: str, definition: StudyDefinition | None, simulated: bool) -> None:
        self._study_file = self.study.text()
        self.definition = definition or self.study.definition()
        self.simulated = simulated
        self._consent = None
        prove_room(self.definition, self.study.path, home())
        self._session = Unfinished.begin(self.study, participant)
        self._beat = Heartbeat(origin=now(), unix=time.time())
        self._recorder = Recorder(self._beat.origin, run=0)

    def _resume(self, interrupted: Interrupted, simulated: bool) -> None:
        self._session = interrupted.session
        header, self._beat, self._recorder = pick_up(self._session, simulated)
        self.definition, self.simulated = header.study, header.simulated
        self._header, self._consent = header, header.consent

    def _run(self) -> None:
        beaten = 0.0
        while not self._stopping.wait(_TICK):
            with self._lock:
                try:
                    self._steps.tick()
                except Exception as error:  # whatever it was, the devices must keep recording
                    self._equipment.alarms.flash(Alarm("Application", explain_and_log(error), ""))
                    self._equipment.alarms.update([])
                if now() - beaten > _HEARTBEAT:
                    self._write_heartbeat()
                    beaten = now()

    def _write_heartbeat(self) -> None:
        journal, face, earlier = self._recorder.journal, self._recorder.face, self._beat
        if journal is None:
            return
        outcome = self._steps.ended
        assert outcome != "refused"
        beat = Heartbeat(
            origin=self._recorder.origin,
            unix=time.time(),
            run=self._recorder.run,
            flow=self._steps.flow,
            outcome=outcome,
            dropped_video_frames=earlier.dropped_video_frames + (face.dropped if face else 0),
            dropped_records=earlier.dropped_records + journal.dropped.total(),
            stored_bytes=self._recorder.stored_bytes,
            waiting=journal.lag,
        )
        self._recorder.heartbeat(beat)

    def _stop(self) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            self._thread.join()
            self._write_heartbeat()
        try:
            self._equipment.close()
        finally:
            self._recorder.close(self._session.refuge)
        if not (self._consent and self._consent.data):  # a consent that failed may have left a file
            self._session.drop()

    def _release(self) -> None:
        self._busy.release()
        with suppress(OSError):  # a share that has dropped out has let go of the lock already
            self._study_lock.release()
