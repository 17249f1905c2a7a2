"""Small finished sessions, made with the real emulator, encoders and writer but no waiting."""

import re

import numpy as np

from acquisition.events import Event
from acquisition.storage.checksums import seal
from acquisition.storage.session import (
    FACE_VIDEO,
    GAME_VIDEO,
    GameTrack,
    PlayBlock,
    SessionData,
    SessionInfo,
    VideoTrack,
    questionnaire_answers,
)
from acquisition.storage.session_writer import write_session
from acquisition.storage.video import Encoder, write_video
from acquisition.streams import ClockFit, Stream, StreamSpec
from protocol.forms import Consent
from protocol.games.engine import engine_of

PLAY_START = 12.0
ANSWERS = {"age": 30, "sex": "Undisclosed"}


def wristband(seconds):
    def stream(name, unit, rate, signal, channels=()):
        time = np.arange(int(seconds * rate)) / rate
        spec = StreamSpec(
            name=name, unit=unit, nominal_rate=rate, source="test", channels=channels, empatica=True
        )
        return name, Stream(spec, time, signal(time), ClockFit(fitted_rate=rate))

    return dict(
        [
            stream("bvp", "a.u.", 64, lambda t: np.round(50 * np.sin(2 * np.pi * 1.2 * t), 2)),
            stream("eda", "µS", 4, lambda t: np.round(2 + t / 100, 6)),
            stream("temp", "°C", 4, lambda t: np.round(32 + t / 500, 2)),
            stream("acc", "1/64 g", 32, lambda t: np.c_[t // 1, 0 * t, 64 + 0 * t], tuple("xyz")),
        ]
    )


def name_game(study, name):
    """Change the game in a study's default study.toml, as a researcher would."""
    text = re.sub(r'(?m)^(\[game\]\n(?:#.*\n)*name = )"\w+"', rf'\1"{name}"', study.text())
    (study.path / "study.toml").write_text(text, encoding="utf-8")
    return study


def make_session(study, participant="1", *, frames=240, video=True, edit=None, seed=0, **info):
    """A session of the study's game, in which face frame k has the grey level 2k.

    Mario runs right (and dies at frame 105 or so); another game has its simulated player.
    """
    definition = study.definition()
    folder = study.new_session_path(participant)
    folder.mkdir()
    time = PLAY_START + np.arange(frames) / 60
    end = PLAY_START + frames / 60
    events = [
        Event(1.0, "phase_start", "baseline"),
        Event(11.0, "phase_end", "baseline"),
        Event(PLAY_START, "phase_start", "play"),
        Event(end, "phase_end", "play"),
    ]
    game, encoder = engine_of(definition.game)(definition.game), Encoder.for_game()
    player, ram, packets, actions = game.player(seed), [], [], [130]
    for shown in time:
        step = game.step(actions[-1])
        actions.append(130 if definition.game.name == "mario" else player.play(step.ram))
        ram.append(np.frombuffer(step.ram, np.uint8)[None])
        packets.append((shown, encoder.encode(step.screen)))
        events += [Event(shown, name, detail, step.frame) for name, detail in step.events]
    write_video(folder / GAME_VIDEO, packets)

    face_time = np.arange(PLAY_START - 0.01, end, 1 / 30) if video else np.empty(0)
    face = Encoder.for_face(640, 480, 30)
    pictures = (np.full((480, 640, 3), 2 * k % 256, np.uint8) for k in range(len(face_time)))
    write_video(folder / FACE_VIDEO, zip(face_time, map(face.encode, pictures), strict=True))

    scorecard, rules = info.pop("scorecard", game.scorecard), info.get("rules", definition.game)
    block = PlayBlock(phase="play", rules=rules, scorecard=scorecard)
    described = {
        "participant": participant,
        "start_unix": 1_700_000_000.25,
        "outcome": "completed",
        "consent": Consent(data=True, video=video),
        "form_answers": questionnaire_answers(info.pop("answers", ANSWERS), definition),
        "rules": definition.game,
        "blocks": [block] if block.frames else [],
    }
    session = SessionData(
        SessionInfo(**described | info),
        definition,
        study.text(),
        wristband(end + 2),
        GameTrack(time, np.array(actions[:frames], np.uint8)),
        VideoTrack(face_time, face_time),
        events,
    )
    if edit:
        edit(session)
    write_session(folder, session, ram)
    seal(folder)
    return folder
