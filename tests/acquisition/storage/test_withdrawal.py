import json
import os
import shutil
import time
from pathlib import Path

import pytest

from acquisition.storage import files
from acquisition.storage.backup import back_up, catch_up
from acquisition.storage.checksums import damage
from acquisition.storage.restoring import keep, repair
from acquisition.storage.study_folder import StudyFolder, find_session
from acquisition.storage.withdrawal import refused_videos, withdraw
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.importing import import_source
from analysis.report import write_reports
from analysis.verify import verify_session
from protocol.errors import LabError
from tests.synthetic import make_session
from tests.tiny_sessions import contents, e4_export, listed, record, spoil, traces

FIRST = "participant-1_session-1"


def test_withdrawal_removes_everything_and_lists_the_exports(kept, tmp_path, start, private_home):
    start("1", study=kept).reach("warmup").conductor.finish()
    start("1", study=kept).reach("warmup").conductor.leave()
    export_study(kept, tmp_path / "out", ExportOptions(format="table"))
    write_reports(kept)

    account = withdraw(kept, "1")
    assert account.complete
    assert str(tmp_path / "out") in [use.path for use in account.uses]
    shutil.rmtree(tmp_path / "out")
    assert not [*tmp_path.rglob("*participant-1*"), *tmp_path.rglob("*.html"), *traces(tmp_path, 1)]
    assert not list(private_home.glob("journals/*"))
    assert (listed(kept), len(traces(tmp_path, 2))) == (["2"], 8)
    with pytest.raises(LabError, match="no participant"):
        withdraw(kept, "3")


def test_withdrawing_the_video_leaves_a_sound_session(study, disk, tmp_path):
    (study.path / "study.toml").write_text(f"[study]\nbackup_folder = '{disk}'")
    back_up(study, folder := make_session(study, frames=6))
    export_study(study, tmp_path / "faces", ExportOptions(format="frames"))
    export_study(study, tmp_path / "table", ExportOptions(format="table"))
    (study.path / "study.toml").write_text("[study")
    (use,) = withdraw(study, "1", video_only=True).uses
    assert use.path == str(tmp_path / "faces")
    assert not [*folder.glob("face*"), *disk.rglob("face*")]
    assert verify_session(folder) == verify_session(*disk.glob(f"*/{FIRST}")) == []


def test_what_was_made_from_the_video_goes_with_it(kept, tmp_path):
    folder = kept.path / FIRST
    made = "face.mp4", "Face (2).avi", "processed/face.csv", "processed/face_aligned/0001.bmp"
    for name in (*made, "interface.txt"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("of session 9.")
    back_up(kept, folder)
    misplaced = (kept.path / "participant-2_session-1").rename(folder / "face study")
    assert folder / "face.mp4" in withdraw(kept, "1", video_only=True).removed
    assert {path.name for path in traces(tmp_path, 9)} == {"interface.txt"}
    assert not damage(misplaced)


@pytest.mark.parametrize("fault", ["a flipped bit", "no checksums and a cut video"])
def test_withdrawing_the_video_never_blesses_damage(kept, disk, fault):
    folder, (copy,) = kept.path / FIRST, disk.glob(f"*/{FIRST}")
    if fault == "a flipped bit":
        spoil(folder / "session.h5")
    else:
        (folder / "checksums.sha256").unlink()
        (folder / "game.mkv").write_bytes(b"game")
    withdraw(kept, "1", video_only=True)
    with pytest.raises(LabError, match=FIRST):
        catch_up(kept)
    assert (bool(damage(folder)), damage(copy), len(traces(copy, 1))) == (True, [], 2)
    assert not repair(kept).problems
    assert [path.name for path in traces(folder, 1) if path.name[0] != "."] == [
        "game.mkv",
        "session.h5",
    ]


def test_withdrawal_finds_what_was_moved_renamed_doubled_and_damaged(kept, tmp_path):
    (kept.path / "pilots").mkdir()
    moved = (kept.path / FIRST).rename(kept.path / "pilots" / "Monday")
    shutil.copytree(moved, kept.path / "Monday - Copy")
    (moved / "session.h5").write_bytes(b"not HDF5")
    (kept.path / "participant-2_session-1").rename(moved / "misplaced")
    next(kept.path.glob("signed-consent/participant-1*")).rename(kept.path / "form.pdf")
    account = withdraw(kept, "1")
    assert account.complete
    assert kept.path / "form.pdf" in account.removed
    assert (traces(tmp_path, 1), listed(kept)) == ([], ["2"])


@pytest.mark.parametrize("fault", ["lost", "lost with its spare", "replaced", "damaged"])
def test_withdrawal_reaches_the_second_copy_whatever_became_of_the_registry(kept, tmp_path, fault):
    (kept.path / "registry.json").unlink()
    if fault == "lost with its spare":
        (kept.path / ".registry-spare.json").unlink()
    elif fault != "lost":
        (kept.path / "registry.json").write_text("{" + "}" * (fault == "replaced"))
    assert withdraw(kept, "1").complete
    assert (traces(tmp_path, 1), len(traces(tmp_path, 2))) == ([], 8)


def test_withdrawal_reaches_a_second_place_that_was_unplugged(kept, disk, tmp_path):
    away = disk.rename(tmp_path / "away")
    assert len(withdraw(kept, "2").unreached) == 2
    with pytest.raises(LabError, match="cannot be reached"):
        catch_up(kept)
    away.rename(disk)
    catch_up(kept)
    assert (traces(tmp_path, 2), kept.next_participant()) == ([], "3")


def test_withdrawal_reaches_a_second_place_under_a_new_path(kept, disk, tmp_path):
    moved = disk.rename(tmp_path / "moved")
    (kept.path / "study.toml").write_text(kept.text().replace(str(disk), str(moved)))
    shutil.rmtree(kept.path / FIRST)
    assert withdraw(kept, "1").complete
    assert withdraw(kept, "2").complete
    assert not traces(tmp_path, 1) + traces(tmp_path, 2)


def test_a_moved_study_keeps_its_second_copy(kept, disk, tmp_path):
    (tmp_path / "archive").mkdir()
    moved = StudyFolder(kept.path.rename(tmp_path / "archive" / "moved"))
    record(moved, "3", 3)
    assert withdraw(moved, "1").complete
    assert (traces(tmp_path, 1), len(list(disk.glob("toadstool-study-*")))) == ([], 1)


@pytest.mark.parametrize("original_moves", [False, True])
def test_a_copy_of_a_study_leaves_the_original_s_second_copy(kept, disk, tmp_path, original_moves):
    twin, before = StudyFolder(shutil.copytree(kept.path, tmp_path / "twin")), contents(disk)
    if original_moves:
        (tmp_path / "archive").mkdir()
        kept = StudyFolder(kept.path.rename(tmp_path / "archive" / "study"))
    account = withdraw(twin, "1")
    assert (len(account.left), traces(twin.path, 1)) == (2, [])
    record(twin, "3", 3)
    assert before.items() < contents(disk).items()
    catch_up(kept)
    assert (listed(kept), len(traces(disk, 1))) == (["1", "2"], 4)


def as_version_1_left_it(study, disk):
    """Without what is new in the registry, the second copy and the forms' names."""
    (copy,) = disk.glob("toadstool-study-*")
    for name in ("kept-for.json", "study.toml", "registry.json", "history.jsonl"):
        (copy / name).unlink()
    shutil.rmtree(disk / "forms")
    stored = {"study_id": study.registry().study_id, "backups": [str(copy)]}
    (study.path / "registry.json").write_text(json.dumps(stored))
    (study.path / ".registry-spare.json").unlink()
    for form in list(study.path.glob("signed-consent/*")):
        form.rename(form.with_name(form.name.split("_")[0] + "_session-1.pdf"))


def test_an_earlier_version_s_second_copy_goes_with_the_original(kept, disk, tmp_path):
    as_version_1_left_it(kept, disk)
    time.sleep(0.02)
    twin = StudyFolder(shutil.copytree(kept.path, tmp_path / "twin"))
    before = contents(disk)
    assert all(withdraw(twin, participant).left for participant in "12")
    assert contents(disk) == before
    (kept.path / FIRST).rename(kept.path / "renamed")
    (kept.path / "registry.json").unlink()
    assert withdraw(kept, "1").complete
    assert not traces(tmp_path, 1)


def test_a_session_that_is_copied_back_is_never_used_and_is_removed(kept, tmp_path):
    saved = shutil.copytree(kept.path / FIRST, tmp_path / "saved")
    withdraw(kept, "1")
    record(kept, "1", 3)
    back = shutil.copytree(saved, kept.path / "back")
    assert back not in [entry.folder for entry in kept.sessions()]
    with pytest.raises(LabError, match="has withdrawn"):
        find_session(back)
    assert back in catch_up(kept).removed
    assert listed(kept) == ["2", "1"]


def test_a_study_that_is_put_back_from_an_old_backup_learns_its_withdrawals(kept, tmp_path):
    backup = shutil.make_archive(tmp_path / "backup", "tar", kept.path)
    withdraw(kept, "1")
    shutil.rmtree(kept.path)
    shutil.unpack_archive(backup, kept.path, filter="data")
    assert listed(kept) == ["2"]


def test_what_was_withdrawn_is_not_imported_again_under_any_id(study, tmp_path):
    source = e4_export(tmp_path / "e4", 7)
    import_source(source, study, participant="7")
    back_up(study, make_session(study, "8", frames=6, video=False))
    export_study(study, tmp_path / "out", ExportOptions())
    for participant in "78":
        withdraw(study, participant)
    for again in (source, tmp_path / "out" / "participants" / "participant_8"):
        imported = import_source(again, study, participant="new")
        assert imported.sessions == []
        assert "has withdrawn" in imported.notices[0]


def test_a_file_attached_to_two_people_does_not_take_the_second_with_the_first(study, tmp_path):
    shared = ["signals:one-wristband-all-day"]
    for participant in "12":
        back_up(study, make_session(study, participant, frames=0, video=False, sources=shared))
    withdraw(study, "1")
    assert listed(study) == ["2"]


def test_a_namesake_from_elsewhere_is_held_back_until_the_operator_decides(kept, tmp_path):
    elsewhere = StudyFolder.open_or_create(tmp_path / "elsewhere")
    stranger = shutil.copytree(record(elsewhere, "1", 3), kept.path / "stranger")
    assert listed(kept) == ["1", "2"]
    assert str(stranger) in withdraw(kept, "1").left[0]
    kept.sessions(left_out := [])
    assert [problem.trouble for problem in left_out] == ["doubtful"]
    keep(kept, stranger, "9")
    assert listed(kept) == ["2", "9"]


def test_a_later_refusal_stops_the_earlier_video_and_only_that_is_deleted(kept, tmp_path):
    kept.refuse_video("1", time.time())
    record(kept, "1", 3)
    assert [entry.video_allowed for entry in kept.sessions()] == [False, True, True]
    withdraw(kept, "1", video_only=True, before=refused_videos(kept.sessions())["1"])
    assert refused_videos(kept.sessions()) == {}
    assert [len(traces(tmp_path, number)) for number in (1, 2, 3)] == [6, 8, 8]


def test_repeating_a_withdrawal_that_was_killed_completes_it(kept, tmp_path, monkeypatch):
    for leftover in ("reports/index.html", "signed-consent/.partial-0-participant-1.pdf"):
        (kept.path / leftover).parent.mkdir(exist_ok=True)
        (kept.path / leftover).write_text("of session 1.")
    (kept.path / "pilots").mkdir()
    (kept.path / FIRST).rename(kept.path / "pilots" / FIRST)
    with monkeypatch.context() as patch:
        patch.setattr(
            files, "remove_leftover", lambda path: path.is_dir() and pytest.fail("killed")
        )
        with pytest.raises(pytest.fail.Exception):
            withdraw(kept, "1")
    withdraw(kept, "1")
    assert not traces(tmp_path, 1)


def test_a_file_that_is_open_elsewhere_is_named_and_holds_up_no_other(kept, tmp_path, monkeypatch):
    def as_on_windows(path, target, replace=Path.replace):
        if path == kept.path / FIRST:
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    with monkeypatch.context() as patch, (kept.path / FIRST / "face.mkv").open("rb"):
        if os.name != "nt":
            patch.setattr(Path, "replace", as_on_windows)
        (failure,) = withdraw(kept, "1").failed
    assert FIRST in failure
    assert (listed(kept), len(traces(tmp_path, 1))) == (["2"], 3)
    assert withdraw(kept, "1").complete
    assert not traces(tmp_path, 1)


def test_an_unknown_damaged_session_goes_only_with_the_participant_it_must_belong_to(study):
    ids = ("a b", "a-b", "x", "x_session-1")
    folders = {label: make_session(study, label, frames=0, video=False) for label in ids}
    for label in ids[1:]:
        (folders[label] / "session.h5").write_bytes(b"not HDF5")
    assert "may or may not be" in withdraw(study, "a b").left[0]
    withdraw(study, "x")
    assert [label for label in ids if folders[label].exists()] == ["a-b", "x_session-1"]
