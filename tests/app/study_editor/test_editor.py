"""The study editor, worked through the main window."""

import re
import tomllib

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QComboBox

from app.session.participant.forms import FormPage
from app.study_editor.entries import Entries, EntryList
from app.study_editor.form_picker import HEADING
from app.study_editor.listings import QUESTIONS, SCORES
from app.study_editor.topics import TOPICS
from protocol.forms import Form
from protocol.games.base import RuleChanges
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
        shown = (item for item in QApplication.allWidgets() if item.isVisible())
        return next((item for item in shown if item.accessibleName() == name), None)

    def fill(name, text):
        field(name).selectAll()
        operator.qtbot.keyClicks(field(name), text)

    def save():
        operator.click("Save")
        operator.until(lambda: operator.window.editor is None)
        return study.definition()

    vars(operator).update(edit=edit, turn=turn, field=field, fill=fill, save=save)
    return operator


def test_every_key_of_a_study_has_a_field_and_stands_in_the_default_file():
    written = tomllib.loads(default_text())
    for name, table in parse_study("").model_dump().items():
        for key in table if isinstance(table, dict) and table else [0]:
            assert any(topic.holds((name, key)) for topic in TOPICS), (name, key)
            assert key in written.get(name, [key]) or key in (
                0,
                "items",
                "roles",
                *Form.model_fields,
            )
    listings = [topic.content for topic in TOPICS if isinstance(topic.content, EntryList)]
    for listing in (*listings, QUESTIONS, SCORES):
        keys = set(listing.model.model_fields)
        keys |= {f"game.{key}" for key in RuleChanges.model_fields if "game" in keys}
        assert {field.key for field in listing.fields} == keys - {"game"}
    assert {field.key for field in (*HEADING, QUESTIONS, SCORES)} == set(Form.model_fields)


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
    desk.turn("Forms")
    desk.click("Remove")
    desk.click("Add")
    desk.type("Coffee today?")
    desk.field("Answer").load("choice")
    desk.sees("Forms > About you > Question 2 > Choices: A choice question needs at least two")
    desk.field("Choices").setPlainText("Yes\n\n Nej\u00a0tak ")
    saved = desk.save()

    assert [(item.title, item.minutes) for item in saved.phases[4:7]] == [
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
    for _ in range(3):
        desk.key(Qt.Key.Key_PageDown, CTRL)
    stops = []
    for _ in range(14):
        desk.qtbot.keyClick(desk.window.focusWidget(), Qt.Key.Key_Tab)
        stops.append(desk.window.focusWidget().accessibleName() or desk.window.focusWidget().text())
    assert stops[1:3] == ["Phases", "Add a phase"] and stops[5:7] == ["Title", "Kind"], stops
    assert stops[-3:] == ["The participant reads", "Cancel", "Save"]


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
        (4, "Minutes", "1,000", "Phase 5 > Minutes: This can mean 1 or 1000."),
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
    assert file.read_text() == 'study.title = "Ours"\n'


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


class Typist:
    """Works the editor with the keyboard alone."""

    def __init__(self, desk):
        self.desk = desk

    def press(self, key, times=1):
        for _ in range(times):
            self.desk.qtbot.keyClick(self.desk.window.focusWidget(), getattr(Qt.Key, f"Key_{key}"))

    def reach(self, name):
        for _ in range(60):
            widget = self.desk.window.focusWidget()
            if re.match(rf"{name}\b", widget.accessibleName() or widget.text()):
                assert not widget.visibleRegion().isEmpty(), name
                return widget
            self.press("Tab")
        raise AssertionError(f"Tab never reaches {name}")

    def pick(self, name, words):
        widget = self.reach(name)
        self.press("Home")
        for _ in range(widget.count()):
            if words in widget.model().index(self.row(widget), 0).data():
                return
            self.press("Down")
        raise AssertionError(f"{name} does not offer {words}")

    def row(self, widget):
        return widget.currentIndex() if isinstance(widget, QComboBox) else widget.currentRow()

    def tab(self, number):
        self.reach("Parts of the form")
        self.press("Left", 2)
        self.press("Right", number)

    def push(self, name):
        self.reach(name)
        self.press("Space")

    def tick(self, name, words):
        self.pick(name, words)
        self.press("Space")

    def write(self, name, text):
        widget = self.reach(name)
        self.desk.qtbot.keyClick(widget, Qt.Key.Key_A, CTRL)
        for letter in text:
            key = Qt.Key.Key_Return if letter == "\n" else Qt.Key.Key_unknown
            event = QKeyEvent(QEvent.Type.KeyPress, key, Qt.KeyboardModifier.NoModifier, letter)
            QApplication.sendEvent(widget, event)

    def add_phase(self, title, kind, name):
        self.push("Add a phase")
        self.write("Title", title)
        self.pick("Kind", f"{kind}:")
        self.write("Name in the data", name)


def test_a_whole_experiment_is_built_by_keyboard(desk, file):
    desk.edit()
    keys = Typist(desk)
    keys.pick("Pages", "Design")
    keys.write("Visits", "2")
    keys.pick("Pages", "Conditions")
    for name, stages in (("easy", "1-1 2-1"), ("hard", "8-1 8-2")):
        keys.push("Add a condition")
        keys.write("Name", name)
        keys.write("Stage order", stages)
        keys.pick("After the last stage", "again")
    desk.sees("need a phase that runs once for each condition")

    keys.pick("Pages", "Forms")
    keys.push("New form")
    keys.write("Heading", "Spaß")
    keys.tab(0)
    keys.write("Question", "Es war schön.")
    keys.pick("Answer", "Likert")
    keys.write("Choices", "Nein\nTeils\nJa")
    keys.push("Add a question")
    keys.write("Question", "Es war öde.")
    keys.tab(1)
    keys.push("Add a score")
    keys.write("Key", "enjoyment")
    keys.tick("Of these answers", "schön")
    keys.tick("Of these answers", "öde")
    keys.tick("Reversed", "öde")
    keys.pick("Form to edit", "How do you feel?")
    keys.tab(2)
    keys.write("Heading", "Gefühl")

    keys.pick("Pages", "Phases")
    keys.pick("Phases", "Questionnaire")
    keys.write("Only in visits", "1")
    keys.pick("Phases", "Consent")
    keys.add_phase("Info", "text", "info")
    keys.write("Only in visits", "1")
    keys.write("The participant reads", "## Heute\n**Zwei** Runden")
    keys.push("Move this phase up")
    keys.pick("Phases", "Play")
    keys.push("Once for each condition")
    keys.write("Countdown", "3")
    for name, form in (("affect", "Gefühl"), ("workload", "demanding"), ("fun", "Spaß")):
        keys.add_phase(name, "questionnaire", name)
        keys.pick("Form", form)
    keys.add_phase("Pause", "rest", "rest")
    keys.write("Minutes", "2")
    keys.pick("When time is up", "by itself")
    keys.push("Only between conditions")
    keys.add_phase("Aufklärung", "text", "debrief")
    keys.push("Once for each condition")
    keys.write("Only in visits", "2")
    keys.pick("Pages", "Consent items")
    keys.push("Add a consent item")
    keys.write("Question", "Volljährig?")
    keys.push("Whoever says no")
    keys.pick("Pages", "Screen")
    keys.write("Going on", "Weiter")
    keys.pick("Pages", "Design")
    desk.sees("least used of these: easy → hard; hard → easy")
    assert desk.window.size().toTuple() == (1366, 700)
    keys.pick("Pages", "Forms")
    keys.pick("Form to edit", "Spaß")
    keys.push("See it as the participant will")
    for field in desk.page(FormPage).fields.values():
        field.buttons[2].click()
    desk.click("Weiter")
    desk.sees("enjoyment: 4")
    desk.click("Close")
    saved = desk.save()

    block = ["play", "affect", "workload", "fun", "rest"]
    first, second = (saved.schedule(["hard", "easy"], visit) for visit in (1, 2))
    assert [phase.name for phase in first[2:5]] == ["info", "consent", "questionnaire"]
    assert [phase.name for phase in second[6:]] == [*block, *block[:-1], "debrief", "wrap_up"]
    play, affect, workload, fun, rest = second[6:11]
    assert (play.game_rules.stage_at(2), play.countdown_seconds) == ("8-1", 3)
    assert (rest.minutes, rest.advance, saved.text.next) == (2, "automatic", "Weiter")
    assert saved.form_of(affect).title == "Gefühl" and saved.consent.items[0].required
    assert len(saved.form_of(workload).questions) == 6
    total = saved.form_of(fun).read({"question_1": "Ja", "question_2": "Nein"})[-1]
    assert (total.key, total.value) == ("enjoyment", 6)
    text = file.read_text(encoding="utf-8")
    assert all(line.partition("# ")[2] in text for line in default_text().splitlines())


def test_devices_are_added_as_roles(desk):
    desk.edit()
    desk.turn("Further devices")
    desk.click("Add")
    desk.fill("Role", "eeg")
    desk.fill("Name", "BioSemi")
    desk.fill("Channels", "64")
    desk.click("Add")
    desk.fill("Role", "chest")
    desk.fill("Type", "ECG")
    desk.field("Driver").load("ble-hr")
    assert desk.field("Type") is None
    assert [role.model_dump(exclude_defaults=True) for role in desk.save().devices.all_roles] == [
        {"role": "wristband", "driver": "lsl"},
        {"role": "eeg", "driver": "lsl-stream", "name": "BioSemi", "channels": 64},
        {"role": "chest", "driver": "ble-hr"},
    ]
