"""The study editor, worked through the main window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from app.study_editor.entries import Entries
from app.study_editor.pages import PAGES
from protocol.study_file import default_text, parse_study
from tests.app.session.conftest import operator  # noqa: F401
from tests.at_the_window import on_screen, visible
from tests.synthetic import make_session

CTRL, ALT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.AltModifier


@pytest.fixture
def file(study):
    return study.path / "study.toml"


@pytest.fixture
def desk(operator, study):  # noqa: F811
    """An operator who can open the editor, turn to a page and fill in a field by its name."""

    def edit(button="Edit"):
        operator.open(study.path)
        operator.click(button)
        operator.until(lambda: operator.buttons("Save"))

    def turn(title):
        contents = operator.window.editor.contents
        contents.setCurrentItem(contents.findItems(title, Qt.MatchFlag.MatchExactly)[0])

    def field(name):
        shown = (each for each in QApplication.allWidgets() if each.isVisible())
        return next((each for each in shown if each.accessibleName() == name), None)

    def fill(name, text):
        field(name).selectAll()
        operator.qtbot.keyClicks(field(name), text)

    def save():
        operator.click("Save")
        operator.until(lambda: operator.window.editor is None)
        return study.definition()

    vars(operator).update(edit=edit, turn=turn, field=field, fill=fill, save=save)
    return operator


def test_every_field_is_a_key_of_a_study():
    study = parse_study("").model_dump()
    for page in PAGES:
        assert {field.key for field in page.fields} <= set(study[page.table] if page.fields else ())


def test_timings_and_questions_are_edited_and_comments_stay(desk, file):
    desk.edit()
    desk.fill("Title", "<b>Pilot")
    desk.turn("Phases")
    visible(Entries)[0].list.setCurrentRow(5)
    desk.fill("Minutes", "2.5")
    desk.key(Qt.Key.Key_Up, ALT)
    desk.key(Qt.Key.Key_N, CTRL)
    desk.type("Video")
    desk.field("Kind").load("instructions")
    assert desk.field("Minutes") is None
    desk.turn("Questions")
    desk.click("Remove")
    desk.click("Add")
    desk.type("Coffee today?")
    desk.field("Answer").load("choice")
    desk.sees("Questions > Question 2 > Choices: A choice question needs at least two")
    desk.field("Choices").setPlainText("Yes\n\n Nej\u00a0tak ")
    saved = desk.save()

    assert [(each.title, each.minutes) for each in saved.phases[4:7]] == [
        ("Baseline", 2.5),
        ("Video", None),
        ("Warm-up", 5),
    ]
    sex, coffee = saved.questionnaire.questions[:2]
    assert (sex.key, coffee.text, coffee.choices) == ("sex", "Coffee today?", ("Yes", "Nej\xa0tak"))
    text = file.read_text(encoding="utf-8")
    assert all(line.partition("# ")[2] in text for line in default_text().splitlines())
    desk.sees("<b>Pilot")  # on the start page


def test_tab_runs_through_a_page_in_order(desk):
    desk.edit()
    desk.key(Qt.Key.Key_PageDown, CTRL)
    stops = []
    for _ in range(11):
        desk.qtbot.keyClick(desk.window.focusWidget(), Qt.Key.Key_Tab)
        stops.append(desk.window.focusWidget().accessibleName() or desk.window.focusWidget().text())
    assert stops[:2] == ["Phases", "Add a phase"] and stops[4:6] == ["Title", "Kind"], stops
    assert stops[-3:] == ["Name in the data", "Cancel", "Save"]


def test_the_texts_follow_the_game(desk):
    desk.edit()
    desk.turn("Game")
    desk.field("Game").load("endless")
    assert desk.field("Stage order") is None
    assert "then Endless." in desk.save().consent.information


def test_a_mistake_is_pointed_at_and_not_saved(desk, file):
    desk.edit()
    desk.turn("Phases")
    phases = visible(Entries)[0].list
    for row, name, text, message in [
        (4, "Minutes", "five", "Phase 5 > Minutes: Enter a number"),
        (4, "Minutes", "601", "Phase 5 > Minutes: Enter 600 or less."),
        (1, "Name in the data", "device_check", "Phase 2 > Name in the data: Every phase needs"),
    ]:
        phases.setCurrentRow(row)
        before = desk.field(name).text()
        desk.fill(name, text)
        phases.setCurrentRow(0)
        desk.turn("Devices")
        desk.click("Save")
        assert message in on_screen()
        assert desk.window.focusWidget().text() == text
        desk.fill(name, before)
    assert file.read_text(encoding="utf-8") == default_text()
    assert not desk.window.editor.unsaved


def test_edits_pass_between_the_forms_and_the_text(desk):
    desk.edit()
    desk.fill("ID prefix", "P")
    desk.turn("File text")
    text = desk.window.editor.source.text
    text.setPlainText(text.read().replace("camera_rate = 30", "camera_rate = 15"))
    desk.turn("Devices")
    assert desk.field("Frames a second").text() == "15" and desk.window.editor.unsaved
    desk.fill("Width in pixels", "320")
    saved = desk.save()
    assert saved.study.participant_prefix == "P"
    assert (saved.devices.camera_rate, saved.devices.camera_width) == (15, 320)


def test_a_file_that_does_not_parse_opens_as_text_at_the_faulty_line(desk, file):
    file.write_bytes(b'# caf\xe9\n[study\ntitle = "Mine"\n')
    desk.edit("Edit the study file")
    desk.sees("not valid TOML")
    assert "are not UTF-8" in on_screen()
    desk.turn("Phases")
    desk.until(lambda: desk.window.editor.contents.currentItem().text() == "File text")
    desk.type("[study]")
    assert desk.save().study.title == "Mine"


def test_leaving_asks_first(desk, file):
    desk.edit()
    desk.fill("Title", "Lost")
    assert not desk.window.close()
    desk.sees("Discard your changes?")
    desk.click("Discard")
    assert not desk.window.isVisible() and file.read_text(encoding="utf-8") == default_text()


def test_a_change_on_disk_is_taken_up_or_else_never_overwritten_unasked(desk, file):
    desk.edit()
    file.write_text('study.title = "Theirs"')
    desk.until(lambda: desk.field("Title").text() == "Theirs")
    desk.fill("Title", "Ours")
    file.write_text('study.title = "Theirs again"')
    desk.click("Save")
    desk.sees("Replace the other version?")
    assert "Theirs again" in file.read_text()
    desk.click("Replace")
    desk.sees("Next participant")
    assert file.read_text() == 'study.title = "Ours"'


def test_nothing_is_saved_while_a_session_has_the_study(desk, study):
    make_session(study, "1", frames=0, video=False)
    desk.edit()
    desk.sees("This study has 1 session. A change applies to later")
    desk.fill("Title", "Later")
    with study.locked():
        desk.click("Save")
        desk.sees("Nothing was saved")
    assert desk.save().study.title == "Later"
    desk.window.session.active = True
    desk.window._fill_menu()
    assert not desk.window._menu.actions()[0].isEnabled()
