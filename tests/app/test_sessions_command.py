import pytest

from analysis.session import Session
from app.cli import main
from protocol.forms import Consent
from tests.synthetic import make_session

ELSEWHERE = Consent(data=True, video=True, obtained="elsewhere")


def test_a_repeat_is_chosen_and_an_imported_video_confirmed(study, capsys, monkeypatch):
    monkeypatch.setenv("PYTHONSAFEPATH", "")  # so that what `main` sets is taken back
    refused = make_session(study, frames=2, video=False)
    imported = make_session(study, frames=2, consent=ELSEWHERE)

    def sessions(*options):
        code = main(["sessions", str(study.path), *map(str, options)])
        return code, [(entry.included, entry.video_allowed) for entry in study.sessions()]

    untouched = [(True, False), (False, False)]
    assert sessions() == (0, untouched)
    assert "on hold" in capsys.readouterr().out.splitlines()[2]
    assert sessions("--count", imported, "--allow-video", refused) == (1, untouched)
    assert sessions("--allow-video", imported, "--count", "nobody") == (1, untouched)
    chosen = sessions("--count", imported.name, "--allow-video", "all")
    assert chosen == (0, [(False, False), (True, True)])


def test_sessions_are_excluded_included_and_given_notes(study, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONSAFEPATH", "")
    copied = study.text().replace('backup_folder = ""', f"backup_folder = '{tmp_path / 'copy'}'", 1)
    (study.path / "study.toml").write_text(copied, encoding="utf-8")
    first = make_session(study, "1", frames=2, video=False)
    aborted = make_session(study, "2", frames=2, video=False, outcome="aborted", abort_reason="Ill")

    def sessions(*options):
        code = main(["sessions", str(study.path), *map(str, options)])
        return code, [entry.reason for entry in study.sessions()]

    for refused in (
        ["--exclude", first],
        ["--reason", "Late"],
        ["--exclude", first, "--include", first, "--reason", "Late"],
        ["--include", aborted, "--note", first, " "],
    ):
        assert sessions(*refused) == (1, ["", "aborted: Ill"])
    assert sessions("--exclude", first.name, "--reason", "Late") == (0, ["Late", "aborted: Ill"])
    assert "no: Late" in capsys.readouterr().out
    assert sessions("--pilot", first, "--include", aborted) == (0, ["pilot", ""])
    assert sessions("--note", first, "Wore gloves")[0] == 0
    assert "Wore gloves" in capsys.readouterr().out
    (copy,) = (tmp_path / "copy").rglob("notes.json")
    assert [note.text for note in Session.open(copy.parent).notes()] == ["Wore gloves"]


@pytest.mark.parametrize("command", ["sessions", "report"])
def test_unsaved_and_damaged_sessions_are_named_and_damage_fails(
    study, capsys, monkeypatch, command
):
    monkeypatch.setenv("PYTHONSAFEPATH", "")
    changed = make_session(study, "1", frames=2, video=False)
    (unsaved := study.new_session_path("2")).mkdir()
    (unsaved / "unfinished.json").write_text("{}")
    assert main([command, str(study.path)]) == 0
    assert f"{unsaved.name} is not saved" in capsys.readouterr().err

    with (changed / "session.h5").open("ab") as file:
        file.write(b"\0")
    assert main([command, str(study.path)]) == 1
    assert f"{changed.name}: session.h5 has changed" in capsys.readouterr().err
    if command == "report":
        (page,) = (study.path / "reports").glob("*.html")
        assert all(folder.name in page.read_text("utf-8") for folder in (changed, unsaved))
