import sqlite3
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.game import log
from acquisition.game.log import FrameWriter, collect_game, journal_lock
from acquisition.game.messages import GameStatus, PlayPlan
from acquisition.game.play import Play
from acquisition.storage import journal
from protocol.errors import LabError
from protocol.games.engine import Step
from protocol.stages import GameRules, Scorecard

RULES = GameRules()


@pytest.mark.parametrize("name", ["absent", "empty", "no folder/absent"])
def test_no_journal_is_an_empty_game(tmp_path, name):
    (tmp_path / "empty").touch()
    played = collect_game([tmp_path / name], tmp_path / "game.mkv")
    assert (len(played.track.time), played.events, list(played.ram)) == (0, [], [])
    assert played.scorecards[0] == Scorecard() and not (tmp_path / "game.mkv").exists()


@settings(max_examples=8)
@given(st.lists(st.sampled_from([0, 1, 59, 61, 452, 513]), min_size=1, max_size=3))
def test_ram_reads_back_wherever_play_was_broken_off(stretches):
    ram = np.random.default_rng(0).integers(0, 256, (sum(stretches), 2048), np.uint8)
    screen, frames = np.zeros((240, 256, 3), np.uint8), iter(range(len(ram)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "journal"
        for length in stretches:
            writer = FrameWriter(path)
            for _, k in zip(range(length), frames, strict=False):
                step = Step(k, ram[k].tobytes(), screen, [], attempt_over=False)
                writer.add(k / 60, k % 256, step, 0, Scorecard())
            writer.journal.close()
        played = collect_game([path], path.with_suffix(".mkv"))
        assert b"".join(block.tobytes() for block in played.ram) == ram.tobytes()
        assert played.scorecards[0].frames == len(ram)


def test_a_journal_is_not_read_under_its_writer(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "LOCK_SECONDS", 0.1)
    with journal_lock(tmp_path / "journal"), pytest.raises(LabError, match="still writing"):
        collect_game([tmp_path / "journal"], tmp_path / "game.mkv")


def test_a_blocked_journal_holds_play_up_and_loses_no_frame(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MAX_BACKLOG", 500_000)
    path = tmp_path / "journal"
    play = Play(RULES, PlayPlan(path, 0, 600), None)
    list(play.load())
    blocker = sqlite3.connect(path)
    blocker.execute("BEGIN IMMEDIATE")
    while play.has_room():
        play.store(play.step(130).frame / 60, 130, 0)
    status = play.describe(GameStatus())
    assert "Play waits" in status.fault
    blocker.close()
    play.close()
    assert play.has_room()
    assert len(collect_game([path], tmp_path / "game.mkv").track.time) == status.frames > 60
