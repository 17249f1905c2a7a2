"""Saving what a journal holds, when the study, the disk or the journal is not as it was."""

import errno
import os
import shutil
import stat
import time

import numpy as np
import pytest

from acquisition.clock import now
from acquisition.devices.base import Block
from acquisition.devices.signals import E4, variant
from acquisition.recording.finish import finish
from acquisition.recording.recorder import Recorder
from acquisition.recording.records import Heartbeat
from acquisition.recording.recovery import find_interrupted, pick_up, recover
from acquisition.storage import unfinished
from acquisition.storage.checksums import damage
from acquisition.storage.session import StoredAnswer
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.unfinished import SessionHeader, Unfinished
from acquisition.storage.withdrawal import withdraw
from protocol.errors import LabError
from protocol.forms import Consent, Question, Signature
from tests.running import details

posix_only = pytest.mark.skipif(os.name != "posix", reason="POSIX only")


def begin(study, participant="1", name="Signed In Ink"):
    """A session with consent, and its open recorder."""
    session = Unfinished.begin(study, participant)
    session.open(
        SessionHeader(
            participant=participant,
            study_path=study.path,
            study=study.definition(),
            study_file=study.text(),
            start_unix=time.time(),
            simulated=True,
            consent=Consent(data=True, video=True),
            signature=Signature(typed=name),
            signed_unix=time.time(),
        )
    )
    recorder = Recorder(now(), run=0)
    recorder.start_storing(session.streams_path)
    recorder.heartbeat(Heartbeat(origin=recorder.origin, unix=time.time()))
    return session, recorder


def interrupted(study, participant="1"):
    session, recorder = begin(study, participant)
    recorder.close()
    return session


def deliver(recorder, spec, values):
    recorder.samples(Block(spec, np.array(values, float), now()))
    time.sleep(0.02)


def test_a_resume_with_another_device_keeps_unlike_samples_apart(study):
    raw = variant(E4["eda"], unit="uncalibrated", calibrated=False, source="the first")
    session, recorder = begin(study)
    deliver(recorder, raw, [900, 901])
    deliver(recorder, variant(E4["acc"], channels=("x", "y")), [[1, 2]])
    deliver(recorder, E4["bvp"], [1, 2])
    recorder.close()
    for values in ([2.5], [2.75]):
        *_, recorder = pick_up(session, simulated=True)
        deliver(recorder, E4["eda"], values)
        deliver(recorder, E4["acc"], [[1, 2, 3]])
        deliver(recorder, variant(E4["bvp"], device_clock="own"), [3])
        recorder.close()

    saved = finish(study, session)
    streams = load_session(saved.folder).streams
    assert {name: each.values.tolist() for name, each in streams.items()} == {
        "eda": [2.5, 2.75],
        "eda_part2": [900, 901],
        "acc": [[1, 2, 3], [1, 2, 3]],
        "acc_part2": [[1, 2]],
        "bvp": [1, 2, 3, 3],
    }
    assert (streams["eda"].spec.calibrated, streams["eda_part2"].spec.calibrated) == (True, False)
    assert any("the first" in each and "eda_part2" in each for each in saved.notices)


def test_text_that_is_not_unicode_does_not_keep_a_session_from_being_saved(study):
    text = "Zo\udceb 参加 😀 \ud83d"
    session, recorder = begin(study, name=text)
    recorder.event("note", text, now())
    value = Question(key="why", text="Why?", kind="text").read(text)
    recorder.answers("questionnaire", [StoredAnswer(key="why", value=value)])
    recorder.close()
    stored = load_session(finish(study, session).folder)
    assert details(stored, "note") == [stored.info.answers["why"]] == ["Zo? 参加 😀 ?"]


def test_a_journal_of_version_1_keeps_its_answers_and_its_pauses(study):
    session, recorder = begin(study)
    recorder.journal.append("answers", 1.0, b'{"age": 30, "sex": "Male"}')
    recorder.event("paused", "Paused by the operator.", now())
    recorder.close()
    stored = load_session(finish(study, session).folder)
    assert stored.info.answers == {"age": 30, "sex": "Male"}
    assert details(stored, "paused") == ["by the operator"]


def test_a_marker_after_a_failed_save_does_not_block_the_next_try(study):
    session, recorder = begin(study)
    recorder.close()
    recorder.event("marker", "", now())
    recorder.close()
    assert damage(finish(study, session).folder) == []


def test_a_copy_of_a_study_does_not_take_the_original_s_journal(study, tmp_path):
    session = interrupted(study)
    copy = StudyFolder(shutil.copytree(study.path, tmp_path / "copy"))
    (found,) = find_interrupted(copy)
    assert str(study.path) in found.problem
    with pytest.raises(LabError, match="copied before it was saved"):
        recover(copy, found)
    assert str(session.journal) in withdraw(copy, "1").unreached[0]
    assert finish(study, session).folder == session.folder
    assert find_interrupted(copy) == []


def test_a_moved_study_is_recovered_in_its_new_place(study, tmp_path):
    interrupted(study)
    moved = StudyFolder(study.path.rename(tmp_path / "moved"))
    assert recover(moved, *find_interrupted(moved)).folder.parent == moved.path


@pytest.mark.parametrize("name", ["streams.sqlite", "opening.json"])
def test_a_damaged_journal_is_named_and_hides_no_other(study, tmp_path, name):
    damaged = interrupted(study, "1")
    interrupted(study, "2")
    (damaged.journal / name).write_bytes(b"damaged" * 100)
    first, second = find_interrupted(study)
    assert (name in first.problem, second.can_resume) == (True, True)
    assert find_interrupted(StudyFolder.open_or_create(tmp_path / "other")) == []
    withdraw(study, "1")
    assert not damaged.journal.exists()


def test_a_share_that_goes_just_after_the_writing_still_gives_a_saved_session(
    study, tmp_path, monkeypatch
):
    session, remove = interrupted(study), unfinished.remove_folder
    with monkeypatch.context() as patch:
        patch.setattr(
            unfinished, "remove_folder", lambda p: (remove(p), study.path.rename(tmp_path / "away"))
        )
        assert finish(study, session).folder == session.folder
    (tmp_path / "away").rename(study.path)
    assert find_interrupted(study) == []
    assert damage(session.folder) == []


def test_files_that_were_written_stay_if_the_journal_is_lost(study):
    session = interrupted(study)
    (session.folder / "face.mkv").write_bytes(b"all there is")
    shutil.rmtree(session.journal)
    assert find_interrupted(study) == []
    assert (session.folder / "face.mkv").exists()
    withdraw(study, "1")
    assert not session.folder.exists()


@posix_only
def test_a_journal_is_closed_to_other_accounts(study, private_home):
    private_home.chmod(0o755)
    assert stat.S_IMODE(interrupted(study).journal.stat().st_mode) == 0o700


@posix_only
def test_a_share_that_cannot_sync_folders_takes_a_session(study, monkeypatch):
    def sync_files_only(handle):
        if stat.S_ISDIR(os.fstat(handle).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync_files_only)
    assert damage(finish(study, interrupted(study)).folder) == []


@posix_only
def test_a_disk_that_fills_while_saving_gives_a_remedy(study):
    import resource

    session, recorder = begin(study)
    deliver(recorder, E4["bvp"], np.random.default_rng(0).random(20_000))
    recorder.close()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(LabError, match="Nothing is lost"):
            finish(study, session)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(load_session(finish(study, session).folder).streams["bvp"].time) == 20_000
