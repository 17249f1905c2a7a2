from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QPlainTextEdit

from acquisition.storage.session import PlayBlock
from analysis.annotations import Mark, save_marks
from analysis.formatting import share
from analysis.session import Session
from protocol.forms import Consent
from protocol.stages import GameRules, Scorecard, StageResult
from tests.app.recordings.operating import (
    LEFT,
    WAIT,
    click,
    click_row,
    click_text,
    column,
    column_number,
    dialog,
    review,
    settle,
)
from tests.sources import write_e4
from tests.xdf_files import two_wearers


def no_pulse(session):
    """Spares a job the seconds that loading the beat detector takes."""
    del session.streams["bvp"]


def sort_by(tab, heading):
    header = tab.browser.table.horizontalHeader()
    x = header.sectionViewportPosition(column_number(tab, heading)) + 20
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(x, 8))


def drop(tab, *paths):
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(path) for path in paths])
    actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    rest = actions, mime, LEFT, Qt.KeyboardModifier.ShiftModifier
    for event in QDragEnterEvent(QPointF(9, 99), *rest), QDropEvent(QPointF(9, 99), *rest):
        QApplication.sendEvent(tab.browser, event)
        assert event.isAccepted()
        assert event.dropAction() == Qt.DropAction.CopyAction
    return dialog(tab)


def export(qtbot, tab, out, format_name, prepare=lambda asked: None):
    click(tab.browser.exporter)
    asked = dialog(tab)
    asked.format.setCurrentText(format_name)
    asked.out.selectAll()
    QTest.keyClicks(asked.out, str(out))
    prepare(asked)
    click(asked.go)
    assert tab.busy
    return settle(qtbot, tab)


def test_an_empty_study_says_how_to_fill_it(show):
    browser = show().browser
    assert browser.empty.isVisible()
    assert "drop files" in browser.empty.text.text()
    assert browser.importer.isEnabled()
    assert not browser.exporter.isEnabled()


def test_the_table_sorts_and_filters_and_keeps_its_selection(show, add):
    cleared = StageResult(stage="1-1", end_frame=9, cleared=True, deaths=2)
    rules, scorecard = GameRules(clear_points=5000), Scorecard(frames=9, finished=[cleared])
    add(
        "P10",
        notices=["A gap."],
        blocks=[PlayBlock(phase="play", rules=rules, scorecard=scorecard)],
    )
    add("P2", simulated=True, consent=Consent(data=True, video=False))
    add("<b>x", outcome="aborted")
    tab = show()
    assert column(tab, "Participant") == ["<b>x", "P2", "P10"]
    assert column(tab, "Score") == ["0", "0", "4,800"]
    assert column(tab, "Included") == ["No: aborted", "Yes", "Yes"]
    assert column(tab, "Consent") == ["Data and video", "Data only", "Data and video"]
    assert column(tab, "Outcome") == ["Aborted", "Completed, simulated", "Completed"]
    click_row(tab, 2)
    sort_by(tab, "Score")
    sort_by(tab, "Score")
    assert column(tab, "Participant")[0] == "P10"
    assert "A gap." in tab.browser.details.text.toPlainText()
    QTest.keyClicks(tab.browser.filter, "simul")
    assert column(tab, "Participant") == ["P2"]
    QTest.keyClicks(tab.browser.filter, " nobody")
    assert not tab.browser.details.review.isEnabled()


def test_an_unreadable_session_is_listed_with_its_problem(show, add):
    add("1")
    broken = add("2")
    (broken / "session.h5").write_bytes(b"not a session")
    tab = show()
    assert column(tab, "Participant") == [broken.name, "1"]
    assert "cannot be read" in tab.browser.details.text.toPlainText()
    assert not tab.browser.details.review.isEnabled()


def test_damaged_and_unsaved_sessions_are_named_and_block_no_other(qtbot, show, add, study):
    changed, filmless = add("1"), add("2")
    with (changed / "session.h5").open("ab") as file:
        file.write(b"\0")
    (filmless / "face.mkv").unlink()
    (unsaved := study.new_session_path("3")).mkdir()
    (unsaved / "unfinished.json").write_text("{}")
    tab = show()
    assert column(tab, "Outcome") == ["Damaged", "Unsaved", "Completed, video missing"]
    assert tab.browser.summary.text().endswith("2 damaged, 1 unsaved")
    click_row(tab, 2)
    assert "face.mkv is missing" in tab.browser.details.text.toPlainText()
    click(tab.browser.details.review)
    qtbot.waitUntil(lambda: tab.view is not None, timeout=WAIT)
    assert len(tab.view.panes) == 1


def test_a_participant_whose_only_session_is_unreadable_can_be_withdrawn(qtbot, show, add, study):
    other, broken = add("1"), add("12")
    (broken / "session.h5").write_bytes(b"not a session")
    tab = show()
    assert tab.browser.details.withdraw.isEnabled()
    tab.browser.details.withdraw_all.trigger()
    click_text(dialog(tab), "Delete everything")
    assert settle(qtbot, tab).title == "Participant 12 was withdrawn"
    assert list(study.path.glob("participant-*")) == [other]


def test_a_damaged_registry_is_explained(show, add, study):
    add()
    (study.path / "registry.json").write_text("{")
    (study.path / ".registry-spare.json").write_text("{")
    assert "registry.json is damaged" in show().browser.empty.text.text()


def test_the_operator_chooses_which_retake_is_included(qtbot, show, add, study):
    add("1")
    repeat = add("1", start_unix=1_700_100_000)
    tab = show()
    assert column(tab, "Included") == ["Yes", "No: retake"]
    click_row(tab, 1)
    click(tab.browser.details.include)
    settle(qtbot, tab)
    assert column(tab, "Included") == ["No: retake", "Yes"]
    assert [entry.folder for entry in study.sessions() if entry.included] == [repeat]


def test_a_session_is_excluded_with_a_reason_or_as_a_pilot(qtbot, show, add):
    add("1")
    retake = add("1", start_unix=1_700_100_000)
    tab = show()
    click(tab.browser.details.exclude)
    assert not dialog(tab).go.isEnabled()
    QTest.keyClicks(dialog(tab).findChild(QLineEdit), "<b>Fire drill")
    click(dialog(tab).go)
    assert settle(qtbot, tab).lines == [f"{retake.name} is included in its place."]
    assert "Excluded: <b>Fire drill" in tab.browser.details.text.toPlainText()
    click_row(tab, 1)
    click(tab.browser.details.exclude)
    click_text(dialog(tab), "It was a pilot session")
    click(dialog(tab).go)
    settle(qtbot, tab)
    assert column(tab, "Included") == ["No: <b>Fire drill", "No: pilot"]


def test_a_note_is_added_afterwards_and_deleted_in_review(qtbot, show, add):
    session, tab = Session.open(add()), show()
    click(tab.browser.details.note)
    QTest.keyClicks(dialog(tab).findChild(QPlainTextEdit), "Had a cold")
    click(dialog(tab).go)
    settle(qtbot, tab)
    assert [note.text for note in session.notes()] == ["Had a cold"]
    assert "Had a cold" in tab.browser.details.text.toPlainText()
    view = review(qtbot, tab)
    QTest.mouseClick(view.annotations.list.viewport(), LEFT, pos=QPoint(20, 8))
    click(view.annotations.remove)
    click_text(dialog(view), "Delete note")
    qtbot.waitUntil(lambda: not session.notes(), timeout=WAIT)


def test_quality_is_filled_in_with_the_figures_of_the_one_policy(qtbot, show, blocks):
    study, session = blocks
    block = session.timeline.play[1]
    save_marks(session.folder, [Mark(block.start, block.end)])
    tab = show(study=study)
    assert column(tab, "Quality") == ["…"]
    assert column(tab, "Score") == ["hard 0, easy 0"]
    qtbot.waitUntil(lambda: column(tab, "Quality") != ["…"], timeout=WAIT)
    quality = session.known_quality()
    assert quality.pulse <= 0.5
    assert column(tab, "Quality") == [share(quality.pulse)]
    described = tab.browser.details.text.toPlainText()
    for line in (f"Usable pulse: {share(quality.pulse)}", "Order: hard, easy", "Operator: Op"):
        assert line in described.splitlines()
    score = next(answer for answer in session.info.form_answers if answer.score)
    assert f"Rating (hard): Enjoyment {score.value:g}" in described.splitlines()


def test_an_imported_video_is_held_until_confirmed(qtbot, show, add, study):
    add(outcome="imported", consent=Consent(data=True, video=True, obtained="elsewhere"))
    tab = show()
    for answer, allowed in (("Cancel", False), ("Allow export", True)):
        click(tab.browser.details.allow_video)
        click_text(dialog(tab), answer)
        settle(qtbot, tab)
        assert study.sessions()[0].video_allowed == allowed
    assert not tab.browser.details.allow_video.isVisible()


def test_dropped_files_are_imported_and_a_bad_one_is_named(qtbot, show, data, tmp_path):
    (tmp_path / "notes.txt").write_text("not a recording")
    tab = show()
    asked = drop(tab, tmp_path / "notes.txt", data / "e4" / "e4tools-short.zip")
    QTest.keyClicks(asked.participant, "../x")
    QTest.keyClick(asked.participant, Qt.Key.Key_Return)
    outcome = settle(qtbot, tab)
    assert outcome.title == "Imported 1 session; 1 source failed"
    assert outcome.lines[0].startswith("notes.txt: ")
    assert column(tab, "Participant") == ["../x"]


def test_the_loose_files_of_one_export_make_one_session(qtbot, show, study, tmp_path):
    files = list(write_e4(tmp_path / "e4").iterdir())
    tab = show()
    for title in ("Imported 1 session", "Nothing new was imported"):
        click(drop(tab, *files).go)
        assert settle(qtbot, tab).title == title
    [listed] = study.sessions()
    assert {"bvp", "eda", "acc", "temp"} <= Session(listed).streams.specs.keys()


def test_the_dialog_asks_who_is_who_and_lets_a_stream_be_corrected(qtbot, show, study, tmp_path):
    tab = show()
    asked = drop(tab, two_wearers(tmp_path / "pair.xdf"))
    qtbot.waitUntil(lambda: not asked.looking, timeout=60_000)
    assert not asked.go.isEnabled()
    QTest.keyClicks(asked.table.wearers["EmotiBit B"], "bo")
    kind, unit = asked.table.boxes([row[0] for row in asked.table.cells].index("EDA"))
    assert (kind.currentData(), unit.currentText()) == ("eda", "µS")
    QTest.keyClick(unit, Qt.Key.Key_Down)
    QTest.keyClicks(asked.interval, "task")
    click(asked.go)
    assert settle(qtbot, tab).title == "Imported 1 session"
    [session] = map(Session, study.sessions())
    assert session.info.participant == "bo"
    assert session.streams.best("eda").values == pytest.approx(9e-3, rel=1e-3)
    assert [(part.name, part.seconds) for part in session.timeline.intervals] == [("task", 20)]


def test_a_source_and_a_place_to_export_can_be_picked(show, add, tmp_path):
    def pick(asked, opener):
        click_text(asked, opener)
        name = dialog(asked).findChild(QLineEdit, "fileNameEdit")
        name.setText(str(tmp_path / "picked"))
        QTest.keyClick(name, Qt.Key.Key_Return)

    add()
    (tmp_path / "picked" / "study-toadstool").mkdir(parents=True)
    tab = show()
    click(tab.browser.importer)
    asked = dialog(tab)
    assert not asked.go.isEnabled()
    pick(asked, "Choose a folder…")
    assert asked.sources == [tmp_path / "picked"]
    assert asked.focusWidget() is asked.go
    click_text(asked, "Cancel")
    click(tab.browser.exporter)
    asked = dialog(tab)
    pick(asked, "Choose…")
    assert asked.destination() == tmp_path / "picked" / "study-toadstool-2"


def test_attaching_what_does_not_overlap_changes_nothing(qtbot, show, add, data):
    file = add() / "session.h5"
    before = file.read_bytes()
    tab = show()
    asked = drop(tab, data / "e4" / "e4tools-short.zip")
    click(asked.attach)
    click(asked.go)
    outcome = settle(qtbot, tab)
    assert outcome.level == "fail"
    assert "overlap" in outcome.lines[0]
    assert file.read_bytes() == before


def test_verify_names_a_changed_file(qtbot, show, add):
    with (add() / "face.mkv").open("ab") as video:
        video.write(b"\0")
    tab = show()
    click(tab.browser.details.verify)
    assert not tab.browser.exporter.isEnabled()
    assert "face.mkv has changed since the session was saved." in settle(qtbot, tab).lines


def test_the_report_and_the_folder_open(qtbot, show, add, study, opened_outside):
    folder = add(edit=no_pulse)
    tab = show()
    click(tab.browser.reporter)
    settle(qtbot, tab)
    click(tab.browser.details.folder)
    page, shown = map(Path, opened_outside)
    assert page.is_file()
    assert page.parent == study.path / "reports"
    assert shown == folder


def test_the_demo_asks_before_exporting_simulated_sessions(qtbot, show, add, tmp_path):
    def answer(asked):
        assert not asked.go.isEnabled()
        assert not asked.fields["frames_rate"].isVisible()
        asked.fields["table_file"].setCurrentText("Parquet")
        click(asked.simulated)

    add(edit=no_pulse, simulated=True)
    outcome = export(qtbot, show(demo=True), tmp_path / "out", "Aligned table", answer)
    assert outcome.made == tmp_path / "out"
    assert list(outcome.made.rglob("*.parquet"))


@pytest.mark.parametrize("video_only", [False, True])
def test_withdrawal_is_confirmed_and_lists_the_exports(qtbot, show, add, tmp_path, video_only):
    folder, other = add("1", no_pulse), add("2", no_pulse)
    tab = show()
    assert export(qtbot, tab, tmp_path / "out", "Frames").level == "info"
    click_text(review(qtbot, tab), "← Sessions")
    details = tab.browser.details
    for answer in ("Cancel", "Delete the video" if video_only else "Delete everything"):
        assert (folder / "face.mkv").exists()
        (details.withdraw_video if video_only else details.withdraw_all).trigger()
        click_text(dialog(tab), answer)
        outcome = settle(qtbot, tab)
    assert str(tmp_path / "out") in outcome.lines[0]
    click_text(review(qtbot, tab), "← Sessions")
    assert tab.activity.lines.isVisible()
    assert not (folder / "face.mkv").exists()
    assert (other / "face.mkv").exists()
    assert column(tab, "Participant") == (["1", "2"] if video_only else ["2"])


def test_a_recording_hides_everyone_and_cancels_heavy_work(qtbot, show, add):
    add("Secret")
    tab = show()
    click(tab.browser.details.verify)
    review(qtbot, tab)
    tab.set_recording(True)
    tab.hide()
    tab.show()
    qtbot.waitUntil(lambda: not tab.busy, timeout=WAIT)
    shown = [label.text() for label in tab.findChildren(QLabel) if label.isVisible()]
    assert shown == ["A session is being recorded", tab.notice.text.text()]
    tab.set_recording(False)
    settle(qtbot, tab)
    assert column(tab, "Participant") == ["Secret"]
