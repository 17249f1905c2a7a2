"""Runs one session from the device check to the saved file, with no window of its own."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from acquisition.busy import announce_recording
from acquisition.clock import now
from acquisition.devices.rig import Rig
from acquisition.error_log import explain_and_log
from acquisition.events import OTHER_WEARER, SAME_WEARER
from acquisition.game.process import GameProcess
from acquisition.machine import home
from acquisition.recording.equipment import Equipment
from acquisition.recording.finish import Saved, finish
from acquisition.recording.recorder import Recorder
from acquisition.recording.records import Heartbeat
from acquisition.recording.recovery import Interrupted, pick_up
from acquisition.recording.room import prove_room
from acquisition.recording.roster import PlannedVisit, enrol, note_refusal, plan_visit
from acquisition.recording.steps import Steps
from acquisition.recording.view import Alarm, SessionView
from acquisition.storage.session import new_id
from acquisition.storage.study_folder import StudyFolder, check_id
from acquisition.storage.unfinished import SessionHeader, Unfinished
from protocol.errors import LabError
from protocol.forms import Answer, Consent, ConsentForm, Signature, storable
from protocol.progress import Progress, silent
from protocol.study import StudyDefinition

_TICK = 0.05
_HEARTBEAT = 0.2
_MAX_NAME = 100


class Conductor:
    """A running session. It keeps its own time, so a frozen window changes nothing.

    Commands may come from any thread and return at once; one that is not possible now raises
    `LabError`. Only making a conductor, `finish` and `leave` wait for disks and devices.

    It takes over `rig` and `game`, unopened, and closes them even if it cannot start. `session` is
    a participant's ID, or an interrupted session to resume, which starts paused. `definition`
    replaces the study file's. `shares_screen` says that operator and participant have one display.
    A new session is the participant's `visit`, or else the one that is due.
    """

    definition: StudyDefinition
    simulated: bool
    _planned: PlannedVisit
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
        visit: int | None = None,
        operator: str = "",
    ) -> None:
        self.study = study
        self._operator = " ".join(storable(operator).split())
        self._unnoted_refusal = 0.0
        self._lock = threading.RLock()
        self._stopping = threading.Event()
        with ExitStack() as undo:
            undo.callback(rig.close)
            undo.callback(game.close)
            if len(self._operator) > _MAX_NAME:
                raise LabError(
                    "The operator's name is too long.", f"Use {_MAX_NAME} characters at most."
                )
            self._study_lock = study.lock()
            undo.callback(self._study_lock.release)
            if isinstance(session, Interrupted):
                self._resume(session, simulated or rig.simulated)
            else:
                self._begin(check_id(session), definition, visit, simulated or rig.simulated)
            undo.callback(self._recorder.close)
            self._busy = announce_recording(self._session.journal.name)
            undo.callback(self._busy.release)
            self._equipment = Equipment(
                self.definition, self._session, self._recorder, rig, game, shares_screen
            )
            undo.callback(self._equipment.checks.stop)
            self._steps = Steps(
                self.definition, self.schedule, self._equipment, self._beat, self._consent
            )
            known = self._consent or self._planned.consent
            self._equipment.open(camera=known is None or known.video)
            self.participant = self._session.participant
            self._reuse_consent()
            undo.pop_all()
        self.visit, self.order, _ = self._planned
        self.asks_video = self.definition.devices.camera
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
        form = self.definition.consent
        consent = form.decide(consent.data, consent.video, consent.items)
        with self._lock:
            if self._consent or self._steps.ended:
                return
            if consent.data:
                _require_signed(form, signature)
            self._take_consent(consent, signature)

    def answer(
        self, entries: Mapping[str, Answer], seconds: Mapping[str, float] | None = None
    ) -> None:
        """Take the open form and go on. `seconds` is when each answer came, from its appearing."""
        with self._lock:
            self._steps.take_answers(entries, seconds or {})

    def advance(self) -> None:
        """Go to the next step. From the last one, this ends the session."""
        with self._lock:
            self._steps.advance()
            self._reuse_consent()

    def skip(self, reason: str = "") -> None:
        """Leave the step before it is complete."""
        with self._lock:
            self._steps.skip(reason)
            self._reuse_consent()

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

    def confirm_wearer(self, doubt: str, same: bool) -> None:
        """Answer an alarm's `doubt`: what its source has sent since is analysed only if `same`."""
        self._equipment.log(SAME_WEARER if same else OTHER_WEARER, doubt)
        self._recorder.doubts.settle(doubt)

    def share_screen(self) -> None:
        """Note that only one display is left, so that a pause must take the game off it."""
        self._equipment.shares_screen = True

    def mark(self, text: str = "", at: float | None = None) -> None:
        """Drop a marker or, with text, a note; `at` is when its key was pressed (host clock)."""
        self._equipment.log("note" if text else "marker", text, at)

    def mark_key(self, digit: int, at: float | None = None) -> None:
        """Drop the marker that the study has given this digit, if any."""
        self._steps.mark_key(digit, at)

    def focus_game(self) -> None:
        """Hand the keyboard back to the game, if that is what is played with."""
        self._steps.focus_game()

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
        self._note_refusal()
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

    def _begin(
        self,
        participant: str,
        definition: StudyDefinition | None,
        visit: int | None,
        simulated: bool,
    ) -> None:
        self._study_file = self.study.text()
        self.definition = definition or self.study.definition()
        self.simulated = simulated
        self._consent = None
        self._planned = plan_visit(
            self.study, self.definition, participant, visit, simulated=simulated
        )
        self.schedule = self.definition.schedule(self._planned.order, self._planned.visit)
        prove_room(self.definition, self.study.path, home())
        self._session = Unfinished.begin(self.study, participant)
        self._beat = Heartbeat(origin=now(), unix=time.time())
        self._recorder = Recorder(self._beat.origin, run=0)

    def _resume(self, interrupted: Interrupted, simulated: bool) -> None:
        self._session = interrupted.session
        header, self._beat, self._recorder = pick_up(self._session, simulated)
        self.definition, self.simulated = header.study, header.simulated
        self._header, self._consent = header, header.consent
        self._planned = PlannedVisit(header.visit, header.order, None)
        self.schedule = header.schedule
        if self._operator not in ("", header.operator):
            self._recorder.event("operator_changed", self._operator, now())

    def _reuse_consent(self) -> None:
        earlier, due = self._planned.consent, self._steps.phase.kind == "consent"
        if earlier and due and not self._consent:
            self._take_consent(earlier, None)

    def _take_consent(self, consent: Consent, signature: Signature | None) -> None:
        """Without a `signature`, it is an earlier visit's."""
        video = consent.video and self.definition.devices.camera
        consent = consent.model_copy(update={"video": video})
        if consent.data:
            self._start_storing(consent, signature)
        elif not self.simulated:
            self._unnoted_refusal = time.time()
        self._consent = consent
        # Where a reused consent is the first step, no one has said yet that all is ready.
        self._steps.take_consent(consent, go_on=bool(signature or self._steps.flow.outcomes))
        self._write_heartbeat()
        with _or_when_saved():
            self._note_refusal()

    def _start_storing(self, consent: Consent, signature: Signature | None) -> None:
        header = SessionHeader(
            participant=self.participant,
            session_id=new_id(),
            study_path=self.study.path,
            study=self.definition,
            study_file=self._study_file,
            start_unix=self._beat.unix,
            simulated=self.simulated,
            consent=consent,
            signature=signature or Signature(),
            signed_unix=time.time(),
            consent_reused=signature is None,
            visit=self._planned.visit,
            order=self._planned.order,
            operator=self._operator,
        )
        self._session.open(header)
        self._recorder.start_storing(self._session.streams_path)
        self._header = header
        if header.consent_reused:
            self._equipment.log("consent_reused")
        with _or_when_saved():
            with self.study.editing_registry() as registry:
                enrol(registry, header)
            if self.definition.devices.camera and not (consent.video or header.consent_reused):
                self.study.refuse_video(self.participant, header.start_unix)

    def _note_refusal(self) -> None:
        if self._unnoted_refusal:
            with self.study.editing_registry() as registry:
                note_refusal(registry, self.participant, self._unnoted_refusal)
            self._unnoted_refusal = 0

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
            screens=self._steps.screens,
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


def _require_signed(form: ConsentForm, signature: Signature) -> None:
    if not signature.given:
        raise LabError("The form is not signed.", "Draw a signature or type a name.")
    if form.printed_name and not signature.printed_name.strip():
        raise LabError("The form lacks the participant's name.", "Type it in full.")
    if form.countersignature and not (signature.countersignature or Signature()).given:
        raise LabError("The form is not countersigned.", "Have whoever takes the consent sign it.")


@contextmanager
def _or_when_saved() -> Iterator[None]:
    """A study folder that is out of reach holds no session up: saving makes up for it."""
    try:
        yield
    except (LabError, OSError):
        logging.getLogger(__name__).exception("The study's registry was not brought up to date")
