"""Moves a session through its phases. The conductor calls this under one lock."""

from collections.abc import Mapping
from itertools import chain, repeat
from typing import Literal

from acquisition.clock import now
from acquisition.game.messages import FREEZE_SECONDS, Freeze, PlayPlan
from acquisition.quality import Verdict
from acquisition.recording.director import GameDirector
from acquisition.recording.equipment import Equipment
from acquisition.recording.pauses import Pauses
from acquisition.recording.records import Heartbeat
from acquisition.recording.view import Pause, SessionView, StepView
from acquisition.storage.session import StoredAnswer, plan_phases
from protocol.errors import LabError
from protocol.flow import StepOutcome
from protocol.forms import Answer, Consent, Form
from protocol.study import MAX_PHASE_MINUTES, ScheduledPhase, StudyDefinition

_FREEZE_SECONDS = 1.0  # between two ticks
_SETTLE_SECONDS = 0.5  # in which devices catch up after a freeze, before they are judged


class Steps:
    """The protocol's state, and what each command does to it."""

    def __init__(
        self,
        study: StudyDefinition,
        schedule: tuple[ScheduledPhase, ...],
        equipment: Equipment,
        beat: Heartbeat,
        consent: Consent | None,
    ) -> None:
        """Begin, or with `consent` go on from `beat`."""
        self.flow, self.screens = beat.flow, dict(beat.screens)
        self.ended: Literal["completed", "aborted", "refused"] | None = None
        self._study, self._equipment, self._consent = study, equipment, consent
        self._schedule, self._keys = schedule, [phase.key for phase in plan_phases(schedule)]
        self._pauses = Pauses(equipment)
        self._overridden: set[str] = set()
        self._director = GameDirector(equipment, self._pauses, study)
        self._ticked = self._thawed = self._settled = 0.0
        self._cue = self.phase.participant
        if consent is None:
            equipment.log("phase_start", self.key)
            return
        if self.phase.kind == "consent" or (self._automatic and self.flow.complete):
            self._leave("done")
        if self.phase.seconds and not self.flow.complete:
            self._pauses.hold(Pause.AFTER_BREAK)

    @property
    def phase(self) -> ScheduledPhase:
        """The current phase."""
        return self.flow.phase(self._schedule)

    @property
    def key(self) -> str:
        """What events, blocks and answers call the current phase."""
        return self._keys[len(self.flow.outcomes)]

    def view(self) -> SessionView:
        """A snapshot for the screens."""
        equipment, flow, phase = self._equipment, self.flow, self.phase
        game = equipment.game.status
        length, form = flow.length(self._schedule), self._open_form()
        states = chain(flow.outcomes, ["current"], repeat("ahead"))
        return SessionView(
            steps=tuple(map(StepView, self._schedule, self._keys, states)),  # type: ignore[arg-type]
            phase=phase,
            key=self.key,
            form=form,
            for_participant=phase.rules.for_participant and not self._asks_operator(),
            countdown=max(game.countdown_end - now(), 0) if game.state == "countdown" else None,
            cue=self._cue,
            seconds=now() - equipment.recorder.origin,
            seconds_left=None if length is None else max(length - flow.elapsed, 0),
            can_advance=self._can_advance(),
            can_skip=not self.ended and phase.rules.skippable,
            blockers=self._blockers(),
            paused=self._pauses.held or self._pauses.reason,
            held=bool(self._pauses.held),
            coaching=bool(phase.coaching_minutes) and not flow.coaching_over,
            controls_test=self._director.testing,
            consent=self._consent,
            ended=self.ended,
            devices=equipment.devices,
            alarms=tuple(equipment.alarms.current.values()),
            verdicts=equipment.checks.verdicts,
            game=game,
            stored_bytes=equipment.recorder.stored_bytes,
            events=equipment.recorder.latest_events(20),
        )

    def tick(self) -> None:
        """Let time pass."""
        moment = now()
        wait, self._ticked = Freeze(self._ticked or moment, moment), moment
        frozen = wait.seconds > _FREEZE_SECONDS
        if frozen and wait.start > self._settled:
            self._settled = moment + _SETTLE_SECONDS
        if moment > self._settled:
            self._equipment.update(self.phase.rules)
        if not self.ended:
            if frozen:
                self._pauses.take_freeze(wait, in_play=self._in_play)
                self._thawed = moment if self._in_play else 0.0
            self._take_notices()
            self._pauses.update(in_play=self._in_play)
            length = self.flow.length(self._schedule)
            if self._in_play:
                self._tick_play()
            elif length is not None and not (frozen or self._pauses.reason or self.flow.complete):
                self._tick_wait(length, wait.seconds)
            if self._automatic and self.flow.complete and not self._blockers():
                self._leave("done")
        self._direct_game()

    def take_consent(self, consent: Consent, *, go_on: bool) -> None:
        """Act on what the participant allows. Unless it is to `go_on`, it waits for `advance`."""
        self._consent = consent
        if not (consent.data and consent.video):
            self._equipment.close_camera()
        if not consent.data:
            self.ended = "refused"
        elif self.phase.kind == "consent" and go_on:
            self._form_done()

    def take_answers(self, entries: Mapping[str, Answer], seconds: Mapping[str, float]) -> None:
        """Store the open form's answers and scores."""
        self._require((form := self._open_form()) is not None, "No form is open.")
        assert form
        where = {"phase": self.key, "form": self.phase.form}
        answers = [
            StoredAnswer(
                **record._asdict() | where,
                seconds=None if record.value is None else seconds.get(record.key),
            )
            for record in form.read(entries)
        ]
        self._equipment.recorder.answers(self.key, answers)
        self._form_done()

    def advance(self) -> None:
        """Go on from a step that is complete."""
        self._require(self._can_advance(), f"“{self.phase.title}” is not complete.")
        self._require_checks()
        self._leave("done")

    def skip(self, reason: str) -> None:
        """Go on from a step that is not."""
        phase = self.phase
        self._require(phase.rules.skippable, f"“{phase.title}” is not optional.")
        self._require_checks()
        if phase.seconds and self.flow.complete:
            self._leave("done")
            return
        begun = self.flow.elapsed >= 5
        self._equipment.log("ended_early" if begun else "skipped", _with_reason(self.key, reason))
        self._leave("done" if begun else "skipped")

    def extend(self, seconds: float) -> None:
        """Lengthen a timed step."""
        length = self.flow.length(self._schedule)
        self._require(length is not None, f"“{self.phase.title}” is not timed.")
        within = seconds > 0 and (length or 0) + seconds <= MAX_PHASE_MINUTES * 60
        self._require(within, f"A step lasts {MAX_PHASE_MINUTES} minutes at most.")
        self.flow.extension += seconds
        self.flow.complete = False
        self._equipment.log("extended", f"{self.key}: by {seconds:g} s")

    def pause(self) -> None:
        """Pause a timed step."""
        if self.phase.seconds and not (self.flow.complete or self.ended):
            self._pauses.hold(Pause.BY_OPERATOR)
            self._pauses.update(in_play=self._in_play)

    def resume(self) -> None:
        """End the operator's pause or, failing that, stop waiting for the camera."""
        self._pauses.release()
        self._pauses.update(in_play=self._in_play)
        self._equipment.game.try_again()
        self.focus_game()

    def focus_game(self) -> None:
        """Hand the keyboard back to the game."""
        self._director.focus()

    def mark_key(self, digit: int, at: float | None) -> None:
        """Log the marker that the study has given this digit, if any."""
        for marker in self._study.markers:
            if marker.key == digit:
                self._equipment.log("marker", marker.label, at)

    def override(self, reason: str) -> None:
        """Accept the checks that fail now."""
        if failing := self._blockers():
            self._overridden |= {verdict.key for verdict in failing}
            self._pauses.do_without_camera()
            found = " ".join(f"{verdict.title}: {verdict.message}" for verdict in failing)
            self._equipment.log("override", f"{found} Reason: {reason or 'none given'}")

    def test_controls(self, on: bool) -> None:
        """Put the controls test up, or take it away."""
        if on and not self._director.testing:
            self._require(self.phase.rules.controls_test, "Not in this step.")
        self._director.test_controls(on)

    def abort(self, reason: str) -> None:
        """End the session before its time."""
        if not self.ended:
            self._equipment.log("aborted", _with_reason(self.key, reason))
            self._close_phase()
            self.ended = "aborted"

    def conclude(self) -> None:
        """End the session: completed if it stands at its last step, else aborted."""
        if not self.ended and self.phase.kind == "wrapup":
            self._leave("done")
        self.abort("")

    @property
    def _automatic(self) -> bool:
        return self.phase.advance == "automatic"

    def _open_form(self) -> Form | None:
        waiting = self.phase.kind == "questionnaire" and not (self.flow.complete or self.ended)
        return self._study.form_of(self.phase) if waiting else None

    def _asks_operator(self) -> bool:
        asks = self.phase.kind == "questionnaire"
        return asks and self._study.form_of(self.phase).respondent == "operator"

    def _can_advance(self) -> bool:
        open_ended = self.phase.rules.ends == "operator"
        consented = self.phase.kind == "consent" and self._consent is not None
        return not self.ended and (open_ended or consented or self.flow.complete)

    def _blockers(self) -> tuple[Verdict, ...]:
        following = self._schedule[len(self.flow.outcomes) + 1 :]
        if self.ended or not following or following[0].kind != "play":
            return ()
        return tuple(
            verdict for verdict in self._equipment.failing() if verdict.key not in self._overridden
        )

    def _require(self, condition: bool, cause: str) -> None:
        if self.ended:
            raise LabError("The session has ended.", "Save it.")
        if not condition:
            raise LabError(cause, "See the step list for what comes now.")

    def _require_checks(self) -> None:
        if blockers := self._blockers():
            found = " ".join(f"{verdict.title}: {verdict.message}" for verdict in blockers)
            raise LabError(found, "Put that right, or override the checks to start play.")

    def _form_done(self) -> None:
        if self._blockers():
            self.flow.complete = True
        else:
            self._leave("done")

    def _close_phase(self) -> None:
        self.test_controls(False)
        self._pauses.clear()
        self._director.direct(None)
        self._thawed = 0.0
        if not (self.phase.seconds and self.flow.complete):
            self._equipment.log("phase_end", self.key)

    def _leave(self, outcome: StepOutcome) -> None:
        self._close_phase()
        if self.phase.kind == "wrapup":
            self.ended = "completed"
        else:
            self.flow, self._ticked = self.flow.following(outcome), self._ticked and now()
            self._cue = self.phase.participant
            self._equipment.log("phase_start", self.key)

    def _take_notices(self) -> None:
        for at, name, detail in self._director.follow(in_play=self._in_play):
            if name == "marker_key" and detail:
                self.mark_key(int(detail), at)
            elif name == "marker_key":
                self._equipment.log("marker", "", at)
            elif name == "countdown":
                self._equipment.log(name, detail, at)
            elif name != "pause_key":
                self._equipment.publish(name, detail, at)
            elif self._director.testing:
                self.test_controls(False)
            elif self._pauses.held:
                self.resume()
            else:
                self.pause()

    @property
    def _in_play(self) -> bool:
        return self.phase.kind == "play" and not self.ended

    def _direct_game(self) -> None:
        plan, session = None, self._equipment.session
        if self._in_play:
            earlier = self._schedule[: len(self.flow.outcomes)]
            plan = PlayPlan(
                session.game_journal(sum(phase.kind == "play" for phase in earlier)),
                self._equipment.recorder.origin,
                self.flow.length(self._schedule) or 0,
                session.refuge,
                self.phase.game_rules,
                self.phase.countdown_seconds,
            )
        self._director.direct(plan)

    def _tick_wait(self, length: float, passed: float) -> None:
        flow, phase = self.flow, self.phase
        flow.elapsed = min(flow.elapsed + passed, length)
        if flow.elapsed == length:
            flow.complete = True
            self._equipment.log("phase_end", self.key)
        elif (cue := phase.rules.cue(phase.participant, flow.elapsed)) != self._cue:
            self._cue = cue
            self._equipment.log("cue", cue)

    def _tick_play(self) -> None:
        equipment, flow = self._equipment, self.flow
        if self._thawed:  # the game may have run on while only this process was frozen
            if (status := equipment.game.status).at < self._thawed:
                return
            played = status.seconds_played - flow.elapsed - (status.at - self._thawed)
            if played > FREEZE_SECONDS:
                flow.extension += played
            self._thawed = 0.0
        self._direct_game()
        status = equipment.game.status
        if status.state in ("playing", "paused", "finished"):
            flow.elapsed = status.seconds_played
            if status.screen:
                self.screens[self.key] = status.screen
        if 0 < self.phase.coaching_minutes * 60 <= flow.elapsed and not flow.coaching_over:
            flow.coaching_over = True
            equipment.log(
                "coaching_ended", at=now() - flow.elapsed + self.phase.coaching_minutes * 60
            )
        if status.state == "finished":
            self._leave("done")


def _with_reason(phase: str, reason: str) -> str:
    return f"{phase}: {reason}" if reason else phase
