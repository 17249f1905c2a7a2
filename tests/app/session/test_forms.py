from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QLabel

from app.session.participant.forms import Choices, ConsentPage, QuestionnairePage
from app.session.participant.screen import ParticipantScreen
from protocol.study_file import parse_study

LEFT = Qt.MouseButton.LeftButton


def shown(qtbot, page):
    qtbot.addWidget(page)
    page.show()
    given = []
    page.answered.connect(lambda *answers: given.append(answers))
    return page, given


def test_consent_needs_both_answers_and_a_signature(qtbot):
    page, given = shown(qtbot, ConsentPage(parse_study("")))
    assert page.data.chosen is None and page.video.chosen is None
    for answer in (page.data.buttons[0], page.video.buttons[1]):
        answer.click()
        page.next.click()
    qtbot.mouseClick(page.pad, LEFT)  # a dot is no signature
    page.next.click()
    assert not given and page.complaint.text() == "Please check the marked answers."

    page.pad.clear()
    qtbot.mousePress(page.pad, LEFT, pos=QPoint(30, 50))
    qtbot.mouseMove(page.pad, QPoint(900, 25))
    qtbot.mouseRelease(page.pad, LEFT)
    page.next.click()
    [(consent, signature)] = given
    assert (consent.data, consent.video) == (True, False)
    assert signature.strokes == [[(0.1, 0.5), (1, 0.25)]]


def test_a_refusal_hands_on_neither_name_nor_video_answer(qtbot):
    page, given = shown(qtbot, ConsentPage(parse_study("")))
    page.video.buttons[0].click()
    page.name.setText("Typed Name")
    page.data.buttons[1].click()
    page.next.click()
    [(consent, signature)] = given
    assert not (consent.data or consent.video or signature.given)


def test_the_questionnaire_holds_back_an_impossible_answer(qtbot):
    study = parse_study("")
    page, given = shown(qtbot, QuestionnairePage(study))
    for field in page.fields.values():
        field.buttons[0].click() if isinstance(field, Choices) else field.setText("500")
    page.next.click()
    assert not given and page.fields["age"].parent().property("role") == "fail"
    assert page.fields["sex"].parent().property("role") == "card"
    assert page.focusWidget() is page.fields["age"]
    assert "1 – 120" in [each.text() for each in page.fields["age"].parent().findChildren(QLabel)]

    page.fields["age"].setText("31")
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
    assert all(each.textFormat() == Qt.TextFormat.PlainText for each in page.findChildren(QLabel))


def test_the_consent_form_names_another_game_in_a_whole_sentence(qtbot):
    page, _ = shown(qtbot, ConsentPage(parse_study('[game]\nname = "endless"')))
    assert any("and then Endless.\n" in each.text() for each in page.findChildren(QLabel))
