import time

import h5py
import numpy as np
import pytest

from acquisition.recording.losses import last_heartbeat
from acquisition.recording.records import HEARTBEAT
from acquisition.recording.recovery import find_interrupted
from acquisition.segments import Timeline
from acquisition.storage.journal import Journal, last_records
from acquisition.storage.session_reader import load_session
from analysis.verify import verify_session
from protocol.errors import LabError
from protocol.forms import Consent, Signature
from tests.running import SIGNATURE, details, until


def test_a_whole_session_lands_in_one_file_on_one_clock(study, start, private_home):
    before = time.time()
    run = start(play=600).reach("play").play(60)
    until(lambda: all(device.state == "recording" for device in run.view().devices))
    seconds = int(run.view().game.seconds_played) + 3
    run.conductor._steps.flow.extension = seconds - 600
    run.conductor.mark()
    run.conductor.mark("=1+1 <b>ü\0")
    folder = run.reach("wrap_up").end()

    session = load_session(folder)
    assert (session.info.outcome, session.info.simulated) == ("completed", True)
    assert session.info.answers["age"] == 30
    phases = {
        span.name: span for span in Timeline(session.info, session.events, session.game).phases
    }
    assert list(phases) == [phase.name for phase in session.study.phases]
    assert details(session, "note")[0].startswith("=1+1 <b>ü")
    start_of_play, end_of_play = phases["play"].start, phases["play"].end
    skipped = sum(map(int, details(session, "frames_skipped")))
    assert len(session.game.time) + skipped == 60 * seconds
    assert start_of_play <= session.game.time[0] < session.game.time[-1] <= end_of_play
    assert start_of_play - 0.6 < session.video.arrival[0]
    assert session.video.time[0] <= session.game.time[0]
    assert session.video.time[-1] <= end_of_play
    assert verify_session(folder) == []
    assert not list(private_home.glob("journals/*"))
    with h5py.File(folder / "session.h5") as file:
        assert (file.attrs["format_version"], file.attrs["participant"]) == (3, "1")
        assert before <= file.attrs["start_unix"] <= time.time()
        assert file.attrs["study_file"] == study.text()
        assert file["game/ram"].shape == (len(session.game.time), 2048)
        for name in ("bvp", "eda", "acc", "temp"):
            assert (np.diff(file[f"streams/{name}/time"]) > 0).all()
            assert file[f"streams/{name}"].attrs["unit"]


def test_nothing_is_stored_before_consent_or_after_a_refusal(study, start, private_home):
    for video in (True, False):
        run = start().reach("consent")
        assert run.conductor.live.window("bvp", 5).values.size
        assert [device.state for device in run.view().devices[:2]] == ["live", "live"]
        assert not list(private_home.glob("journals/*"))
        run.conductor.give_consent(Consent(data=False, video=video), Signature())
        assert run.view().ended == "refused"
        assert run.conductor.finish() is None
        assert not [path for path in study.path.iterdir() if path.is_dir()]
        assert not list(private_home.glob("journals/*"))


def test_a_refusal_after_a_consent_that_could_not_be_stored_keeps_nothing(study, start):
    run = start().reach("consent")
    session = run.conductor._session
    session.streams_path.mkdir(parents=True)  # so that the journal cannot be made
    with pytest.raises(LabError, match="cannot be written"):
        run.conductor.give_consent(Consent(data=True, video=True), SIGNATURE)
    run.conductor.give_consent(Consent(data=False, video=False), Signature())
    assert run.conductor.finish() is None
    assert not (session.journal.exists() or session.folder.exists())


def test_refusing_video_closes_the_camera(start):
    run = start().reach("play", video=False).play()
    assert run.rig.camera.health().state == "closed"
    assert run.conductor.live.last_frame is None
    folder = run.end()
    assert not (folder / "face.mkv").exists()
    assert not len(load_session(folder).video.time)


def test_consent_needs_a_signature_and_cannot_be_skipped(start):
    run = start().reach("consent")
    with pytest.raises(LabError, match="not signed"):
        run.conductor.give_consent(Consent(data=True, video=True), Signature(typed=" "))
    for command in (run.conductor.skip, run.conductor.advance):
        with pytest.raises(LabError):
            command()
    assert run.view().phase.kind == "consent"


def test_the_signature_is_kept_apart_from_the_session(study, start):
    run = start().reach("warmup")
    run.conductor.abort("felt unwell")
    folder = run.conductor.finish().folder
    assert next(study.path.glob("signed-consent/*")).read_bytes().startswith(b"%PDF")
    assert not any(SIGNATURE.typed.encode() in path.read_bytes() for path in folder.iterdir())
    session = load_session(folder)
    assert (session.info.outcome, details(session, "aborted")) == (
        "aborted",
        ["warmup: felt unwell"],
    )


def test_skipping_extending_and_pausing_are_logged(start):
    run = start().reach("warmup")
    conductor = run.conductor
    conductor.extend(600)
    conductor.pause()
    time.sleep(0.3)
    left = run.view().seconds_left
    time.sleep(0.3)
    assert run.view().seconds_left == left > 590
    conductor.resume()
    until(lambda: run.view().seconds_left < left)
    with pytest.raises(LabError, match="not complete"):
        conductor.advance()
    conductor.skip("lift broken")
    assert [step.state for step in run.view().steps[3:7]] == ["done", "skipped", "current", "ahead"]
    session = load_session(conductor.finish().folder)
    assert details(session, "extended") == ["warmup: by 600 s"]
    assert details(session, "skipped") == ["warmup: lift broken"]
    assert len(details(session, "paused")) == len(details(session, "resumed")) == 1
    assert "lift broken" in (conductor.study.sessions()[0].folder / "session.log").read_text()


def test_a_failing_check_holds_play_back_until_it_is_overridden(start):
    run = start().reach("instructions")
    run.rig.camera.plugged_in = False
    until(lambda: any("camera" in each.title for each in run.view().blockers))
    with pytest.raises(LabError, match="override"):
        run.conductor.advance()
    run.conductor.override("no spare camera")
    run.reach("play").play()
    assert "no spare camera" in details(load_session(run.end()), "override")[0]


def test_a_repeat_is_a_new_session_and_the_operator_chooses(study, start):
    first, second = (start("7").reach("warmup").conductor.finish().folder for _ in range(2))
    assert first != second
    assert study.next_participant() == "8"
    assert [each.included for each in study.sessions()] == [False, False]  # both aborted
    study.include(second)
    assert [each.included for each in study.sessions()] == [False, True]


def test_play_resumes_at_the_same_frame(study, start):
    presses = bytes([130] * 100 + [131] * 30 + [130] * 170)
    run = start(player=presses).reach("play").play(140)
    run.conductor.leave()
    (interrupted,) = find_interrupted(study)
    assert (interrupted.step, interrupted.can_resume) == ("Play", True)

    run = start(interrupted, player=presses)
    assert run.view().paused
    run.conductor.resume()
    folder = run.reach("wrap_up").end()
    session = load_session(folder)
    assert session.game.action.tobytes() == presses
    assert session.info.outcome == "completed"
    assert "broke off" in session.info.notices[0]
    assert len(session.streams["bvp"].gaps) == 1
    assert (np.diff(session.video.time) > 0).all()
    assert verify_session(folder) == []


def test_a_session_resumes_again_and_again_and_after_a_restart_of_the_computer(study, start):
    session = "1"
    for step in ("questionnaire", "baseline", "wrap_up"):
        run = start(session, play=0.5)
        run.conductor.resume()
        run.reach(step).conductor.leave()
        (session,) = find_interrupted(study)
        assert session.step == run.view().phase.title
        # After a restart, the host clock counts from somewhere else.
        last = last_records(session.session.streams_path)
        beat = last_heartbeat(last)
        moved = beat.model_copy(update={"origin": beat.origin + 5000})
        journal = Journal(session.session.streams_path)
        journal.append(HEARTBEAT, last[HEARTBEAT].time, moved.model_dump_json().encode())
        journal.close()
    stored = load_session(start(session).end())
    assert (stored.info.outcome, stored.info.answers["age"]) == ("completed", 30)
    assert details(stored, "phase_start") == [phase.name for phase in stored.study.phases]
    assert sum("date and time" in each for each in details(stored, "interrupted")) == 3
    assert 0 < time.time() - stored.info.start_unix - stored.info.duration < 60
