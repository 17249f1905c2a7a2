import shutil

import pytest

from acquisition.storage.backup import back_up, catch_up
from acquisition.storage.checksums import damage
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.withdrawal import withdraw
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.report import write_reports
from analysis.verify import verify_session
from protocol.errors import LabError
from tests.synthetic import make_session


def name_second_location(study, place):
    (study.path / "study.toml").write_text(f"[study]\nbackup_folder = '{place}'")


@pytest.fixture
def second(study, tmp_path):
    """A second location that holds copies of participants 1 and 2."""
    place = tmp_path / "second"
    name_second_location(study, place)
    for participant in "12":
        back_up(study, make_session(study, participant, frames=30))
    return place


def names(folder, pattern="*"):
    return {path.relative_to(folder).as_posix() for path in folder.rglob(pattern)}


def test_a_recorded_session_gets_a_verified_copy(study, second, start):
    folder = start("3").reach("warmup").conductor.finish().folder
    (copy,) = second.glob(f"*/{folder.name}")
    assert damage(copy) == []
    assert names(copy) == names(folder)
    assert not names(second, "*.pdf")


def test_withdrawal_removes_everything_and_lists_the_exports(
    study, second, tmp_path, start, private_home
):
    start("1").reach("warmup").conductor.finish()
    start("1").reach("warmup").conductor.leave()
    export_study(study, tmp_path / "out", ExportOptions(format="table"))
    write_reports(study)

    assert [use.path for use in withdraw(study, "1")] == [str(tmp_path / "out")]
    assert not names(study.path, "*participant-1*") | names(second, "*participant-1*")
    assert not names(study.path, "*.html")
    assert not list(private_home.glob("journals/*"))
    assert [each.info.participant for each in study.sessions()] == ["2"]
    assert len(names(second, "session.h5")) == 1
    with pytest.raises(LabError, match="no participant"):
        withdraw(study, "3")


def test_withdrawing_the_video_leaves_a_sound_session(study, second, tmp_path):
    export_study(study, tmp_path / "faces", ExportOptions(format="frames"))
    export_study(study, tmp_path / "table", ExportOptions(format="table"))
    assert [use.path for use in withdraw(study, "1", video_only=True)] == [str(tmp_path / "faces")]
    first, other = study.sessions()
    assert (first.info.consent.video, other.video_allowed) == (False, True)
    assert len(names(study.path, "face.mkv")) == len(names(second, "face.mkv")) == 1
    assert verify_session(first.folder) == verify_session(*second.glob("*/participant-1*")) == []


def test_withdrawal_reaches_a_second_location_that_was_unplugged(study, second, tmp_path):
    away = second.rename(tmp_path / "away")
    (use,) = withdraw(study, "2")
    assert "out of reach" in use.kind
    with pytest.raises(LabError, match="cannot be reached"):
        catch_up(study)
    away.rename(second)
    catch_up(study)
    assert not names(second, "participant-2*")
    assert study.next_participant() == "3"


def test_withdrawal_reaches_a_second_location_under_a_new_path(study, second, tmp_path):
    name_second_location(study, moved := second.rename(tmp_path / "moved"))
    withdraw(study, "2")
    assert {path.name for path in moved.glob("*/*")} == {"participant-1_session-1"}


def test_withdrawal_reaches_the_copy_of_a_session_that_was_deleted_by_hand(study, second):
    shutil.rmtree(study.sessions()[0].folder)
    withdraw(study, "1")
    assert {path.name for path in second.glob("*/*")} == {"participant-2_session-1"}


def test_the_video_is_withdrawn_although_the_study_file_is_broken(study, second):
    (study.path / "study.toml").write_text("[study")
    assert withdraw(study, "1", video_only=True) == []
    assert len(names(study.path, "face.mkv")) == len(names(second, "face.mkv")) == 1


def test_repeating_a_withdrawal_that_was_killed_completes_it(study, monkeypatch):
    make_session(study, frames=0, video=False)
    for leftover in ("reports/index.html", "signed-consent/.partial-0-participant-1_session-1.pdf"):
        (study.path / leftover).parent.mkdir()
        (study.path / leftover).write_text("theirs")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", lambda path: pytest.fail("killed"))
        with pytest.raises(pytest.fail.Exception):
            withdraw(study, "1")
    withdraw(study, "1")
    assert not names(study.path, "*participant-1*") | names(study.path, "*.html")


def test_a_damaged_session_goes_only_with_the_participant_it_must_belong_to(study):
    ids = ("a b", "a-b", "x", "x_session-1")
    folders = {each: make_session(study, each, frames=0, video=False) for each in ids}
    for each in ("a-b", "x", "x_session-1"):
        (folders[each] / "session.h5").write_bytes(b"not HDF5")
    with pytest.raises(LabError, match="may or may not be"):
        withdraw(study, "a b")
    withdraw(study, "x")
    assert [each for each in ids if not folders[each].exists()] == ["x"]


def test_a_damaged_file_never_replaces_its_good_copy(study, second):
    (study.sessions()[0].folder / "game.mkv").write_bytes(b"cut short")
    make_session(study, "3", frames=0, video=False, start_unix=2e9)
    with pytest.raises(LabError, match="has changed since it was saved"):
        catch_up(study)
    assert [damage(copy) for copy in second.glob("*/*")] == [[], [], []]


def test_a_copied_study_never_overwrites_the_original_s_second_copies(study, second, tmp_path):
    twin = StudyFolder(shutil.copytree(study.path, tmp_path / "twin"))
    back_up(study, make_session(study, "3", frames=0, video=False))
    with pytest.raises(LabError, match="another session of that name"):
        back_up(twin, make_session(twin, "3", frames=0, video=False, start_unix=2e9))
