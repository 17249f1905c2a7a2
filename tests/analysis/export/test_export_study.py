import csv

import pytest

from acquisition.busy import announce_recording
from acquisition.storage.history import read_history
from acquisition.storage.session import FACE_VIDEO, SESSION_FILE
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.withdrawal import withdraw
from analysis.export import export_study
from analysis.export.formats import FORMATS
from analysis.export.options import ExportOptions
from app.cli import main
from protocol.errors import LabError
from protocol.forms import Consent
from protocol.progress import Cancelled
from tests.analysis.export.reading import names, readable
from tests.awkward import oddities
from tests.synthetic import make_session


def labels(exported):
    return sorted(path.name.split("_")[-1] for path in exported.path.glob("participants/*"))


@pytest.mark.parametrize("format", FORMATS)
def test_each_combination_of_consent_exports_exactly_what_it_allows(study, export, format):
    """Every folder holds a video and a signed form, so that only the answers keep them in."""
    for data in (True, False):
        for video in (True, False):
            consent = Consent(data=data, video=video)
            folder = make_session(study, f"data{data}video{video}", frames=6, consent=consent)
            (folder / "signed-consent.json").write_text("Ada Signer")

    exported = export(format)

    assert sorted(exported.participants) == ["dataTruevideoFalse", "dataTruevideoTrue"]
    files = names(exported.path)
    everything = readable(exported.path) + " ".join(files)
    assert "dataTruevideoFalse" in everything
    assert "dataFalse" not in everything
    assert "Signer" not in everything
    faces = [name for name in files if "face" in name or "_video" in name]
    assert all("dataTruevideoTrue" in name for name in faces)
    assert bool(faces) == FORMATS[format].holds_faces
    (use,) = study.registry().uses
    assert (use.path, use.participants) == (str(exported.path), exported.participants)
    assert use.with_video == ["dataTruevideoTrue"] * bool(faces)
    assert [act.action for act in read_history(study.path)] == ["exported"]


def test_an_imported_video_leaves_only_once_it_is_confirmed(study, export):
    consent = Consent(data=True, video=True, obtained="elsewhere")
    folder = make_session(study, frames=6, consent=consent)
    before = export()
    assert not list(before.path.rglob("*video*"))
    assert any("confirm" in notice for notice in before.notices)
    study.confirm_video(folder)
    assert list(export().path.rglob("*.avi"))


@pytest.mark.parametrize("format", FORMATS)
def test_simulated_sessions_are_left_out_unless_asked_for_and_then_marked(study, export, format):
    make_session(study, frames=6, simulated=True)
    with pytest.raises(LabError, match="--include-simulated"):
        export(format)
    assert "simulated" in readable(export(format, include_simulated=True).path).lower()
    make_session(study, "2", frames=6)
    assert export(format).participants == ["2"]


def test_an_empty_study_says_what_to_do(export):
    with pytest.raises(LabError, match="Record or import"):
        export()


def test_only_the_included_session_is_exported(study, export):
    make_session(study, frames=6, video=False)
    study.include(make_session(study, frames=9, video=False))
    assert '"obs_n": 9' in readable(export().path)


def test_ids_that_do_not_fit_get_numbers_that_stay_and_never_collide(study, export):
    def add(*ids):
        for participant in ids:
            start = 1e9 + len(study.sessions())
            make_session(study, participant, frames=0, video=False, start_unix=start)

    add("a", "A", "../x_y", "山田", "9002", "P-1")
    assert labels(export()) == ["9001", "9002", "9003", "9004", "P-1", "a"]
    first = {"A": 9001, "../x_y": 9003, "山田": 9004}
    assert study.registry().numbers == first

    add("9003", "=1+1")
    assert len(labels(export())) == 8
    assert len(list(export("bids").path.glob("sub-*"))) == 8
    assert study.registry().numbers == first | {"9003": 9005, "=1+1": 9006, "P-1": 9007}
    assert "P-1" in labels(export())


@pytest.mark.parametrize("format", ["toadstool", "bids", "table"])
def test_odd_sessions_export_with_no_formula_and_no_false_unit(study, export, format):
    make_session(study, "=1+1", frames=6, video=False, edit=oddities)
    make_session(study, "bare", frames=0, video=False, edit=lambda s: s.streams.clear())

    out = export(format, include_free_text=True).path

    assert "µS" not in readable(out)
    assert "eda_uncalibrated" in (readable(out) + " ".join(names(out))).lower()
    cells = []
    for path in out.rglob("*.[ct]sv"):
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ",")
            cells += [cell for row in rows for cell in row]
    assert {"'=cmd()", "'-5+5"} <= set(cells)
    assert any("=1+1" in cell and "<b>山田" in cell for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


def test_nothing_is_overwritten_but_an_empty_folder_is_used(study, tmp_path):
    make_session(study, frames=0, video=False)
    (out := tmp_path / "out").mkdir()
    (kept := out / "thesis.txt").write_text("mine")
    for taken in (out, kept):
        with pytest.raises(LabError, match="never overwrites"):
            export_study(study, taken, ExportOptions(format="bids"))
    assert kept.read_text() == "mine"
    kept.unlink()
    assert "README" in names(export_study(study, out, ExportOptions(format="bids")).path)


@pytest.mark.parametrize("format", FORMATS)
def test_cancelling_at_any_step_leaves_nothing(study, tmp_path, format):
    make_session(study, frames=40)
    options, shares = ExportOptions(format=format), []
    export_study(study, tmp_path / "whole", options, lambda share, _: shares.append(share))
    assert shares == sorted(shares)
    assert shares[-1] == 1

    for last in sorted({0, len(shares) // 2, len(shares) - 1}):
        steps = iter(range(last))

        def progress(share, text, steps=steps):
            if next(steps, None) is None:
                raise Cancelled

        with pytest.raises(Cancelled):
            export_study(study, tmp_path / "cut", options, progress)
        assert sorted(path.name for path in tmp_path.iterdir()) == ["study", "whole"]
    assert len(study.registry().uses) == 1


def test_what_a_kill_would_leave_is_known_to_the_study(study, tmp_path):
    make_session(study, frames=6)
    known = set()

    def progress(share, text):
        for partial in tmp_path.glob(".partial-*"):
            known.add([use.path for use in study.registry().uses] == [str(partial)])

    export_study(study, tmp_path / "out", ExportOptions(format="frames"), progress)
    assert known == {True}
    assert [use.path for use in study.registry().uses] == [str(tmp_path / "out")]


def test_an_export_into_the_study_is_refused(study):
    with pytest.raises(LabError, match="inside the study"):
        export_study(study, study.path / "out", ExportOptions())


def test_a_withdrawal_during_the_export_stops_it(study, tmp_path):
    make_session(study, frames=6)

    def progress(share, text):
        if text == "Finishing":
            withdraw(study, "1", video_only=True)

    with pytest.raises(LabError, match="withdrawn"):
        export_study(study, tmp_path / "out", ExportOptions(), progress)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("harm", ["unreadable", "one bit", "no video"])
def test_a_damaged_session_is_named_and_blocks_no_other(study, export, tmp_path, capsys, harm):
    damaged = make_session(study, frames=6)
    stored = bytearray((damaged / SESSION_FILE).read_bytes())
    stored[-1] ^= 1
    if harm == "no video":
        (damaged / FACE_VIDEO).unlink()
    else:
        (damaged / SESSION_FILE).write_bytes(stored if harm == "one bit" else b"not HDF5")
    with pytest.raises(LabError, match=damaged.name):
        export()
    make_session(study, "2", frames=0, video=False)
    assert main(["export", str(study.path), str(out := tmp_path / "out")]) == 1
    assert damaged.name in capsys.readouterr().err
    assert [folder.name for folder in out.glob("participants/*")] == ["participant_2"]


def test_an_interrupted_session_is_named_but_is_no_damage(study, export):
    make_session(study, frames=0, video=False)
    (unsaved := study.new_session_path("2")).mkdir()
    (unsaved / "unfinished.json").write_text("{}")
    exported = export("bids")
    assert (exported.participants, exported.damaged) == (["1"], False)
    assert f"{unsaved.name} is not saved" in exported.notices[0]


def test_a_study_that_cannot_be_changed_is_exported(study, export, monkeypatch):
    make_session(study, "a_b", frames=0, video=False)
    monkeypatch.setattr(StudyFolder, "writable", False)
    before = set(study.path.iterdir())
    assert labels(export()) == labels(export()) == ["9001"]
    assert set(study.path.iterdir()) == before


def test_no_export_starts_during_a_recording(export):
    lock = announce_recording("test")
    with pytest.raises(LabError, match="recording"):
        export()
    lock.release()
