"""The game's real process, without a display."""

import json
import subprocess
import sys
import time
import zlib
from contextlib import ExitStack

import av
import numpy as np
import psutil
import pytest

from acquisition.clock import now
from acquisition.game import process
from acquisition.game.buttons import RIGHT, START, A, B
from acquisition.game.log import collect_game, journal_lock
from acquisition.game.mario.engine import Mario
from acquisition.game.messages import Freeze, Notice, Orders, PlayPlan
from acquisition.game.process import GameProcess
from acquisition.storage.journal import last_records
from protocol.errors import LabError
from protocol.stages import GameRules
from protocol.study_file import parse_study
from tests.running import interpreter
from tests.virtual_joypad import RemoteJoypad

TEXT = parse_study("").text
RULES = GameRules()
RUN = bytes([RIGHT | B])  # into the first enemy, on frame 105


def until(condition):
    deadline = now() + 90
    while not condition():
        assert now() < deadline
        time.sleep(0.01)


def reach(game, state):
    until(lambda: game.status.state in (state, "dead"))
    assert game.status.state == state, game.status.fault
    return game.status


def skipped(played):
    return sum(int(each.detail) for each in played.events if each.name == "frames_skipped")


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "game.journal"


@pytest.fixture
def collect(journal):
    return lambda: collect_game([journal], journal.with_suffix(".mkv"))


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start(player="human", rules=RULES, display=None):
            game = GameProcess(rules, TEXT, display=display, player=player)
            stack.callback(game.close)
            game.start()
            return game

        yield start


def test_a_killed_game_goes_on_at_the_same_frame(start, journal, collect, capfd):
    rules = GameRules(stage_frame_limit=100)
    script = RUN * 140 + bytes([START, 0, START, 0]) + RUN * 56
    game, origin = start(script, rules), now()
    game.order(Orders(PlayPlan(journal, origin, 60)))
    until(lambda: game.status.frames > 130)
    psutil.Process(game.pid).kill()
    assert "ended unexpectedly" in reach(game, "dead").fault
    game.start()
    game.order(Orders(PlayPlan(journal, origin, 60)))
    status = reach(game, "finished")
    played = collect()

    replay, ram = Mario(rules), np.concatenate(list(played.ram))
    with av.open(journal.with_suffix(".mkv")) as video:
        for action, row, picture in zip(script, ram, video.decode(), strict=True):
            step = replay.step(action)
            assert step.ram == row.tobytes()
            assert np.array_equal(picture.to_ndarray(format="rgb24"), step.screen)
    assert played.track.action.tobytes() == script
    assert played.scorecards[0] == replay.scorecard
    assert (status.frames, status.stage, status.deaths) == (200, "1-2", 1)
    assert status.seconds_played == (200 + skipped(played)) / 60
    events = [each for each in played.events if each.name != "frames_skipped"]
    expected = [("life_lost", 105), ("stage_timed_out", 105), ("new_stage", 106)]
    assert [(each.name, each.frame) for each in events] == expected
    assert [each.time for each in events] == [played.track.time[each.frame] for each in events]
    notices = [notice for notice in game.notices() if isinstance(notice, Notice)]
    assert [(n.time - origin, n.name) for n in notices] == [each[:2] for each in events]
    assert capfd.readouterr() == ("", "")


def test_pauses_stalls_and_extensions_keep_the_count_exact(start, journal, collect):
    game, origin = start("simulated", display=0), now()
    game.order(Orders("practice"))
    until(lambda: game.status.buttons_seen)
    assert not journal.exists()
    game.order(Orders(PlayPlan(journal, origin, 600)))
    until(lambda: game.status.frames)
    child = psutil.Process(game.pid)
    child.suspend()
    until(lambda: "not responding" in game.status.fault)
    time.sleep(0.2)
    child.resume()
    before = reach(game, "paused")  # by itself, after so long a freeze
    freeze = [notice for notice in game.notices() if isinstance(notice, Freeze)][-1]
    assert freeze.seconds > 3 > before.seconds_played
    time.sleep(0.3)
    assert game.status.seconds_played == before.seconds_played
    seconds = int(before.seconds_played) + 1
    game.order(Orders(PlayPlan(journal, origin, seconds), known_freeze=freeze.end))
    assert reach(game, "finished").seconds_played == seconds
    game.order(Orders(PlayPlan(journal, origin, seconds + 1), known_freeze=freeze.end))
    assert reach(game, "finished").seconds_played == seconds + 1
    assert game.status.picture.shape == (240, 256, 3)

    played = collect()
    assert np.isclose(played.track.time, freeze.start - origin, rtol=0).any()
    assert len(played.track.time) + skipped(played) == 60 * (seconds + 1)
    assert np.diff(played.track.time).min() > 0.5 / 60 - 1e-6


def test_a_game_that_stays_hung_is_ended_and_can_go_on(start, journal, monkeypatch):
    monkeypatch.setattr(process, "HUNG_SECONDS", 3.5)
    game, origin = start("simulated"), now()
    game.order(Orders(PlayPlan(journal, origin, 600)))
    until(lambda: game.status.frames)
    psutil.Process(game.pid).suspend()
    assert "stopped responding" in reach(game, "dead").fault
    game.start()
    game.order(Orders(PlayPlan(journal, origin, 600)))
    assert not reach(game, "playing").fault


def test_play_waits_for_an_unplugged_joypad(start, journal, collect, monkeypatch, tmp_path):
    joypad = RemoteJoypad(monkeypatch, tmp_path, process)
    game = start()
    joypad.do("plug")
    until(lambda: game.status.controller != "Keyboard")
    game.order(Orders(PlayPlan(journal, now(), 600)))
    reach(game, "playing")
    for button in range(12):
        joypad.do("Button", button, 1)
    joypad.do("unplug")
    assert reach(game, "paused").controller_missing
    joypad.do("plug")
    assert not reach(game, "playing").controller_missing
    game.order(Orders())
    reach(game, "idle")
    pressed = np.bitwise_or.reduce(collect().track.action)
    assert pressed & 0b1111 == A | B  # Select and Start were pressed too


_PARENT = """
import sys, time
from pathlib import Path
from acquisition.game.process import GameProcess
from acquisition.game.messages import Orders, PlayPlan
from protocol.study_file import parse_study
study = parse_study("")
game = GameProcess(study.game, study.text, display=None, player="simulated")
game.start()
game.order(Orders(PlayPlan(Path(sys.argv[1]), 0, 600)))
while not game.status.frames:
    time.sleep(0.01)
print(game.pid, "pygame" in sys.modules, flush=True)
time.sleep(120)
"""


def test_the_game_outlasts_a_frozen_parent_but_not_a_dead_one(journal, collect):
    def stored_until():
        return max((record.time for record in last_records(journal).values()), default=0)

    with subprocess.Popen([sys.executable, "-c", _PARENT, journal], stdout=subprocess.PIPE) as run:
        try:
            pid, pygame_in_parent = run.stdout.readline().split()
            child = psutil.Process(int(pid))
            interpreter(run).suspend()
            frozen = now()
            until(lambda: stored_until() > frozen + 1.5)
        finally:
            run.kill()
    times = collect().track.time
    assert pygame_in_parent == b"False"
    assert times[-1] > frozen + 1.5  # long after the pipe was full
    with pytest.raises(psutil.NoSuchProcess):
        until(lambda: child.cmdline() is None)


def test_play_waits_for_the_journals_last_writer(start, journal):
    game = start(RUN * 3)
    reach(game, "idle")
    with journal_lock(journal):
        game.order(Orders(PlayPlan(journal, now(), 60)))
        reach(game, "loading")
        time.sleep(1)
        assert game.status.state == "loading" and not journal.exists()
    assert reach(game, "finished").frames == 3


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_frames_outlast_a_disk_that_is_full_at_the_end(start, journal, collect):
    game = start(RUN * 6000)
    game.order(Orders(PlayPlan(journal, now(), 600)))
    until(lambda: game.status.stored_at)
    child = psutil.Process(game.pid)
    usual = child.rlimit(psutil.RLIMIT_FSIZE)
    child.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
    until(lambda: "kept in memory" in game.status.fault)
    assert game.status.state == "playing"
    with pytest.raises(LabError, match="cannot be written"):
        game.close()
    child.rlimit(psutil.RLIMIT_FSIZE, usual)
    until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    game.close()
    assert (game.status.state, game.status.fault) == ("finished", "")
    assert len(collect().track.time) == game.status.frames


def test_a_failure_in_the_game_is_told_in_words(start, journal):
    journal.write_text("not a journal" * 100)
    game = start()
    game.order(Orders(PlayPlan(journal, now(), 1)))
    assert "not a database" in reach(game, "dead").fault


def test_real_presses_give_the_recorded_ram(data):
    source = data / "toadstool"
    expected = json.loads((source / "expected.json").read_text())["participant_0"]
    session = source / "participants" / "participant_0" / "participant_0_session.json"
    game = Mario(RULES, preload=True)
    sums = [zlib.crc32(game.step(a).ram) for a in json.loads(session.read_text())["obs"][:5001]]
    game.close()
    assert [each.model_dump() for each in game.scorecard.finished] == expected["finished_stages"][
        :2
    ]
    known = {
        int(k): crc for k, crc in expected["ram_crc32_after_frame"].items() if int(k) < len(sums)
    }
    assert known and known == {frame: sums[frame] for frame in known}
