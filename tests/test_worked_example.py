import json
import re
from pathlib import Path

import numpy as np

from acquisition.events import Event
from acquisition.storage.checksums import seal
from acquisition.storage.session import GameTrack, PlayBlock, SessionData, SessionInfo
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import StudyFolder
from analysis.importing.formats.toadstool import find
from analysis.importing.game import estimate_times
from protocol.forms import Consent
from protocol.progress import silent
from protocol.stages import GameRules, Scorecard, StageResult

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"


def add_participant_0(study, dataset):
    """As an import would, but with the dataset's own list of events: a replay takes minutes."""
    (found,) = find(list((dataset / "participants/participant_0").rglob("*.*")))
    recording = found.read(study.definition(), silent)
    (play,), listed = (
        recording.games,
        json.loads((dataset / "events/participant_0_events.json").read_bytes()),
    )
    stages = [
        StageResult(stage=GameRules().stage_at(place), end_frame=start - 1, cleared=True, deaths=0)
        for place, start in enumerate(
            e["frame_number"] for e in listed if e["event"] == "new_stage"
        )
    ]
    scorecard = Scorecard(frames=len(play.actions), finished=stages)
    time = play.start - recording.start_unix + estimate_times(play, scorecard)[0]
    events = [Event(time[0], "phase_start", "play"), Event(time[-1], "phase_end", "play")]
    events += [Event(time[e["frame_number"]], e["event"], "", e["frame_number"]) for e in listed]
    info = SessionInfo(
        participant="0",
        start_unix=recording.start_unix,
        outcome="imported",
        consent=Consent(data=True, video=False),
        blocks=[PlayBlock(phase="play", rules=GameRules(), scorecard=scorecard)],
    )
    game = GameTrack(time, np.frombuffer(play.actions, np.uint8), estimated=True)
    session = SessionData(
        info, study.definition(), study.text(), recording.streams, game, events=events
    )
    (folder := study.new_session_path("0")).mkdir()
    write_session(folder, session, [np.zeros((len(time), 2048), np.uint8)])
    seal(folder)


def test_the_manual_finds_a_real_response_to_deaths(data, tmp_path, monkeypatch, capsys):
    add_participant_0(StudyFolder.open_or_create(tmp_path / "my-study"), data / "toadstool")
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    exec(example, {})
    printed = capsys.readouterr().out
    said = re.match(r"0: Phasic EDA changed .* higher after (\S+) s \(102 events", printed)
    assert said, printed
    assert 3.5 <= float(said[1]) <= 5
    assert "Seconds after a death" in (tmp_path / "deaths.svg").read_text("utf-8")
