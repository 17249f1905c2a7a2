import os
import stat

import pytest

from acquisition.storage import holdings
from acquisition.storage.checksums import settled_state
from acquisition.storage.session_reader import read_info
from acquisition.storage.study_folder import StudyFolder, check_id
from protocol.errors import LabError
from tests.running import until
from tests.synthetic import make_session
from tests.tiny_sessions import record

posix_only = pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_awkward_ids_stay_text_and_stay_inside_the_study(study):
    ids = ["../x", "=1+1", "<b>", "CON", "参加者", "a", "A", "x" * 64, ".", "a_session-1"]
    for participant in ids:
        folder = make_session(study, check_id(participant), frames=0, video=False)
        assert folder.parent == study.path
        assert folder.name.startswith("participant-")
    assert sorted(each.info.participant for each in study.sessions()) == sorted(ids)


@pytest.mark.parametrize("participant", ["", "  ", "a\nb", "a\0", "x" * 65])
def test_an_impossible_id_is_refused(participant):
    with pytest.raises(LabError, match="1 to 64 characters"):
        check_id(participant)


@posix_only
def test_a_new_study_is_closed_to_other_accounts(study):
    assert mode(study.path) == 0o700


@posix_only
def test_a_study_in_a_shared_folder_follows_its_permissions(tmp_path):
    umask = os.umask(0o022)
    try:
        tmp_path.chmod(0o2770)
        study = StudyFolder.open_or_create(tmp_path / "study")
        folder = make_session(study, frames=0, video=False)
        with study.locked(), study.editing_registry():
            assert mode(study.path) == mode(tmp_path)
            assert all(mode(path) & stat.S_IWGRP for path in (folder, *study.path.rglob("*")))
    finally:
        os.umask(umask)


def test_a_damaged_session_is_named_and_hides_no_other(study):
    good, bad = (make_session(study, each, frames=0, video=False) for each in "12")
    (bad / "session.h5").write_bytes(b"not HDF5")
    unreadable = []
    assert [each.folder for each in study.sessions(unreadable)] == [good]
    assert bad.name in unreadable[0].cause
    assert study.next_participant() == "3"


def test_a_study_file_saved_by_windows_notepad_opens(study):
    path = study.path / "study.toml"
    path.write_text(study.text().replace('"Yes"', '"Já"'), encoding="utf-8-sig", newline="\r\n")
    assert study.definition().text.yes == "Já"


def test_a_listing_opens_only_the_files_that_have_changed(study, monkeypatch):
    folder, opened = record(study, "1", 1), []
    until(lambda: settled_state(folder / "session.h5"))
    (entry,) = study.sessions()
    monkeypatch.setattr(holdings, "read_info", lambda path: opened.append(path) or read_info(path))
    assert (study.sessions(), opened) == ([entry], [])
    (folder / "session.h5").write_bytes(b"no session")
    assert study.sessions(left_out := []) == []
    assert [problem.trouble for problem in left_out] == ["damaged"]
