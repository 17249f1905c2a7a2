import shutil

import numpy as np
import pytest

from acquisition.markers import Interval
from acquisition.storage.history import read_history
from acquisition.storage.merging import merge
from acquisition.storage.people import SharedIds
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.withdrawal import withdraw
from analysis.annotations import (
    Mark,
    Trace,
    add_note,
    load_annotations,
    load_intervals,
    load_marks,
    load_notes,
    remove_note,
    remove_trace,
    save_intervals,
    save_marks,
    save_trace,
)
from protocol.errors import LabError
from tests.tiny_sessions import contents, listed, record, spoil, traces


@pytest.fixture
def other(kept, tmp_path):
    """The second computer's study, which began as a copy."""
    return StudyFolder(shutil.copytree(kept.path, tmp_path / "other"))


def test_a_merge_brings_sessions_forms_and_choices_and_may_be_repeated(kept, other, disk):
    other.exclude(record(other, "3", 3), "a reason")
    for study, mark in ((kept, Mark(0, 1)), (other, Mark(1, 2))):
        save_marks(study.path / "participant-1_session-1", [mark])
    theirs = contents(other.path)
    assert len(merge(other, kept).sessions) == 2
    assert [entry.reason for entry in kept.sessions()] == ["", "", "a reason"]
    assert load_marks(kept.path / "participant-1_session-1") == [Mark(0, 1), Mark(1, 2)]
    assert (len(traces(kept.path, 3)), len(traces(disk, 3))) == (4, 8)
    actions = [act.action for act in read_history(kept.path)]
    assert actions == ["recorded", "recorded", "recorded", "excluded", "merged"]
    ours = contents(kept.path)
    assert merge(other, kept).sessions == []
    assert (contents(kept.path), contents(other.path)) == (ours, theirs)


def test_a_merge_leaves_one_baseline_and_one_interval_of_each_name(kept, other):
    ours = [Interval("rest", 0, 1, True), Interval("task", 1, 2)]
    theirs = [Interval("task", 0, 2), Interval("calm", 2, 3, True)]
    for study, intervals in ((kept, ours), (other, theirs)):
        save_intervals(study.path / "participant-1_session-1", intervals)
    merge(other, kept)
    assert load_intervals(kept.path / "participant-1_session-1") == [*ours, Interval("calm", 2, 3)]


@pytest.mark.parametrize("deleted_here", [True, False])
def test_what_was_deleted_in_either_study_stays_deleted(kept, other, deleted_here):
    ours, theirs = (study.path / "participant-1_session-1" for study in (kept, other))
    marks, trace = [Mark(0, 1, "itch"), Mark(2, 3)], Trace("R", np.arange(2.0), np.zeros(2))
    save_marks(ours, marks)
    save_intervals(ours, [Interval("task", 0, 1)])
    save_trace(ours, trace)
    add_note(ours, "private")
    merge(kept, other)
    folder = ours if deleted_here else theirs
    save_marks(folder, load_marks(folder)[1:])
    save_intervals(folder, [Interval("task", 0, 2)])
    remove_trace(folder, trace)
    remove_note(folder, *load_notes(folder))
    merge(other, kept)
    assert load_annotations(ours) == (marks[1:], [], [], [Interval("task", 0, 2)], [])
    assert not any(b"private" in file.read_bytes() for file in ours.glob("*.json"))
    assert merge(other, kept).sessions == []

    save_marks(ours, marks)
    for source, target in ((other, kept), (kept, other)):
        merge(source, target)
    assert load_marks(ours) == load_marks(theirs) == marks


def test_a_damaged_annotation_is_named_and_left(kept, other):
    (file := other.path / "participant-1_session-1" / "marks.json").write_text("[{")
    assert merge(other, kept).problems == [f"Not merged: {file} is damaged."]
    assert not list(kept.path.rglob("marks.json"))


def test_withdrawals_go_both_ways(kept, other, tmp_path):
    record(other, "1", 3)
    record(kept, "2", 4)
    withdraw(kept, "1")
    withdraw(other, "2", video_only=True)
    merge(other, kept)
    assert (listed(kept), listed(other)) == (["2", "2"], ["2"])
    assert not [*traces(tmp_path, 1), *traces(tmp_path, 3), *tmp_path.rglob("face.mkv")]


def test_two_people_with_one_id_stop_the_merge_until_one_is_renamed(kept, other, tmp_path):
    record(kept, "3", 3)
    record(other, "3", 4)
    before = contents(tmp_path)
    with pytest.raises(SharedIds, match="--rename") as question:
        merge(other, kept)
    with pytest.raises(LabError, match="taken too"):
        merge(other, kept, {"3": "2"})
    assert contents(tmp_path) == before
    merge(other, kept, {"3": question.value.shared[0].proposal})
    record(other, "3", 5)
    merge(other, kept)
    assert listed(kept) == ["1", "2", "3", "3-2", "3-2"]
    withdraw(kept, "3")
    merge(other, kept)
    assert (listed(kept), listed(other)) == (["1", "2", "3-2", "3-2"], ["1", "2", "3", "3"])


@pytest.mark.parametrize("withdrawn_first", [False, True])
def test_one_person_on_two_computers_withdraws_from_both(kept, other, tmp_path, withdrawn_first):
    record(kept, "3", 3)
    record(other, "3", 4, visit=2)
    if not withdrawn_first:
        merge(other, kept, {"3": "3"})
        assert [entry.included for entry in kept.sessions()] == [True] * 4
    withdraw(other, "3")
    if withdrawn_first:
        with pytest.raises(SharedIds, match="removed from both"):
            merge(other, kept)
    merge(other, kept, {"3": "3"} if withdrawn_first else {})
    assert not traces(tmp_path, 3) + traces(tmp_path, 4)


def test_a_damaged_session_is_named_and_blocks_no_other(kept, other):
    spoil(record(other, "3", 3) / "session.h5")
    record(other, "4", 4)
    (problem,) = merge(other, kept).problems
    assert "participant-3_session-1" in problem
    assert listed(kept) == ["1", "2", "4"]
    with pytest.raises(LabError, match="with itself"):
        merge(kept, kept)


def test_merging_its_second_copy_brings_back_what_a_study_has_lost(kept, disk):
    shutil.rmtree(kept.path / "participant-1_session-1")
    assert not merge(StudyFolder(*disk.glob("toadstool-study-*")), kept).problems
    assert listed(kept) == ["1", "2"]
