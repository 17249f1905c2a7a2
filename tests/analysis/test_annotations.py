import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.annotations import (
    Mark,
    Trace,
    add_note,
    load_marks,
    load_notes,
    load_traces,
    marked,
    remove_note,
    remove_trace,
    save_marks,
    save_trace,
)
from analysis.session import Session
from protocol.errors import LabError
from tests.synthetic import make_session

seconds = st.floats(-1e6, 1e6)
marks = st.builds(lambda a, b, why: Mark(min(a, b), max(a, b), why), seconds, seconds, st.text())


@given(st.lists(marks, max_size=5))
def test_marks_read_back_equal(tmp_path_factory, marks):
    folder = tmp_path_factory.mktemp("marks")
    save_marks(folder, marks)
    assert load_marks(folder) == sorted(marks)


def test_a_session_starts_without_annotations(tmp_path):
    assert load_marks(tmp_path) == load_traces(tmp_path) == []


def test_marked_includes_both_ends():
    inside = marked(np.arange(8.0), [Mark(1, 2), Mark(4.5, 5.5), Mark(20, 30)])
    assert np.flatnonzero(inside).tolist() == [1, 2, 5]


@pytest.mark.parametrize("rater", ["../x", "CON", "=1+1", "<b>", "試験"])
def test_traces_by_one_rater_stay_apart_and_inside_the_session(tmp_path, rater):
    first, second = (Trace(rater, np.array([1, 2.5]), np.array([0, v])) for v in (-3.0, 4.0))
    save_trace(tmp_path, first)
    save_trace(tmp_path, second)
    second.complete = True
    save_trace(tmp_path, second)
    assert {(t.rater, t.value[1], t.complete) for t in load_traces(tmp_path)} == {
        (rater, -3, False),
        (rater, 4, True),
    }
    remove_trace(tmp_path, next(t for t in load_traces(tmp_path) if not t.complete))
    (file,) = set(tmp_path.iterdir()) - {tmp_path / "deleted.json"}
    assert json.loads(file.read_bytes())["time"] == [1, 2.5]


def test_a_trace_without_a_dimension_is_of_arousal_and_no_other_passes_for_one(study):
    session = Session.open(make_session(study, frames=1, video=False))
    old = '{"rater": "old", "by_participant": false, "complete": true, "made_unix": 1,'
    (session.folder / "trace-1.json").write_text(old + '"time": [1], "value": [0]}')
    save_trace(session.folder, Trace("new", np.ones(1), np.ones(1), dimension="valence"))
    assert [trace.rater for trace in session.traces()] == ["old"]
    assert [trace.dimension for trace in session.traces(None)] == ["arousal", "valence"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_notes_are_added_and_removed_however_an_editor_saved_them(tmp_path, encoding):
    add_note(tmp_path, " Müde\n試験 ")
    file = tmp_path / "notes.json"
    file.write_text(file.read_text("utf-8"), encoding)
    add_note(tmp_path, "Left-handed")
    first, second = load_notes(tmp_path)
    assert (first.text, second.text) == ("Müde\n試験", "Left-handed")
    remove_note(tmp_path, first)
    with pytest.raises(LabError, match="empty"):
        add_note(tmp_path, " ")
    assert load_notes(tmp_path) == [second]


@pytest.mark.parametrize("text", ["", "{}", '[{"start": 2, "end": 1}]', "[[NaN, 1]]"])
def test_damaged_files_are_named(tmp_path, text):
    for name, load in (("marks.json", load_marks), ("trace-1.json", load_traces)):
        (tmp_path / name).write_text(text)
        with pytest.raises(LabError, match=name):
            load(tmp_path)
