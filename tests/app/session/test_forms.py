import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QLabel

from acquisition.game import joypad_reader
from acquisition.game.buttons import DOWN, RIGHT, UP, A
from app import theme
from app.session.participant.answers import Choices, Eraser
from app.session.participant.consent import ConsentPage
from app.session.participant.forms import FormPage
from app.session.participant.page import message
from app.session.participant.screen import ParticipantScreen
from protocol.study_file import parse_study
from tests.virtual_joypad import RemoteJoypad

LEFT, KEY = Qt.MouseButton.LeftButton, Qt.Key
RATINGS = """
[forms.all]
title = "All kinds"
questions = [
    {key = "fun", text = "Fun", kind = "likert", choices = ["No", "Partly", "Yes"]},
    {key = "dull", text = "Dull", kind = "likert", choices = ["No", "Partly", "Yes"]},
    {key = "effort", text = "Effort", kind = "slider", minimum = -1, maximum = 1, step = 0.1},
    {key = "mood", text = "Mood", kind = "valence"},
    {key = "aches", text = "Aches", kind = "multiple", choices = ["Hand", "Neck", "Eyes"]},
    {key = "cups", text = "Cups", kind = "number", minimum = 0, maximum = 9},
]
"""


def shown(qtbot, page):
    qtbot.addWidget(page)
    page.show()
    given = []
    page.answered.connect(lambda *answers: given.append(answers))
    return page, given


def test_consent_needs_both_answers_and_a_signature(qtbot):
    page, given = shown(qtbot, ConsentPage(parse_study("")))
    assert not page.data.codes and not page.video.codes
    for answer in (page.data.buttons[0], page.video.buttons[1]):
        answer.click()
        page.next.click()
    qtbot.mouseClick(page.signing.pad, LEFT)  # a dot is no signature
    page.next.click()
    assert not given and page.complaint.text() == "Please check the marked answers."

    page.signing.pad.clear()
    qtbot.mousePress(page.signing.pad, LEFT, pos=QPoint(30, 50))
    qtbot.mouseMove(page.signing.pad, QPoint(900, 25))
    qtbot.mouseRelease(page.signing.pad, LEFT)
    page.next.click()
    [(consent, signature)] = given
    assert (consent.data, consent.video) == (True, False)
    assert signature.strokes == [[(0.1, 0.5), (1, 0.25)]]


def test_a_refusal_hands_on_neither_name_nor_video_answer(qtbot):
    page, given = shown(qtbot, ConsentPage(parse_study("")))
    page.video.buttons[0].click()
    page.signing.name.setText("Typed Name")
    page.data.buttons[1].click()
    page.next.click()
    [(consent, signature)] = given
    assert not (consent.data or consent.video or signature.given)


def test_the_questionnaire_holds_back_an_impossible_answer(qtbot):
    study = parse_study("")
    page, given = shown(qtbot, FormPage(study.questionnaire, study.text))
    for field in page.fields.values():
        field.buttons[0].click() if isinstance(field, Choices) else field.setText("500")
    page.next.click()
    assert not given and page.fields["age"].parent().property("role") == "fail"
    assert page.fields["sex"].parent().property("role") == "card"
    assert page.focusWidget() is page.fields["age"]
    assert "1 – 120" in [words.text() for words in page.fields["age"].parent().findChildren(QLabel)]

    page.fields["age"].setText("31")
    assert page.parts["age"].property("role") == "card"
    page.fields["years_active"].setText("2,5")
    page.next.click()
    assert study.questionnaire.read(given[0][0])[4].value == 2.5


def test_a_long_right_to_left_form_is_mirrored_and_fits_a_laptop(qtbot):
    information = "نحن ندرس استجابة الجسم أثناء اللعب. " * 400
    study = parse_study(
        f'[consent]\ninformation = "{information}"\ndata_question = "<b>هل توافق؟"\n'
        '[text]\nyes = "نعم"\nno = "لا"\nnext = "متابعة"'
    )
    screen, page = ParticipantScreen(study), ConsentPage(study)
    qtbot.addWidget(screen)
    screen.display(page)
    screen.resize(1366, 768)
    screen.show()
    yes, no = page.data.buttons
    assert yes.text() == "نعم" and yes.x() > no.x()
    assert screen.height() == 768 and not page.next.visibleRegion().isEmpty()
    [asked] = [words for words in page.findChildren(QLabel) if "<b>" in words.text()]
    assert asked.textFormat() == Qt.TextFormat.PlainText


def test_the_consent_form_names_another_game_in_a_whole_sentence(qtbot):
    page, _ = shown(qtbot, ConsentPage(parse_study('[game]\nname = "endless"')))
    assert any("and then Endless.</p>" in words.text() for words in page.findChildren(QLabel))


def rating_screen(qtbot, extra="", form=RATINGS):
    study = parse_study(form + extra)
    screen, page, given = ParticipantScreen(study), FormPage(study.forms["all"], study.text), []
    page.answered.connect(lambda *answers: given.extend(answers))
    qtbot.addWidget(screen)
    screen.display(page)
    screen.resize(1366, 768)
    screen.show()
    return screen, page, given


def test_every_scale_starts_blank_and_takes_the_mouse(qtbot):
    _screen, page, given = rating_screen(qtbot)
    page.next.click()
    assert {part.property("role") for part in page.parts.values()} == {"fail"}
    assert page.parts["fun"].parent() is page.parts["dull"].parent()
    slider = page.fields["effort"]
    qtbot.mouseClick(slider, LEFT, pos=QPoint(slider.width() - 1, 5))
    qtbot.wait(100)
    for key, at in (("fun", 2), ("dull", 0), ("mood", 8), ("aches", 1)):
        qtbot.mouseClick(page.fields[key].buttons[at], LEFT, pos=QPoint(6, 8))
    page.fields["cups"].setText("2")
    assert not page.complaint.text() and page.parts["fun"].property("role") == "line"
    page.next.click()
    entries, seconds = given
    assert entries == {"fun": 3, "dull": 1, "effort": 1, "mood": 9, "aches": "2", "cups": "2"}
    assert 0 < seconds["effort"] < seconds["fun"] - 0.09 < seconds["cups"]


STEERED = "down right a  left a  left left a  a  a right right a down"
ENTERED = {"fun": 3, "dull": 1, "effort": -0.2, "mood": 5, "aches": "1;3", "cups": "1"}


def test_every_scale_takes_the_keyboard(qtbot):
    screen, _, given = rating_screen(qtbot)
    for step in [*STEERED.split(), "1", "return", "return"]:
        key = getattr(KEY, f"Key_{'Space' if step == 'a' else step.title()}")
        qtbot.keyClick(screen.focusWidget(), key)
    assert given[0] == ENTERED


def test_only_an_optional_answer_can_be_taken_back(qtbot):
    screen, page, _ = rating_screen(qtbot)
    assert not page.findChildren(Eraser)
    screen, page, given = rating_screen(qtbot, form=RATINGS.replace("},", ", required = false},"))
    for step in ["down", "a", "a", "a", "a", "a", "down", "down", "right"]:
        page.steer({"down": DOWN, "right": RIGHT, "a": A}[step])
    page.fields["cups"].setText("2")
    erasers = [part.findChild(Eraser) for part in page.parts.values()]
    assert all(eraser.isEnabled() for eraser in erasers)
    for _ in range(12):
        page.steer(UP)
    for key in (KEY.Key_Down, KEY.Key_Space):
        qtbot.keyClick(screen.focusWidget(), key)
    assert not page.fields["fun"].codes and page.fields["dull"].codes
    for eraser in erasers[1:]:
        qtbot.mouseClick(eraser, LEFT)
    assert not any(eraser.isEnabled() for eraser in erasers)
    for option in page.fields["dull"].buttons:
        option.click()
    page.next.click()
    assert {key: entry for key, entry in given[0].items() if entry not in (None, "")} == {"dull": 3}
    assert set(given[1]) == {"dull"}


def test_every_scale_takes_the_joypad(qtbot, monkeypatch, tmp_path):
    joypad = RemoteJoypad(monkeypatch, tmp_path, joypad_reader)
    screen, _, given = rating_screen(qtbot)
    monkeypatch.setattr("app.session.participant.joypad._FIRST_REPEAT", 60)
    screen.joypad.switch(True)
    joypad.do("plug")
    reader = screen.joypad.reader
    qtbot.waitUntil(lambda: bool(reader.state and reader.state.model), timeout=60_000)
    for step in [*STEERED.split(), "right", "right", "a", "a"]:
        hat = {"right": 2, "down": 4, "left": 8}
        joypad.tap(*(("Hat", 0, hat[step]) if step in hat else ("Button", 1, 1)))
    qtbot.waitUntil(lambda: bool(given), timeout=30_000)
    screen.joypad.switch(False)
    assert given[0] == ENTERED


@pytest.mark.parametrize("look", ["light", "dark"])
def test_the_background_is_the_studys_in_either_theme(qtbot, monkeypatch, look):
    monkeypatch.setenv("TOADSTOOL_THEME", look)
    screen, page, _ = rating_screen(qtbot, '[screen]\nbackground = "#406080"')
    picture = screen.grab().toImage()
    inside = page.parts["mood"].mapTo(screen, QPoint(600, 12))
    assert {picture.pixelColor(at).name() for at in (QPoint(3, 3), inside)} == {"#406080"}
    assert theme.colours(page).text == "#ffffff"


def test_further_consent_items_a_name_and_a_countersignature_without_a_camera(qtbot):
    study = parse_study(
        "[devices]\ncamera = false\n[consent]\nprinted_name = true\ncountersignature = true\n"
        'items = [{key = "adult", text = "18?", required = true}, {key = "call", text = "Call?"}]'
    )
    page, given = shown(qtbot, ConsentPage(study))
    said = " ".join(words.text() for words in page.findChildren(QLabel)) + study.study.title
    assert "video" not in said.replace("video game", "") and "camera" not in said
    for answer in (page.data.buttons[0], page.items["adult"].buttons[0]):
        answer.click()
    page.items["call"].buttons[1].click()
    for line in (page.signing.name, page.printed_name, page.countersigning.name):
        page.next.click()
        assert not given
        line.setText("Name")
    page.next.click()
    page.items["adult"].buttons[1].click()
    page.next.click()
    (consent, signature), (refusal, unsigned) = given
    assert consent.data and not consent.video and consent.items == {"adult": True, "call": False}
    assert signature.printed_name == signature.countersignature.typed == "Name"
    assert not (refusal.data or unsigned.given or unsigned.printed_name)


def test_long_text_stands_whole_in_a_left_aligned_column(qtbot):
    qtbot.addWidget(page := message("## Heading\n" + "A **long** text <i>here. " * 60))
    page.resize(1366, 768)
    page.show()
    words = page.findChild(QLabel)
    assert words.width() <= 720 and words.height() >= words.heightForWidth(words.width())
    assert words.alignment() & Qt.AlignmentFlag.AlignLeft and "&lt;i&gt;" in words.text()
