"""Replaying button presses on every core: the emulator and the encoder both release the GIL."""

import marshal
import threading
import uuid
import zlib
from array import array
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field
from itertools import batched, pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from acquisition.storage.files import remove_file
from acquisition.storage.video import Encoder, VideoPacket
from analysis.cores import all_cores
from protocol.games.engine import HEIGHT, RAM_BYTES, WIDTH, Step, engine_of
from protocol.progress import Progress
from protocol.stages import GameRules, Scorecard, StageResult

_BLOCK_FRAMES = 32


@dataclass(frozen=True, eq=False)
class Presses:
    """A game to replay."""

    rules: GameRules
    actions: bytes
    """One button byte per frame."""
    stage_starts: tuple[int, ...] = ()
    """Where the second and later stages are said to begin. A wrong claim only costs time."""


@dataclass
class Replayed:
    """What a run of consecutive frames gave."""

    scorecard: Scorecard
    events: list[tuple[int, str, str]] = field(default_factory=list)
    """As (frame, name, detail)."""
    checksums: array[int] = field(default_factory=lambda: array("I"))
    """The CRC-32 of each frame's RAM."""
    spools: list[Path] = field(default_factory=list)

    def ram(self) -> Iterator[NDArray[np.uint8]]:
        """Every frame's RAM, in blocks, if the replayer had a scratch folder."""
        for block in batched(self._spooled(".ram"), 2048, strict=False):
            yield np.frombuffer(b"".join(block), np.uint8).reshape(-1, RAM_BYTES)

    def pictures(self) -> Iterator[VideoPacket]:
        """Every frame's lossless picture, if the replayer had a scratch folder."""
        return map(VideoPacket.unpack, self._spooled(".video"))

    def _spooled(self, suffix: str) -> Iterator[bytes]:
        for spool in self.spools:
            path = spool.with_suffix(suffix)
            with path.open("rb") as file:
                while file.peek(1):
                    yield from marshal.load(file)
            remove_file(path)


class _Spool:
    """Keeps RAM and pictures on disk, so that memory stays flat.

    It encodes a block at a time: taking turns at every frame, the emulator and the encoder push
    each other out of the processor's caches.
    """

    def __init__(self, scratch: Path) -> None:
        self.path = scratch / uuid.uuid4().hex
        self._encoder = Encoder.for_game()
        self._ram: list[bytes] = []
        self._screens = np.empty((_BLOCK_FRAMES, HEIGHT, WIDTH, 3), np.uint8)

    def add(self, step: Step) -> None:
        self._screens[len(self._ram)] = step.screen
        self._ram.append(step.ram)
        if len(self._ram) == _BLOCK_FRAMES:
            self.flush()

    def flush(self) -> None:
        screens = self._screens[: len(self._ram)]
        pictures = [self._encoder.encode(shown).pack() for shown in screens]
        for suffix, block in ((".ram", self._ram), (".video", pictures)):
            with self.path.with_suffix(suffix).open("ab") as file:
                marshal.dump(block, file)
        self._ram.clear()


@dataclass(eq=False)
class _Piece:
    """Frames `start` to `stop`, taken to begin with the stage at `position` in the order."""

    game: Presses
    position: int
    start: int
    stop: int
    done: int = 0
    abandoned: threading.Event = field(default_factory=threading.Event)

    def play(self, scratch: Path | None) -> Replayed:
        earlier = StageResult(stage="", end_frame=self.start - 1, cleared=False, deaths=0)
        before = Scorecard(frames=self.start, finished=[earlier] * self.position)
        spool = _Spool(scratch) if scratch else None
        with closing(engine_of(self.game.rules)(self.game.rules, before)) as engine:
            result = Replayed(engine.scorecard)
            for action in self.game.actions[self.start : self.stop]:
                if self.abandoned.is_set():
                    break
                step = engine.step(action)
                result.checksums.append(zlib.crc32(step.ram))
                result.events += [(step.frame, *event) for event in step.events]
                if spool:
                    spool.add(step)
                self.done += 1
        if spool:
            spool.flush()
            result.spools.append(spool.path)
        return result

    def leads_on(self, scorecard: Scorecard) -> bool:
        """Whether it ended where, and with the stage that, the next piece takes for granted."""
        ended = (len(scorecard.finished), scorecard.stage_start)
        return self.stop == len(self.game.actions) or ended == (self.position + 1, self.stop)


class Replayer:
    """Replays games side by side, and each game's stages side by side where they are known."""

    def __init__(self, scratch: Path | None = None, workers: int | None = None) -> None:
        """With a `scratch` folder, RAM and pictures are kept there until they have been read."""
        self._scratch = scratch
        self._workers = workers or all_cores()
        self._pool = ThreadPoolExecutor(self._workers, "replay")
        self._futures: dict[_Piece, Future[Replayed]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._abandon(list(self._futures))
        self._pool.shutdown()

    def replay(
        self, games: Iterable[Presses], progress: Progress
    ) -> Iterator[tuple[Presses, Replayed]]:
        """Yield each game with its replay, while the later ones go on."""
        plans = sorted(((game, self._split(game)) for game in games), key=lambda plan: len(plan[1]))
        for _, pieces in plans:  # long pieces first, so that no core idles at the end
            for piece in sorted(pieces, key=lambda piece: piece.start - piece.stop):
                self._begin(piece)
        for game, pieces in plans:
            yield game, self._join(pieces, progress)

    @property
    def share(self) -> float:
        """How much of all the work is done, from 0 to 1."""
        frames = sum(piece.stop - piece.start for piece in self._futures)
        return sum(piece.done for piece in self._futures) / max(1, frames)

    def _split(self, game: Presses) -> list[_Piece]:
        frames = len(game.actions)
        claimed = game.stage_starts if self._workers > 1 else ()
        edges = [0, *sorted({start for start in claimed if 0 < start < frames}), frames]
        return [_Piece(game, position, *span) for position, span in enumerate(pairwise(edges))]

    def _join(self, pieces: list[_Piece], progress: Progress) -> Replayed:
        whole = Replayed(Scorecard())
        for piece in pieces:
            part = self._await(piece, progress)
            if misled := not piece.leads_on(part.scorecard):
                self._abandon(pieces[piece.position :])
                rest = _Piece(piece.game, piece.position, piece.start, len(piece.game.actions))
                part = self._await(self._begin(rest), progress)
            finished = whole.scorecard.finished + part.scorecard.finished[piece.position :]
            whole.scorecard = part.scorecard.model_copy(update={"finished": finished})
            whole.events += part.events
            whole.checksums += part.checksums
            whole.spools += part.spools
            if misled:
                break
        return whole

    def _begin(self, piece: _Piece) -> _Piece:
        self._futures[piece] = self._pool.submit(piece.play, self._scratch)
        return piece

    def _await(self, piece: _Piece, progress: Progress) -> Replayed:
        while True:
            progress(self.share, "Replaying the game")
            if wait([self._futures[piece]], timeout=0.2).done:
                return self._futures[piece].result()

    def _abandon(self, pieces: list[_Piece]) -> None:
        for piece in pieces:
            piece.abandoned.set()
            self._futures.pop(piece).cancel()
