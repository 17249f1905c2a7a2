"""Each fault gives a specific alarm and a logged event, and everything else keeps recording."""

import shutil
import sqlite3
import sys
import time
from contextlib import closing

import numpy as np
import psutil
import pytest

from acquisition.game import process
from acquisition.recording import alarms
from acquisition.recording.recovery import find_interrupted, recover
from acquisition.storage.journal import last_records
from acquisition.storage.session_reader import load_session
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.verify import verify_session
from protocol.errors import LabError
from tests.running import details, toadstool, until
from tests.virtual_joypad import RemoteJoypad


@pytest.fixture
def alarmed(request):
    """Waits for an alarm, and notes how long it took for the fault benchmark."""

    def wait(run, source):
        began = time.monotonic()
        alarm = until(lambda: run.alarm(source))
        request.node.user_properties.append(("seconds to alarm", time.monotonic() - began))
        assert alarm.remedy
        return alarm

    return wait


def saved(run, source, *, whole=("bvp", "eda", "acc", "temp")):
    """Save, and check that the fault was logged and the rest is sound."""
    folder = run.end()
    session = load_session(folder)
    assert any(source in each for each in details(session, "fault"))
    assert verify_session(folder) == []
    for name in whole:
        stream = session.streams[name]
        assert np.diff(stream.time).max() < 1.5 / stream.spec.nominal_rate
    return session


def frames_stand_still(run):
    until(lambda: run.view().game.state == "paused")
    frames = run.view().game.frames
    time.sleep(0.4)
    return run.view().game.frames == frames


def test_camera_unplugged(start, alarmed):
    run = start().reach("play").play()
    run.rig.camera.plugged_in = False
    alarmed(run, "camera")
    assert frames_stand_still(run)
    run.rig.camera.plugged_in = True
    run.play()
    for _ in range(10):
        shown = run.conductor.live.last_frame
        until(lambda shown=shown: run.conductor.live.last_frame is not shown)
    session = saved(run, "camera")
    assert details(session, "paused") == ["waiting for the camera"]
    (resumed,) = (event.time for event in session.events if event.name == "resumed")
    assert np.count_nonzero(session.video.time > resumed) > 5


def test_play_can_go_on_without_a_camera_that_stays_away(start):
    run = start().reach("play").play()
    run.rig.camera.plugged_in = False
    until(lambda: run.view().paused)
    run.conductor.resume()
    assert "without the camera" in details(saved(run.play(), "camera"), "override")[-1]


def test_joypad_unplugged(start, alarmed, monkeypatch, tmp_path):
    joypad = RemoteJoypad(monkeypatch, tmp_path, process)
    joypad.do("plug")
    run = start(player="human").reach("play").play()
    joypad.do("Button", 1, 1)
    until(lambda: run.view().game.buttons)
    joypad.do("unplug")
    alarmed(run, "Joypad")
    assert frames_stand_still(run)
    joypad.do("plug")
    assert details(saved(run.play(), "Joypad"), "paused") == ["waiting for the joypad"]


def test_wristband_silent(start, alarmed):
    run = start().reach("play").play()
    run.rig.sensors[0]._publisher.tracks = []  # its streams stay, and carry nothing
    assert not alarmed(run, "wristband").expected
    assert run.view().devices[0].state == "fault"
    session = saved(run.play(), "wristband")
    assert session.game.time[-1] > session.streams["bvp"].time[-1] + 1
    assert session.info.quality["complete"] < 1


def test_game_process_dies(start, alarmed):
    presses = bytes([130] * 100 + [131] * 30 + [130] * 170)
    run = start(player=presses).reach("play").play(120)
    psutil.Process(run.game.pid).kill()
    alarmed(run, "Game")
    until(lambda: run.view().game.state == "paused")
    run.conductor.resume()
    assert saved(run.reach("wrap_up"), "Game").game.action.tobytes() == presses


def test_slow_disk(start, alarmed):
    run = start().reach("play").play()
    with closing(sqlite3.connect(run.conductor._session.streams_path)) as other:
        other.execute("BEGIN IMMEDIATE")  # every commit now waits
        assert "slow" in alarmed(run, "Disk").message
        assert run.view().devices[0].state != "recording"
        run.play()
    until(lambda: not run.alarm("Disk"))
    assert saved(run, "Disk").info.dropped_video_frames == 0


def test_a_fault_that_turns_into_another_is_logged_again(start, monkeypatch):
    run = start().reach("warmup")
    monkeypatch.setattr(alarms, "RESERVE", 1e18)
    until(lambda: run.alarm("Disk"))
    database = run.conductor._recorder.journal._connection
    database.execute("PRAGMA max_page_count = 1")
    run.conductor.mark("long " * 2000)
    until(lambda: "Writing fails" in run.alarm("Disk").message)
    database.execute("PRAGMA max_page_count = 1000000")
    logged = " ".join(details(load_session(run.end()), "fault"))
    assert "almost full" in logged
    assert "Writing fails" in logged


def test_full_disk(start, alarmed):
    run = start().reach("play").play()
    database = run.conductor._recorder.journal._connection
    database.execute("PRAGMA max_page_count = 1")
    assert "full" in alarmed(run, "Disk").message
    run.play(60)
    database.execute("PRAGMA max_page_count = 1000000")
    until(lambda: not run.alarm("Disk"))
    assert saved(run, "Disk").info.dropped_video_frames == 0


def test_what_a_full_disk_never_takes_goes_to_the_study(study, start, alarmed):
    run = start().reach("play").play()
    run.conductor._recorder.journal._connection.execute("PRAGMA max_page_count = 1")
    alarmed(run, "Disk")
    run.conductor.mark("in memory only")
    run.conductor.leave()
    folder = recover(study, *find_interrupted(study)).folder
    assert details(load_session(folder), "note") == ["in memory only"]
    assert not [path for path in folder.iterdir() if path.is_dir()]


def test_nearly_full_disk_drops_and_counts_video(start, alarmed, monkeypatch):
    run = start().reach("play").play()
    with monkeypatch.context() as patch:
        patch.setattr(alarms, "RESERVE", 1e18)
        alarmed(run, "Video")
        run.play()
    session = saved(run.play(), "Video")
    dropped = session.info.dropped_video_frames
    assert dropped == sum(map(int, details(session, "video_dropped"))) > 0
    assert f"{dropped} frames of face video were dropped." in session.info.notices


def test_wall_clock_steps(start, alarmed, monkeypatch):
    run, true_time = start().reach("play").play(), time.time
    monkeypatch.setattr(time, "time", lambda: true_time() - 3600)
    alarmed(run, "Clock")
    session = saved(run.play(), "Clock")
    assert float(details(session, "clock_step")[0].split()[0]) == pytest.approx(-3600, abs=0.1)
    assert 0 < session.info.duration < 240


def test_second_instance(study, start, alarmed):
    run = start().reach("play").play()
    second = toadstool("record", study.path, "--participant", 2, "--headless", "--simulate")
    assert second.returncode == 1
    assert "Another Toadstool Lab" in second.stderr
    alarmed(run, "Second instance")
    saved(run, "Second instance")
    assert len(study.sessions()) == 1


@pytest.mark.skipif(
    sys.platform == "win32", reason="Windows cannot rename a folder with an open file"
)
def test_share_drops_out(study, start, alarmed, tmp_path):
    run = start().reach("play").play()
    away = study.path.rename(tmp_path / "away")
    alarmed(run, "Study folder")
    with pytest.raises(LabError, match="Nothing is lost"):
        run.play().end()
    assert not study.path.exists()
    away.rename(study.path)
    assert saved(run, "Study folder").info.outcome == "completed"


def test_the_study_s_disk_fills(study, start, alarmed, monkeypatch):
    run, usage = start().reach("play").play(), shutil.disk_usage

    def study_is_full(path):
        return usage(path)._replace(free=0) if path.is_relative_to(study.path) else usage(path)

    monkeypatch.setattr(shutil, "disk_usage", study_is_full)
    assert "no room" in alarmed(run, "Study folder").message
    assert saved(run.play(), "Study folder").info.dropped_video_frames == 0


def test_a_session_is_found_again_in_a_study_restored_without_it(study, start):
    start().reach("play").play().conductor.leave()
    shutil.rmtree(*study.path.glob("participant-*"))
    (interrupted,) = find_interrupted(study)
    assert len(load_session(recover(study, interrupted).folder).game.time) >= 30


def test_power_loss_leaves_what_was_synced(start, tmp_path, request):
    """The database without its write-ahead log is what the last checkpoint synced."""
    run, ages = start().reach("play").play(90), []
    session = run.conductor._session
    for n in range(12):
        for path in (session.streams_path, session.game_path()):
            moment, copy = run.view().seconds, shutil.copy(path, tmp_path / f"{n}-{path.name}")
            try:
                ages.append(moment - max(each.time for each in last_records(copy).values()))
            except (LabError, ValueError):
                continue  # copied in mid-checkpoint, when the log itself has just been synced
        time.sleep(0.2)
    request.node.user_properties.append(("oldest sync in seconds", max(ages)))
    assert min(ages) < 2


def test_no_room_is_found_out_before_the_start(study, start, monkeypatch):
    usage = shutil.disk_usage(study.path)._replace(free=200_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(LabError, match="200 MB are free"):
        start()
    assert find_interrupted(study) == []


def test_heavy_work_cannot_start_during_a_recording(study, start, tmp_path):
    run = start().reach("warmup")
    with pytest.raises(LabError, match="while this computer is recording"):
        export_study(study, tmp_path / "out", ExportOptions())
    study.include(run.conductor.finish().folder)
    assert export_study(study, tmp_path / "out", ExportOptions(include_simulated=True)).participants
