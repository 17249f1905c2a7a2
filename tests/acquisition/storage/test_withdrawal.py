import pytest

from acquisition.storage.backup import back_up, catch_up
from acquisition.storage.checksums import damage
from acquisition.storage.withdrawal import withdraw
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.report import write_reports
from analysis.verify import verify_session
from protocol.errors import LabError
from tests.synthetic import make_session


@pytest.fixture
def second(study, tmp_path):
    """A second location that holds copies of participants 1 and 2."""
    place = tmp_path / "second"
    (study.path / "study.toml").write_text(f"[study]\nbackup_folder = '{place}'")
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


def test_withdrawal_removes_everything_and_lists_the_exports(study, second, tmp_path, start):
    start("1").reach("warmup").conductor.finish()
    start("1").reach("warmup").conductor.leave()
    export_study(study, tmp_path / "out", ExportOptions(format="table"))
    write_reports(study)

    assert [use.path for use in withdraw(study, "1")] == [str(tmp_path / "out")]
    assert not names(study.path, "*participant-1*") | names(second, "*participant-1*")
    assert not names(study.path, "*.html")
    assert not list(tmp_path.parent.glob("home*/journals/*/opening.json"))
    assert [each.info.participant for each in study.sessions()] == ["2"]
    assert len(names(second, "session.h5")) == 1
    with pytest.raises(LabError, match="no participant"):
        withdraw(study, "1")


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
    away.rename(second)
    catch_up(study)
    assert not names(second, "participant-2*")
    assert study.next_participant() == "3"
