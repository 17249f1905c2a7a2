import shutil
import time

import pytest

from acquisition.storage import checksums
from acquisition.storage.backup import back_up, catch_up
from acquisition.storage.checksums import damage
from acquisition.storage.history import read_history
from acquisition.storage.restoring import repair, restore
from acquisition.storage.study_folder import StudyFolder, find_session
from acquisition.storage.withdrawal import withdraw
from analysis.annotations import Mark, load_marks, save_marks
from analysis.import_choices import ImportChoices, StreamChoice
from analysis.importing import import_source
from protocol.errors import LabError
from tests.tiny_sessions import (
    contents,
    e4_export,
    keeping_copies,
    listed,
    record,
    spoil,
    traces,
)

FIRST = "participant-1_session-1"


def test_a_recorded_session_its_form_and_the_records_get_copies(kept, disk, start):
    folder = start("3", study=kept).reach("warmup").conductor.finish().folder
    kept.exclude(folder, "a reason")
    (copy,) = disk.glob("toadstool-study-*")
    assert contents(copy / folder.name) == contents(folder)
    assert (StudyFolder(copy).text(), read_history(copy)) == (kept.text(), read_history(kept.path))
    assert StudyFolder(copy).registry() == kept.registry()
    assert (len(list(disk.glob("forms/*/*.pdf"))), list(copy.rglob("*.pdf"))) == (3, [])
    with pytest.raises(LabError, match="is a second copy"):
        withdraw(StudyFolder(copy), "1")


def test_recording_an_id_again_after_its_folder_has_gone_overwrites_nothing(kept, disk, tmp_path):
    (kept.path / FIRST).rename(tmp_path / "moved")
    assert record(kept, "1", 3).name == FIRST
    assert [len(traces(place, 1)) for place in (kept.path, disk)] == [1, 4]
    assert len(traces(disk, 3)) == 4


@pytest.mark.parametrize("name", ["session.h5", "face.mkv", "checksums.sha256", "marks.json"])
@pytest.mark.parametrize("harm", [spoil, lambda file: file.unlink()], ids=["flipped", "missing"])
def test_damage_never_reaches_the_copy_and_is_repaired_from_it(kept, disk, name, harm):
    folder = kept.path / FIRST
    save_marks(folder, [Mark(0, 1)])
    back_up(kept, folder)
    sound, (copy,) = contents(folder), disk.glob(f"*/{FIRST}")
    harm(folder / name)
    if name == "marks.json":
        catch_up(kept)
        harm(folder / "game.mkv")
    kept.sound_sessions(left_out := [], checksums.VIDEOS)
    assert [(problem.folder, problem.trouble) for problem in left_out] == [(folder, "damaged")]
    with pytest.raises(LabError, match="toadstool repair"):
        catch_up(kept)
    assert contents(copy) == sound
    assert (repair(kept).sessions, contents(folder)) == ([folder], sound)


def test_each_side_mends_the_other_and_what_neither_has_is_named(kept, disk):
    folder, (copy,) = kept.path / FIRST, disk.glob(f"*/{FIRST}")
    for file in (folder / "game.mkv", copy / "session.h5", folder / "face.mkv", copy / "face.mkv"):
        spoil(file)
    (problem,) = repair(kept).problems
    assert damage(folder) == damage(copy) == [problem.removeprefix(f"{FIRST}: ")]


def test_an_older_version_of_a_session_does_not_replace_a_fuller_copy(kept, disk, tmp_path):
    older = shutil.copytree(kept.path / FIRST, tmp_path / "older")
    start = round(find_session(kept.path / FIRST).info.start_unix)
    source = e4_export(tmp_path / "e4", 7, start=start)
    (source / "EDA.csv").rename(source / "TEMP.csv")
    import_source(source, kept, attach=kept.path / FIRST)
    fuller = contents(*disk.glob(f"*/{FIRST}"))
    assert fuller["session.h5"] != contents(older)["session.h5"]
    shutil.copytree(older, kept.path / FIRST, dirs_exist_ok=True)
    catch_up(kept)
    assert contents(*disk.glob(f"*/{FIRST}")) == fuller


def test_a_file_is_read_once_for_each_change(kept, monkeypatch):
    read, reader = [], checksums._read_digest
    time.sleep(0.05)
    catch_up(kept)
    monkeypatch.setattr(checksums, "_read_digest", lambda path: read.append(path) or reader(path))
    catch_up(kept)
    assert (len(kept.sound_sessions(videos=checksums.VIDEOS)), read) == (2, [])
    spoil(kept.path / FIRST / "face.mkv")
    assert len(kept.sound_sessions([], checksums.VIDEOS)) == 1
    assert read == [kept.path / FIRST / "face.mkv"]


@pytest.mark.parametrize("unplugged", [False, True])
def test_a_lost_study_is_restored_with_its_withdrawals(kept, disk, tmp_path, unplugged):
    saved = shutil.copytree(kept.path / FIRST, tmp_path / "saved")
    save_marks(third := record(kept, "3", 3), [Mark(0, 1)])
    back_up(kept, third)
    kept.exclude(third, "a reason")
    away = disk.rename(tmp_path / "away") if unplugged else disk
    withdraw(kept, "1")
    away.rename(disk)
    text = kept.text()
    shutil.rmtree(kept.path)

    assert not restore(disk, tmp_path / "new").problems
    study = StudyFolder(tmp_path / "new")
    assert (study.text(), traces(study.path, 1), len(traces(study.path, 2))) == (text, [], 4)
    shutil.move(saved, study.path)
    assert [entry.reason for entry in study.sessions()] == ["", "a reason"]
    assert load_marks(study.path / third.name) == [Mark(0, 1)]
    assert withdraw(study, "2").complete
    assert not traces(tmp_path, 1) + traces(tmp_path, 2)


@pytest.mark.parametrize("lost", [False, True])
def test_another_account_learns_missed_withdrawals_from_the_study_or_is_told_to_check(
    kept, disk, tmp_path, monkeypatch, lost
):
    known_until = read_history(kept.path)[-1].cells()[0]
    away = disk.rename(tmp_path / "away")
    withdraw(kept, "1")
    away.rename(disk)
    if lost:
        shutil.rmtree(kept.path)
    monkeypatch.setenv("TOADSTOOL_HOME", str(tmp_path / "another account"))
    notices = restore(disk, tmp_path / "new").notices
    assert listed(StudyFolder(tmp_path / "new")) == ["1"] * lost + ["2"]
    assert any(known_until in notice and "withdraw" in notice for notice in notices) == lost


def test_a_trial_restore_takes_nothing_from_the_living_study(kept, disk, tmp_path):
    before = contents(disk)
    restore(disk, tmp_path / "trial")
    assert withdraw(StudyFolder(tmp_path / "trial"), "1").left
    assert (contents(disk), listed(kept)) == (before, ["1", "2"])


def test_restoring_names_damage_and_refuses_what_is_unclear(kept, disk, tmp_path):
    (copy,) = disk.glob("toadstool-study-*")
    record(keeping_copies(tmp_path / "another", disk), "1", 3)
    for place, target, cause in (
        (disk, tmp_path / "new", "several second copies"),
        (tmp_path, tmp_path / "new", "no second copy"),
        (copy, kept.path, "not empty"),
    ):
        with pytest.raises(LabError, match=cause):
            restore(place, target)
    spoil(copy / FIRST / "session.h5")
    (problem,) = restore(copy, tmp_path / "new").problems
    assert FIRST in problem
    assert not (tmp_path / "new" / FIRST / "session.h5").exists()
    assert listed(StudyFolder(tmp_path / "new")) == ["2"]


def test_a_restored_study_remembers_what_streams_were_taken_for(kept, disk, tmp_path):
    ImportChoices(streams={"Aux": StreamChoice(kind="eda", unit="kΩ")}).remember(kept)
    catch_up(kept)
    (kept.path / "imports.json").write_text("{")
    catch_up(kept)
    restore(disk, tmp_path / "new")
    assert ImportChoices().over(StudyFolder(tmp_path / "new")).streams["Aux"].unit == "kΩ"


def test_a_repair_names_annotations_that_it_cannot_mend(kept):
    (kept.path / "participant-1_session-1" / "intervals.json").write_text("[{")
    (problem,) = repair(kept).problems
    assert "intervals.json is damaged" in problem


def test_a_restoring_names_whose_session_the_copy_lacks(kept, disk, tmp_path):
    withdraw(kept, "1")
    catch_up(kept)
    shutil.rmtree(*disk.glob("*/participant-2_session-1"))
    (problem,) = restore(disk, tmp_path / "new").problems
    assert problem == "The second copy lacks a session of participant 2."
