import json
from dataclasses import replace

import numpy as np
import pytest

from acquisition.devices.signals import variant
from acquisition.events import Event
from acquisition.readers.e4_export import read_e4_export
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.importing import import_source
from analysis.session import Session
from analysis.verify import verify_session
from benchmarks.importing import accuracy, copy_shortened
from tests.synthetic import make_session


def export(study, out):
    export_study(study, out, ExportOptions(include_simulated=True, include_free_text=True))
    return out


def test_a_real_session_imports_exactly_and_exports_as_it_came(data, tmp_path, study):
    copy_shortened("0", 2100, tmp_path / "in")
    given = tmp_path / "in" / "participant_0"
    session_file = given / "participant_0_session.json"
    session_file.write_text(json.dumps(json.loads(session_file.read_bytes()) | {"score": 900}))
    imported = import_source(given, study)
    told = [notice for notice in imported.notices if notice.startswith("participant_0")]
    assert len(told) == 1, "only of the frame times; the others are of their alignment"
    expected = json.loads((data / "toadstool" / "expected.json").read_bytes())["participant_0"]
    passed, figures = accuracy(imported.sessions[0], expected)
    assert passed, figures
    assert study.sessions()[0].info.score == 1000

    back = export(study, tmp_path / "out") / "participants" / "participant_0"
    for name in ("participant_0_session.json", "participant_0_gap_info.json"):
        assert json.loads((back / name).read_bytes()) == json.loads((given / name).read_bytes())
    before, after = (read_e4_export(f / "participant_0_sensor_raw") for f in (given, back))
    assert (after.start_unix, after.streams.keys()) == (before.start_unix, before.streams.keys())
    for name, stream in before.streams.items():
        assert np.array_equal(after.streams[name].time, stream.time), name
        assert np.array_equal(after.streams[name].values, stream.values), name
    assert import_source(tmp_path / "out", study).sessions == []


def test_our_own_export_comes_back_with_all_that_it_adds(tmp_path):
    def edit(session):
        session.game.time[60:] += 0.4
        eda, bvp = session.streams["eda"], session.streams["bvp"]
        eda.spec = variant(eda.spec, unit="counts", calibrated=False, empatica=False)
        session.streams["lsl_eda"] = replace(
            eda, spec=variant(bvp.spec, name="lsl_eda", role="lsl")
        )
        session.events.append(Event(3.0, "note", "=1+1, or; so"))
        kept = (bvp.time <= 5) | (bvp.time >= 7)
        bvp.time, bvp.values, bvp.gaps = bvp.time[kept], bvp.values[kept], np.array([[5.0, 7.0]])

    text = '[game]\nstages = ["1-1", "4-1"]\nstage_frame_limit = 1\n'
    home = StudyFolder.open_or_create(tmp_path / "home", text)
    answers = {"age": 30, "sex": "Female", "hours_per_week": "8+"}
    folder = make_session(home, frames=130, edit=edit, simulated=True, answers=answers)
    out, recorded = export(home, tmp_path / "out"), load_session(folder)
    assert import_source(out, home).sessions == []

    (folder,) = import_source(out, StudyFolder.open_or_create(tmp_path / "away")).sessions
    back = load_session(folder)
    shift = back.info.start_unix - recorded.info.start_unix
    assert back.info.simulated
    assert back.info.answers == answers
    assert back.info.blocks[0].scorecard == recorded.info.blocks[0].scorecard
    assert back.info.blocks[0].scorecard.stage(back.info.rules) == "4-1"
    assert not back.game.estimated
    assert back.game.time + shift == pytest.approx(recorded.game.time, abs=1e-5)
    assert not back.streams["eda"].spec.calibrated
    assert back.streams["acc"].spec.source == "test"
    assert np.array_equal(back.streams["lsl_eda"].values, recorded.streams["lsl_eda"].values)
    assert Session.open(folder).timeline.baseline[0].spans[0] + shift == pytest.approx([1, 11])
    assert [e.name for e in back.events].count("phase_start") == 2
    assert [e.detail for e in back.events if e.name == "note"] == ["=1+1, or; so"]
    assert back.streams["bvp"].gaps + shift == pytest.approx(np.array([[5, 7]]))
    assert np.array_equal(back.streams["bvp"].values, recorded.streams["bvp"].values)
    assert len(back.video.time) >= len(recorded.video.time) - 1
    assert verify_session(folder) == []

    lone = out / "participants" / "participant_1" / "participant_1_session.json"
    (folder,) = import_source(lone, StudyFolder.open_or_create(tmp_path / "lone")).sessions
    assert load_session(folder).info.simulated
    assert load_session(folder).info.blocks == back.info.blocks
