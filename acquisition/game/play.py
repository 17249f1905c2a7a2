"""One stretch of play: the engine and its journal, from where that journal ends."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from filelock import Timeout

from acquisition.clock import now
from acquisition.game.log import (
    CHANNEL,
    LOCK_SECONDS,
    FrameWriter,
    History,
    journal_lock,
    still_in_use,
)
from acquisition.game.messages import GameStatus, PlayPlan
from acquisition.storage import journal
from protocol.games.engine import Engine, Step, engine_of
from protocol.stages import FRAME_RATE, GameRules

_SLOW_SECONDS = 2.0


class Play:
    """Exhaust `load`, then `step` and `store` each frame until it is `over`, and `close`."""

    game: Engine

    def __init__(self, rules: GameRules, plan: PlayPlan, script: bytes | None) -> None:
        self.plan = plan
        self.last: Step | None = None
        self.loaded = False
        self._rules, self._script = plan.rules or rules, script
        self._path = journal.current_path(plan.journal, plan.refuge)
        self._lock = journal_lock(self._path)
        self._writer: FrameWriter | None = None
        self._skipped = 0
        self._held_up = False

    def load(self) -> Iterator[None]:
        """Replay the attempt that the journal ends in, yielding often so the caller stays alert."""
        deadline = now() + LOCK_SECONDS
        while not self._lock.is_locked:
            if now() > deadline:
                raise still_in_use(self._path)
            with suppress(Timeout):
                self._lock.acquire(0.05)
            yield
        history = History()
        for _ in history.read(self._path):
            yield
        self._skipped = history.skipped
        self.game = engine_of(self._rules)(self._rules, history.scorecard, preload=True)
        for action in history.actions[history.scorecard.frames :]:
            self.step(action)
            yield
        self._writer = FrameWriter(self._path)
        self.loaded = True

    @property
    def over(self) -> bool:
        """Whether the time is up or the script has run out."""
        scripted_out = self._script is not None and self.game.scorecard.frames >= len(self._script)
        return scripted_out or self._ticks_left <= 0

    @property
    def _ticks_left(self) -> float:
        ticks = round(self.plan.seconds * FRAME_RATE)
        if self._script is not None and len(self._script) <= ticks:
            return float("inf")  # skipped ticks must not cut off a script that fits
        return ticks - self.game.scorecard.frames - self._skipped

    def has_room(self) -> bool:
        """False from when the journal's backlog nears its limit until half of it is written."""
        assert self._writer
        share = self._writer.journal.backlog / journal.MAX_BACKLOG
        self._held_up = share > (0.5 if self._held_up else 0.9)
        return not self._held_up

    def step(self, action: int) -> Step:
        """Run the next frame."""
        self.last = self.game.step(action)
        return self.last

    def store(self, shown: float, action: int, skipped: int) -> None:
        """Store the frame just run, shown at this host time after `skipped` empty ticks."""
        assert self._writer and self.last
        skipped = int(min(skipped, self._ticks_left))
        self._skipped += skipped
        time = shown - self.plan.origin
        self._writer.add(time, action, self.last, skipped, self.game.scorecard)

    def describe(self, status: GameStatus) -> GameStatus:
        """`status` with this play's figures."""
        if not self._writer:
            return status
        scorecard, log = self.game.scorecard, self._writer.journal
        fault = ""
        if log.error or log.lag > _SLOW_SECONDS or self._held_up:
            kept = "Play waits for it." if self._held_up else "Frames are kept in memory."
            fault = f"The game's journal is not being written: {log.error or 'slow disk'}. {kept}"
        return replace(
            status,
            frames=scorecard.frames,
            stage=self.game.stage,
            deaths=scorecard.deaths,
            score=scorecard.score(self._rules),
            seconds_played=(scorecard.frames + self._skipped) / FRAME_RATE,
            stored_at=log.stored_at.get(CHANNEL, status.stored_at),
            fault=fault,
            picture=self.last.screen.copy() if self.last else status.picture,
        )

    def close(self) -> None:
        """Close the journal. If the disks refuse, raise `Unwritten`; then it may be repeated."""
        if self._writer:
            self._writer.journal.close(self.plan.refuge)
            self.game.close()
        self._lock.release()
