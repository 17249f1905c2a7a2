import json
import shutil
from functools import partial

import numpy as np
import pytest

from acquisition.storage.files import write_text
from acquisition.storage.history import read_history
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from analysis.annotations import Mark, Trace, save_marks, save_trace
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.importing import import_source
from analysis.measures.labels import labels_of
from analysis.report import write_reports
from analysis.self_alignment import keeping, search
from analysis.session import Session
from app.cli import main
from app.recordings.work import list_sessions
from protocol.errors import LabError
from tests.sources import START, write_e4
from tests.wrists import PIPE, STAGES, jolted_session

to_a_frame = partial(pytest.approx, abs=1 / 60)


def test_an_import_s_wristband_stages_and_pipe_are_placed_and_its_face_is_not(study):
    folder, true, felt = jolted_session(study, late=-400, imported=True)
    before, session = (folder / "session.h5").read_bytes(), Session.open(folder)
    stored = session.as_stored()
    assert np.abs(stored.game_track.time - true).max() > 0.15
    assert session.game_track.time == pytest.approx(true, abs=0.04)
    assert np.diff(session.game_track.time)[PIPE - 1] == pytest.approx(0.6, abs=0.06)
    assert session.streams.best("acc").time == to_a_frame(felt.time)
    assert session.duration == to_a_frame(felt.time[-1])
    assert [stage.start for stage in session.timeline.stages] == to_a_frame(true[STAGES])
    for event in session.log:
        assert event.frame < 0 or event.time == session.game_track.time[event.frame]
    assert [e.time for e in session.log if e.name == "wristband_button"] == to_a_frame([50])
    assert np.array_equal(session.face_track.time, stored.face_track.time)
    assert (folder / "session.h5").read_bytes() == before


def test_marks_traces_and_measures_follow_every_change(study):
    folder, _, _ = jolted_session(study, late=2, imported=True)
    stored = load_session(folder)
    save_marks(folder, [Mark(40.1, 50.1, "earlier")])
    save_trace(folder, Trace("earlier", stored.game.time[[5, 6000]], np.array([0.0, 1])))
    session = Session.open(folder)
    session.add_mark(Mark(60.1, 70.1, "later"))
    session.save_trace(Trace("later", session.game_track.time[[5, 6000]], np.array([0.0, 1])))
    assert session.marks()[1] == (60.1, 70.1, "later")

    def seen():
        session = Session.open(folder)
        eda, signals, added = session.streams.best("eda"), session.derived(), session.annotations()
        frames = [session.game_track.time.searchsorted(t.time - 1e-6) for t in added.traces]
        assert np.array_equal(frames, [[5, 6000]] * 2)
        assert [eda.time.searchsorted(mark.start) for mark in added.marks] == [153, 241]
        assert signals.marks[0, 0] == session.marks()[0].start
        return eda.time[0], np.array_equal(session.game_track.time, stored.game.time)

    assert seen() == (to_a_frame(0), False)
    keeping.set_by_hand(folder, session.info, 3.5)
    assert seen() == (5.5, False)
    keeping.undo(folder, session.info)
    assert seen() == (2, True)
    keeping.use_found(folder)
    assert seen() == (to_a_frame(0), False)
    session.remove_mark(session.marks()[0])
    assert [mark.reason for mark in session.marks()] == ["later"]


def test_the_published_labels_and_the_toadstool_export_keep_what_came_in(study, tmp_path):
    folder, _, _ = jolted_session(study, late=2.3, imported=True)
    session, stored = Session.open(folder), load_session(folder)
    published = labels_of(session, recipe="toadstool").value
    assert session.published_at(session.game_track.time + 1e-6) == pytest.approx(published)
    export_study(study, tmp_path / "out", ExportOptions())
    (times,), (eda,) = (list(tmp_path.glob(f"out/**/*{x}.csv")) for x in ("times", "raw/EDA"))
    assert np.loadtxt(times) - START == pytest.approx(stored.game.time, abs=1e-5)
    assert np.loadtxt(eda)[0] - START == pytest.approx(2.3, abs=1e-5)
    keeping.undo(folder, session.info)
    assert np.array_equal(labels_of(Session.open(folder), recipe="toadstool").value, published)


def test_a_live_delay_is_found_once_even_in_a_read_only_study(study, monkeypatch):
    def refuse(*_):
        raise PermissionError

    def write_elsewhere(path, text):
        (refuse if path.parent == folder else write_text)(path, text)

    folder, true, felt = jolted_session(study, late=0.25)
    monkeypatch.setattr(keeping, "write_text", write_elsewhere)  # file modes do not stop root
    for _ in range(2):
        session = Session.open(folder)
        assert session.streams.best("acc").time == to_a_frame(felt.time)
        assert np.array_equal(session.game_track.time, true)
        monkeypatch.setattr(search, "search_session", refuse)


@pytest.mark.parametrize("late", [-590, 5.5 * 3600 + 200])
def test_an_attached_file_is_found_before_it_is_cut_to_the_session(tmp_path, late):
    study = StudyFolder.open_or_create(tmp_path / "study", '[study]\nbackup_folder = "../copy"\n')
    folder, _, felt = jolted_session(study, worn=False)
    e4 = write_e4(tmp_path / "e4", START + late, 160, tags=[START + late + 50])
    rows = np.r_[[[START + late] * 3, [32] * 3], felt.values]
    np.savetxt(e4 / "ACC.csv", rows, "%.6f", ",")
    assert "jolts of the buttons move" in import_source(e4, study, attach=folder).notices[-1]
    session = Session.open(folder)
    acc = session.streams.best("acc")
    first = next(n for n in range(3) if np.array_equal(felt.values[n : n + 99], acc.values[:99]))
    assert acc.time == to_a_frame(felt.time[first : first + len(acc.time)])
    assert acc.time[-1] == pytest.approx(session.info.duration, abs=0.1)
    assert main(["align", str(folder), "--undo"]) == 0
    undone = Session.open(folder)
    assert undone.streams.best("acc").time[0] == pytest.approx(late + first / 32, abs=1e-6)
    tags = [event.time for event in undone.log if event.name == "wristband_button"]
    assert tags == pytest.approx([late + 50])
    (copy,) = tmp_path.glob("copy/**/alignment-choices.json")
    assert json.loads(copy.read_bytes())[0]["undone"] == ["attached", "game"]


def test_the_command_and_the_report_say_what_is_in_force(study, capsys):
    folder, _, _ = jolted_session(study, late=300)  # further than any link delays

    def align(*options):
        return main(["align", str(folder), *options]), "".join(capsys.readouterr())

    assert "unconfirmed for “wristband”" in align()[1]
    assert "Alignment unconfirmed" in write_reports(study).read_text(encoding="utf-8")
    for wrong in (["--offset", "nan"], ["--drift", "5"], ["--offset", "1", "--device", "chest"]):
        assert align(*wrong)[0] == 1
    assert "by hand, by −300.000 s and +20 ppm" in align("--offset", "-300", "--drift", "20")[1]
    assert "Alignment unconfirmed" not in write_reports(study).read_text(encoding="utf-8")
    (folder / "alignment.json").write_text("{")
    assert "by hand" in align()[1]
    (folder / "alignment-choices.json").write_text("{")
    with pytest.raises(LabError, match=r"choices\.json is damaged"):
        Session.open(folder).stream("eda")


def test_a_colleague_s_later_choice_comes_with_a_merge(study, tmp_path):
    folder, _, _ = jolted_session(study, late=2)
    keeping.undo(folder, info := Session.open(folder).info)
    other = shutil.copytree(study.path, tmp_path / "other")
    keeping.set_by_hand(other / folder.name, info, -1.5)
    assert main(["merge", str(other), str(study.path)]) == 0
    assert Session.open(folder).stream("eda").index[0] == 0.5


def test_a_choice_is_in_the_history_and_in_the_listed_duration(study):
    folder, _, _ = jolted_session(study, late=2, imported=True)
    stored = Session.open(folder)
    last = stored.as_stored().streams.best("acc").time[-1]
    keeping.set_by_hand(folder, stored.info, 500)
    assert read_history(study.path)[-1].details.startswith(f"{folder.name}, by hand, +500.000 s")
    for _ in "computed", "kept":
        assert list_sessions(study).durations[folder] == pytest.approx(last + 500, abs=0.5)
