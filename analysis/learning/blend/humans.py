"""People's attempts at a game or stage, with their arousal in each time window."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acquisition.storage.session_reader import load_session, ram_blocks
from acquisition.streams import Floats, Ints
from analysis.learning.blend.game import Attempt, SearchedGame
from analysis.learning.metrics import Bytes
from analysis.signals.labels import Target, labels_of
from protocol.errors import LabError


@dataclass(frozen=True)
class HumanTrace:
    """One player. All but `behaviour` have a row per window, attempt after attempt."""

    window: Ints
    """Counted from 0 in each attempt, in actions' worth of frames."""
    arousal: Floats
    """From 0 to 1 over the player's whole session; NaN where it is masked."""
    features: Floats
    behaviour: Floats
    """Rb of each attempt that the end of play did not cut off."""

    def attempts(self) -> list[Floats]:
        """The arousal of each."""
        return np.split(self.arousal, np.flatnonzero(self.window == 0)[1:])


def read_trace(folder: Path, game: SearchedGame, signal: Target) -> HumanTrace | None:
    """None if the session has no such attempt. Raises `LabError` if it lacks the signal there."""
    session, size = load_session(folder), game.action_frames
    attempts = [each for each in game.attempts(session) if each.stop - each.start >= size]
    if not attempts:
        return None
    value = labels_of(folder, session, signal, "default").value
    value = -value if signal == "amplitude" else value  # narrow vessels are read as high arousal
    flags = {each.frame + 1 for each in session.events if each.name == "flag_reached"}
    windows, arousal, features, behaviour = [], [], [], []
    for attempt in attempts:
        count = (attempt.stop - attempt.start) // size
        moments = list(game.watch(_window_ends(folder, attempt, size)))
        windows.append(np.arange(count))
        arousal.append(value[attempt.start :][: count * size].reshape(count, size).mean(axis=1))
        features.append(np.array([each.features for each in moments], np.float32))
        if attempt.whole:
            standings = [each.standing for each in moments]
            furthest = 1 if attempt.stop in flags else max(standings)
            behaviour.append(standings[-1] if game.timed else furthest)
    felt = np.concatenate(arousal)
    if not np.isfinite(felt).any() or np.nanmin(value) == np.nanmax(value):
        raise LabError(
            f"Participant {session.info.participant}'s signal is masked or flat there.",
            "Choose another stage or signal; the Signals tab shows what is masked.",
        )
    felt = (felt - np.nanmin(value)) / (np.nanmax(value) - np.nanmin(value))
    return HumanTrace(np.concatenate(windows), felt, np.concatenate(features), np.array(behaviour))


def _window_ends(folder: Path, attempt: Attempt, size: int) -> Bytes:
    return np.concatenate(list(ram_blocks(folder, attempt.start, attempt.stop)))[size - 1 :: size]


def mean_trace(traces: Sequence[HumanTrace]) -> Floats:
    """a: in each window, the mean over the players of the mean over their attempts."""
    length = max(each.window.max() for each in traces) + 1
    total, players = np.zeros(length), np.zeros(length)
    for trace in traces:
        known = np.isfinite(trace.arousal)
        counts = np.bincount(trace.window[known], minlength=length)
        total += np.bincount(trace.window[known], trace.arousal[known], length) / counts.clip(min=1)
        players += counts > 0
    return total / np.where(players, players, np.nan)
