"""Sessions whose pulse and skin conductance are known exactly. They have no pictures."""

import numpy as np

from acquisition.events import Event
from acquisition.storage.checksums import seal
from acquisition.storage.session import GameTrack, PlayBlock, SessionData, SessionInfo
from acquisition.storage.session_writer import write_session
from protocol.forms import Consent
from protocol.stages import GameRules, Scorecard
from tests.awkward import stream_of

SECONDS, BASELINE, PLAY = 240, (5.0, 65.0), (70.0, 230.0)


def beat_times(bpm, seconds=SECONDS):
    """When each beat rises most steeply, for a rate that is a number or a function of time."""
    time = np.arange(0, seconds + 4, 0.001)
    count = np.cumsum(np.broadcast_to(bpm(time) if callable(bpm) else bpm, time.shape)) / 60_000
    return np.interp(np.arange(0.5, count[-1]), count, time)


def pulse(bpm=72, height=lambda t: 50, rate=64, seconds=SECONDS, **spec):
    """A quick rise, a slow fall with an echo in it, and a little noise."""
    time, beats = np.arange(round(seconds * rate)) / rate, beat_times(bpm, seconds)
    wave = np.random.default_rng(0).normal(0, 0.01, len(time))
    for beat, interval in zip(beats, np.diff(beats), strict=False):
        near = slice(*time.searchsorted([beat - 1, beat + 2]))
        since = (time[near] - beat) / min(interval, 1) - 0.064
        wave[near] += np.exp(-((since / np.where(since < 0, 0.09, 0.2)) ** 2))
        wave[near] += 0.35 * np.exp(-(((since - 0.38) / 0.12) ** 2))
    return stream_of("bvp", rate, time, height(time) * (wave - 0.35), **spec)


def skin(onsets=(), size=0.3, level=lambda t: 2 + t / 1000, unit="µS", **spec):
    """A response of `size` begins at each onset."""
    time = np.arange(SECONDS * 4) / 4
    since = np.maximum(time[:, None] - np.array(onsets), 0)
    responses = (np.exp(-since / 2) - np.exp(-since / 0.75)).sum(axis=1) * size / 0.347
    noise = np.random.default_rng(1).normal(0, 0.001, len(time))
    return stream_of("eda", 4, time, level(time) + responses + noise, unit, **spec)


def wrist(*shaken):
    """Acceleration that is still, except in the spans given."""
    time = np.arange(SECONDS * 32) / 32
    x = sum(((time >= a) & (time < b)) * 30 * np.sin(20 * time) for a, b in shaken) + 0 * time
    return stream_of("acc", 32, time, np.c_[x, 0 * x, 64 + 0 * x], channels=tuple("xyz"))


def add_session(study, participant, *streams, deaths=(), baseline=True, game=True, **info):
    frames = np.arange(*PLAY, 1 / 60) if game else np.empty(0)
    events = [Event(float(time), "life_lost") for time in deaths]
    for name, span in [("baseline", BASELINE)] * baseline + [("play", PLAY)] * game:
        events += [Event(span[0], "phase_start", name), Event(span[1], "phase_end", name)]
    described = {"start_unix": 1.7e9, "outcome": "completed" if baseline else "imported"} | info
    block = PlayBlock(phase="play", rules=GameRules(), scorecard=Scorecard(frames=len(frames)))
    described["blocks"] = [block] * game
    session = SessionData(
        SessionInfo(participant=participant, consent=Consent(data=True, video=False), **described),
        study.definition(),
        study.text(),
        {stream.spec.name: stream for stream in streams},
        GameTrack(frames, np.zeros(len(frames), np.uint8)),
        events=sorted(events),
    )
    folder = study.new_session_path(participant)
    folder.mkdir()
    write_session(folder, session, [np.zeros((len(frames), 2048), np.uint8)])
    seal(folder)
    return folder
