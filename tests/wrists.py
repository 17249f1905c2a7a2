"""Simulated play, and the wrist that its buttons jolt, with known truth."""

from dataclasses import replace

import numpy as np

from acquisition.events import Event
from acquisition.storage.checksums import seal
from acquisition.storage.session import GameTrack, PlayBlock, SessionData, SessionInfo, VideoTrack
from acquisition.storage.session_writer import write_session
from acquisition.streams import ClockFit, Stream, StreamSpec
from protocol.forms import Consent
from tests.sources import START
from tests.synthetic import wristband

PLAY, FRAMES = 30, 7200
STAGES, PIPE = [0, 1800, 3600, 5400], 5300

JOLTS = {
    "even": lambda since: np.exp(-((since / 0.03) ** 2)) * since / 0.013,
    "ringing": lambda since: (since > 0) * np.exp(-np.abs(since) / 0.03) * np.cos(60 * since),
}
"""The acceleration around a press: a push that peaks with it, or a knock that starts with it."""


def buttons(random, frames):
    """Running, jumping and turning back, with rests: about four changes a second."""
    actions = np.zeros(frames, np.uint8)
    for button, held, released in ((128, 50, 25), (1, 15, 55), (64, 12, 200)):
        lengths = 3 + random.gamma(2, np.array([released, held]) / 2, (frames // 6, 2))
        actions |= np.uint8(button) * (lengths.cumsum().searchsorted(range(frames)) % 2 == 1)
    return actions


def wrist(random, presses, start, end, *, strength=6, jolt="even", rate=32, restless=True):
    """An E4's acceleration at true times. Each jolt has its own size, direction and lateness."""
    time = np.arange(start + random.uniform(0, 1 / rate), end, 1 / rate)
    values = np.array([-22.0, 12, 58]) + random.normal(0, 0.5, (len(time), 3))
    for first in random.integers(0, len(time), int((end - start) / 20 * restless)):
        bout = values[first : first + int(rate * random.uniform(0.3, 3))]
        bout += random.normal(0, random.uniform(2, 20), bout.shape)
    felt = presses[(presses > start + 1) & (presses < end - 1)]
    felt = felt + random.normal(0, 0.015, len(felt))
    rows = time.searchsorted(felt)[:, None] + np.arange(-rate // 4, rate // 4)
    pushes = random.normal(0, strength, (len(felt), 1, 3)) * random.exponential(
        1, (len(felt), 1, 1)
    )
    np.add.at(values, rows, JOLTS[jolt](time[rows] - felt[:, None])[..., None] * pushes / 3**0.5)
    spec = StreamSpec(
        name="acc", unit="1/64 g", nominal_rate=rate, source="test", channels=tuple("xyz")
    )
    return Stream(spec, time, values.round().clip(-128, 127), ClockFit(fitted_rate=rate))


def stalled_times(random, frames, stage_starts, stalls=(), unevenness=0.4):
    """The true seconds of each frame, and those that spreading the lost time evenly gives."""
    true, spread = np.zeros((2, frames))
    true[stage_starts[1:]] = 1 + random.uniform(-1, 1, len(stage_starts) - 1) * unevenness
    for frame, seconds in stalls:
        true[frame] += seconds
    spread[stage_starts[1:]] = true.sum() / max(1, len(stage_starts) - 1)
    return [np.arange(frames) / 60 + lost.cumsum() for lost in (true, spread)]


def jolted_session(study, *, late=0.0, imported=False, worn=True, seed=1):
    """Two minutes of play in four stages, with a wristband whose stamps are `late` seconds late.

    An imported one has its lost time spread evenly, and a pipe near the end of its third stage.
    Returns the folder, the true time of each frame, and the acceleration at its true times.
    """
    random, definition = np.random.default_rng(seed), study.definition()
    actions, scorecard = buttons(random, FRAMES), definition.game.start()
    true = stored = PLAY + np.arange(FRAMES) / 60
    if imported:
        true, stored = PLAY + np.array(stalled_times(random, FRAMES, STAGES, [(PIPE, 0.6)], 0.02))
    events = [Event(PLAY, "phase_start", "play"), Event(stored[-1] + 1 / 60, "phase_end", "play")]
    for start in STAGES[1:]:
        scorecard.frames = start
        scorecard.end_attempt(definition.game, cleared=True)
        events.append(Event(stored[start - 1], "flag_reached", "", start - 1))
    scorecard.frames = FRAMES
    felt = wrist(random, true[np.flatnonzero(np.diff(actions)) + 1], 0, true[-1] + 10)
    streams = wristband(true[-1] + 10) | {"acc": replace(felt)} if worn else {}
    for stream in streams.values():
        stream.time = stream.time + late
        stream.fit = ClockFit(origin="imported" if imported else "live")
    info = SessionInfo(
        participant="1",
        start_unix=START,
        outcome="imported" if imported else "completed",
        consent=Consent(data=True, video=True),
        blocks=[PlayBlock(phase="play", rules=definition.game, scorecard=scorecard)],
    )
    events += [Event(50 + late, "wristband_button")] * imported
    game, face = GameTrack(stored, actions, imported), VideoTrack(np.arange(PLAY, true[-1]))
    ram = np.zeros((FRAMES, 2048), np.uint8)
    ram[:, 9] = (np.arange(FRAMES) + 100 * (np.arange(FRAMES) >= PIPE)) % 256
    (folder := study.new_session_path("1")).mkdir()
    write_session(folder, SessionData(info, definition, "", streams, game, face, events), [ram])
    seal(folder)
    return folder, true, felt
