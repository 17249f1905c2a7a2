"""Looking for each of a session's clocks in its wrist's jolts."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from acquisition.segments import Timeline
from acquisition.storage import session_reader as reader
from acquisition.storage.session import GameTrack, SessionInfo
from acquisition.stream_set import StreamSet
from acquisition.streams import WRISTBAND, Floats, Stream
from analysis.self_alignment.corrections import (
    ATTACHED,
    MOST_OFFSET,
    Alignment,
    DeviceClock,
    FrameShifts,
    Shift,
    retimed,
)
from analysis.self_alignment.jolts import Jolts, press_frames
from analysis.self_alignment.matching import MOST_DRIFT, Match, Stages, find_match
from protocol.games import MARIO

_FEWEST_PRESSES = 30
_LIVE_SECONDS, _USUAL_SECONDS = 5, 660
"""How far from its stored times a live stream is looked for, and at first any other."""
_MARGIN = 90
_DRIFT_SHOWS = 600
"""The seconds of play from which its stamped start and stop tell a clock's drift."""
_FRAME_COUNTER = 0x09
"""Where Mario's memory counts the console's frames."""


def search_session(file: Path, info: SessionInfo) -> Alignment:
    """What the jolts say of a stored session. The first clock that has them places the frames."""
    specs, fits, game = reader.read_specs(file), reader.read_fits(file), reader.read_game(file)
    found = Alignment(play=game.time[0] if len(game.time) else 0)
    for name in sorted(specs, key=lambda name: (name != "bvp", specs[name].role != WRISTBAND)):
        fit, stored = fits[name], Shift(offset=fits[name].shift, drift_ppm=fits[name].shift_ppm)
        clock = DeviceClock(streams=[], origin=fit.origin, stored=stored)
        label = (fit.attachment or ATTACHED) if fit.origin == "attached" else specs[name].role
        found.clocks.setdefault(label, clock).streams.append(name)
    timeline = Timeline(info, reader.read_events(file), game)
    for clock in found.clocks.values():
        own, read = {name: specs[name] for name in clock.streams}, partial(reader.read_stream, file)
        if acceleration := StreamSet(own, read, lambda: timeline.of_interest).best("acc"):
            played = replace(found.game(game), estimated=game.estimated and not found.frames)
            frames = ClockSearch(played, timeline, file).settle(clock, acceleration)
            found.frames = found.frames or frames
    return found


class ClockSearch:
    """In one session's play. With its `file`, Mario's memory says where the pipes were."""

    def __init__(self, game: GameTrack, timeline: Timeline, file: Path | None = None) -> None:
        self._game, self._timeline, self._file = game, timeline, file

    def settle(self, clock: DeviceClock, acceleration: Stream) -> FrameShifts | None:
        """Note in `clock` what is found, and return what it says of estimated frame times."""
        if (match := self._match(clock, acceleration)) is None:
            return None
        time, ends = self._game.time, np.array([0, len(self._game.time) - 1])
        first, last = match.lag(ends)
        drift = (last - first) / (time[-1] - time[0])
        # Estimated frames may have run at their own pace, so only play's two stamps are trusted.
        stamped = match.placed[0] and match.placed[-1] and time[-1] - time[0] >= _DRIFT_SHOWS
        if self._game.estimated and not (stamped and abs(drift) <= MOST_DRIFT):
            drift = 0
        clock.found = Shift(offset=round(-first, 4) + 0, drift_ppm=round(-drift * 1e6, 1) + 0)
        clock.uncertainty, clock.height = round(match.scatter, 4), round(match.height, 1)
        if not self._stages:
            return None
        frames = np.unique([*ends, *match.starts, *(start - 1 for start in match.starts[1:])])
        seconds: Floats = clock.found.apply(match.on_wrist(frames), time[0]) - time[frames]
        stages = [start in self._stages.starts for start in match.starts]
        return FrameShifts(
            time=time[frames].tolist(),
            seconds=(seconds - seconds[0]).round(4).tolist(),
            stages=sum(stages),
            placed=int(np.sum(np.array(match.placed) & stages)),
            stalls=len(stages) - sum(stages),
        )

    def _match(self, clock: DeviceClock, acceleration: Stream) -> Match | None:
        time, presses = self._game.time, press_frames(self._game.action)
        if len(presses) < _FEWEST_PRESSES:
            return None
        own = retimed(acceleration, partial(clock.stored.take_back, play=time[0]))
        live = clock.origin == "live"
        for reach in (_LIVE_SECONDS,) if live else (_USUAL_SECONDS, MOST_OFFSET):
            lags = (-clock.stored.offset - reach, -clock.stored.offset + reach)
            jolts = Jolts(own, time[0] + lags[0] - _MARGIN, time[-1] + lags[1] + _MARGIN)
            if match := find_match(jolts, time, presses, lags, self._stages, drifts=not live):
                return match
        return None

    @cached_property
    def _stages(self) -> Stages | None:
        if not self._game.estimated or not (stages := self._timeline.stages):
            return None
        pipes: set[int] = set()
        if self._file and stages[0].block and stages[0].block.rules.name == MARIO:
            counts = [block[:, _FRAME_COUNTER].copy() for block in reader.ram_blocks(self._file)]
            # The count jitters by one, since memory is read at any point of a frame.
            pipes = set((np.flatnonzero(np.diff(np.concatenate(counts)) > 3) + 1).tolist())
            pipes -= {attempt.frames.start for attempt in self._timeline.attempts}
        return Stages([stage.frames.start for stage in stages], sorted(pipes))
